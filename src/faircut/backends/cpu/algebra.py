"""Block algebra on CPU threads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from faircut.backends.algebra import MAX_LANE_COUNT, DeviceAlgebra, DeviceCells, Laplacian
from faircut.backends.cpu import block_kernels
from faircut.backends.cpu.device import CpuDevice
from faircut.graph.structure import Rows
from faircut.runtime.chunks import Chunks, split_sparse_rows

CACHE_LINE_BYTES = 64


class CpuMatrix(NamedTuple):
    """A CSR matrix. Its row ``i`` is the node with row ``first_row + i`` in an input block."""

    rows: Rows
    chunks: Chunks
    first_row: int = 0


class CpuAlgebra(DeviceAlgebra):
    device: CpuDevice
    # Large enough that threads seldom wait for the GIL, and small enough for the cache.
    tile_element_count = 65_536

    def load_matrix(self, rows: Rows) -> CpuMatrix:
        return CpuMatrix(rows, split_sparse_rows(rows[0]))

    def create_block(self, row_count: int, width: int, dtype: DTypeLike) -> np.ndarray:
        # Aligned, a row occupies the minimum number of cache lines.
        byte_count = row_count * width * np.dtype(dtype).itemsize
        memory = np.zeros(byte_count + CACHE_LINE_BYTES, dtype=np.uint8)
        offset = -memory.ctypes.data % CACHE_LINE_BYTES
        return memory[offset : offset + byte_count].view(dtype).reshape(row_count, width)

    def apply_laplacian(
        self,
        laplacian: Laplacian,
        block: np.ndarray,
        out: np.ndarray,
        factors: tuple[float, float, float],
        cells: DeviceCells | None = None,
    ) -> np.ndarray:
        matrix, diagonal, inverse_mass = laplacian
        cell_indices, cell_count = cells or (np.empty(0, dtype=np.int32), 0)
        arguments = (
            *(*matrix.rows, matrix.first_row, diagonal, inverse_mass, block, out),
            *(*map(float, factors), cell_indices, _get_lanes(block)),
        )
        return self.device.run_kernel_on_chunks(
            block_kernels.apply_laplacian,
            arguments,
            matrix.chunks,
            sums=[(cell_count, block.shape[1])],
        )[0]

    def add_product(self, matrix: CpuMatrix, block: np.ndarray, out: np.ndarray) -> None:
        arguments = (*matrix.rows, block, out, _get_lanes(block))
        self.device.run_kernel_on_chunks(block_kernels.add_product, arguments, matrix.chunks)

    def sum_by_cell(self, block: np.ndarray, cells: DeviceCells) -> np.ndarray:
        row_count, width = block.shape
        arguments = (block, cells.indices, _get_lanes(block))
        sums = [(cells.cell_count, width)]
        kernel = block_kernels.sum_by_cell
        return self.device.run_kernel(kernel, arguments, row_count, width / 8, sums=sums)[0]

    def subtract_by_cell(
        self, block: np.ndarray, cells: DeviceCells, corrections: np.ndarray, scales: np.ndarray
    ) -> None:
        row_count, width = block.shape
        corrections = corrections.astype(block.dtype, order="C")
        arguments = (block, cells.indices, corrections, scales, _get_lanes(block))
        self.device.run_kernel(block_kernels.subtract_by_cell, arguments, row_count, width / 8)

    def copy_scaled(
        self, block: np.ndarray, scales: np.ndarray, out: np.ndarray, first_column: int
    ) -> None:
        block_kernels.copy_scaled(block, scales, out, first_column, _get_lanes(block))


def _get_lanes(block: np.ndarray) -> tuple[int, ...]:
    """Return a tuple whose length is the number of columns that a kernel processes at once."""
    width = block.shape[1]
    return (0,) * (width if width <= MAX_LANE_COUNT else 32)
