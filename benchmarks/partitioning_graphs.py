"""Social, planar, mesh and skewed graphs, each with mixed or segregated groups."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from benchmarks.graphs import build_adjacency
from experiments import data


def draw_groups(shares, rng):
    return (rng.random(len(shares)) < shares).astype(np.int64)


def load_network(name, column, rng):
    adjacency, nodes = data.load_network(name)
    groups = np.unique(nodes[column].to_numpy(), return_inverse=True)[1]
    return build_adjacency(*adjacency.nonzero(), len(groups)), groups


def make_plane(node_count, rng):
    """Return the 10-neighbor graph of eight overlapping blobs with shares from 25% to 75%."""
    seed = rng.integers(2**31)
    points, blobs = make_blobs(node_count, centers=8, cluster_std=2, random_state=seed)
    adjacency = build_adjacency(*kneighbors_graph(points, 10).nonzero(), node_count)
    return adjacency, draw_groups(np.linspace(0.25, 0.75, 8)[blobs], rng)


def make_streets(width, rng):
    """Return a random spanning tree of a square grid plus half of the grid's edges; mixed."""
    nodes = np.arange(width**2).reshape(width, width)
    sources, targets = (
        np.r_[nodes[:-1].flat, nodes[:, :-1].flat],
        np.r_[nodes[1:].flat, nodes[:, 1:].flat],
    )
    grid = sparse.csr_array((1 + rng.random(len(sources)), (sources, targets)), (nodes.size,) * 2)
    tree, is_kept = minimum_spanning_tree(grid).nonzero(), rng.random(len(sources)) < 0.5
    edges = np.hstack([tree, [sources[is_kept], targets[is_kept]]])
    return build_adjacency(*edges, nodes.size), draw_groups(np.full(nodes.size, 0.4), rng)


def make_mesh(node_count, rng):
    """Return the tetrahedral mesh of random points, with shares from 30% to 70% along one axis."""
    points = rng.random((node_count, 3))
    edges = Delaunay(points).simplices[:, np.triu_indices(4, 1)]
    adjacency = build_adjacency(edges[:, 0].ravel(), edges[:, 1].ravel(), node_count)
    return adjacency, draw_groups(0.3 + 0.4 * points[:, 0], rng)


def make_skewed(node_count, share_range, rng, mean_degree=16):
    """Return power-law degrees and community sizes, with 70% of the edges inside communities."""
    community_sizes = 1 + rng.pareto(1.5, node_count // 250).clip(max=50)
    communities = np.sort(
        rng.choice(len(community_sizes), node_count, p=community_sizes / community_sizes.sum())
    )
    cumulative = np.cumsum(np.minimum(1 + rng.pareto(1.5, node_count), np.sqrt(node_count)))
    limits = np.r_[0, cumulative][np.searchsorted(communities, np.arange(len(community_sizes) + 1))]
    draws = np.sort(rng.uniform(0, cumulative[-1], node_count * mean_degree // 2))
    sources = np.searchsorted(cumulative, draws)
    is_inside, own = rng.random(len(sources)) < 0.7, communities[sources]
    lower, upper = np.where(is_inside, limits[own], 0), limits[np.where(is_inside, own + 1, -1)]
    targets = np.searchsorted(cumulative, rng.uniform(lower, upper))
    ids = rng.permutation(node_count)  # ids in real files do not follow the communities
    shares = rng.uniform(*share_range, len(community_sizes))[communities[np.argsort(ids)]]
    return build_adjacency(ids[sources], ids[targets], node_count), draw_groups(shares, rng)


REAL_GRAPHS = {
    "deezer": partial(load_network, "deezer", "gender"),
    "lastfm": partial(load_network, "lastfm", "country"),
}
GENERATED_GRAPHS = {
    "plane": partial(make_plane, 100_000),
    "streets": partial(make_streets, 250),
    "mesh": partial(make_mesh, 40_000),
    "skewed-mixed": partial(make_skewed, 50_000, (0.4, 0.4)),
    "skewed-segregated": partial(make_skewed, 50_000, (0.1, 0.9)),
    "skewed-10m": partial(make_skewed, 1_450_000, (0.3, 0.7)),
    "streets-tiny": partial(make_streets, 20),
}
