"""The normalized cut finds good clusters in social graphs and in geometric ones."""

import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from support import fit_clustering, load_real_graph, load_reference_subgraph, make_backend

from benchmarks.graphs import make_heavy_tailed
from faircut import make_fair_sbm, metrics

SHAPES = {
    "rings": lambda seed: make_circles(1500, noise=0.05, factor=0.5, random_state=seed),
    "moons": lambda seed: make_moons(1500, noise=0.07, random_state=seed),
}


@pytest.mark.parametrize(
    ("name", "column", "max_ncut", "min_modularity", "min_size"),
    [
        ("facebook-school", "gender", 1.45, 0.50, 15),
        ("friendship", "gender", 0.63, 0.66, 15),
        ("lastfm", "country", 1.18, 0.48, 250),
        ("deezer", "gender", 0.50, 0.46, 500),
    ],
)
def test_quality_on_real_graph(name, column, max_ncut, min_modularity, min_size):
    adjacency, groups = load_reference_subgraph(name, column)
    for seed in range(2):
        labels = fit_clustering(adjacency, groups, 5, seed=seed).labels
        assert metrics.balance(labels, groups) >= 0.8
        assert metrics.normalized_cut(adjacency, labels) <= max_ncut
        assert metrics.modularity(adjacency, labels) >= min_modularity
        assert np.bincount(labels).min() >= min_size


def test_normalized_variant_has_lower_ncut():
    adjacency, groups = load_reference_subgraph("deezer", "gender")
    result = fit_clustering(adjacency, groups, 5, laplacian="normalized")
    assert result.balance >= 0.8
    assert metrics.normalized_cut(adjacency, result.labels) <= 0.19


@pytest.mark.parametrize("shape", SHAPES)
def test_random_groups_do_not_change_recovered_shapes(shape):
    recovered_count = 0
    for seed in range(30):
        points, expected = SHAPES[shape](seed)
        adjacency = kneighbors_graph(points, 10)
        plain = fit_clustering(
            adjacency, None, 2, seed=seed, laplacian="normalized", min_balance=None
        )
        if adjusted_rand_score(expected, plain.labels) >= 0.99:
            recovered_count += 1
            groups = np.random.default_rng(seed).integers(2, size=1500)
            labels = fit_clustering(adjacency, groups, 2, seed=seed).labels
            assert adjusted_rand_score(expected, labels) >= 0.99
    assert recovered_count >= 25


@pytest.mark.parametrize(
    ("node_count", "cluster_count", "group_count"), [(2000, 5, 5), (600, 2, 2)]
)
def test_recovers_planted_clusters_that_plain_fit_misses(node_count, cluster_count, group_count):
    adjacency, planted, groups = make_fair_sbm(
        node_count, cluster_count, group_count, (0.4, 0.3, 0.2, 0.1), random_state=0
    )
    assert (
        adjusted_rand_score(planted, fit_clustering(adjacency, None, cluster_count).labels) < 0.05
    )
    assert (
        adjusted_rand_score(planted, fit_clustering(adjacency, groups, cluster_count).labels)
        >= 0.99
    )


def test_sparse_social_graph_needs_no_embedding():
    case = make_heavy_tailed(12_000, 3, np.random.default_rng(0), mean_degree=5)
    result = fit_clustering(case.adjacency, case.groups, 3)
    assert result.embedding is None
    assert result.balance >= 0.8
    planted_modularity = metrics.modularity(case.adjacency, case.planted)
    assert metrics.modularity(case.adjacency, result.labels) >= planted_modularity
    assert adjusted_rand_score(case.planted, result.labels) > 0.5


def test_outlier_component_does_not_displace_shape():
    points, expected = SHAPES["rings"](0)
    outliers = np.random.default_rng(0).normal(9, 0.01, size=(12, 2))
    labels = fit_clustering(kneighbors_graph(np.vstack([points, outliers]), 10), None, 2).labels
    assert adjusted_rand_score(expected, labels[:1500]) == 1


def test_small_cluster_is_kept_if_rest_has_no_further_structure():
    centers = [[0, 0], [20, 0], [0, 20]]
    points, expected = make_blobs([2000, 2000, 30], centers=centers, random_state=0)
    assert (
        adjusted_rand_score(expected, fit_clustering(kneighbors_graph(points, 10), None, 3).labels)
        == 1
    )


def test_many_components_give_no_tiny_cluster():
    adjacency, nodes = load_real_graph("drugnet")
    labels = fit_clustering(adjacency, nodes["gender"], 5).labels
    assert np.bincount(labels).min() >= 293 / 5 / 4
    assert metrics.modularity(adjacency, labels) > 0.6


def test_keep_a_neighbour_leaves_no_node_without_neighbor():
    adjacency, nodes = load_real_graph("friendship")

    def count_isolated(**parameters):
        result = fit_clustering(
            adjacency, nodes["gender"], 22, min_balance=0.7, equal_sizes=True, **parameters
        )
        return np.count_nonzero(
            make_backend(adjacency).count_internal_neighbors(result.labels) == 0
        )

    assert count_isolated(keep_a_neighbour=True) == 0 < count_isolated()


def test_pairs_refer_to_names_of_named_graph():
    network = nx.les_miserables_graph()
    labels = fit_clustering(
        network, None, 4, [("Myriel", "Gavroche")], [("Marius", "Cosette")]
    ).labels
    label_by_name = dict(zip(network, labels, strict=True))
    assert label_by_name["Myriel"] == label_by_name["Gavroche"]
    assert label_by_name["Marius"] != label_by_name["Cosette"]
