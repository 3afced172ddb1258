import numpy as np
import pytest

from faircut.core.errors import InputError
from faircut.graph.block_model import make_fair_sbm


def compute_edge_probabilities(clusters, groups, probabilities):
    a, b, c, d = probabilities
    same_cluster, same_group = clusters[:, None] == clusters, groups[:, None] == groups
    matrix = np.where(same_group, np.where(same_cluster, a, b), np.where(same_cluster, c, d))
    np.fill_diagonal(matrix, 0)
    return matrix


@pytest.mark.parametrize("probabilities", [*np.eye(4).tolist(), [1] * 4, [0] * 4])
def test_probabilities_of_zero_and_one_give_exact_matrix(probabilities):
    adjacency, clusters, groups = make_fair_sbm(
        47, 3, 4, probabilities, cluster_shares=(3, 1, 2), random_state=0
    )
    np.testing.assert_array_equal(
        adjacency.toarray(), compute_edge_probabilities(clusters, groups, probabilities)
    )
    assert adjacency.has_canonical_format


def test_edges_are_independent_bernoulli_trials():
    probabilities, draw_count, rng = (0.8, 0.5, 0.3, 0.05), 1500, np.random.default_rng(0)
    graphs = [
        make_fair_sbm(10, 2, 2, probabilities, shuffle=False, random_state=rng)
        for _ in range(draw_count)
    ]
    upper = np.triu_indices(10, 1)
    expected = compute_edge_probabilities(*graphs[0][1:], probabilities)[upper]
    outcomes = np.array([graph.toarray()[upper] for graph, _, _ in graphs])
    scores = (outcomes.mean(axis=0) - expected) / np.sqrt(expected * (1 - expected) / draw_count)
    assert np.abs(scores).max() < 4.5
    assert np.abs(np.corrcoef(outcomes.T) - np.eye(45)).max() < 5 / np.sqrt(draw_count)


def test_clusters_have_equal_group_proportions():
    _, clusters, groups = make_fair_sbm(
        1000, 2, 2, (0, 0, 0, 0), cluster_shares=(0.6, 0.4), group_shares=(0.7, 0.3)
    )
    assert np.bincount(2 * clusters + groups).tolist() == [420, 180, 280, 120]


def test_large_sparse_graph_has_expected_edge_count():
    adjacency, _, _ = make_fair_sbm(200_000, 1, 1, (6e-5, 0, 0, 1e-30), random_state=0)
    assert adjacency.nnz / 2 == pytest.approx(6e-5 * 200_000**2 / 2, rel=0.005)


def test_mean_degree_scales_all_probabilities():
    adjacency, clusters, groups = make_fair_sbm(
        1500, 3, 2, cluster_shares=(4, 1, 1), group_shares=(3, 1), mean_degree=200, random_state=0
    )
    expected = compute_edge_probabilities(clusters, groups, (0.4, 0.3, 0.2, 0.1))
    for p in (0.4, 0.3, 0.2, 0.1):
        density = adjacency.toarray()[expected == p].mean()
        assert density == pytest.approx(p * 200 * 1500 / expected.sum(), rel=0.04)


def test_seed_determines_graph():
    first, repeated, other = (make_fair_sbm(60, 2, 2, random_state=s)[0] for s in (1, 1, 2))
    assert (first != repeated).nnz == 0
    assert (first != other).nnz > 0


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"probabilities": (2, 0, 0, 0)}, "probabilities"),
        ({"probabilities": (0.1, 0.1)}, "probabilities"),
        ({"n_nodes": 3}, "a node of each group"),
        ({"cluster_shares": (1000, 1)}, "a node of each group"),
        ({"n_nodes": 20.5}, "integers"),
        ({"n_nodes": 10**6}, "lower mean degree"),
        ({"n_nodes": 10**6, "n_clusters": 1000, "n_groups": 1000}, "at most 20,000"),
        ({"mean_degree": 19}, "at most 11.5"),
        ({"mean_degree": float("nan")}, "above 0"),
        ({"mean_degree": 2, "probabilities": (0, 0, 0, 0)}, "at most 0"),
        ({"group_shares": (1, 2, 3)}, "group_shares"),
        ({"cluster_shares": (1, -1)}, "cluster_shares"),
    ],
)
def test_rejects_invalid_parameters(overrides, cause):
    with pytest.raises(InputError, match=cause):
        make_fair_sbm(**{"n_nodes": 20, "n_clusters": 2, "n_groups": 2, **overrides})
