"""Per-sample arguments are matched by name, and reach the constraints."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from faircut import FairSpectralClustering, InputError, RuleConflictError, TablePreparer, metrics


def make_graph_model(n_clusters, **parameters):
    return FairSpectralClustering(n_clusters, affinity="precomputed", random_state=0, **parameters)


@pytest.fixture
def people():
    """A frame in which x is a proxy for the group, and the other columns in shuffled order."""
    rng = np.random.default_rng(0)
    groups = rng.choice(["F", "M"], 120)
    frame = pd.DataFrame({"x": rng.normal(size=120) + 3 * (groups == "F"), "y": rng.random(120)})
    columns = pd.DataFrame({"sex": groups, "score": frame["x"] + rng.normal(size=120)})
    return frame, columns.assign(weight=rng.integers(1, 4, 120)).sample(frac=1, random_state=0)


def test_shuffled_arguments_are_matched_to_preprocessed_frame(people):
    frame, shuffled = people
    labels = FairSpectralClustering(3, random_state=0).fit_predict(
        TablePreparer().fit_transform(frame),
        sensitive_features=shuffled["sex"],
        covariates=shuffled["score"],
        sample_weight=shuffled["weight"],
    )
    sex, score, weight = (column for _, column in shuffled.sort_index().items())
    assert metrics.balance(labels, sex, sample_weight=weight) >= 0.8
    mean = np.average(score, weights=weight)
    deviation = np.sqrt(np.average((score - mean) ** 2, weights=weight))
    cluster_means = np.bincount(labels, score * weight) / np.bincount(labels, weight)
    assert abs(cluster_means - mean).max() <= 0.1 * deviation + 1e-9


def test_shuffled_series_beside_array_is_rejected(people):
    frame, shuffled = people
    with pytest.raises(InputError, match="index of 'sex'"):
        FairSpectralClustering(3).fit(frame.to_numpy(), sensitive_features=shuffled["sex"])


def test_series_is_matched_to_named_nodes():
    network = nx.les_miserables_graph()
    groups = pd.Series({name: len(name) % 2 for name in network})
    expected = make_graph_model(4).fit_predict(network, sensitive_features=groups.to_numpy())
    model = make_graph_model(4).fit(network, sensitive_features=groups.sort_index())
    np.testing.assert_array_equal(model.labels_, expected)
    assert model.node_names_ == list(network)


def test_links_refer_to_integer_index():
    frame = pd.DataFrame({"x": np.arange(20.0)}, index=np.arange(20, 0, -1))
    model = FairSpectralClustering(2, random_state=0)
    labels = pd.Series(model.fit_predict(frame, must_link=[(20, 1)]), frame.index)
    assert labels[20] == labels[1]
    with pytest.raises(InputError, match="has 0 twice"):
        model.fit(frame.set_axis([0, 1] * 10), must_link=[(0, 1)])


def test_new_edges_are_matched_by_column_name():
    network = nx.karate_club_graph()
    model, weights = make_graph_model(2).fit(network), nx.to_numpy_array(network)
    frame = pl.DataFrame({str(node): weights[:, node] for node in reversed(range(34))})
    np.testing.assert_array_equal(model.predict(frame), model.predict(weights))
    with pytest.raises(InputError, match="weights from new to fitted"):
        model.predict(weights[:, :5])


def test_named_clusters_label_pins_and_replanning():
    network, sizes = nx.karate_club_graph(), {"north": 10, "south": (11, 12), "west": 12}
    model = FairSpectralClustering(affinity="precomputed", cluster_sizes=sizes, random_state=0)
    labels = model.fit_predict(network, pinned_labels={0: "west", 1: "north"})
    assert pd.Series(labels).value_counts().to_dict() == {"north": 10, "south": 12, "west": 12}
    assert labels[:2].tolist() == ["west", "north"]
    np.testing.assert_array_equal(model.fit_predict(network, initial_labels=labels), labels)


def test_directed_choices_are_kept():
    choices = nx.DiGraph((node, (node + 3) % 12) for node in range(12))
    model = make_graph_model(3, directed=True, keep_a_neighbour=True, equal_sizes=True)
    labels = dict(zip(choices, model.fit_predict(choices), strict=True))
    assert all(labels[chooser] == labels[chosen] for chooser, chosen in choices.edges)


def test_graph_without_edges_needs_constraint():
    adjacency, groups = sparse.csr_array((12, 12)), np.arange(12) // 6
    labels = make_graph_model(3, equal_sizes=True).fit_predict(adjacency, sensitive_features=groups)
    assert (pd.crosstab(labels, groups) == 2).all(axis=None)
    with pytest.raises(InputError, match="no edges"):
        make_graph_model(3).fit(adjacency)


def test_conflict_names_rows_by_index():
    frame = pd.DataFrame({"x": np.arange(6.0)}, index=list("abcdef"))
    with pytest.raises(RuleConflictError, match=r"(?s)'a'.*'f'"):
        FairSpectralClustering(2).fit(frame, must_link=[("a", "f")], pinned_labels={"a": 0, "f": 1})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": [1, -1, 1, 1]}, "non-negative.*-1.0 for node 1"),
        ({"sample_weight": [1, None, 1, 1]}, "not missing"),
        ({"sample_weight": [0] * 4}, "all are zero"),
        ({"covariates": [1, 2]}, "2 values, but there are 4"),
        ({"covariates": list("abcd")}, "must be numeric"),
        ({"covariates": [1, np.inf, 2, 3]}, "infinite"),
        ({"pinned_labels": [0]}, "1 values, but there are 4"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        FairSpectralClustering(2).fit(np.arange(8.0).reshape(4, 2), **arguments)


@pytest.mark.parametrize("codes", [pd.Categorical([1, 2, None]), np.array([1.0, 2, pd.NA])])
def test_missing_value_does_not_change_other_category_codes(codes):
    preparer = TablePreparer().fit(pd.DataFrame({"code": pd.Categorical([1, 2, 1, 2])}))
    assert preparer.transform(pd.DataFrame({"code": codes})).tolist() == [[1, 0], [0, 1], [0, 0]]
