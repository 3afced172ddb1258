"""The penalty for violated bounds. Each cluster has an adaptive price for each of its bounds."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from faircut.constraints.violations import LoadBounds, compute_violation
from faircut.runtime.compilation import inner_kernel, kernel

# The columns of ``statistics``, which has one row per cluster.
CUT, MASS, MEMBER_COUNT, PENALTY, MAX_PRICE, MIN_SIZE, CONFLICT_COUNT, CONFLICT_PRICE = range(8)
STATISTIC_COUNT = 8
# A violation is stagnant if it keeps more than this fraction of its previous value.
STAGNANT_RATIO = 0.9
MAX_STEEPENING = 2.0


class Rules(NamedTuple):
    """The constraints of one level, as a kernel argument.

    Attributes
    ----------
    bounds : LoadBounds
    sizes : ndarray of shape (node_count,)
    load_rows, load_indptr, load_columns, load_values : ndarray
        Each node's row in a CSR matrix of loads.
    conflict_indptr, conflict_indices : ndarray
        The cannot-link pairs in CSR form. Both are empty if there are none.
    curvature : float
        A violation v is penalized by price × v × (1 + curvature × v), up to ``MAX_STEEPENING``.
    """

    bounds: LoadBounds
    sizes: ndarray
    load_rows: ndarray
    load_indptr: ndarray
    load_columns: ndarray
    load_values: ndarray
    conflict_indptr: ndarray
    conflict_indices: ndarray
    curvature: float


@inner_kernel
def _compute_convex_violation(violation: float, curvature: float) -> float:
    return violation * (1 + min(curvature * violation, MAX_STEEPENING))


@inner_kernel
def compute_penalty(
    bounds: LoadBounds,
    curvature: float,
    loads: ndarray,
    prices: ndarray,
    cluster: int,
    change: ndarray,
    sign: float,
) -> float:
    """Return a cluster's penalty after adding ``sign × change`` to its loads."""
    penalty = 0.0
    for column in range(loads.shape[1]):
        base = np.uint32(bounds.bases[column])
        load = loads[cluster, column] + sign * change[column]
        base_load = loads[cluster, base] + sign * change[base]
        violation = compute_violation(bounds, cluster, column, load, base_load)
        penalty += prices[cluster, column] * _compute_convex_violation(violation, curvature)
    return penalty


@inner_kernel
def count_conflicts(rules: Rules, labels: ndarray, node: int, cluster: int) -> int:
    """Return the number of the node's cannot-link partners in a cluster."""
    count = 0
    if len(rules.conflict_indices):
        for entry in range(rules.conflict_indptr[node], rules.conflict_indptr[node + 1]):
            count += labels[rules.conflict_indices[entry]] == cluster
    return count


@kernel
def update_prices(
    bounds: LoadBounds,
    curvature: float,
    loads: ndarray,
    prices: ndarray,
    statistics: ndarray,
    violations: ndarray,
    violating_clusters: ndarray,
    tolerance: float,
    increase: float,
    decrease: float,
    min_price: float,
) -> int:
    """Scale a price by ``decrease`` within ``tolerance``, else by ``increase`` if it is stagnant.

    Update ``violations``, list the non-empty clusters that have any, and return their number.
    """
    violating_count = np.int64(0)
    for cluster in range(len(loads)):
        has_conflict = statistics[cluster, CONFLICT_COUNT] > 0
        price = statistics[cluster, CONFLICT_PRICE] * (increase if has_conflict else decrease)
        statistics[cluster, CONFLICT_PRICE] = max(price, min_price)
        penalty = max_price = 0.0
        for column in range(loads.shape[1] if statistics[cluster, MEMBER_COUNT] else 0):
            load, base_load = loads[cluster, column], loads[cluster, bounds.bases[column]]
            violation = compute_violation(bounds, cluster, column, load, base_load)
            factor = increase if violation > STAGNANT_RATIO * violations[cluster, column] else 1.0
            price = prices[cluster, column] * (factor if violation > tolerance else decrease)
            prices[cluster, column] = price = max(price, min_price)
            violations[cluster, column] = violation
            penalty += price * _compute_convex_violation(violation, curvature)
            max_price = max(max_price, price * (1 + min(2 * curvature * violation, MAX_STEEPENING)))
        statistics[cluster, PENALTY], statistics[cluster, MAX_PRICE] = penalty, max_price
        violating_clusters[violating_count] = cluster
        violating_count += has_conflict or penalty > 0
    return violating_count  # type: ignore[return-value]
