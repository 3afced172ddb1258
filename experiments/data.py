"""The real data sets, as the two papers use them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

LAPLACIAN_SCALE = 10**5
LASTFM_COUNTRIES = ["17", "10", "0", "6", "14", "3"]  # the six largest, as in the literature


def get_data_directory():
    """Return the directory of the data sets, or None."""
    return Path(os.environ["FAIRCUT_DATA"]) if os.environ.get("FAIRCUT_DATA") else None


def load_network(name):
    """Return a network's symmetric 0/1 matrix, and its nodes as a frame of text."""
    nodes = pl.read_csv(get_data_directory() / name / "nodes.csv", infer_schema=False)
    edges = pl.read_csv(get_data_directory() / name / "edges.csv", infer_schema=False)
    indices = {node: index for index, node in enumerate(nodes["id"])}
    endpoints = [[indices[node] for node in edges[side]] for side in ("source", "target")]
    matrix = sparse.csr_array((np.ones(len(edges)), endpoints), shape=(len(nodes),) * 2)
    return (matrix + matrix.T > 0).astype(float), nodes


def load_largest_component(name, column):
    """Return the matrix and the groups of the largest component among the nodes of known group."""
    matrix, nodes = load_network(name)
    is_known = nodes[column].is_not_null()
    if name == "lastfm":
        is_known = nodes[column].is_in(LASTFM_COUNTRIES)
    selected = np.flatnonzero(is_known)
    components = connected_components(matrix[selected][:, selected])[1]
    selected = selected[components == np.bincount(components).argmax()]
    return matrix[selected][:, selected], nodes[column].to_numpy()[selected]


@dataclass(frozen=True)
class Table:
    """A table's Laplacian in integers, and its rows' true classes."""

    laplacian: np.ndarray
    classes: np.ndarray
    bandwidth: float

    @property
    def class_count(self):
        return len(set(self.classes))


def load_table(name, bandwidth=None):
    """Load a table whose first column names the rows, and whose last holds their classes."""
    frame = pl.read_csv(get_data_directory() / name / "table.csv", null_values="?")
    features = frame[:, 1:-1].fill_null(1).to_numpy().astype(float)
    return build_gaussian_table(features, frame[:, -1].to_numpy(), bandwidth)


def build_gaussian_table(features, classes, bandwidth=None):
    """Use L = round(10⁵ (I − D^-½ W D^-½)) for a Gaussian kernel (default: median width)."""
    distances = pdist(features)
    bandwidth = bandwidth or float(np.median(distances))
    weights = squareform(np.exp(-(distances**2) / (2 * bandwidth**2)))
    root = np.sqrt(weights.sum(axis=1))
    laplacian = np.eye(len(root)) - weights / np.outer(root, root)
    return Table(np.rint(LAPLACIAN_SCALE * laplacian).astype(np.int64), classes, bandwidth)
