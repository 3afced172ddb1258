"""The centroid objectives under each kind of constraint, against independent solvers."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks.tables_inertia import compute_explained_variance, run_iterated_assignment
from benchmarks.tables_shapes import generate_points
from faircut import FairSpectralClustering, InputError, metrics
from faircut.partitioning.inertia.mixture import MixtureFitter
from faircut.runtime.context import RunContext


def create_model(cluster_count, objective="inertia", **parameters):
    return FairSpectralClustering(cluster_count, objective=objective, random_state=0, **parameters)


def compute_centers(rows, labels, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    masks = [labels == label for label in range(labels.max() + 1)]
    return np.array([np.average(rows[mask], axis=0, weights=weights[mask]) for mask in masks])


def compute_inertia(rows, labels, weights=None):
    errors = ((rows - compute_centers(rows, labels, weights)[labels]) ** 2).sum(axis=1)
    return np.average(errors, weights=weights)


@pytest.fixture(scope="module")
def blobs():
    """Three overlapping blobs of unequal size, and an attribute that is a proxy for them."""
    rows, planted = make_blobs([200, 130, 60], centers=[[0, 0], [5, 0], [0, 5]], random_state=0)
    return rows, planted, np.random.default_rng(0).random(390) < 0.25 + 0.25 * planted


def test_finds_all_of_many_blobs():
    centers = 6 * np.indices((7, 7)).reshape(2, -1).T
    rows, planted = make_blobs(2450, centers=centers, random_state=0)
    labels = create_model(49).fit_predict(rows)
    assert compute_inertia(rows, labels) <= compute_inertia(rows, planted)


@pytest.mark.parametrize("dimension", [2, 50])
def test_resolves_blobs_that_lie_far_from_each_other(dimension):
    rows, planted = make_blobs(600, centers=10 * np.eye(3, dimension), random_state=0)
    labels = create_model(6).fit_predict(np.vstack([rows, rows + 1e5]))
    assert adjusted_rand_score(np.r_[planted, planted + 3], labels) == 1


@pytest.mark.parametrize("seed", range(3))
def test_sized_assignment_is_optimal_for_its_centers(seed):
    rng = np.random.default_rng(seed)
    rows, sizes = rng.lognormal(size=(240, 3)), rng.permutation([20, 40, 70, 110])
    labels = create_model(4, cluster_sizes=sizes.tolist()).fit_predict(rows)
    np.testing.assert_array_equal(np.bincount(labels), sizes)
    costs = cdist(rows, compute_centers(rows, labels), "sqeuclidean")[:, np.arange(4).repeat(sizes)]
    assert compute_inertia(rows, labels) <= 1.001 * costs[linear_sum_assignment(costs)].mean()


def test_fair_variance_matches_iterated_integer_program(blobs):
    rows, _, groups = blobs
    labels = create_model(3).fit_predict(rows, sensitive_features=groups)
    assert metrics.balance(labels, groups) >= 0.8
    peer = run_iterated_assignment(rows, groups.astype(str), 3, {})
    assert compute_inertia(rows, labels) <= 1.002 * compute_inertia(rows, peer)


def test_weighted_inertia_matches_scikit_learn():
    rng = np.random.default_rng(0)
    rows = rng.random((500, 2))
    weights = np.exp(6 * rows[:, 0]) * (rng.random(500) < 0.9)
    labels = create_model(4).fit_predict(rows, sample_weight=weights)
    peer = KMeans(4, n_init=10, random_state=0).fit_predict(rows, sample_weight=weights)
    assert compute_inertia(rows, labels, weights) <= 1.01 * compute_inertia(rows, peer, weights)
    nearest = cdist(rows, compute_centers(rows, labels, weights)).argmin(axis=1)
    assert np.mean(labels[weights == 0] == nearest[weights == 0]) > 0.95


@pytest.mark.parametrize("objective", ["inertia", "mixture"])
def test_meets_all_rules_together_at_any_thread_count(blobs, objective):
    rows, planted, groups = blobs
    rng = np.random.default_rng(1)
    weights, scores = rng.integers(1, 4, 390), rng.normal(0.3 * planted)
    pins = np.r_[2, 0, 1, np.full(387, -1)]
    inputs = {
        "sensitive_features": groups,
        "sample_weight": weights,
        "covariates": scores,
        "pinned_labels": pins,
        "must_link": [(3, 4), (5, 6)],
        "cannot_link": [(7, 8), (8, 9), (7, 9)],
    }
    labels = create_model(3, objective, max_cluster_size=280, n_jobs=3).fit_predict(rows, **inputs)
    assert np.bincount(labels, weights).max() <= 280
    assert metrics.balance(labels, groups, sample_weight=weights) >= 0.8 - 1e-9
    mean = np.average(scores, weights=weights)
    deviation = np.sqrt(np.average((scores - mean) ** 2, weights=weights))
    assert abs(compute_centers(scores, labels, weights) - mean).max() <= 0.1 * deviation + 1e-9
    assert labels[:3].tolist() == [2, 0, 1]
    assert (labels[3], labels[5], len(set(labels[7:10]))) == (labels[4], labels[6], 3)
    assert compute_explained_variance(rows, labels) > 0.4
    serial = create_model(3, objective, max_cluster_size=280, n_jobs=1).fit_predict(rows, **inputs)
    np.testing.assert_array_equal(serial, labels)


def test_many_small_clusters_are_compact():
    rows = np.random.default_rng(0).random((400, 2))
    labels = create_model(100, equal_sizes=True).fit_predict(rows)
    assert set(np.bincount(labels)) == {4}
    assert compute_explained_variance(rows, labels) > 0.985


def test_rejects_too_many_constrained_clusters():
    with pytest.raises(InputError, match="at most 1,000 clusters"):
        create_model(1001, equal_sizes=True).fit(np.random.default_rng(0).random((3003, 2)))


def test_named_sizes_select_matching_blobs(blobs):
    rows, planted, _ = blobs
    labels = create_model("auto", cluster_sizes={"c": 60, "a": 200, "b": 130}).fit_predict(rows)
    assert np.mean(labels == np.array(list("abc"))[planted]) > 0.97


def test_initial_labels_move_only_as_many_rows_as_sizes_require(blobs):
    rows, planted, _ = blobs
    initial = (planted + 1) % 3
    labels = create_model("auto", max_cluster_size=190).fit_predict(rows, initial_labels=initial)
    assert np.count_nonzero(labels != initial) == 10
    assert compute_inertia(rows, labels) < 1.2 * compute_inertia(rows, initial)


def test_displaced_rows_are_predicted_as_fitted(blobs):
    rows, _, groups = blobs
    model = create_model(3).fit(rows, sensitive_features=groups)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert np.mean(model.predict(rows + 1e-3) != model.labels_) > 0.02


def test_mixture_likelihood_matches_scipy_and_scikit_learn():
    rows, planted = generate_points("elongated_blobs", 0)
    rows, cluster_count = 100 + rows * [1, 50], planted.max() + 1
    fitter = MixtureFitter(rows, np.ones(len(rows)), RunContext())
    centroids = fitter.fit_with_restarts(cluster_count, np.random.default_rng(0)).centroids
    covariances = np.linalg.inv(centroids.whitenings @ centroids.whitenings.mT)
    gaussians = list(map(multivariate_normal, centroids.centers, covariances, strict=True))
    shares = np.exp(-centroids.offsets / 2) / [each.pdf(each.mean) for each in gaussians]
    densities = np.column_stack([each.pdf(rows) for each in gaussians]) * shares
    assert shares.sum() == pytest.approx(1)
    np.testing.assert_array_equal(centroids.compute_costs(rows).argmin(1), densities.argmax(1))
    peer = GaussianMixture(cluster_count, n_init=3, random_state=0).fit(rows)
    assert np.log(densities.sum(axis=1)).mean() >= peer.score(rows) - 0.01


def test_mixture_accepts_constant_and_collinear_columns():
    rows, planted = generate_points("parallel_blobs", 1)
    table = np.column_stack([rows, rows.sum(axis=1), np.ones(len(rows))])
    labels = create_model(planted.max() + 1, "mixture").fit_predict(table)
    assert adjusted_rand_score(planted, labels) > 0.8


def test_mixture_rejects_wide_table():
    with pytest.raises(InputError, match="at most 40 columns"):
        create_model(2, "mixture").fit(np.random.default_rng(0).random((100, 41)))
