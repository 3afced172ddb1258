"""The benchmark's graphs, each with a group for every node, and some with planted labels."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph

from experiments.data import load_largest_component
from faircut import make_fair_sbm


@dataclass
class Case:
    adjacency: sparse.csr_array
    groups: np.ndarray
    planted: np.ndarray | None = None


def build_adjacency(sources, targets, node_count):
    """Return a symmetric 0/1 matrix with 32-bit indices, for which SciPy is fastest."""
    ends = [np.asarray(end, dtype=np.int32)[sources != targets] for end in (sources, targets)]
    matrix = sparse.csr_array(
        (np.ones(len(ends[0]), dtype=bool), ends), shape=(node_count, node_count)
    )
    return (matrix + matrix.T).astype(np.float64)


def load_deezer(k, rng):
    adjacency, groups = load_largest_component("deezer", "gender")
    return Case(build_adjacency(*adjacency.nonzero(), len(groups)), groups.astype(int))


def make_block_model(node_count, k, rng, mean_degree=40):
    """Draw the paper's model with 2 groups, on which plain clustering finds the groups."""
    # The paper's order a > b > c > d. For the clusters to be detectable at this degree, a node
    # needs a fixed share of its edges inside its cluster, so a grows with k.
    relative_probabilities = np.array([3.0 * k, 4.0, 3.0, 0.25])
    per_node = node_count / (2 * k) * (relative_probabilities @ [1, k - 1, 1, k - 1])
    probabilities = tuple(relative_probabilities * mean_degree / per_node)
    adjacency, planted, groups = make_fair_sbm(node_count, k, 2, probabilities, random_state=rng)
    return Case(adjacency.astype(np.float64), groups, planted)


def make_heavy_tailed(node_count, k, rng, mean_degree=16):
    """Draw power-law degrees (exponent 2.5), with 70% of the edges inside k communities."""
    planted = np.sort(rng.integers(k, size=node_count))
    cumulative = np.cumsum(np.minimum(1 + rng.pareto(1.5, node_count), np.sqrt(node_count) * 3))
    bounds = np.r_[0, cumulative][np.searchsorted(planted, np.arange(k + 1))]
    edge_count = node_count * mean_degree // 2
    sources = np.searchsorted(cumulative, np.sort(rng.uniform(0, bounds[-1], edge_count)))
    is_inside, communities = rng.random(edge_count) < 0.7, planted[sources]
    low, high = (
        np.where(is_inside, bounds[communities], 0),
        bounds[np.where(is_inside, communities + 1, -1)],
    )
    targets = np.searchsorted(cumulative, rng.uniform(low, high))
    new_ids = rng.permutation(node_count)  # ids in real files do not follow the communities
    adjacency = build_adjacency(new_ids[sources], new_ids[targets], node_count)
    planted = planted[np.argsort(new_ids)]
    # Group shares vary by community, but little enough that the communities are balanced.
    groups = (rng.random(node_count) < 0.34 + 0.12 * planted / (k - 1)).astype(int)
    components = connected_components(adjacency, connection="strong")[1]
    largest_component = np.flatnonzero(
        components == np.bincount(components).argmax()
    )  # the baseline needs it connected
    return Case(
        adjacency[largest_component][:, largest_component],
        groups[largest_component],
        planted[largest_component],
    )


def make_neighbor_graph(node_count, dimension_count, k, rng):
    """Build the 10-neighbor graph of uniform points; group shares vary along the first axis."""
    points = rng.random((node_count, dimension_count))
    groups = (rng.random(node_count) < 0.3 + 0.2 * points[:, 0]).astype(int)
    nearest = kneighbors_graph(points, 10, n_jobs=-1).tocoo()
    return Case(build_adjacency(nearest.row, nearest.col, node_count), groups)


GRAPHS = {
    "deezer": load_deezer,
    "blocks-100k": partial(make_block_model, 100_000),
    "blocks-1m": partial(make_block_model, 1_000_000),
    "heavy-500k": partial(make_heavy_tailed, 500_000),
    "plane-100k": partial(make_neighbor_graph, 100_000, 2),
    "cube10-100k": partial(make_neighbor_graph, 100_000, 10),
}
SMALL_GRAPHS = {
    "blocks-10k": partial(make_block_model, 10_000),
    "heavy-10k": partial(make_heavy_tailed, 10_000),
    "plane-10k": partial(make_neighbor_graph, 10_000, 2),
    "cube10-10k": partial(make_neighbor_graph, 10_000, 10),
}
