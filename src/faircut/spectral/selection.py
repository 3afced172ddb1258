"""Selection of the eigensolver, the block width and the precision for a graph."""

import numpy as np

from faircut.backends.algebra import round_block_width
from faircut.spectral.operator import Operator

# The node counts up to which the dense solver is the default, the fallback, and permitted.
MAX_DEFAULT_DENSE_NODES, MAX_FALLBACK_DENSE_NODES, MAX_DENSE_NODES = 500, 1500, 20_000
# The filter is faster than multigrid up to this search depth per block column. Low-weight edges
# reduce the depth of a weighted graph without widening its eigengaps.
DEPTH_PER_COLUMN, WEIGHTED_DEPTH_PER_COLUMN = 6, 3.5
MAX_SPECTRUM_RATIO = 16
# float32 resolves the eigengaps of graphs up to this search depth.
MAX_FLOAT32_DEPTH = 400


def select_solver(operator: Operator, target_count: int, has_hierarchy: bool) -> str:
    """Return the solver that ``eigen_solver="auto"`` starts with."""
    supported = operator.backend.eigen_solvers
    max_dense_nodes = max(MAX_DEFAULT_DENSE_NODES, min(10 * target_count, MAX_DENSE_NODES))
    if "dense" in supported and operator.node_count <= max_dense_nodes:
        return "dense"
    if not _can_use_multigrid(operator):
        return "chebyshev"
    # The filter's degree grows with the diameter and with the square root of the spectrum's width,
    # which is large in the unnormalized variant if degrees are skewed.
    max_depth = select_block_width(target_count) * (
        WEIGHTED_DEPTH_PER_COLUMN if operator.graph.is_weighted else DEPTH_PER_COLUMN
    )
    if operator.constraint.rank and not has_hierarchy:
        # A hierarchy for a single constrained solve doubles the memory, to more than ARPACK's. That
        # is justified only where the filter would need float64 and be much slower.
        max_depth = max(max_depth, MAX_FLOAT32_DEPTH)
    is_deep = operator.backend.components.depth > max_depth
    is_ill_conditioned = is_deep or _compute_spectrum_ratio(operator) > MAX_SPECTRUM_RATIO
    return "multigrid" if is_ill_conditioned else "chebyshev"


def select_fallback_solver(operator: Operator) -> str | None:
    """Return the solver that ``eigen_solver="auto"`` uses if the filter converges too slowly."""
    supported = operator.backend.eigen_solvers
    if "dense" in supported and operator.node_count <= MAX_FALLBACK_DENSE_NODES:
        return "dense"
    return "multigrid" if _can_use_multigrid(operator) else None


def select_block_width(target_count: int) -> int:
    """Return ``target_count`` plus a number of guard vectors, which accelerate convergence."""
    return round_block_width(target_count + max(3, target_count // 5))


def select_dtype(operator: Operator, solver: str, tolerance: float) -> np.dtype:
    # float32 halves the memory traffic, which dominates the sparse product. It resolves neither
    # very small eigengaps nor masses that differ by many orders of magnitude.
    # In the high-diameter graphs of multigrid, regions of low mass cause such eigengaps.
    min_mass_ratio = 1e-3 if solver == "multigrid" else 1e-12
    is_float32_sufficient = (
        tolerance >= 1e-3
        and operator.backend.components.depth <= MAX_FLOAT32_DEPTH
        and _compute_spectrum_ratio(operator) <= MAX_SPECTRUM_RATIO
        and operator.mass.min() > min_mass_ratio * operator.mass.max()
    )
    return np.dtype(np.float32 if is_float32_sufficient else np.float64)


def _can_use_multigrid(operator: Operator) -> bool:
    # Multigrid accelerates only eigenvalues near 0, which a shifted spectrum does not have.
    return "multigrid" in operator.backend.eigen_solvers and not operator.variant.is_shifted


def _compute_spectrum_ratio(operator: Operator) -> float:
    """Return the upper bound of the spectrum over the Gershgorin bound of the median row."""
    if operator.variant.name != "unnormalized":
        return 1.0
    return operator.upper_bound / (2 * float(np.median(operator.diagonal[operator.diagonal > 0])))
