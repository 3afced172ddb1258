import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

from faircut import RunContext
from faircut.metrics.dispersion import compute_explained_variance, estimate_silhouette


@pytest.mark.parametrize("seed", range(3))
def test_explained_variance_matches_definition(seed):
    rng = np.random.default_rng(seed)
    points, labels = rng.normal(size=(50, 3)), 2 * rng.integers(4, size=50)
    weights = rng.integers(1, 4, 50)
    rows, row_labels = points.repeat(weights, axis=0), labels.repeat(weights)
    within = sum(rows[row_labels == c].var(0).sum() * (row_labels == c).mean() for c in set(labels))
    actual = compute_explained_variance(points + 1e6, labels, weights.astype(float))
    assert actual == pytest.approx(1 - within / rows.var(0).sum())


def test_degenerate_input_has_defined_measures():
    points, labels = np.full((4, 2), 0.1), np.array([0, 0, 1, 1])
    assert compute_explained_variance(points, labels) == 0
    assert estimate_silhouette(points, labels, RunContext()) == 0
    assert estimate_silhouette(points, 0 * labels, RunContext()) is None


def test_silhouette_is_exact_for_small_tables():
    points, labels = make_blobs(300, centers=4, cluster_std=3, random_state=0)
    labels[0] = 9  # a singleton
    expected = silhouette_score(points, labels)
    assert estimate_silhouette(points, labels, RunContext()) == pytest.approx(expected)


@pytest.mark.parametrize("cluster_count", [3, 1000])
def test_silhouette_estimate_is_accurate(cluster_count):
    points, labels = make_blobs(5000, 6, centers=cluster_count, random_state=0)
    expected = silhouette_score(points, labels)
    assert estimate_silhouette(points, labels, RunContext()) == pytest.approx(expected, abs=0.02)
