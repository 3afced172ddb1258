"""The selection of the objective, and the parameters that the graph pipeline passes on."""

import numpy as np
import pytest
from partitioning_support import make_planted_graph
from sklearn.metrics import adjusted_rand_score
from support import fit_clustering, make_graph

from faircut import InputError
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.embeddings import EmbeddingCache
from faircut.pipeline.graph import cluster_graph
from faircut.runtime.context import RunContext

ADJACENCY, PLANTED = make_planted_graph([60] * 3, 0.4, 0.01)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"k": 3}, "normalized_cut"),
        ({"k": 3, "max_cluster_size": 90}, "normalized_cut"),
        ({"k": 3, "max_cluster_size": 62}, "edge_cut"),
        ({"k": 3, "min_cluster_size": 58}, "edge_cut"),
        ({"k": 3, "equal_sizes": True, "laplacian": "normalized"}, "normalized_cut"),
        ({"k": 3, "resolution": 1.2}, "modularity"),
        ({"k": "auto"}, "modularity"),
        ({"k": "auto", "laplacian": "normalized", "min_balance": None}, "normalized_cut"),
        ({"k": "auto", "cluster_sizes": [60, 60, 60]}, "edge_cut"),
        ({"k": "auto", "objective": "edge_cut", "max_cluster_size": 61}, "edge_cut"),
    ],
    ids=str,
)
def test_objective_follows_parameters(parameters, expected):
    result = fit_clustering(ADJACENCY, None, **parameters)
    assert result.objective == expected
    assert adjusted_rand_score(PLANTED, result.labels) == 1


def test_rejects_edge_cut_with_free_count_and_no_sizes():
    with pytest.raises(InputError, match="max_cluster_size"):
        fit_clustering(ADJACENCY, None, "auto", objective="edge_cut")


@pytest.mark.parametrize("objective", ["normalized_cut", "modularity", "edge_cut"])
@pytest.mark.parametrize(("node_count", "cluster_count"), [(2, 1), (2, 2), (7, 1), (7, 7), (9, 4)])
def test_extreme_cluster_counts_use_every_label(objective, node_count, cluster_count):
    path = np.eye(node_count, k=1)
    labels = fit_clustering(path + path.T, None, cluster_count, objective=objective).labels
    assert set(labels) == set(range(cluster_count))


@pytest.mark.parametrize(
    "parameters", [{}, {"laplacian": "normalized", "min_balance": None}], ids=str
)
def test_n_components_sets_embedding_width(parameters):
    result = fit_clustering(ADJACENCY, None, 2, n_components=3, n_init=2, **parameters)
    assert (result.embedding.vectors.shape, result.cluster_count) == ((180, 3), 2)


def test_cache_truncates_one_embedding_for_all_counts():
    graph, cache = make_graph(ADJACENCY), EmbeddingCache(6)
    for count in (2, 3):
        parameters = ClusterParameters(count, random_state=0)
        result = cluster_graph(graph, NodeData(180), parameters, RunContext(), cache)
        expected = fit_clustering(graph, None, count).embedding.eigenvalues
        np.testing.assert_allclose(result.embedding.eigenvalues, expected, atol=1e-9)
    assert len(cache.entries) == 1
