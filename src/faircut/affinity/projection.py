"""Truncated SVD of a wide sparse matrix (latent semantic analysis), by subspace iteration."""

import numpy as np
from scipy import sparse

from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

PROJECTED_DIMENSION = 128
ITERATION_COUNT = 4
# Relative to the largest eigenvalue of the Gram matrix. Smaller ones are rounding error.
MIN_EIGENVALUE = 1e-12
_BLOCK_WIDTH = 16


def compute_singular_vectors(matrix: sparse.csr_array, context: RunContext) -> np.ndarray:
    """Return an orthonormal basis of the leading right singular subspace, one vector per column.

    The result has up to ``PROJECTED_DIMENSION`` columns, and depends on no seed.
    """
    row_count, column_count = matrix.shape
    require_memory(
        24 * PROJECTED_DIMENSION * (row_count + column_count),
        f"Projecting a sparse matrix with {column_count:,} non-zero columns",
        "Use a machine with more memory, or drop the rarest columns.",
    )
    if not matrix.count_nonzero():
        return np.eye(column_count, 1)
    context.report_progress("Projecting the sparse matrix")
    matrix = matrix / abs(matrix.data).max()
    block = np.random.default_rng(0).standard_normal((row_count, PROJECTED_DIMENSION))
    for _ in range(ITERATION_COUNT):
        basis = _orthonormalize(_multiply(matrix.T, block, context))
        block = _orthonormalize(_multiply(matrix, basis, context))
    return _orthonormalize(_multiply(matrix.T, block, context))


def _multiply(matrix: sparse.sparray, block: np.ndarray, context: RunContext) -> np.ndarray:
    def multiply_columns(start: int) -> np.ndarray:
        return matrix @ block[:, start : start + _BLOCK_WIDTH]

    starts = [(start,) for start in range(0, block.shape[1], _BLOCK_WIDTH)]
    return np.hstack(context.run_chunks(multiply_columns, starts))


def _orthonormalize(block: np.ndarray) -> np.ndarray:
    eigenvalues, eigenvectors = np.linalg.eigh(block.T @ block)
    is_kept = eigenvalues > MIN_EIGENVALUE * eigenvalues[-1]
    return block @ (eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))
