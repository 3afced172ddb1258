"""Initial centers for k-means, from a point set in host memory."""

from collections.abc import Callable, Sequence

import numpy as np

from faircut.affinity.distances import compute_squared_distances
from faircut.partitioning.inertia.lloyd import ClusterSums, Partition, run_lloyd
from faircut.partitioning.inertia.point_set import PointSet

# Below this work, a restart is mostly Python, and threads would only wait for the GIL.
MIN_THREADED_WORK = 1_000_000
MAX_MERGED_CLUSTER_COUNT = 200  # merging takes cubic time
POWER_ITERATION_COUNT = 4
SEED_TOLERANCE = 0.02

type Seeder = Callable[[PointSet, int, np.random.Generator], np.ndarray]


def get_sample_size(cluster_count: int) -> int:
    return max(2000, 200 * cluster_count)


def run_restarts(
    sample: PointSet, cluster_count: int, restarts: Sequence[tuple[Seeder, np.random.Generator]]
) -> list[Partition]:
    def run_restart(seeder: Seeder, rng: np.random.Generator) -> Partition:
        return run_lloyd(sample, seeder(sample, cluster_count, rng))

    if sample.columns.size * cluster_count < MIN_THREADED_WORK:
        return [run_restart(*restart) for restart in restarts]
    return sample.device.context.run_chunks(run_restart, restarts)


def seed_greedily(points: PointSet, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
    """Run greedy k-means++: each center is the best of a few points drawn by squared distance."""
    columns, squared_norms = points.read_columns(0, len(points))
    weights = points.weights.astype(columns.dtype)
    nearest = np.full_like(squared_norms, np.inf)
    masses = weights
    chosen = np.empty(cluster_count, dtype=np.intp)
    for cluster in range(cluster_count):
        points.device.context.raise_if_cancelled()
        cumulative = masses.cumsum(dtype=np.float64)
        draws = rng.random(2 + int(np.log(cluster_count)) if cluster else 1) * cumulative[-1]
        candidates = cumulative[:-1].searchsorted(draws)
        distances = (-2 * columns[:, candidates].T) @ columns
        distances += squared_norms
        distances += squared_norms[candidates, None]
        np.minimum(distances, nearest, out=distances)
        best = (distances @ weights).argmin()
        chosen[cluster], nearest = candidates[best], np.maximum(distances[best], 0)
        masses = nearest * weights
    return columns[:, chosen].T.astype(np.float64)


def seed_by_projection(
    points: PointSet, cluster_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Cluster a random number of leading principal components, and return the clusters' means.

    Seeds on single rows tend to keep the categories of those rows, whatever explains more variance.
    """
    rows = points.columns.T - np.average(points.columns, axis=1, weights=points.weights)
    dimension = min(int(cluster_count ** rng.random() ** 2), points.dimension)
    basis = rng.standard_normal((points.dimension, dimension), dtype=np.float32)
    for _ in range(POWER_ITERATION_COUNT):
        basis = np.linalg.qr(rows.T @ (points.weights[:, None] * (rows @ basis)))[0]
    projected = PointSet.from_rows(
        np.ascontiguousarray(rows @ basis), points.device, points.weights
    )
    sums = ClusterSums(points, cluster_count)
    sums.set_labels(
        run_lloyd(projected, seed_greedily(projected, cluster_count, rng), SEED_TOLERANCE).labels
    )
    return sums.compute_centers()


def seed_by_merging(points: PointSet, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
    """Fit twice as many clusters, and merge them by Ward's criterion.

    Among many clusters, k-means++ usually misses one, and Lloyd's algorithm cannot recover it.
    """
    if 2 * cluster_count > len(points) or cluster_count > MAX_MERGED_CLUSTER_COUNT:
        return seed_greedily(points, cluster_count, rng)
    partition = run_lloyd(points, seed_greedily(points, 2 * cluster_count, rng), SEED_TOLERANCE)
    centers, weights = partition.centers.copy(), np.bincount(partition.labels, points.weights)
    while len(centers) > cluster_count:
        costs = compute_squared_distances(centers, centers) / np.add.outer(1 / weights, 1 / weights)
        np.fill_diagonal(costs, np.inf)
        kept, merged = pair = list(divmod(costs.argmin(), len(costs)))
        centers[kept] = np.average(centers[pair], axis=0, weights=weights[pair])
        weights[kept] += weights[merged]
        centers, weights = np.delete(centers, merged, axis=0), np.delete(weights, merged)
    return centers
