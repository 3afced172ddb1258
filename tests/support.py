"""Real data, small graphs and reference implementations for the tests."""

import numpy as np
import pytest
from scipy import linalg, sparse

from experiments import data
from faircut.backends.selection import create_backend
from faircut.constraints.node_data import NodeData
from faircut.constraints.pairs import resolve_pairs
from faircut.constraints.sensitive_features import as_attributes
from faircut.core.parameters import ClusterParameters
from faircut.graph.adjacency import as_graph
from faircut.pipeline.graph import cluster_graph
from faircut.runtime.context import RunContext


def make_graph(adjacency):
    return as_graph(adjacency, RunContext())


def make_backend(adjacency):
    return create_backend(make_graph(adjacency), RunContext())


def fit_clustering(adjacency, groups, k, together=None, apart=None, seed=0, n_jobs=None, **options):
    graph = make_graph(adjacency)
    count, names = graph.node_count, graph.names
    nodes = NodeData(
        count,
        names,
        as_attributes(groups, count, names),
        resolve_pairs("must_link", together, count, names),
        resolve_pairs("cannot_link", apart, count, names),
    )
    parameters = ClusterParameters(k, random_state=seed, **options)
    return cluster_graph(graph, nodes, parameters, RunContext(n_jobs))


def get_data_path(name):
    """Return the directory of a real data set, or skip the test if there is none."""
    if data.get_data_directory() is None:
        pytest.skip("FAIRCUT_DATA is not set")
    return data.get_data_directory() / name


def load_real_graph(name):
    """Return a real graph's symmetric 0/1 matrix, and its nodes as a frame of text."""
    get_data_path(name)
    matrix, nodes = data.load_network(name)
    return matrix, nodes.to_pandas()


def load_reference_subgraph(name, column):
    """Return the largest component among the nodes of known group, and its groups."""
    get_data_path(name)
    matrix, groups = data.load_largest_component(name, column)
    return matrix, groups.astype(str)


def make_random_graph(rng, node_count, mean_degree=6, weighted=False):
    """Return a connected graph: a cycle with random chords."""
    chord_count = node_count * (mean_degree - 2) // 2
    sources = np.r_[np.arange(node_count), rng.integers(node_count, size=chord_count)]
    targets = np.r_[np.roll(np.arange(node_count), 1), rng.integers(node_count, size=chord_count)]
    matrix = sparse.csr_array((rng.lognormal(size=len(sources)), (sources, targets)))
    matrix = sparse.csr_array(sparse.triu(matrix + matrix.T, 1))
    matrix = matrix + matrix.T
    return matrix if weighted else (matrix > 0).astype(float)


def compute_reference_embedding(adjacency, groups, laplacian_name):
    """Compute all eigenpairs as in the paper, from a dense basis of the null space of Fᵀ.

    ``groups`` is None, or has one column for each attribute, with -1 for an unknown group.
    """
    weights = sparse.csr_array(adjacency).toarray()
    degrees = weights.sum(axis=1)
    columns = [np.zeros(len(degrees))]
    for codes in [] if groups is None else np.reshape(groups, (len(degrees), -1)).T:
        known = codes != -1
        for group in set(codes[known]):
            columns.append((codes == group) - known * np.mean(codes[known] == group))
    basis = linalg.null_space(np.array(columns))
    mass = degrees if laplacian_name == "normalized" else np.ones_like(degrees)
    laplacian = np.diag(degrees) - weights
    values, vectors = linalg.eigh(basis.T @ laplacian @ basis, basis.T * mass @ basis)
    return values, basis @ vectors


def compute_min_cosine(vectors, space):
    """Return the cosine of the largest principal angle between two column spaces."""
    return np.cos(linalg.subspace_angles(np.asarray(vectors, dtype=float), space).max())
