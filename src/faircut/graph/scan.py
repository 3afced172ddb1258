"""Parallel checks of an input matrix, each in one pass."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import ndarray
from scipy import sparse

from faircut.core.errors import InputError
from faircut.graph.kernels import get_neighbor, get_weight, hash_to_uniform
from faircut.graph.structure import Rows, as_rows
from faircut.runtime.chunks import split_rows, split_sparse_rows
from faircut.runtime.compilation import kernel
from faircut.runtime.context import RunContext

# Runs `scan_rows` on all rows of a matrix to fill the given degrees, and returns its totals.
type Scanner = Callable[[Rows, ndarray], ndarray]


def compute_range(values: ndarray, context: RunContext) -> tuple[float, float]:
    """Return the minimum and the maximum. Both are NaN if any value is, and 0 if there is none."""
    if values.size == 0:
        return 0.0, 0.0

    def compute_chunk_range(start: int, stop: int) -> tuple[float, float]:
        return float(values[start:stop].min()), float(values[start:stop].max())

    chunks = split_rows(len(values), values.size / len(values) / 2)
    minima, maxima = np.transpose(context.run_chunks(compute_chunk_range, chunks))
    return float(minima.min()), float(maxima.max())


def divide_weights(weights: ndarray, unit: float, context: RunContext) -> ndarray:
    """Return ``weights / unit`` in float64."""
    quotients = np.empty(len(weights))

    def divide_chunk(start: int, stop: int) -> None:
        np.divide(weights[start:stop], unit, out=quotients[start:stop], dtype=np.float64)

    context.run_chunks(divide_chunk, split_rows(len(weights), 1))
    return quotients


def has_canonical_format(matrix: sparse.csr_array, context: RunContext) -> bool:
    """Return whether each row's columns strictly increase. Raise InputError if one is invalid."""
    indptr, indices, _ = as_rows(matrix.indptr, matrix.indices, None)
    task = partial(_inspect_columns, indptr, indices)
    unsorted_counts, max_columns = np.transpose(context.run_chunks(task, split_sparse_rows(indptr)))
    if max_columns.max() >= matrix.shape[1]:
        raise InputError(f"The sparse matrix has a column index outside its shape {matrix.shape}.")
    return not unsorted_counts.any()


def scan_matrix(rows: Rows, context: RunContext, scanner: Scanner | None) -> tuple[ndarray, bool]:
    """Return the degrees, and whether the matrix is symmetric and free of self-loops.

    The pass runs in ``scanner``, or on CPU threads if that is None.
    """
    degrees = np.empty(len(rows[0]) - 1)

    def scan_chunk(start: int, stop: int) -> ndarray:
        scan_rows(*rows, degrees, totals := np.zeros(2), start, stop)
        return totals

    loop_count, asymmetry = (
        scanner(rows, degrees)
        if scanner
        else np.sum(context.run_chunks(scan_chunk, split_sparse_rows(rows[0])), axis=0)
    )
    # An edge whose weight is below the rounding error of the sum may be a node's only edge.
    min_degree = degrees.min() or degrees.min(initial=1.0, where=degrees > 0)
    return degrees, loop_count == 0 and abs(asymmetry) < 1e-7 * min(min_degree, 1.0)


@kernel
def scan_rows(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    degrees: ndarray,
    totals: ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill ``degrees``. Add to ``totals`` the self-loop count and the rows' part of aᵀWb − bᵀWa.

    For pseudo-random vectors a and b, that difference vanishes only if W is symmetric. This test
    reads the matrix sequentially, whereas a comparison with the transpose would have to build it.
    """
    loop_count, asymmetry = 0, 0.0
    for node in range(start, stop):
        first_entry = indptr[node]
        degree = product_a = product_b = 0.0
        for entry in range(first_entry, indptr[node + 1]):
            neighbor, weight = get_neighbor(indices, entry, first_entry), get_weight(weights, entry)
            loop_count += (neighbor == node) & (weight != 0)
            degree += weight
            product_a += weight * hash_to_uniform(neighbor, 0x9E3779B1)
            product_b += weight * hash_to_uniform(neighbor, 0xC2B2AE35)
        degrees[node] = degree
        a, b = hash_to_uniform(node, 0x9E3779B1), hash_to_uniform(node, 0xC2B2AE35)
        asymmetry += a * product_b - b * product_a
    totals[0] += loop_count
    totals[1] += asymmetry


@kernel
def _inspect_columns(indptr: ndarray, indices: ndarray, start: int, stop: int) -> tuple[int, int]:
    """Return the number of columns that do not exceed their predecessor, and the maximum column."""
    first_entry, last_entry = np.uint64(indptr[start]), np.uint64(indptr[stop])
    if first_entry == last_entry:
        return 0, 0
    # One loop over all entries vectorizes. The pairs that span two rows are subtracted afterwards.
    count, max_column, one = 0, indices[first_entry], np.uint64(1)
    for entry in range(first_entry + one, last_entry):
        count += indices[entry] <= indices[entry - one]
        max_column = max(max_column, indices[entry])
    for row in range(start, stop):
        if indptr[start] < indptr[row] < indptr[row + 1]:
            count -= indices[indptr[row]] <= indices[indptr[row] - 1]
    return count, np.int64(max_column)  # type: ignore[return-value]
