"""Node coordinates for the plot of a clustered graph."""

from dataclasses import dataclass

import numpy as np

from faircut.backends.base import Backend

MAX_CLUSTER_COUNT = 30
MAX_NODE_COUNT = 1500
MAX_EDGE_COUNT = 800
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True)
class Layout:
    """A disc for each drawn cluster, and a point in it for each of ``nodes``.

    Points are about 1.8 apart. ``edges`` holds pairs of indices into ``nodes``.
    """

    nodes: np.ndarray
    points: np.ndarray
    edges: np.ndarray
    centers: np.ndarray
    radii: np.ndarray


def sample_nodes(labels: np.ndarray) -> np.ndarray:
    """Return about ``MAX_NODE_COUNT`` random nodes of the drawn clusters, at least one of each."""
    nodes = np.flatnonzero(labels < MAX_CLUSTER_COUNT)
    if len(nodes) <= MAX_NODE_COUNT:
        return nodes
    sample = np.random.default_rng(0).choice(nodes, MAX_NODE_COUNT, replace=False)
    representatives = np.full(MAX_CLUSTER_COUNT, sample[0])
    representatives[labels[nodes]] = nodes
    return np.union1d(sample, representatives)


def compute_layout(backend: Backend, labels: np.ndarray, groups: np.ndarray) -> Layout:
    """Arrange the discs on a circle, and fill each clockwise by group, like a pie chart."""
    nodes = sample_nodes(labels)
    nodes = nodes[np.lexsort((groups[nodes], labels[nodes]))]
    node_labels = labels[nodes]
    sizes = np.bincount(node_labels, minlength=1)
    starts, radii = np.cumsum(sizes) - sizes, np.sqrt(sizes) + 0.7
    centers = _compute_disc_centers(radii)

    # Fermat's spiral fills a disc uniformly.
    ranks = np.arange(len(nodes)) - starts[node_labels]
    angles = ranks * _GOLDEN_ANGLE % (2 * np.pi)
    offsets = np.sqrt(ranks + 0.5)[:, None] * _compute_directions(np.pi / 2 - angles)
    points = centers[node_labels] + offsets[np.lexsort((angles, node_labels))]

    rng = np.random.default_rng(0)
    if len(nodes) == backend.graph.node_count:
        matrix = backend.gather().to_scipy().tocoo()
        upper = np.flatnonzero(matrix.row < matrix.col)
        entries = upper[_sample_by_weight(matrix.data[upper], rng, replace=False)]
        edges = np.argsort(nodes)[np.column_stack([matrix.row[entries], matrix.col[entries]])]
    else:
        # An edge's target is rarely in the sample, so a random node of its cluster replaces it.
        count = len(sizes)
        weights = backend.compute_cluster_connectivity(nodes, labels.clip(max=count), count + 1)
        entries = _sample_by_weight(weights[:, :count].ravel(), rng, replace=True)
        sources, clusters = np.divmod(entries, count)
        edges = np.column_stack([sources, starts[clusters] + rng.integers(sizes[clusters])])
    return Layout(nodes, points, edges, centers, radii)


def _sample_by_weight(weights: np.ndarray, rng: np.random.Generator, replace: bool) -> np.ndarray:
    probabilities = weights.astype(np.float64) / (weights.sum(dtype=np.float64) or 1)
    size = min(MAX_EDGE_COUNT, int(np.count_nonzero(probabilities)))
    return rng.choice(len(weights), size, replace, probabilities) if size else np.empty(0, int)


def _compute_disc_centers(radii: np.ndarray) -> np.ndarray:
    """Return centers on the smallest circle on which the discs do not overlap."""
    if len(radii) == 1:
        return np.zeros((1, 2))
    padded = radii + 0.25 * radii.mean()
    angles = 2 * np.pi * (np.cumsum(padded) - padded / 2 - padded[0] / 2) / padded.sum()
    directions = _compute_directions((np.pi if len(radii) == 2 else np.pi / 2) - angles)
    distances = np.linalg.norm(directions - np.roll(directions, 1, axis=0), axis=1)
    return directions * ((padded + np.roll(padded, 1)) / distances).max()


def _compute_directions(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])
