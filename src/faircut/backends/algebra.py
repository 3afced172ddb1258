"""The operations that the eigensolvers need on node arrays, which are opaque to them.

A *node array* has one row per node. A *block* is a two-dimensional node array whose width is a
result of :func:`round_block_width`. A *cell* is a set of nodes with the same groups. Only small
matrices, such as Gram matrices and sums over cells, are NumPy arrays.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from faircut.backends.device import Device
from faircut.backends.random_kernels import fill_uniform
from faircut.graph.structure import Rows

# Of these, callers may read only a node array's `shape` and `dtype`.
type NodeArray = Any
type SparseMatrix = Any
type Cells = Any

MAX_LANE_COUNT = 64


class Laplacian(NamedTuple):
    """The matrix M⁻¹(diag(``diagonal``) − ``adjacency``), where M⁻¹ = diag(``inverse_mass``)."""

    adjacency: SparseMatrix
    diagonal: NodeArray
    inverse_mass: NodeArray


class DeviceCells(NamedTuple):
    indices: NodeArray
    cell_count: int


def round_block_width(column_count: int) -> int:
    """Return the smallest width of at least ``column_count`` that fills vector registers."""
    if column_count <= MAX_LANE_COUNT:  # LLVM's code is much slower unless it is a power of two
        return max(8, 1 << (column_count - 1).bit_length())
    return -(-column_count // 32) * 32


class BlockAlgebra(ABC):
    """Linear algebra on node arrays. Results do not depend on the thread count."""

    @abstractmethod
    def load_vector(self, values: np.ndarray) -> NodeArray:
        """Return ``values``, with one row per node, as a node array."""

    @abstractmethod
    def load_cells(self, cell_indices: np.ndarray, cell_count: int) -> Cells:
        """Return the cells defined by the int32 array ``cell_indices`` of shape (node_count,)."""

    @abstractmethod
    def create_block(self, row_count: int, width: int, dtype: DTypeLike) -> NodeArray:
        """Return a block of zeros."""

    @abstractmethod
    def convert_block(self, block: NodeArray, dtype: DTypeLike) -> NodeArray:
        """Return a copy of ``block`` with type ``dtype``."""

    @abstractmethod
    def write_columns(self, block: NodeArray, values: np.ndarray) -> None:
        """Overwrite the first ``values.shape[1]`` columns of ``block``."""

    @abstractmethod
    def read_columns(self, block: NodeArray, column_count: int) -> np.ndarray:
        """Return a copy of the first ``column_count`` columns of ``block``."""

    @abstractmethod
    def fill_random(
        self, block: NodeArray, root_mass: NodeArray, first_column: int, seed: int
    ) -> None:
        """Fill the columns from ``first_column`` with uniform noise divided by ``root_mass``."""

    @abstractmethod
    def apply_laplacian(
        self,
        laplacian: Laplacian,
        block: NodeArray,
        out: NodeArray,
        factors: tuple[float, float, float],
        cells: Cells | None = None,
    ) -> np.ndarray:
        """Set ``out = α laplacian @ block + β block + γ out``, where ``factors`` is (α, β, γ).

        Return ``sum_by_cell(out, cells)``, or an empty array if ``cells`` is None.
        """

    @abstractmethod
    def sum_by_cell(self, block: NodeArray, cells: Cells) -> np.ndarray:
        """Return the float64 sums of the rows in each cell, of shape (cell_count, width)."""

    @abstractmethod
    def subtract_by_cell(
        self, block: NodeArray, cells: Cells, corrections: np.ndarray, scales: NodeArray
    ) -> None:
        """Subtract ``scales[node] * corrections[cell of node]`` from each row of ``block``."""

    @abstractmethod
    def compute_gram_matrix(
        self, lefts: Sequence[NodeArray], rights: Sequence[NodeArray], root_mass: NodeArray
    ) -> np.ndarray:
        """Return LᵀMR in float64, where L and R concatenate blocks of equal width."""

    @abstractmethod
    def compute_squared_norms(self, block: NodeArray, root_mass: NodeArray) -> np.ndarray:
        """Return the diagonal of ``blockᵀ M block``."""

    @abstractmethod
    def combine_blocks(
        self, sources: Sequence[NodeArray], coefficients: np.ndarray, targets: Sequence[NodeArray]
    ) -> None:
        """Set ``hstack(targets) = hstack(sources) @ coefficients``. A target may be a source."""


class DeviceAlgebra(BlockAlgebra):
    """Algebra on node arrays that are arrays of one device.

    Dense operations process tiles of rows, so that no temporary array is as large as a block.
    """

    tile_element_count: int

    def __init__(self, device: Device) -> None:
        self.device = device

    @abstractmethod
    def load_matrix(self, rows: Rows) -> SparseMatrix:
        """Return a CSR matrix of any shape in device memory."""

    @abstractmethod
    def add_product(self, matrix: SparseMatrix, block: NodeArray, out: NodeArray) -> None:
        """Add ``matrix @ block`` to ``out``."""

    @abstractmethod
    def copy_scaled(
        self, block: NodeArray, scales: NodeArray, out: NodeArray, first_column: int
    ) -> None:
        """Write ``scales[:, None] * block`` to the columns of ``out`` from ``first_column``."""

    def scale_rows(self, block: NodeArray, scales: NodeArray) -> None:
        """Multiply each row of ``block`` by its element of ``scales``."""

        def scale_range(start: int, stop: int) -> None:
            self.copy_scaled(block[start:stop], scales[start:stop], block[start:stop], 0)

        self.device.run_ranges(scale_range, len(block), block.shape[1] / 8)

    def load_vector(self, values: np.ndarray) -> NodeArray:
        return self.device.upload(values)

    def load_cells(self, cell_indices: np.ndarray, cell_count: int) -> DeviceCells:
        return DeviceCells(self.device.upload(cell_indices), cell_count)

    def convert_block(self, block: NodeArray, dtype: DTypeLike) -> NodeArray:
        converted = self.create_block(len(block), block.shape[1], dtype)
        self._copy_rows(block, converted)
        return converted

    def write_columns(self, block: NodeArray, values: np.ndarray) -> None:
        self._copy_rows(self.device.upload(values), block[:, : values.shape[1]])

    def read_columns(self, block: NodeArray, column_count: int) -> np.ndarray:
        columns = self.device.xp.empty((len(block), column_count), block.dtype)
        self._copy_rows(block[:, :column_count], columns)
        return self.device.download(columns)

    def fill_random(
        self, block: NodeArray, root_mass: NodeArray, first_column: int, seed: int
    ) -> None:
        arguments = (block, root_mass, first_column, seed)
        self.device.run_kernel(fill_uniform, arguments, len(block), block.shape[1])

    def compute_gram_matrix(
        self, lefts: Sequence[NodeArray], rights: Sequence[NodeArray], root_mass: NodeArray
    ) -> np.ndarray:
        width, xp = lefts[0].shape[1], self.device.xp
        # If the last of `lefts` is the first of `rights`, it is copied only once.
        blocks = [*lefts, *rights[rights[0] is lefts[-1] :]]
        shape = (len(lefts) * width, len(rights) * width)

        def sum_range(start: int, stop: int) -> np.ndarray:
            total = xp.zeros(shape)
            tiles = self._split_tiles(start, stop, len(blocks) * width)
            buffer = xp.empty((tiles[0].stop - start, len(blocks) * width))
            for tile in tiles:
                scaled = buffer[: tile.stop - tile.start]
                for index, block in enumerate(blocks):
                    self.copy_scaled(block[tile], root_mass[tile], scaled, index * width)
                total += scaled[:, : shape[0]].T @ scaled[:, -shape[1] :]
            return self.device.download(total)

        return sum(self.device.run_ranges(sum_range, len(root_mass), shape[0] / 2), np.zeros(shape))

    def compute_squared_norms(self, block: NodeArray, root_mass: NodeArray) -> np.ndarray:
        width, xp = block.shape[1], self.device.xp

        def sum_range(start: int, stop: int) -> np.ndarray:
            total = xp.zeros(width)
            for tile in self._split_tiles(start, stop, width):
                total += xp.square(root_mass[tile]).astype(block.dtype) @ xp.square(block[tile])
            return self.device.download(total)

        return sum(self.device.run_ranges(sum_range, len(block), width / 8), np.zeros(width))

    def combine_blocks(
        self, sources: Sequence[NodeArray], coefficients: np.ndarray, targets: Sequence[NodeArray]
    ) -> None:
        row_offsets = np.cumsum([source.shape[1] for source in sources])[:-1]
        column_offsets = np.cumsum([target.shape[1] for target in targets])[:-1]
        terms_by_target = [
            [
                (source, self.device.upload(np.ascontiguousarray(factor, source.dtype)))
                for source, factor in zip(sources, np.split(columns, row_offsets), strict=True)
                if source is sources[0] or factor.any()
            ]
            for columns in np.split(coefficients, column_offsets, axis=1)
        ]

        def combine_range(start: int, stop: int) -> None:
            for tile in self._split_tiles(start, stop, targets[0].shape[1]):
                results = []
                for (source, factor), *other_terms in terms_by_target:
                    result = source[tile] @ factor
                    for source, factor in other_terms:
                        result += source[tile] @ factor
                    results.append(result)
                for target, result in zip(targets, results, strict=True):
                    target[tile] = result

        self.device.run_ranges(combine_range, len(sources[0]), len(coefficients) / 4)

    def _copy_rows(self, source: NodeArray, target: NodeArray) -> None:
        def copy_range(start: int, stop: int) -> None:
            target[start:stop] = source[start:stop]

        self.device.run_ranges(copy_range, len(source), 4)

    def _split_tiles(self, start: int, stop: int, width: int) -> list[slice]:
        step = max(256, self.tile_element_count // width)
        return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
