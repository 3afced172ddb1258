"""k-means: parallel restarts of k-means++ on a sample, then Lloyd steps on all points.

Points are columns of norm at most 1. Those whose mask is 0 lie at the origin and do not affect
the centers. An assignment has one 0/1 row per cluster.
"""

import numpy as np

from faircut.secure.arithmetic.values import Secret, concatenate, count_bits
from faircut.secure.linalg.functions import compute_minimum, compute_reciprocal
from faircut.secure.pipeline.population import Population

MAX_SQUARED_DISTANCE = 4.1
_RESTART_COUNT = 6
_SAMPLE_STEP_COUNT = 6
_MIN_SAMPLE_SIZE = 1024


def compute_kmeans_costs(
    points: Secret,
    mask: Secret,
    cluster_count: int,
    frac_bits: int,
    population: Population,
    rng: np.random.Generator,
) -> Secret:
    """Return costs of shape (cluster_count, point_count), minimal at each point's cluster."""
    # The mask is appended as one more row, with the same integers.
    stacked = concatenate([points, mask.ldexp(-points.frac_bits)])
    stacked = population.sample_columns(stacked, max(_MIN_SAMPLE_SIZE, 64 * cluster_count), rng)
    sample, sample_mask = stacked[:-1], stacked[-1:].ldexp(points.frac_bits)
    centers = _seed_centers(sample, sample_mask, cluster_count, frac_bits, rng)
    for _ in range(_SAMPLE_STEP_COUNT):
        costs = _compute_costs(centers, sample, frac_bits)
        assignment = costs.mark_minimum(MAX_SQUARED_DISTANCE)
        centers = _compute_means(assignment, sample, sample_mask)
    inertia = ((assignment * costs).sum(0).reshare() * sample_mask).sum(2).reshare()[0]
    best = inertia.mark_minimum(MAX_SQUARED_DISTANCE * sample.shape[1])
    centers = (centers * best[None]).sum(1, keepdims=False).reshare()
    if sample.shape[1] < points.shape[1]:
        assignment = _compute_costs(centers, points, frac_bits).mark_minimum(MAX_SQUARED_DISTANCE)
        centers = _compute_means(assignment, points, mask)
    return _compute_costs(centers, points, frac_bits)


def _compute_costs(centers: Secret, points: Secret, frac_bits: int) -> Secret:
    """Return the squared distances minus each point's squared norm."""
    return ((centers * centers).sum(-1) - (centers @ points).scale(2)).reshare(frac_bits)


def _compute_means(assignment: Secret, points: Secret, mask: Secret) -> Secret:
    """Return each cluster's mean, or the origin for an empty cluster."""
    sums, counts = points.arithmetic.reshare_all(
        (assignment @ points.T, points.frac_bits - 4), (assignment @ mask.T, 0)
    )
    return (sums * compute_reciprocal(counts, points.shape[1])).reshare(points.frac_bits)


def _seed_centers(
    points: Secret, mask: Secret, cluster_count: int, frac_bits: int, rng: np.random.Generator
) -> Secret:
    """Return centers of shape (cluster_count, restarts, dimensions), by D² sampling."""
    point_count, squared_norms = points.shape[1], (points * points).sum(0)
    centers = [points[:, np.arange(_RESTART_COUNT) % point_count].T]  # the sample is shuffled
    distances = None
    for _ in range(cluster_count - 1):
        latest = centers[-1]
        squares = squared_norms + (latest * latest).sum(-1) - (latest @ points).scale(2)
        # One unit more than rounding can subtract keeps the prefix sums increasing.
        candidates = ((squares.reshare(frac_bits) + 2.0**-frac_bits) * mask).reshare()
        if distances is not None:
            candidates = compute_minimum(distances, candidates, MAX_SQUARED_DISTANCE)
        distances = candidates
        cumulative, quantile_bits = distances.cumsum(1), min(count_bits(point_count), 8)
        quantiles = rng.integers(2**quantile_bits, size=(_RESTART_COUNT, 1)) / 2**quantile_bits
        remainders = cumulative[:, -1:].scale(quantiles, quantile_bits) - cumulative
        selected = remainders.is_negative(MAX_SQUARED_DISTANCE * point_count).diff(1)
        centers.append((selected @ points.T).reshare())
    return concatenate([center[None] for center in centers])
