"""Unconstrained k-means against scikit-learn."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from faircut.backends.selection import create_device
from faircut.partitioning.kmeans import run_kmeans
from faircut.runtime.context import RunContext


def compute_labels(points, cluster_count, n_jobs=None):
    device = create_device("cpu", RunContext(n_jobs))
    return run_kmeans(points, cluster_count, np.random.default_rng(0), device)


@pytest.mark.parametrize(
    ("point_count", "dimension", "cluster_count"), [(300, 5, 4), (3000, 40, 12), (20_000, 5, 6)]
)
def test_inertia_matches_scikit_learn_at_any_thread_count(point_count, dimension, cluster_count):
    rng = np.random.default_rng(cluster_count)
    centers = 3 * rng.normal(size=(cluster_count, dimension))
    points = rng.normal(centers[np.arange(point_count) % cluster_count])
    labels = compute_labels(points, cluster_count, n_jobs=3)
    clusters = [points[labels == label] for label in range(cluster_count)]
    inertia = sum(len(cluster) * cluster.var(axis=0).sum() for cluster in clusters)
    assert inertia <= 1.01 * KMeans(cluster_count, n_init=10, random_state=0).fit(points).inertia_
    np.testing.assert_array_equal(compute_labels(points, cluster_count, n_jobs=1), labels)


def test_sampling_keeps_distant_points():
    points = np.random.default_rng(0).normal(size=(200_000, 3))
    points[:3, 0] += 1000
    labels = compute_labels(points, 2)
    assert np.flatnonzero(labels == labels[0]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("point_count", [5, 9000])
def test_uses_every_label_when_points_coincide(point_count):
    assert set(compute_labels(np.ones((point_count, 2)), 5)) == set(range(5))
