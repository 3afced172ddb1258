"""Kernels that measure by how much a cluster's loads violate their bounds, in units of nodes."""

from typing import NamedTuple

from numpy import ndarray

from faircut.constraints.loads import SIZE_COLUMN
from faircut.runtime.compilation import inner_kernel, kernel

# Ratios are inexact in binary, so a load that lies on its bound needs a tolerance.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 1e-10, 1e-14
MIN_LOAD, MAX_LOAD, MIN_RATIO, MAX_RATIO = range(4)
# Stands for an absent bound. It is finite because it is multiplied by loads of 0.
UNBOUNDED = 1e30


class LoadBounds(NamedTuple):
    """The bounds on every cluster's loads, as a kernel argument.

    Attributes
    ----------
    sizes : ndarray of shape (cluster_count, 2)
        ``MIN_LOAD`` and ``MAX_LOAD`` of the size column.
    columns : ndarray of shape (column_count, 4)
        The bounds of the other columns, on the load and on its ratio to the base column's load.
    bases : ndarray of shape (column_count,)
    """

    sizes: ndarray
    columns: ndarray
    bases: ndarray


@inner_kernel
def compute_violation(
    bounds: LoadBounds, cluster: int, column: int, load: float, base_load: float
) -> float:
    """Return the distance of ``load`` from its bounds, given the load of its base column."""
    if column == SIZE_COLUMN:
        lower, upper = bounds.sizes[cluster, MIN_LOAD], bounds.sizes[cluster, MAX_LOAD]
    else:
        lower, upper = bounds.columns[column, MIN_LOAD], bounds.columns[column, MAX_LOAD]
        if bounds.columns[column, MAX_RATIO] < UNBOUNDED:
            lower = max(lower, bounds.columns[column, MIN_RATIO] * base_load)
            upper = min(upper, bounds.columns[column, MAX_RATIO] * base_load)
    violation = max(lower - load, 0.0) + max(load - upper, 0.0)
    return violation if violation > ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * base_load else 0.0


@kernel
def fill_violations(bounds: LoadBounds, cluster_loads: ndarray, violations: ndarray) -> None:
    for cluster in range(cluster_loads.shape[0]):
        for column in range(cluster_loads.shape[1]):
            load = cluster_loads[cluster, column]
            base_load = cluster_loads[cluster, bounds.bases[column]]
            violations[cluster, column] = compute_violation(
                bounds, cluster, column, load, base_load
            )
