"""Kernels of :class:`~faircut.backends.cuda.algebra.CudaAlgebra`.

Their range runs over the elements of a block, so adjacent threads read adjacent columns of the same
row. No kernel uses atomic operations, whose order would vary between runs.
"""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.graph.structure import Rows
from faircut.runtime.compilation import inner_kernel, kernel


@inner_kernel
def _multiply_row(rows: Rows, row: int, block: ndarray, column: int) -> float:
    indptr, indices, weights = rows
    total, first_entry = 0.0, indptr[row]
    for entry in range(first_entry, indptr[row + 1]):
        neighbor = np.uint64(get_neighbor(indices, entry, first_entry))
        total += get_weight(weights, entry) * block[neighbor, np.uint64(column)]
    return total


@kernel
def apply_laplacian(
    laplacian: tuple,
    block: ndarray,
    out: ndarray,
    factors: tuple[float, float, float],
    start: int,
    stop: int,
) -> None:
    rows, diagonal, inverse_mass = laplacian
    alpha, beta, gamma = factors
    for element in range(start, stop):
        row, column = element // out.shape[1], element % out.shape[1]
        value = block[row, column]
        difference = diagonal[row] * value - _multiply_row(rows, row, block, column)
        result = alpha * inverse_mass[row] * difference + beta * value
        out[row, column] = result + gamma * out[row, column] if gamma != 0 else result


@kernel
def add_product(rows: Rows, block: ndarray, out: ndarray, start: int, stop: int) -> None:
    for element in range(start, stop):
        row, column = element // out.shape[1], element % out.shape[1]
        out[row, column] += _multiply_row(rows, row, block, column)


@kernel
def sum_by_cell(block: ndarray, cells: ndarray, sums: ndarray, start: int, stop: int) -> None:
    """Add row ``i`` to ``sums[i % len(sums), cells[i]]``. The range is over lanes × columns."""
    for element in range(start, stop):
        lane, column = element // block.shape[1], element % block.shape[1]
        for row in range(lane, len(block), len(sums)):
            sums[lane, cells[row], column] += block[row, column]


@kernel
def subtract_by_cell(
    block: ndarray, cells: ndarray, corrections: ndarray, scales: ndarray, start: int, stop: int
) -> None:
    for element in range(start, stop):
        row, column = element // block.shape[1], element % block.shape[1]
        block[row, column] -= scales[row] * corrections[cells[row], column]


@kernel
def copy_scaled(
    block: ndarray, scales: ndarray, out: ndarray, first_column: int, start: int, stop: int
) -> None:
    for element in range(start, stop):
        row, column = element // block.shape[1], element % block.shape[1]
        out[row, first_column + column] = scales[row] * block[row, column]
