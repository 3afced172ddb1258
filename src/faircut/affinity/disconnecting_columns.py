"""Find the columns that disconnect a neighbor graph only because they take few values.

In a large table all neighbors of a row share its category, so a cut between categories costs
nothing, however distinct the clusters in the other columns are. Light edges that ignore such
columns make that cut cost more than one between distinct clusters, and less than one through a
unimodal distribution. Clusters then follow a category only if the continuous columns have none.
"""

import numpy as np
from scipy import sparse

from faircut.affinity.points import Points
from faircut.affinity.space import SAMPLE_ROW_COUNT

MAX_DISCRETE_VALUE_COUNT = 12
# The target Rayleigh quotient of a discrete column, relative to the smoothest continuous column.
RELATIVE_CUT_COST = 0.3


def classify_columns(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the continuous and of the discrete columns. A constant one is neither."""
    value_counts = 1 + np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0)
    is_continuous = value_counts > MAX_DISCRETE_VALUE_COUNT
    return is_continuous, (value_counts > 1) & ~is_continuous


def has_mixed_columns(points: Points) -> bool:
    return all(mask.any() for mask in classify_columns(_sample_rows(points)[1]))


def find_disconnecting_columns(points: Points, edges: sparse.csr_array) -> tuple[np.ndarray, float]:
    """Return a mask of the columns, and the fraction of the edge weight that should ignore them.

    ``points`` must have both continuous and discrete columns.
    """
    rows, sample = _sample_rows(points)
    is_continuous, is_discrete = classify_columns(sample)
    sampled = edges[rows].tocoo()
    endpoints = points.point_indices[np.stack([rows[sampled.row], sampled.col])]
    quotients = np.full(sample.shape[1], np.inf)
    for column in np.flatnonzero(is_continuous | is_discrete):
        quotients[column] = _compute_rayleigh_quotient(
            points.coordinates[endpoints, column], sampled.data, sample[:, column]
        )
    fraction = RELATIVE_CUT_COST * float(quotients[is_continuous].min())
    return is_discrete & (quotients < fraction), fraction


def _sample_rows(points: Points) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(0, points.row_count, max(1, points.row_count // SAMPLE_ROW_COUNT))
    return rows, points.coordinates[points.point_indices[rows]]


def _compute_rayleigh_quotient(
    endpoint_values: np.ndarray, weights: np.ndarray, sample: np.ndarray
) -> float:
    """Return a column's Rayleigh quotient, which is 1 if the edges are independent of the column.

    It is computed on ranks, or the few long edges in the column's tails would dominate.
    """
    values, counts = np.unique(sample, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    first, second = np.interp(endpoint_values, values, ranks)
    return np.average((first - second) ** 2, weights=weights) / (2 * ranks.repeat(counts).var())
