"""Balanced splits: the cut, connectivity, any number of clusters, and node weights."""

import networkx as nx
import numpy as np
import pytest
from partitioning_support import compute_cut, count_components, make_grid, make_planted_graph
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from support import fit_clustering, load_real_graph, make_random_graph

from benchmarks.partitioning_graphs import make_skewed, make_streets
from faircut import FairSpectralClustering, metrics
from faircut.partitioning import coarsening, refinement


def fit_labels(adjacency, cluster_count, fit_parameters, **parameters):
    model = FairSpectralClustering(
        cluster_count, affinity="precomputed", random_state=0, **parameters
    )
    return model.fit_predict(adjacency, **fit_parameters)


@pytest.mark.parametrize(
    ("preset", "max_ratio"), [("fast", 1.3), ("default", 1.15), ("strong", 1.1)]
)
def test_grid_cut_is_near_that_of_squares(preset, max_ratio):
    adjacency = make_grid(48, 48)
    labels = fit_clustering(adjacency, None, 9, equal_sizes=True, preset=preset).labels
    assert set(np.bincount(labels)) == {256}
    assert compute_cut(adjacency, labels) <= max_ratio * 4 * 48


@pytest.mark.parametrize(("cluster_count", "seed"), [(12, 0), (12, 1), (60, 2)])
def test_equal_parts_of_planar_graph_are_connected(cluster_count, seed):
    adjacency, groups = make_streets(90, np.random.default_rng(seed))
    result = fit_clustering(
        adjacency, groups, cluster_count, seed=seed, equal_sizes=True, min_balance=0.7
    )
    assert np.ptp(np.bincount(result.labels)) == 0
    assert result.balance >= 0.7
    assert count_components(adjacency, result.labels) == cluster_count


def test_recovers_many_planted_blocks():
    adjacency, planted = make_planted_graph([20] * 60, 0.5, 0.002)
    assert (
        adjusted_rand_score(planted, fit_clustering(adjacency, None, 60, equal_sizes=True).labels)
        == 1
    )


def test_cluster_count_of_half_the_nodes_gives_mostly_adjacent_pairs():
    adjacency = make_grid(70, 60)
    labels = fit_clustering(adjacency, None, 2100, equal_sizes=True, preset="fast").labels
    assert set(np.bincount(labels)) == {2}
    assert adjacency.nnz / 2 - compute_cut(adjacency, labels) >= 0.6 * 2100


def test_without_size_bounds_sizes_are_within_three_percent():
    adjacency, _ = make_planted_graph([500, 60, 40], 0.1, 0.002)
    assert (
        np.abs(
            np.bincount(fit_clustering(adjacency, None, 3, objective="edge_cut").labels) - 200
        ).max()
        <= 6
    )


def test_sizes_and_balance_count_sample_weight():
    rng, adjacency = np.random.default_rng(0), make_grid(40, 40)
    weights, groups = np.repeat([1.0, 9.0], 800), rng.integers(2, size=1600)
    inputs = {"sample_weight": weights, "sensitive_features": groups}
    labels = fit_labels(adjacency, 5, inputs, equal_sizes=True)
    assert np.abs(np.bincount(labels, weights) - 1600).max() < 9
    assert metrics.balance(labels, groups, sample_weight=weights) >= 0.8
    assert count_components(adjacency, labels) == 5


def test_pins_and_unequal_sizes_select_matching_blocks():
    adjacency, planted = make_planted_graph([100, 300, 100, 200], 0.1, 0.002)
    pins = np.full(700, -1)
    pins[[0, 450]] = 3, 0
    labels = fit_labels(adjacency, 4, {"pinned_labels": pins}, cluster_sizes=[100, 200, 300, 100])
    np.testing.assert_array_equal(labels, np.array([3, 2, 0, 1])[planted])


@pytest.mark.parametrize("objective", ["edge_cut", "modularity", "normalized_cut"])
@pytest.mark.parametrize("seed", range(2))
def test_random_instance_meets_every_rule(objective, seed):
    rng = np.random.default_rng(seed)
    node_count, cluster_count = int(rng.integers(400, 1500)), int(rng.integers(2, 7))
    adjacency = sparse.block_diag(
        [make_random_graph(rng, node_count - 20, weighted=True), np.zeros((20, 20))]
    )
    groups, pairs = (
        rng.integers(3, size=node_count),
        rng.permutation(node_count)[:80].reshape(-1, 2),
    )
    max_size = int(1.05 * node_count / cluster_count)
    parameters = {"objective": objective, "max_cluster_size": max_size, "min_balance": 0.9}
    labels = fit_clustering(
        adjacency, groups, cluster_count, pairs[:20], pairs[20:], **parameters
    ).labels
    assert len(set(labels)) == cluster_count
    assert np.bincount(labels).max() <= max_size
    assert metrics.balance(labels, groups) >= 0.9
    assert np.equal(*labels[pairs.T]).tolist() == [True] * 20 + [False] * 20


@pytest.mark.parametrize(
    ("network", "optimal_cut"),
    [(nx.star_graph(999), 750), (nx.path_graph(1000), 3), (nx.complete_graph(40), 600)],
    ids=["star", "path", "complete"],
)
def test_degenerate_graph_has_optimal_cut(network, optimal_cut):
    adjacency = nx.to_scipy_sparse_array(network)
    assert (
        compute_cut(adjacency, fit_clustering(adjacency, None, 4, equal_sizes=True).labels)
        == optimal_cut
    )


def test_large_graph_passes_are_independent_of_thread_count(monkeypatch):
    monkeypatch.setattr(refinement, "MIN_PARALLEL_ENTRY_COUNT", 0)
    monkeypatch.setattr(coarsening, "MIN_PROPAGATION_ENTRY_COUNT", 0)
    adjacency, groups = make_skewed(15_000, (0.3, 0.7), np.random.default_rng(0))
    results = [
        fit_clustering(adjacency, groups, 20, n_jobs=n, equal_sizes=True, preset="fast")
        for n in (1, 3)
    ]
    np.testing.assert_array_equal(results[0].labels, results[1].labels)
    assert compute_cut(adjacency, results[0].labels) < 0.5 * adjacency.nnz / 2


@pytest.mark.parametrize(("cluster_count", "min_inside"), [(8, 0.805), (100, 0.63), (1000, 0.46)])
def test_deezer_keeps_more_edges_than_repaired_metis(cluster_count, min_inside):
    adjacency, nodes = load_real_graph("deezer")
    mean_size = adjacency.shape[0] / cluster_count
    sizes = {
        "min_cluster_size": int(0.97 * mean_size) + 1,
        "max_cluster_size": int(1.03 * mean_size),
    }
    result = fit_clustering(adjacency, nodes["gender"], cluster_count, **sizes)
    assert (result.objective, result.balance_met) == ("edge_cut", True)
    assert 1 - 2 * compute_cut(adjacency, result.labels) / adjacency.nnz >= min_inside
