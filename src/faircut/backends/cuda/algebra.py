"""Block algebra on a GPU."""

import numpy as np
from numpy.typing import DTypeLike

from faircut.backends.algebra import DeviceAlgebra, DeviceCells, Laplacian
from faircut.backends.cuda import block_kernels
from faircut.backends.cuda.device import CudaDevice
from faircut.backends.device import DeviceArray
from faircut.graph.structure import Rows

# Limits on the partial sums of `sum_by_cell`.
MAX_LANE_COUNT, MAX_PARTIAL_SUM_COUNT = 8192, 2**25


class CudaAlgebra(DeviceAlgebra):
    device: CudaDevice
    tile_element_count = 2**25

    def load_matrix(self, rows: Rows) -> tuple:
        return upload_rows(rows, self.device)

    def create_block(self, row_count: int, width: int, dtype: DTypeLike) -> DeviceArray:
        return self.device.allocate((row_count, width), dtype)

    def apply_laplacian(
        self,
        laplacian: Laplacian,
        block: DeviceArray,
        out: DeviceArray,
        factors: tuple[float, float, float],
        cells: DeviceCells | None = None,
    ) -> np.ndarray:
        arguments = (laplacian, block, out, tuple(map(float, factors)))
        self.device.run_kernel(block_kernels.apply_laplacian, arguments, out.size)
        return np.empty((0, out.shape[1])) if cells is None else self.sum_by_cell(out, cells)

    def add_product(self, matrix: tuple, block: DeviceArray, out: DeviceArray) -> None:
        self.device.run_kernel(block_kernels.add_product, (matrix, block, out), out.size)

    def sum_by_cell(self, block: DeviceArray, cells: DeviceCells) -> np.ndarray:
        row_count, width = block.shape
        max_lane_count = max(1, MAX_PARTIAL_SUM_COUNT // (cells.cell_count * width))
        lane_count = min(MAX_LANE_COUNT, max_lane_count, -(-row_count // 16))
        sums = self.device.allocate((lane_count, cells.cell_count, width), np.float64)
        arguments = (block, cells.indices, sums)
        self.device.run_kernel(block_kernels.sum_by_cell, arguments, lane_count * width)
        return self.device.download(sums.sum(axis=0))

    def subtract_by_cell(
        self, block: DeviceArray, cells: DeviceCells, corrections: np.ndarray, scales: DeviceArray
    ) -> None:
        arguments = (block, cells.indices, self.device.upload(corrections), scales)
        self.device.run_kernel(block_kernels.subtract_by_cell, arguments, block.size)

    def copy_scaled(
        self, block: DeviceArray, scales: DeviceArray, out: DeviceArray, first_column: int
    ) -> None:
        arguments = (block, scales, out, first_column)
        self.device.run_kernel(block_kernels.copy_scaled, arguments, block.size)


def upload_rows(rows: Rows, device: CudaDevice) -> tuple:
    """Return the CSR arrays in GPU memory, or raise InputError if they do not fit."""
    byte_count = sum(array.nbytes for array in rows if array is not None)
    operation = f"A matrix of {rows[0][-1]:,} entries"
    device.require_memory(byte_count, operation, "Use a GPU with more memory.")
    return device.upload_nested(rows)
