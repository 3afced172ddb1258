"""SIMD kernels of :class:`~faircut.backends.cpu.algebra.CpuAlgebra`, on C-contiguous blocks."""

from typing import Any

import numpy as np
from numpy import ndarray

from faircut.backends.cpu.simd import add_scaled, create_zeros, load, prefetch, store
from faircut.graph.kernels import get_neighbor, get_weight
from faircut.runtime.compilation import inner_kernel, kernel

# In entries. Sufficient to hide the latency of main memory.
PREFETCH_DISTANCE = 160


@inner_kernel
def _multiply_row(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    row: int,
    block: ndarray,
    column: int,
    lanes: tuple[int, ...],
) -> Any:
    """Return ``matrix[row] @ block[:, column : column + len(lanes)]``."""
    width = block.shape[1]
    total = create_zeros(block, lanes)
    first_entry = indptr[row]
    for entry in range(first_entry, indptr[row + 1]):
        if indices is not None and entry + PREFETCH_DISTANCE < len(indices):
            offset = indices[np.uint64(entry + PREFETCH_DISTANCE)] * width + column
            prefetch(block, offset)
            if len(lanes) > 16:
                prefetch(block, offset + len(lanes) - 1)
        neighbor = get_neighbor(indices, entry, first_entry)
        values = load(block, neighbor * width + column, lanes)
        total = add_scaled(total, get_weight(weights, entry), values)
    return total


@kernel
def apply_laplacian(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    first_row: int,
    diagonal: ndarray,
    inverse_mass: ndarray,
    block: ndarray,
    out: ndarray,
    alpha: float,
    beta: float,
    gamma: float,
    cells: ndarray,
    lanes: tuple[int, ...],
    cell_sums: ndarray,
    start: int,
    stop: int,
) -> None:
    """Set ``out = alpha M⁻¹(diagonal − W) block + beta block + gamma out``.

    Also add each row of the result to its cell's row of ``cell_sums``, unless that is empty.
    """
    width = block.shape[1]
    for column in range(0, width, len(lanes)):
        for row in range(start, stop):
            offset = row * width + column
            scale = alpha * inverse_mass[row]
            product = _multiply_row(indptr, indices, weights, row, block, column, lanes)
            values = load(block, first_row * width + offset, lanes)
            result = add_scaled(create_zeros(out, lanes), scale * diagonal[row] + beta, values)
            result = add_scaled(result, -scale, product)
            if gamma != 0:
                result = add_scaled(result, gamma, load(out, offset, lanes))
            store(out, offset, result)
            if len(cell_sums):
                offset = cells[row] * width + column
                store(cell_sums, offset, add_scaled(load(cell_sums, offset, lanes), 1.0, result))


@kernel
def add_product(
    indptr: ndarray,
    indices: ndarray,
    weights: ndarray,
    block: ndarray,
    out: ndarray,
    lanes: tuple[int, ...],
    start: int,
    stop: int,
) -> None:
    width = block.shape[1]
    for column in range(0, width, len(lanes)):
        for row in range(start, stop):
            offset = row * width + column
            product = _multiply_row(indptr, indices, weights, row, block, column, lanes)
            store(out, offset, add_scaled(load(out, offset, lanes), 1.0, product))


@kernel
def sum_by_cell(
    block: ndarray, cells: ndarray, lanes: tuple[int, ...], sums: ndarray, start: int, stop: int
) -> None:
    width = block.shape[1]
    for row in range(start, stop):
        for column in range(0, width, len(lanes)):
            offset = cells[row] * width + column
            values = load(block, row * width + column, lanes)
            store(sums, offset, add_scaled(load(sums, offset, lanes), 1.0, values))


@kernel
def subtract_by_cell(
    block: ndarray,
    cells: ndarray,
    corrections: ndarray,
    scales: ndarray,
    lanes: tuple[int, ...],
    start: int,
    stop: int,
) -> None:
    width = block.shape[1]
    for row in range(start, stop):
        for column in range(0, width, len(lanes)):
            offset = row * width + column
            correction = load(corrections, cells[row] * width + column, lanes)
            store(block, offset, add_scaled(load(block, offset, lanes), -scales[row], correction))


@kernel
def copy_scaled(
    block: ndarray, scales: ndarray, out: ndarray, first_column: int, lanes: tuple[int, ...]
) -> None:
    width = block.shape[1]
    for row in range(len(block)):
        for column in range(0, width, len(lanes)):
            values = load(block, row * width + column, lanes)
            offset = row * out.shape[1] + first_column + column
            store(out, offset, add_scaled(create_zeros(out, lanes), scales[row], values))
