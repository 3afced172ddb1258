"""The two steps that alternate under a centroid objective: costs from centroids, and back."""

import itertools
from typing import Protocol

import numpy as np

from faircut.backends.device import Device
from faircut.core.errors import InputError
from faircut.partitioning.inertia.centroids import Centroids
from faircut.partitioning.inertia.lloyd import ClusterSums, run_lloyd
from faircut.partitioning.inertia.mixture import MAX_DIMENSION, MixtureFitter
from faircut.partitioning.inertia.point_set import PointSet
from faircut.partitioning.inertia.seeding import (
    get_sample_size,
    run_restarts,
    seed_by_merging,
    seed_by_projection,
    seed_greedily,
)
from faircut.runtime.chunks import split_rows

# Restarts whose inertias differ by a smaller fraction count as the same local optimum.
DUPLICATE_TOLERANCE = 2e-4
FINAL_TOLERANCE = 1e-5
# Budgets, in operations per iteration, for all restarts on the sample, and for the best few
# on all rows. At least one of each runs.
RESTART_WORK, FINALIST_WORK = 5e8, 1e8
MAX_FINALIST_COUNT = 3
SEEDERS = (seed_by_merging, seed_greedily, seed_by_projection)
MIN_SAMPLE_SIZE = 5000


class CentroidObjective(Protocol):
    """A sum of per-row costs that depend on the row's cluster only through its centroid."""

    def find_optima(self, rng: np.random.Generator) -> tuple[np.ndarray, list[Centroids]]:
        """Return the best unconstrained labels, and distinct local optima with the best first."""

    def draw_centroids(self, count: int, rng: np.random.Generator) -> list[Centroids]:
        """Return up to ``count`` random starts that are not local optima."""

    def compute_costs(self, centroids: Centroids) -> np.ndarray:
        """Return weighted costs of shape (row_count, cluster_count)."""

    def fit_centroids(self, labels: np.ndarray) -> Centroids: ...


class InertiaObjective:
    """The weighted sum of squared distances to the cluster means."""

    def __init__(
        self,
        rows: np.ndarray,
        weights: np.ndarray,
        cluster_count: int,
        restart_count: int,
        device: Device,
    ) -> None:
        self.cluster_count, self.restart_count = cluster_count, restart_count
        self.points = PointSet.from_rows(device.upload(rows), device, weights)
        self.sums = ClusterSums(self.points, cluster_count)

    def find_optima(self, rng: np.random.Generator) -> tuple[np.ndarray, list[Centroids]]:
        points, cluster_count = self.points, self.cluster_count
        sample = points.sample_coreset(max(MIN_SAMPLE_SIZE, get_sample_size(cluster_count)), rng)
        work_per_point = cluster_count * (8 + points.dimension / 8)
        max_restart_count = 1 + int(RESTART_WORK / (len(sample) * work_per_point))
        generators = rng.spawn(min(self.restart_count, max_restart_count))
        restarts = list(zip(itertools.cycle(SEEDERS), generators))
        ranked = sorted(run_restarts(sample, cluster_count, restarts), key=lambda run: run.inertia)
        distinct = ranked[:1]
        for partition in ranked:
            if partition.inertia > (1 + DUPLICATE_TOLERANCE) * distinct[-1].inertia:
                distinct.append(partition)
        affordable_count = int(FINALIST_WORK / (len(points) * work_per_point))
        finalist_count = min(max(affordable_count, 1), MAX_FINALIST_COUNT)
        finalists = [
            run_lloyd(points, run.centers, FINAL_TOLERANCE) for run in distinct[:finalist_count]
        ]
        optima = sorted(finalists, key=lambda run: run.inertia) + distinct[finalist_count:]
        return optima[0].labels, [Centroids(partition.centers) for partition in optima]

    def draw_centroids(self, count: int, rng: np.random.Generator) -> list[Centroids]:
        sample = self.points.sample_coreset(get_sample_size(self.cluster_count), rng)
        indices = (rng.permutation(len(sample))[: self.cluster_count] for _ in range(count))
        return [Centroids(sample.columns[:, each].T.astype(np.float64)) for each in indices]

    def compute_costs(self, centroids: Centroids) -> np.ndarray:
        return self.points.compute_costs(centroids.centers)

    def fit_centroids(self, labels: np.ndarray) -> Centroids:
        self.sums.set_labels(self.points.device.upload(labels.astype(np.int32)))
        return Centroids(self.sums.compute_centers())


class MixtureObjective:
    """The weighted negative log-likelihood of each row under its cluster's Gaussian.

    The Gaussians are fitted to a sample. ``initial`` replaces the restarts.
    """

    def __init__(
        self,
        rows: np.ndarray,
        weights: np.ndarray,
        cluster_count: int,
        device: Device,
        initial: Centroids | None = None,
    ) -> None:
        if rows.shape[1] > MAX_DIMENSION:
            raise InputError(
                f"objective='mixture' accepts at most {MAX_DIMENSION} columns; got "
                f"{rows.shape[1]:,}. Use objective='inertia', or reduce the dimension."
            )
        self.rows, self.weights, self.cluster_count = rows, weights, cluster_count
        self.context, self.initial = device.context, initial
        sample_size = 2 * max(MIN_SAMPLE_SIZE, get_sample_size(cluster_count))
        self.sample = np.random.default_rng(0).permutation(len(rows))[:sample_size]
        self.fitter = MixtureFitter(rows[self.sample], weights[self.sample], self.context)

    def find_optima(self, rng: np.random.Generator) -> tuple[np.ndarray, list[Centroids]]:
        if self.initial is None:
            mixture = self.fitter.fit_with_restarts(self.cluster_count, rng)
        else:
            labels = self.initial.compute_costs(self.rows[self.sample]).argmin(axis=1)
            mixture = self.fitter.fit_from_labels(labels, self.cluster_count)
        return self.compute_costs(mixture.centroids).argmin(axis=1), [mixture.centroids]

    def draw_centroids(self, count: int, rng: np.random.Generator) -> list[Centroids]:
        return []  # random Gaussians converge too slowly to compete

    def compute_costs(self, centroids: Centroids) -> np.ndarray:
        def compute_range(start: int, stop: int) -> np.ndarray:
            return centroids.compute_costs(self.rows[start:stop]) * self.weights[start:stop, None]

        chunks = split_rows(len(self.rows), self.cluster_count * self.rows.shape[1])
        return np.vstack(self.context.run_chunks(compute_range, chunks))

    def fit_centroids(self, labels: np.ndarray) -> Centroids:
        return self.fitter.fit_from_labels(labels[self.sample], self.cluster_count, 1).centroids
