"""Gaussian mixtures with full covariances, fitted by expectation-maximization (EM) on a sample."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from faircut.affinity.distances import compute_squared_distances
from faircut.backends.selection import create_device
from faircut.partitioning.inertia.centroids import Centroids
from faircut.partitioning.inertia.lloyd import run_lloyd
from faircut.partitioning.inertia.point_set import PointSet
from faircut.partitioning.inertia.seeding import seed_by_merging
from faircut.runtime.context import RunContext

MAX_DIMENSION = 40  # the parameter count is quadratic in the dimension
# Relative to each column's variance. It keeps covariances invertible on collinear columns.
MIN_VARIANCE = 1e-6
# In nats per row.
TOLERANCE = 2e-4
SCREENING_ITERATION_COUNT, MAX_ITERATION_COUNT = 12, 100
SEED_NEIGHBOR_COUNT = 20
# Beyond these limits, random local seeds rarely hit every cluster.
LOCAL_SEED_COUNT, MAX_LOCAL_SEED_DIMENSION, MAX_LOCAL_SEED_CLUSTER_COUNT = 8, 4, 12


@dataclass(frozen=True, eq=False)
class Mixture:
    """A fitted mixture.

    Attributes
    ----------
    centroids : Centroids
    log_likelihood : float
        The weighted mean over the rows.
    responsibilities : ndarray of shape (cluster_count, row_count)
    """

    centroids: Centroids
    log_likelihood: float
    responsibilities: np.ndarray


class MixtureFitter:
    """EM on fixed rows. Both steps are matrix products with the rows' monomials of degree ≤ 2."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray, context: RunContext) -> None:
        self.context, self.weights = context, weights / weights.mean()
        self.center, deviations = rows.mean(axis=0), rows.std(axis=0)
        self.scales = np.where(deviations > 0, deviations, 1)
        self.rows = np.ascontiguousarray((rows - self.center) / self.scales)
        self.pairs = np.triu_indices(rows.shape[1])
        products = self.rows[:, self.pairs[0]] * self.rows[:, self.pairs[1]]
        self.monomials = np.column_stack([np.ones(len(rows)), self.rows, products])

    def fit_with_restarts(self, cluster_count: int, rng: np.random.Generator) -> Mixture:
        """Run a few iterations from several initializations, and finish the best two."""
        device = create_device("cpu", self.context)
        variances, axes = np.linalg.eigh(self.rows.T @ self.rows / len(self.rows))
        whitened = self.rows @ axes / np.sqrt(variances + MIN_VARIANCE)
        initializations = []
        for rows in (self.rows * self.scales, self.rows, whitened):
            points = PointSet.from_rows(rows, device, self.weights)
            labels = run_lloyd(points, seed_by_merging(points, cluster_count, rng)).labels
            initializations.append(labels == np.arange(cluster_count)[:, None])
        dimension = self.rows.shape[1]
        if dimension <= MAX_LOCAL_SEED_DIMENSION and cluster_count <= MAX_LOCAL_SEED_CLUSTER_COUNT:
            initializations += [
                self._seed_locally(cluster_count, rng) for _ in range(LOCAL_SEED_COUNT)
            ]
        by_likelihood = attrgetter("log_likelihood")
        screened = [self._run_em(start, SCREENING_ITERATION_COUNT) for start in initializations]
        finalists = sorted(screened, key=by_likelihood)[-2:]
        fits = [self._run_em(each.responsibilities, MAX_ITERATION_COUNT) for each in finalists]
        return max(fits, key=by_likelihood)

    def fit_from_labels(
        self, labels: np.ndarray, cluster_count: int, iteration_count: int = MAX_ITERATION_COUNT
    ) -> Mixture:
        return self._run_em(labels == np.arange(cluster_count)[:, None], iteration_count)

    def _seed_locally(self, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
        """Start each cluster from a random row's neighborhood, which finds lines that cross."""
        seeds = self.rows[rng.choice(len(self.rows), cluster_count, replace=False)]
        distances = compute_squared_distances(seeds, self.rows)
        rank = min(SEED_NEIGHBOR_COUNT, len(self.rows) // cluster_count) - 1
        return distances <= np.partition(distances, rank, axis=1)[:, rank, None]

    def _run_em(self, responsibilities: np.ndarray, iteration_count: int) -> Mixture:
        dimension, log_likelihood = self.rows.shape[1], -np.inf
        for _ in range(iteration_count):
            self.context.raise_if_cancelled()
            shares, means, covariances = self._maximize(responsibilities)
            whitenings = np.linalg.inv(np.linalg.cholesky(covariances)).mT
            log_determinants = np.log(whitenings.diagonal(axis1=1, axis2=2)).sum(axis=1)
            log_peaks = np.log(shares) + log_determinants - dimension / 2 * np.log(2 * np.pi)
            precisions = whitenings @ whitenings.mT
            linear = np.matvec(precisions, means)
            quadratic = (precisions * (np.eye(dimension) / 2 - 1))[:, *self.pairs]
            constant = log_peaks - np.vecdot(linear, means) / 2
            log_densities = np.column_stack([constant, linear, quadratic]) @ self.monomials.T
            maxima = log_densities.max(axis=0)
            log_densities -= maxima
            responsibilities = np.exp(np.maximum(log_densities, -50, dtype=np.float32))
            totals = responsibilities.sum(axis=0)
            responsibilities /= totals
            previous = log_likelihood
            log_likelihood = float((maxima + np.log(totals)) @ self.weights / len(totals))
            if abs(log_likelihood - previous) < TOLERANCE:
                break
        centers = self.center + means * self.scales
        log_volume = float(np.log(self.scales).sum())  # of the standardization
        centroids = Centroids(
            centers, whitenings / self.scales[:, None], 2 * (log_volume - log_peaks)
        )
        return Mixture(centroids, log_likelihood - log_volume, responsibilities)

    def _maximize(self, responsibilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the clusters' shares, means and covariances."""
        dimension = self.rows.shape[1]
        moments = (responsibilities * self.weights) @ self.monomials
        sizes = moments[:, 0] + 1e-9
        means = moments[:, 1 : dimension + 1] / sizes[:, None]
        scatters = np.empty((len(sizes), dimension, dimension))
        scatters[:, *self.pairs] = scatters.mT[:, *self.pairs] = moments[:, dimension + 1 :]
        scatters -= sizes[:, None, None] * means[:, :, None] * means[:, None]
        # Pseudo-observations of the pooled covariance keep a small cluster from collapsing.
        prior_count = dimension / 2
        scatters += prior_count * scatters.sum(axis=0) / sizes.sum()
        covariances = scatters / (sizes + prior_count)[:, None, None]
        return sizes / sizes.sum(), means, covariances + MIN_VARIANCE * np.eye(dimension)
