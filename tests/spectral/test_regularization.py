"""Skewed weights and small components do not decide the result of a default fit."""

import numpy as np
import pytest
from partitioning_support import make_planted_graph
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from support import fit_clustering

from faircut import make_fair_sbm


def test_lognormal_weights_do_not_hide_planted_clusters():
    probabilities = (0.03, 0.004, 0.003, 0.0002)
    adjacency, planted, groups = make_fair_sbm(10_000, 5, 2, probabilities, random_state=0)
    upper = sparse.triu(adjacency, format="csr").astype(float)
    upper.data = np.random.default_rng(0).lognormal(size=upper.nnz)
    assert adjusted_rand_score(planted, fit_clustering(upper + upper.T, groups, 5).labels) > 0.9


@pytest.mark.parametrize(
    "parameters", [{"k": 3}, {"k": "auto"}, {"k": 3, "equal_sizes": True}], ids=str
)
@pytest.mark.parametrize(("weight", "edge_count"), [(300, 1), (1e4, 5), (1e12, 1)])
def test_outlier_weights_do_not_change_clusters(parameters, weight, edge_count):
    adjacency, planted = make_planted_graph([200] * 3, 0.12, 0.015)
    nodes = np.arange(edge_count)
    adjacency[nodes, nodes + 50] = adjacency[nodes + 50, nodes] = weight
    assert adjusted_rand_score(planted, fit_clustering(adjacency, None, **parameters).labels) > 0.97


@pytest.mark.parametrize("cluster_count", [4, "auto"])
@pytest.mark.parametrize("weight", [0.1, 1e-2, 1e-6])
def test_community_of_low_weights_is_recovered(cluster_count, weight):
    adjacency, planted = make_planted_graph([150, 150, 150, 100], 0.2, 0.01)
    adjacency[450:] *= weight
    adjacency[:450, 450:] *= weight
    assert (
        adjusted_rand_score(planted, fit_clustering(adjacency, None, cluster_count).labels) > 0.97
    )


@pytest.mark.parametrize(("component_count", "size"), [(1, 20), (2, 28), (3, 15), (12, 2), (30, 1)])
def test_small_components_do_not_displace_communities(component_count, size):
    adjacency, planted = make_planted_graph([200] * 4, 0.08, 0.005)
    adjacency = sparse.block_diag(
        [sparse.csr_array(adjacency), *[1 - np.eye(size)] * component_count]
    )
    assert adjusted_rand_score(planted, fit_clustering(adjacency, None, 4).labels[:800]) > 0.97
