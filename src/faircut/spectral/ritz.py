"""The Rayleigh–Ritz procedure, the stopping rule and the result type of the eigensolvers."""

from dataclasses import dataclass

import numpy as np

from faircut.backends.algebra import NodeArray

# Eigenvalues closer than this fraction of the last target eigenvalue are treated as one multiple
# eigenvalue, since the order of their eigenvectors carries no information about the graph.
MIN_RELATIVE_GAP = 0.05


@dataclass(frozen=True)
class Solution:
    """Eigenpairs in ascending order. Those after the target count have not converged."""

    values: np.ndarray
    block: NodeArray
    converged: bool
    product_count: int


def compute_ritz_pairs(
    gram: np.ndarray, stiffness: np.ndarray, rank_tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Ritz values of a basis S and their coefficient vectors, from SᵀMS and SᵀMAS.

    Directions whose squared singular value is below ``rank_tolerance`` times the largest consist
    mostly of rounding error and are dropped, so there may be fewer values than columns.
    """
    norms = np.sqrt(np.abs(np.diag(gram)))
    scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    squares, directions = np.linalg.eigh(gram * np.outer(scales, scales))
    is_kept = squares > squares[-1] * rank_tolerance
    whitening = scales[:, None] * directions[:, is_kept] / np.sqrt(squares[is_kept])
    reduced = whitening.T @ stiffness @ whitening
    values, rotation = np.linalg.eigh((reduced + reduced.T) / 2)
    return values, whitening @ rotation


def compute_gaps(values: np.ndarray, target_count: int) -> np.ndarray:
    """Return the distance from each target Ritz value to the last one of the block."""
    min_gap = MIN_RELATIVE_GAP * max(values[target_count - 1], 0.0)
    return np.maximum(values[-1] - values[:target_count], min_gap)


def compute_residual_ratio(
    values: np.ndarray, residuals: np.ndarray, tolerance: float, noise_floor: float
) -> float:
    """Return the maximum ratio of a residual norm to its threshold. At most 1 is converged.

    A residual r bounds the vector's angle to the block's eigenspace by r / gap, and the value's
    error by r² / gap. The thresholds limit the angle to ``tolerance``, and the error to
    ``tolerance²`` times the last target eigenvalue.
    """
    gaps = compute_gaps(values, len(residuals))
    thresholds = tolerance * np.sqrt(gaps * np.minimum(gaps, max(values[len(residuals) - 1], 0.0)))
    return float((residuals / np.maximum(thresholds, noise_floor)).max())


def has_sufficient_precision(
    values: np.ndarray, residuals: np.ndarray, tolerance: float, dtype: np.dtype
) -> bool:
    """Return False if the residuals reached only the noise floor of float32, not ``tolerance``."""
    return dtype == np.float64 or compute_residual_ratio(values, residuals, tolerance, 1e-300) <= 1


def estimate_noise_floor(upper_bound: float, dtype: np.dtype, rounding_count: int) -> float:
    """Return an upper estimate of the residual norm that rounding errors cause."""
    return upper_bound * rounding_count * (1e-7 if dtype == np.float32 else 1e-14)
