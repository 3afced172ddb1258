"""Modularity with a free or a fixed number of clusters, and the report of missing structure."""

import networkx as nx
import numpy as np
import pytest
from partitioning_support import count_components, make_planted_graph
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from support import fit_clustering, load_real_graph, make_random_graph

from benchmarks.partitioning_graphs import make_skewed
from faircut import FaircutWarning, make_fair_sbm, metrics

ignore_missing_structure = pytest.mark.filterwarnings("ignore:.*no clear structure")


@ignore_missing_structure
def test_karate_club_reaches_proven_optimum():
    adjacency = nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None)
    labels = fit_clustering(adjacency, None, "auto").labels
    assert metrics.modularity(adjacency, labels) == pytest.approx(0.41979, abs=1e-5)


def test_communities_are_connected_and_at_least_as_good_as_louvain():
    adjacency, _ = make_skewed(3000, (0.5, 0.5), np.random.default_rng(0), mean_degree=8)
    result, network = fit_clustering(adjacency, None, "auto"), nx.from_scipy_sparse_array(adjacency)
    louvain = nx.community.modularity(network, nx.community.louvain_communities(network, seed=0))
    assert metrics.modularity(adjacency, result.labels) >= louvain - 1e-9
    assert count_components(adjacency, result.labels) == result.cluster_count
    assert (result.choice.n_clusters, result.choice.is_clear) == (result.cluster_count, True)
    assert result.choice.candidates


@ignore_missing_structure
def test_resolution_separates_ring_of_cliques():
    adjacency = nx.to_scipy_sparse_array(nx.ring_of_cliques(40, 5))
    labels = fit_clustering(adjacency, None, "auto", resolution=4.0).labels
    assert adjusted_rand_score(np.arange(200) // 5, labels) == 1


def test_more_than_twenty_planted_communities_are_clear():
    adjacency, planted = make_planted_graph([30] * 40, 0.4, 0.003)
    result = fit_clustering(adjacency, None, "auto")
    assert result.choice.is_clear
    assert adjusted_rand_score(planted, result.labels) > 0.99


@pytest.mark.parametrize("objective", ["modularity", "normalized_cut"])
def test_fixed_count_recovers_unequal_blocks(objective):
    adjacency, planted = make_planted_graph([20, 30, 40] * 25, 0.7, 0.001)
    result = fit_clustering(adjacency, None, 75, objective=objective, min_cluster_size=5)
    assert result.embedding is None or objective == "normalized_cut"
    assert adjusted_rand_score(planted, result.labels) > 0.98


@ignore_missing_structure
@pytest.mark.parametrize(
    "sizes", [{"max_cluster_size": 70}, {"min_cluster_size": 90}, {"equal_sizes": True}], ids=str
)
def test_free_count_meets_size_bounds(sizes):
    adjacency, _ = make_planted_graph([200, 100, 60, 40], 0.3, 0.01)
    groups = np.random.default_rng(0).integers(2, size=400)
    result = fit_clustering(adjacency, groups, "auto", **sizes)
    counts = np.bincount(result.labels)
    assert (
        sizes.get("min_cluster_size", 1)
        <= counts.min()
        <= counts.max()
        <= sizes.get("max_cluster_size", 400)
    )
    assert np.ptp(counts) <= (1 if "equal_sizes" in sizes else 400)
    assert result.balance >= 0.8


@ignore_missing_structure
def test_free_count_does_not_exceed_smallest_group():
    adjacency, _ = make_planted_graph([40] * 12, 0.4, 0.005)
    result = fit_clustering(adjacency, np.arange(480) % 120 == 0, "auto")
    assert result.cluster_count <= 4
    assert result.balance >= 0.8


@pytest.mark.parametrize("objective", ["auto", "normalized_cut"])
@pytest.mark.parametrize("cluster_count", [2, 7])
def test_free_count_finds_planted_clusters_instead_of_groups(objective, cluster_count):
    probabilities = (0.6, 0.4, 0.3, 0.1)
    adjacency, planted, groups = make_fair_sbm(
        160 * cluster_count, cluster_count, 4, probabilities, random_state=0
    )
    result = fit_clustering(adjacency, groups, "auto", objective=objective)
    assert (result.cluster_count, result.choice.is_clear) == (cluster_count, True)
    assert adjusted_rand_score(planted, result.labels) > 0.98


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (make_circles(1500, noise=0.05, factor=0.5, random_state=0)[0], 2),
        (make_moons(1500, noise=0.07, random_state=0)[0], 2),
        (make_blobs(900, centers=4.5 * np.eye(3), random_state=0)[0], 3),
        (make_blobs(1800, centers=4.5 * np.eye(6), random_state=0)[0], 6),
    ],
    ids=["rings", "moons", "3 blobs", "6 blobs"],
)
def test_eigengap_counts_shapes(points, expected):
    groups = np.random.default_rng(0).integers(2, size=len(points))
    result = fit_clustering(
        kneighbors_graph(points, 10), groups, "auto", objective="normalized_cut"
    )
    assert result.cluster_count == expected


@pytest.mark.parametrize("objective", ["auto", "normalized_cut"])
@pytest.mark.parametrize("scales", [[1], [1, 1], [3, 1], [1] * 3, [1] * 10, None], ids=str)
def test_missing_structure_is_reported(objective, scales):
    rng = np.random.default_rng(0)
    if scales is None:
        adjacency = make_random_graph(rng, 1000, 12)
    else:
        adjacency = kneighbors_graph(rng.normal(size=(1000, len(scales))) * scales, 20)
    with pytest.warns(FaircutWarning, match="no clear structure"):
        result = fit_clustering(sparse.csr_array(adjacency), None, "auto", objective=objective)
    assert not result.choice.is_clear


def test_random_graph_with_skewed_degrees_has_no_structure():
    with pytest.warns(FaircutWarning, match="no clear structure"):
        fit_clustering(nx.barabasi_albert_graph(2000, 3, seed=0), None, "auto")


@pytest.mark.parametrize(
    ("name", "column", "minimum"), [("deezer", "gender", 0.705), ("lastfm", "country", 0.48)]
)
def test_modularity_of_real_graph(name, column, minimum):
    adjacency, nodes = load_real_graph(name)
    result = fit_clustering(adjacency, nodes[column], "auto")
    assert result.balance >= 0.8
    assert metrics.modularity(adjacency, result.labels) >= minimum
