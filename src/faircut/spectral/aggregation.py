"""The set-up phase of smoothed-aggregation multigrid, on CPU threads.

PyAMG forms the aggregates. Its remaining set-up is not used, because it is serial and draws from
the global random state. SciPy's sparse operations release the GIL, so they run on row ranges here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from pyamg.aggregation.aggregate import standard_aggregation
from scipy import sparse

from faircut.graph.structure import Rows, as_rows
from faircut.runtime.chunks import split_sparse_rows
from faircut.runtime.context import RunContext
from faircut.spectral.aggregation_kernels import fill_smoother


@dataclass(frozen=True)
class LevelMatrix:
    """The matrix diag(``diagonal``) − ``rows``. ``row_scales`` maps its spectrum into [0, 2]."""

    rows: Rows
    diagonal: np.ndarray
    row_scales: np.ndarray

    @classmethod
    def from_negated(cls, matrix: sparse.csr_array) -> Self:
        """Represent −``matrix``."""
        # abs(matrix) would sort the rows first.
        magnitudes = sparse.csr_array(
            (abs(matrix.data), matrix.indices, matrix.indptr), matrix.shape
        )
        half_sums = magnitudes @ np.full(matrix.shape[0], 0.5, matrix.dtype)
        row_scales = 1 / np.where(half_sums > 0, half_sums, 1).astype(np.float64)
        return cls(get_rows(matrix), np.zeros(len(row_scales)), row_scales)

    def to_dense(self) -> np.ndarray:
        size = len(self.diagonal)
        return np.diag(self.diagonal) - _slice_rows(self.rows, 0, size, size, np.float64).toarray()


def get_rows(matrix: sparse.csr_array) -> Rows:
    return as_rows(matrix.indptr, matrix.indices, matrix.data)


def coarsen_level(
    fine: LevelMatrix, dtype: np.dtype, context: RunContext
) -> tuple[LevelMatrix, Rows, Rows]:
    """Return the Galerkin matrix PᵀAP, the restriction of scaled residuals, and P."""
    fine_count = len(fine.diagonal)
    prolongation = _build_prolongation(fine.rows, dtype, context)
    prolongation_rows = get_rows(prolongation)

    def multiply_fine(start: int, stop: int) -> sparse.csr_array:
        scaled = _slice_rows(prolongation_rows, start, stop, prolongation.shape[1], dtype)
        scales = np.repeat(fine.diagonal[start:stop].astype(dtype), np.diff(scaled.indptr))
        scaled.data = scaled.data * scales
        return _slice_rows(fine.rows, start, stop, fine_count, dtype) @ prolongation - scaled

    negated_product = _stack_ranges(multiply_fine, fine.rows, context)
    restriction = prolongation.T.tocsr()
    restriction_rows = get_rows(restriction)
    coarse = LevelMatrix.from_negated(_multiply(restriction_rows, negated_product, context))

    def scale_restriction(start: int, stop: int) -> None:
        indptr = restriction.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        scales = np.repeat(coarse.row_scales[start:stop], np.diff(indptr))
        restriction.data[entries] *= scales / fine.row_scales[restriction.indices[entries]]

    context.run_chunks(scale_restriction, split_sparse_rows(restriction_rows[0]))
    return coarse, get_rows(restriction), prolongation_rows


def _build_prolongation(rows: Rows, dtype: np.dtype, context: RunContext) -> sparse.csr_array:
    """Return the indicators of the aggregates, smoothed along strong edges to stay sparse."""
    indptr, node_count = rows[0], len(rows[0]) - 1

    def build_smoother(start: int, stop: int) -> sparse.csr_array:
        capacity = indptr[stop] - indptr[start] + stop - start
        new_indptr = np.zeros(stop - start + 1, np.int32)
        arrays = (np.empty(capacity, dtype), np.empty(capacity, np.int32), new_indptr)
        fill_smoother(*rows, *arrays, start, stop)
        return sparse.csr_array(arrays, shape=(stop - start, node_count))

    smoother = _stack_ranges(build_smoother, rows, context)
    aggregates = sparse.csr_array(standard_aggregation(smoother)[0], dtype=dtype)
    smoothed = _multiply(get_rows(smoother), aggregates, context)
    # Smoothed aggregates overlap at high-degree nodes, which would make the coarse matrix dense.
    fill_in = (np.diff(smoothed.indptr).astype(np.float64) ** 2).sum()
    return aggregates if fill_in > 4 * (indptr[-1] + node_count) else smoothed


def _multiply(left: Rows, right: sparse.csr_array, context: RunContext) -> sparse.csr_array:
    def multiply_range(start: int, stop: int) -> sparse.csr_array:
        return _slice_rows(left, start, stop, right.shape[0], right.dtype) @ right

    return _stack_ranges(multiply_range, left, context)


def _slice_rows(
    rows: Rows, start: int, stop: int, column_count: int, dtype: np.dtype | type
) -> sparse.csr_array:
    indptr, indices, weights = rows
    assert indices is not None
    first, last = indptr[start], indptr[stop]
    values = np.ones(last - first, dtype) if weights is None else weights[first:last]
    arrays = (
        values.astype(dtype, copy=False),
        indices[first:last].view(np.int32),
        (indptr[start : stop + 1] - first).astype(np.int32),
    )
    return sparse.csr_array(arrays, shape=(stop - start, column_count))


def _stack_ranges(
    build_range: Callable[[int, int], sparse.csr_array], rows: Rows, context: RunContext
) -> sparse.csr_array:
    """Return ``vstack(build_range(start, stop))`` over ranges of ``rows``, built in parallel."""
    chunks = split_sparse_rows(rows[0])
    parts = context.run_chunks(build_range, chunks)
    offsets = np.cumsum([0, *(part.nnz for part in parts)])
    indptr = np.zeros(len(rows[0]), sparse.get_index_dtype(maxval=offsets[-1]))
    values, indices = np.empty(offsets[-1], parts[0].dtype), np.empty(offsets[-1], np.int32)

    def copy_part(index: int) -> None:
        part, (start, stop), entries = (
            parts[index],
            chunks[index],
            slice(*offsets[index : index + 2]),
        )
        values[entries], indices[entries] = part.data, part.indices
        indptr[start + 1 : stop + 1] = part.indptr[1:] + offsets[index]

    context.run_chunks(copy_part, [(index,) for index in range(len(parts))])
    return sparse.csr_array((values, indices, indptr), shape=(len(indptr) - 1, parts[0].shape[1]))
