"""Assignment of new rows and nodes to fitted clusters."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from faircut import BalanceWarning, FairSpectralClustering, InputError, make_fair_sbm, metrics

each_objective = pytest.mark.parametrize("objective", ["normalized_cut", "inertia"])


def fit_model(X, groups=None, n_clusters=3, **parameters):
    model = FairSpectralClustering(n_clusters, random_state=0, **parameters)
    return model.fit(X, sensitive_features=groups)


@pytest.fixture(scope="module")
def blobs():
    rows, planted = make_blobs(450, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    is_female = np.random.default_rng(0).random(450) < 0.3 + 0.2 * planted
    return rows, planted, np.where(is_female, "f", "m")


@pytest.mark.parametrize(
    "parameters", [{"objective": "normalized_cut"}, {"objective": "inertia"}, {"affinity": "rbf"}]
)
def test_unpickled_model_reproduces_fitted_labels(blobs, parameters):
    rows, _, groups = blobs
    model = pickle.loads(pickle.dumps(fit_model(rows, groups, **parameters)))
    np.testing.assert_array_equal(model.predict(rows), model.labels_)


def test_new_rows_join_their_ring():
    rows, planted = make_circles(1500, noise=0.05, factor=0.5, random_state=0)
    model = fit_model(rows[:1000], n_clusters=2)
    assert adjusted_rand_score(planted, np.r_[model.labels_, model.predict(rows[1000:])]) == 1


@each_objective
def test_balance_holds_for_fitted_and_new_rows(blobs, objective):
    rows, planted, groups = blobs
    model = fit_model(rows[:300], groups[:300], objective=objective)
    groups = np.r_[groups[:300], np.where(planted[300:] == 0, "m", "f")]
    unconstrained = model.predict(rows[300:])
    constrained = model.predict(rows[300:], sensitive_features=groups[300:])
    assert metrics.balance(np.r_[model.labels_, unconstrained], groups) < 0.8
    assert metrics.balance(np.r_[model.labels_, constrained], groups) >= 0.8
    assert np.mean(unconstrained == constrained) > 0.6


@each_objective
def test_size_limit_holds_for_fitted_and_new_rows(blobs, objective):
    rows, planted, _ = blobs
    model = fit_model(rows, max_cluster_size=170, objective=objective)
    labels = model.predict(rows[planted == 0][:50] + 0.01)
    assert np.bincount(np.r_[model.labels_, labels]).max() == 170


def test_balance_counts_weights_of_fitted_and_new_rows(blobs):
    rows, planted, groups = blobs
    weights = np.random.default_rng(0).uniform(0.5, 3, 450)
    groups = np.r_[groups[:300], np.where(planted[300:] == 0, "m", "f")]
    model = FairSpectralClustering(3, random_state=0)
    model.fit(rows[:300], sensitive_features=groups[:300], sample_weight=weights[:300])
    labels = model.predict(rows[300:], sensitive_features=groups[300:], sample_weight=weights[300:])
    assert metrics.balance(np.r_[model.labels_, labels], groups, sample_weight=weights) >= 0.8


def test_balance_of_combinations_holds(blobs):
    rows, planted, groups = blobs
    frame = pd.DataFrame({"sex": groups, "side": np.arange(450) % 2})
    frame.loc[350:, "side"] = ((planted == 0) ^ (groups == "f"))[350:].astype(int)
    model = fit_model(rows[:350], frame[:350], balance_combinations=True)
    labels = model.predict(rows[350:], sensitive_features=frame[["side", "sex"]][350:])
    combined = frame["sex"] + frame["side"].astype(str)
    assert metrics.balance(np.r_[model.labels_, labels], combined) >= 0.8


def test_infeasible_balance_emits_warning(blobs):
    rows, _, groups = blobs
    model = fit_model(rows, groups, min_balance=0.9).set_params(min_balance=1)
    with pytest.warns(BalanceWarning):
        model.predict(rows[:2], sensitive_features=["f", "f"])


def test_new_groups_are_validated(blobs):
    rows, _, groups = blobs
    model = fit_model(rows, groups)
    assert model.predict(rows[:1], sensitive_features=[None]) == model.labels_[0]
    expected = model.predict(rows[:9], sensitive_features=["f"] * 9)
    np.testing.assert_array_equal(model.predict(rows[:9], sensitive_features=["F "] * 9), expected)
    with pytest.raises(InputError, match=r"\['f', 'm'\] in the fit, and not \['x'\]"):
        model.predict(rows[:1], sensitive_features=["x"])
    with pytest.raises(InputError, match="2 values for 1 new"):
        model.predict(rows[:1], sensitive_features=["f", "m"])


def test_new_nodes_join_most_connected_cluster():
    adjacency, _, groups = make_fair_sbm(600, 3, 2, (0.5, 0.3, 0.2, 0.1), random_state=0)
    adjacency = adjacency.toarray() * np.random.default_rng(0).random((600, 600))
    is_fitted = np.arange(600) % 6 > 0
    model = fit_model(adjacency[is_fitted][:, is_fitted], groups[is_fitted], affinity="precomputed")
    weights = adjacency[~is_fitted][:, is_fitted]
    expected = (weights @ np.eye(3)[model.labels_]).argmax(axis=1)
    np.testing.assert_array_equal(model.predict(sparse.coo_array(weights)), expected)
    assert model.predict(np.zeros((1, 500))) == np.bincount(model.labels_).argmin()
