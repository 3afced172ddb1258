"""Graphs and independent measures for the tests of the partitioner."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def make_planted_graph(sizes, inside, between, seed=0):
    """Return a dense 0/1 block model and its planted labels."""
    planted = np.repeat(np.arange(len(sizes)), sizes)
    probabilities = np.where(planted[:, None] == planted, inside, between)
    upper = np.triu(np.random.default_rng(seed).random(probabilities.shape) < probabilities, 1)
    return (upper | upper.T).astype(float), planted


def make_grid(width, height):
    paths = [sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n, n)) for n in (width, height)]
    return sparse.csr_array(sparse.kronsum(*paths))


def compute_cut(adjacency, labels):
    edges = sparse.coo_array(adjacency)
    return edges.data[labels[edges.row] != labels[edges.col]].sum() / 2


def count_components(adjacency, labels):
    """Return the number of connected components, summed over the clusters."""
    edges = np.array(adjacency.nonzero())
    edges = edges[:, labels[edges[0]] == labels[edges[1]]]
    return connected_components(
        sparse.csr_array((np.ones(edges.shape[1]), edges), adjacency.shape)
    )[0]
