"""Unconstrained k-means. Restarts run on a weighted sample; only the best sees every point."""

from operator import attrgetter

import numpy as np

from faircut.backends.device import Device
from faircut.partitioning.inertia.lloyd import DEFAULT_TOLERANCE, run_lloyd
from faircut.partitioning.inertia.point_set import PointSet
from faircut.partitioning.inertia.seeding import get_sample_size, run_restarts, seed_greedily

DEFAULT_RESTART_COUNT = 10
CENTER_SAMPLE_SIZE = 4096


def run_kmeans(
    points: np.ndarray,
    cluster_count: int,
    rng: np.random.Generator,
    device: Device,
    restart_count: int = DEFAULT_RESTART_COUNT,
    agreeing_count: int | None = None,
) -> np.ndarray:
    """Return labels from 0 to ``cluster_count - 1``, each used, for points of shape (n, d).

    If the first ``agreeing_count`` restarts reach the same inertia, the others are skipped.
    """
    rows = device.upload(np.ascontiguousarray(points))

    def compute_magnitude(start: int, stop: int) -> float:
        return max(float(rows[start:stop].max()), -float(rows[start:stop].min()))

    # Centering and scaling keep the squared distances accurate in float32.
    magnitude = max(device.run_ranges(compute_magnitude, len(points), points.shape[1]))
    center = points[:: 1 + len(points) // CENTER_SAMPLE_SIZE].mean(axis=0, dtype=np.float64)
    point_set = PointSet.from_rows(rows, device, center=center, scale=1 / (magnitude or 1))
    sample = point_set.sample_coreset(get_sample_size(cluster_count), rng)

    restarts = [(seed_greedily, generator) for generator in rng.spawn(restart_count)]
    partitions = run_restarts(sample, cluster_count, restarts[:agreeing_count])
    inertias = [partition.inertia for partition in partitions]
    if max(inertias) > (1 + 10 * DEFAULT_TOLERANCE) * min(inertias):
        partitions += run_restarts(sample, cluster_count, restarts[len(partitions) :])
    best = min(partitions, key=attrgetter("inertia"))
    return (best if len(sample) == len(points) else run_lloyd(point_set, best.centers)).labels
