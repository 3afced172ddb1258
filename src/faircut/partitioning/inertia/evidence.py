"""Statistics that say whether a sample consists of Gaussian clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from faircut.affinity.distances import compute_squared_distances, compute_squared_norms
from faircut.affinity.search import find_neighbors
from faircut.backends.device import Device
from faircut.partitioning.inertia.centroids import Centroids
from faircut.partitioning.inertia.mixture import Mixture, MixtureFitter

ENTROPY_NEIGHBOR_COUNT = 5
# In nats per row. Uniform disks diverge from Gaussians by 0.15 or more, and heavy tails by 0.1.
MAX_EXACT_DIVERGENCE, MAX_PLAUSIBLE_DIVERGENCE = 0.07, 0.12
STANDARD_ERROR_MULTIPLIER = 1.5
# The mean posterior probability of a row's likeliest cluster.
MIN_CONFIDENCE = 0.85
# The log-likelihood that each additional parameter must gain.
PARAMETER_PENALTY = 2


@dataclass(frozen=True, eq=False)
class MixtureEvidence:
    """A mixture, and the results of its tests.

    Attributes
    ----------
    centroids : Centroids
    labels : ndarray of shape (row_count,)
    is_confident : bool
        Whether its clusters overlap little.
    is_exact, is_plausible : bool
        Whether the rows are distributed like a sample from it: closely, or within sampling error.
    is_needed : bool
        Whether it is likelier than one Gaussian and than round clusters of equal variance, by more
        than its parameters cost and by more than it leaves unexplained.
    """

    centroids: Centroids
    labels: np.ndarray
    is_confident: bool
    is_exact: bool
    is_plausible: bool
    is_needed: bool


def evaluate_mixture(
    rows: np.ndarray, kmeans_labels: np.ndarray, rng: np.random.Generator, device: Device
) -> MixtureEvidence:
    (row_count, dimension), cluster_count = rows.shape, int(kmeans_labels.max()) + 1
    fitter = MixtureFitter(rows, np.ones(row_count), device.context)
    mixture = fitter.fit_with_restarts(cluster_count, rng)
    single = fitter.fit_from_labels(np.zeros(row_count), 1, iteration_count=1)
    spherical = _compute_spherical_likelihood(rows, kmeans_labels)
    gain = mixture.log_likelihood - max(single.log_likelihood, spherical)
    added_parameter_count = (cluster_count - 1) * (dimension + 1) * (dimension + 2) / 2
    divergence, standard_error = _estimate_divergence(rows, mixture, rng, device)
    return MixtureEvidence(
        mixture.centroids,
        mixture.responsibilities.argmax(axis=0),
        is_confident=mixture.responsibilities.max(axis=0).mean() >= MIN_CONFIDENCE,
        is_exact=divergence <= MAX_EXACT_DIVERGENCE,
        is_plausible=divergence - STANDARD_ERROR_MULTIPLIER * standard_error
        <= MAX_PLAUSIBLE_DIVERGENCE,
        is_needed=gain > max(PARAMETER_PENALTY * added_parameter_count / row_count, divergence),
    )


def compute_means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each cluster's mean, or zeros for an empty cluster."""
    sums = np.column_stack([np.bincount(labels, column) for column in rows.T])
    return sums / np.bincount(labels).clip(1)[:, None]


def compute_inertia(rows: np.ndarray, labels: np.ndarray) -> float:
    return float(compute_squared_norms(rows - compute_means(rows, labels)[labels]).sum())


def _compute_spherical_likelihood(rows: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean log-likelihood under round Gaussians of equal variance."""
    variance = max(compute_inertia(rows, labels) / rows.size, 1e-300)
    exponents = compute_squared_distances(rows, compute_means(rows, labels)) / (-2 * variance)
    log_sums = logsumexp(exponents, axis=1, b=np.bincount(labels) / len(rows))
    return float(log_sums.mean() - rows.shape[1] / 2 * np.log(2 * np.pi * variance))


def _estimate_divergence(
    rows: np.ndarray, mixture: Mixture, rng: np.random.Generator, device: Device
) -> tuple[float, float]:
    """Return the Kullback-Leibler divergence of the rows from the mixture, and its standard error.

    It is the mean log-ratio of a nearest-neighbor density estimate to the mixture's density. That
    estimate is biased, so the same mean over a sample from the mixture is subtracted.
    """
    centroids = mixture.centroids
    assert centroids.whitenings is not None
    sizes = np.rint(mixture.responsibilities.sum(axis=1)).astype(int)
    simulated = np.vstack(
        [
            center + rng.standard_normal((size, len(center))) @ np.linalg.inv(whitening)
            for center, whitening, size in zip(
                centroids.centers, centroids.whitenings, sizes, strict=True
            )
        ]
    )

    def compute_log_ratios(points: np.ndarray) -> np.ndarray:
        squared_radii = find_neighbors(points, ENTROPY_NEIGHBOR_COUNT, device)[0].max(axis=1)
        log_densities = logsumexp(-centroids.compute_costs(points) / 2, axis=1)
        return -points.shape[1] / 2 * np.log(squared_radii.clip(1e-30)) - log_densities

    observed, expected = compute_log_ratios(rows), compute_log_ratios(simulated)
    return observed.mean() - expected.mean(), np.sqrt(2 * expected.var() / len(rows))
