"""The public measures against their definitions, fairlearn and networkx."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from support import make_random_graph

from faircut import metrics
from faircut.core.errors import InputError


@pytest.mark.parametrize("seed", range(3))
def test_fairness_measures_match_definitions(seed):
    rng = np.random.default_rng(seed)
    labels, groups = rng.choice(list("xyz"), 200), rng.integers(2 + seed, size=200)
    counts = pd.crosstab(labels, groups)
    relative = pd.crosstab(labels, groups, normalize="index") / (counts.sum() / 200)
    parity = [
        demographic_parity_ratio(labels == c, labels == c, sensitive_features=groups) for c in "xyz"
    ]
    assert metrics.balance(labels, groups) == pytest.approx(
        min(relative.min(axis=None), 1 / relative.max(axis=None))
    )
    assert metrics.average_count_ratio(labels, groups) == pytest.approx(
        (counts.min(axis=1) / counts.max(axis=1)).mean()
    )
    assert metrics.selection_rate_ratio(labels, groups) == pytest.approx(min(parity))


@pytest.mark.parametrize("measure", [metrics.balance, metrics.selection_rate_ratio])
def test_unknown_groups_are_excluded_and_minimum_is_returned(measure):
    labels, even = [0, 0, 0, 1, 1], ["F", "M", None, "F", "M"]
    assert measure(labels, even) == 1
    assert measure([0, 0, 2, 1, 1], even) == 0
    assert measure(labels, {"even": even, "split": list("aaabb")}) == 0


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_cut_measures_match_networkx(scale):
    rng = np.random.default_rng(0)
    matrix, labels = (
        scale * make_random_graph(rng, 60, weighted=True),
        10 * rng.integers(4, size=60),
    )
    graph = nx.from_scipy_sparse_array(matrix)
    parts = [set(np.flatnonzero(labels == label)) for label in set(labels)]
    cuts = np.array([nx.cut_size(graph, part, weight="weight") for part in parts])
    volumes = [nx.volume(graph, part, weight="weight") for part in parts]
    actual = [
        measure(matrix, labels)
        for measure in (metrics.ratio_cut, metrics.normalized_cut, metrics.modularity)
    ]
    expected = [
        sum(cuts / [len(part) for part in parts]),
        sum(cuts / volumes),
        nx.community.modularity(graph, parts),
    ]
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_cluster_of_isolated_nodes_has_zero_cut():
    graph = nx.path_graph(4)
    graph.add_node(4)
    assert metrics.normalized_cut(graph, [0, 0, 1, 1, 2]) == pytest.approx(2 / 3)


def test_named_labels_are_matched_by_name():
    graph, labels = nx.path_graph("abcd"), {"a": 0, "c": 1, "b": 0, "d": 1}
    assert metrics.ratio_cut(graph, labels) == metrics.ratio_cut(graph, pd.Series(labels)) == 1
    assert metrics.balance(pd.Series(labels), pd.Series(list("FMFM"), index=list("abcd"))) == 1
    with pytest.raises(InputError, match="no entry for 1 of them"):
        metrics.ratio_cut(graph, {"a": 0, "c": 1, "b": 0})


@pytest.mark.parametrize("cluster_count", [2, 4, 5])
def test_misplacement_error_equals_brute_force(cluster_count):
    rng = np.random.default_rng(cluster_count)
    true, actual = rng.integers(4, size=50), rng.integers(cluster_count, size=50)
    best = min(np.mean(np.array(p)[actual] != true) for p in itertools.permutations(range(5)))
    assert metrics.misplacement_error(true, actual) == pytest.approx(best)


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [], [[0, 1, 1]], [0, np.nan, 1], [0, None, 1], ["a", np.nan, "b"], [1, "1", 2]],
)
def test_invalid_labels_are_rejected(labels):
    with pytest.raises(InputError, match="label"):
        metrics.modularity(nx.path_graph(3), labels)


def test_series_with_equal_duplicate_indexes_match_by_position():
    frame = pd.DataFrame({"cluster": [0, 0, 1, 1], "sex": list("fmfm")}, index=[0, 1, 0, 1])
    assert metrics.balance(frame["cluster"], frame["sex"]) == 1
    with pytest.raises(InputError, match="node 0 twice"):
        metrics.misplacement_error(pd.Series([0, 1]), frame["cluster"])


def test_shuffled_labels_are_matched_to_unnamed_nodes_by_index():
    labels = pd.Series([0, 1, 0, 1], index=[0, 2, 1, 3])
    assert metrics.ratio_cut(nx.to_numpy_array(nx.path_graph(4)), labels) == 1


def test_integer_weights_equal_repeated_nodes():
    labels, groups, weights = np.random.default_rng(0).integers(3, size=(3, 200))
    expected = metrics.balance(labels.repeat(weights), groups.repeat(weights))
    assert metrics.balance(labels, groups, sample_weight=weights) == pytest.approx(expected)
