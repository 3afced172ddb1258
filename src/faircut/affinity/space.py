"""The map from rows of a feature matrix to dense coordinates with Euclidean distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from faircut.affinity.projection import PROJECTED_DIMENSION, compute_singular_vectors
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

type Matrix = np.ndarray | sparse.csr_array

SAMPLE_ROW_COUNT = 1000
# In multiples of FeatureSpace.unit. Sums of squares of this magnitude still fit in float32.
MAX_COORDINATE = 1e15
# A sparse matrix with more columns is projected. With fewer, that would save no memory.
MAX_UNPROJECTED_COLUMN_COUNT = 2 * PROJECTED_DIMENSION


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Projects, normalizes, translates and scales rows, in that order.

    Attributes
    ----------
    center : ndarray of shape (dimension,)
        Distances are computed from inner products, which lose precision far from the origin.
    unit : float
        The input distance that maps to 1. It is a power of two, so dividing by it is exact.
    metric : {"euclidean", "cosine"}
        With "cosine", rows are scaled to unit length.
    columns : ndarray of shape (used_column_count,) or None
        The non-zero columns of a wide sparse matrix.
    components : ndarray of shape (used_column_count, dimension) or None
        Its leading right singular vectors.
    """

    center: np.ndarray
    unit: float
    metric: str = "euclidean"
    columns: np.ndarray | None = None
    components: np.ndarray | None = None

    @classmethod
    def from_matrix(cls, matrix: Matrix, metric: str, context: RunContext) -> Self:
        columns = components = None
        if sparse.issparse(matrix) and matrix.shape[1] > MAX_UNPROJECTED_COLUMN_COUNT:
            rows = sparse.csr_array(normalize_rows(matrix) if metric == "cosine" else matrix)
            columns = np.union1d(rows.indices, [0])
            components = compute_singular_vectors(rows[:, columns], context)
        step = max(1, matrix.shape[0] // SAMPLE_ROW_COUNT)
        sample = cls(np.zeros(1), 1.0, metric, columns, components)._project(matrix[::step])
        center = np.quantile(sample, 0.5, axis=0, method="lower").astype(np.float64)
        spreads = np.abs(sample - center).max(axis=1)
        spread = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
        return cls(center, float(np.ldexp(0.5, np.frexp(spread)[1])), metric, columns, components)

    def transform(self, matrix: Matrix) -> np.ndarray:
        """Return C-contiguous float64 coordinates of shape (row_count, dimension)."""
        row_count, dimension = matrix.shape[0], len(self.center)
        require_memory(
            8 * row_count * dimension * (1 + (self.metric == "cosine")),
            f"Computing {dimension:,} coordinates for each of {row_count:,} rows",
            "Use a machine with more memory, or fewer rows or columns.",
        )
        with np.errstate(over="ignore"):
            rows = np.subtract(self._project(matrix), self.center, dtype=np.float64, order="C")
            rows /= self.unit
        rows += 0.0  # turns -0.0 into 0.0, so that equal rows have equal bytes
        return np.clip(rows, -MAX_COORDINATE, MAX_COORDINATE, out=rows)

    def _project(self, matrix: Matrix) -> np.ndarray:
        if self.components is not None:
            rows = matrix[:, self.columns] @ self.components
        else:
            rows = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        return normalize_rows(rows) if self.metric == "cosine" else rows


def normalize_rows(matrix: Matrix) -> Matrix:
    """Return a float64 copy whose non-zero rows have unit Euclidean length."""
    # Rows are first divided by their largest magnitude, or their squares could overflow.
    if isinstance(matrix, np.ndarray):
        magnitudes = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
        rows = np.divide(matrix, _replace_zeros(magnitudes)[:, None], dtype=np.float64, order="C")
        rows /= _replace_zeros(np.sqrt(np.einsum("ij,ij->i", rows, rows)))[:, None]
        return rows
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    entry_counts = np.diff(rows.indptr)
    rows.data /= _replace_zeros(abs(rows).max(axis=1).toarray()).repeat(entry_counts)
    rows.data /= _replace_zeros(np.sqrt(rows.power(2).sum(axis=1))).repeat(entry_counts)
    return rows


def _replace_zeros(divisors: np.ndarray) -> np.ndarray:
    return np.where(divisors > 0, divisors, 1)
