"""The published method: k-means on the fair embedding, and nothing after."""

import networkx as nx
import pytest
from support import load_real_graph, load_reference_subgraph

from faircut import FairSpectralClustering, make_fair_sbm, metrics


def fit_paper_labels(adjacency, groups, cluster_count, seed=0, laplacian="normalized"):
    model = FairSpectralClustering(
        cluster_count,
        affinity="precomputed",
        laplacian=laplacian,
        min_balance=None,
        random_state=seed,
    )
    return model.fit_predict(adjacency, sensitive_features=groups)


@pytest.mark.parametrize(
    ("name", "column", "cluster_count", "plain", "fair"),
    [
        ("friendship", "gender", 2, 0.643, 0.711),
        ("friendship", "gender", 5, 0.404, 0.485),
        ("facebook-school", "gender", 2, 0.458, 0.664),
        ("facebook-school", "gender", 5, 0.550, 0.602),
        ("drugnet", "ethnicity", 2, 0.045, 0.122),
        ("drugnet", "ethnicity", 5, 0.031, 0.052),
        ("lastfm", "country", 2, None, 0.171),
        ("lastfm", "country", 5, None, 0.067),
    ],
)
def test_average_count_ratio_on_real_networks(name, column, cluster_count, plain, fair):
    """The references come from the dense algorithm with scikit-learn's k-means, over 5 seeds."""
    adjacency, groups = load_reference_subgraph(name, column)
    for features, reference in ((None, plain), (groups, fair)):
        if reference is not None:
            ratios = [
                metrics.average_count_ratio(
                    fit_paper_labels(adjacency, features, cluster_count, seed), groups
                )
                for seed in range(5)
            ]
            assert min(ratios) - 0.001 <= reference <= max(ratios) + 0.001


@pytest.mark.parametrize("laplacian", ["normalized", "unnormalized"])
def test_constraint_recovers_clusters_instead_of_groups(laplacian):
    adjacency, clusters, groups = make_fair_sbm(2000, 5, 5, (0.8, 0.6, 0.4, 0.1), random_state=0)
    plain = fit_paper_labels(adjacency, None, 5, laplacian=laplacian)
    fair = fit_paper_labels(adjacency, groups, 5, laplacian=laplacian)
    assert metrics.misplacement_error(groups, plain) == 0
    assert metrics.misplacement_error(clusters, fair) == 0


@pytest.mark.parametrize("laplacian", ["normalized", "unnormalized"])
@pytest.mark.parametrize("cluster_count", [1, 5, 30, 100])
def test_many_components_give_exactly_k_clusters(cluster_count, laplacian):
    adjacency, nodes = load_real_graph("drugnet")
    labels = fit_paper_labels(adjacency, nodes["gender"], cluster_count, laplacian=laplacian)
    assert len(labels) == 293
    assert set(labels) == set(range(cluster_count))


def test_cluster_count_may_equal_node_count():
    assert sorted(fit_paper_labels(nx.path_graph(7), None, 7)) == list(range(7))
