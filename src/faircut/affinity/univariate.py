"""Neighbors of one-dimensional points, whose very nearest carry no information about clusters.

In one dimension the nearest neighbors form the same path at any density, and the path breaks at
random. A density minimum shows only in a neighborhood that holds a fixed fraction of the points, so
each point is connected to a sample of such a neighborhood.
"""

import numpy as np

# The size of a neighborhood, relative to the mean cluster size.
NEIGHBORHOOD_FRACTION = 0.5
MIN_WEIGHT = 1e-4


def find_single_varying_column(coordinates: np.ndarray) -> np.ndarray | None:
    """Return the values of the only non-constant column, or None if there is not exactly one."""
    if np.count_nonzero(np.ptp(coordinates[:100], axis=0)) > 1:
        return None
    columns = np.flatnonzero(np.ptp(coordinates, axis=0))
    return coordinates[:, columns[0]] if len(columns) == 1 else None


def sample_neighbors(
    values: np.ndarray, count: int, cluster_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of up to ``count`` neighbors of each value, and their weights."""
    order = np.argsort(values).astype(np.int32)
    sorted_values, point_count = values[order], len(values)
    span = min(max(2, int(NEIGHBORHOOD_FRACTION * point_count / cluster_count)), point_count - 1)
    count = min(count, span)  # among few values, more would extend into the next cluster
    # A value and its nearest values are a contiguous range of the sorted values.
    midpoints = (sorted_values[: -span - 1] + sorted_values[span + 1 :]) / 2
    starts = np.searchsorted(midpoints, sorted_values)
    # Stratified sampling: equal strides would create a periodic pattern with a low cut.
    strata = np.arange(count + 1) * span // count
    offsets = np.random.default_rng(0).integers(strata[:-1], strata[1:], (point_count, count))
    ranks = starts[:, None] + offsets
    ranks += ranks >= np.arange(point_count)[:, None]
    indices = order[ranks[np.argsort(order)]]
    distances = abs(values[indices] - values[:, None])
    # A cluster smaller than a neighborhood has a large scale, so the smaller scale applies.
    scales = distances.mean(axis=1).clip(1e-15)
    exponents = -2 * (distances / np.minimum(scales[indices], scales[:, None])) ** 2
    return indices, np.exp(exponents.clip(np.log(MIN_WEIGHT)), dtype=np.float32)
