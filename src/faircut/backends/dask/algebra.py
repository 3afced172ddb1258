"""Block algebra on node arrays whose rows stay on the workers that store the same graph rows.

For a sparse product, workers send each other the rows of the block that are adjacent to the
receiver's nodes. The client receives only Gram matrices and sums, and finally the eigenvectors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import getitem
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import DTypeLike

from faircut.backends.algebra import BlockAlgebra, Laplacian
from faircut.backends.dask import tasks, workers
from faircut.graph.structure import ShardedGraph
from faircut.runtime.context import RunContext


@dataclass(eq=False)
class DistributedArray:
    """One future or value per worker. An in-place operation replaces ``parts``."""

    parts: list[Any]
    shape: tuple[int, ...] = ()
    dtype: np.dtype | None = None


class DaskAlgebra(BlockAlgebra):
    def __init__(self, graph: ShardedGraph, context: RunContext) -> None:
        self._graph, self._client, self._context = graph, graph.client, context
        self._addresses = list(graph.shards_by_worker)
        self._ranges = list(pairwise(graph.row_bounds.tolist()))

    def load_vector(self, values: np.ndarray) -> DistributedArray:
        parts = [
            workers.send_value(self._client, address, values[start:stop])
            for address, (start, stop) in zip(self._addresses, self._ranges, strict=True)
        ]
        return DistributedArray(parts, values.shape, values.dtype)

    def load_cells(self, cell_indices: np.ndarray, cell_count: int) -> DistributedArray:
        indices = self.load_vector(cell_indices)
        return DistributedArray(self._map(tasks.call_algebra, "load_cells", indices, cell_count))

    def create_block(self, row_count: int, width: int, dtype: DTypeLike) -> DistributedArray:
        row_counts = DistributedArray([stop - start for start, stop in self._ranges])
        parts = self._map(tasks.call_algebra, "create_block", row_counts, width, np.dtype(dtype))
        return DistributedArray(parts, (row_count, width), np.dtype(dtype))

    def convert_block(self, block: DistributedArray, dtype: DTypeLike) -> DistributedArray:
        parts = self._map(tasks.call_algebra, "convert_block", block, np.dtype(dtype))
        return DistributedArray(parts, block.shape, np.dtype(dtype))

    def write_columns(self, block: DistributedArray, values: np.ndarray) -> None:
        parts = self.load_vector(values.astype(block.dtype))
        block.parts = self._map(tasks.update_block, "write_columns", block, parts)

    def read_columns(self, block: DistributedArray, column_count: int) -> np.ndarray:
        return np.concatenate(self._gather("read_columns", block, column_count))

    def fill_random(
        self, block: DistributedArray, root_mass: DistributedArray, first_column: int, seed: int
    ) -> None:
        seeds = DistributedArray([seed + start for start, _ in self._ranges])
        block.parts = self._map(
            tasks.update_block, "fill_random", block, root_mass, first_column, seeds
        )

    def apply_laplacian(
        self,
        laplacian: Laplacian,
        block: DistributedArray,
        out: DistributedArray,
        factors: tuple[float, float, float],
        cells: DistributedArray | None = None,
    ) -> np.ndarray:
        boundaries, indices_by_receiver = self._boundaries
        received = [
            [
                part if sender == receiver else self._submit(sender, getitem, part, indices[sender])
                for sender, part in enumerate(block.parts)
            ]
            for receiver, indices in enumerate(indices_by_receiver)
        ]
        out.parts = self._map(
            tasks.apply_laplacian,
            *(*laplacian, self._graph.row_bounds, boundaries, DistributedArray(received)),
            *(out, factors),
        )
        return np.empty((0, block.shape[1])) if cells is None else self.sum_by_cell(out, cells)

    def sum_by_cell(self, block: DistributedArray, cells: DistributedArray) -> np.ndarray:
        return np.sum(self._gather("sum_by_cell", block, cells), axis=0)

    def subtract_by_cell(
        self,
        block: DistributedArray,
        cells: DistributedArray,
        corrections: np.ndarray,
        scales: DistributedArray,
    ) -> None:
        block.parts = self._map(
            tasks.update_block, "subtract_by_cell", block, cells, corrections, scales
        )

    def compute_gram_matrix(
        self,
        lefts: Sequence[DistributedArray],
        rights: Sequence[DistributedArray],
        root_mass: DistributedArray,
    ) -> np.ndarray:
        arguments = (_zip_parts(lefts), _zip_parts(rights), root_mass)
        return np.sum(self._gather("compute_gram_matrix", *arguments), axis=0)

    def compute_squared_norms(
        self, block: DistributedArray, root_mass: DistributedArray
    ) -> np.ndarray:
        return np.sum(self._gather("compute_squared_norms", block, root_mass), axis=0)

    def combine_blocks(
        self,
        sources: Sequence[DistributedArray],
        coefficients: np.ndarray,
        targets: Sequence[DistributedArray],
    ) -> None:
        inputs = _zip_parts(sources)
        offsets = np.cumsum([target.shape[1] for target in targets])[:-1]
        for target, columns in zip(targets, np.split(coefficients, offsets, axis=1), strict=True):
            target.parts = self._map(tasks.combine_blocks, inputs, columns)

    @cached_property
    def _boundaries(self) -> tuple[DistributedArray, list[list[Future]]]:
        """Each receiver's list of row indices, and each of its elements on the sending worker."""
        shards = DistributedArray(list(self._graph.shards_by_worker.values()))
        boundaries = self._map(tasks.find_boundary, shards, self._graph.row_bounds)
        indices_by_receiver = [
            [self._submit(receiver, getitem, boundary, sender) for sender in range(len(boundaries))]
            for receiver, boundary in enumerate(boundaries)
        ]
        return DistributedArray(boundaries), indices_by_receiver

    def _submit(self, worker: int, task: Callable[..., Any], *arguments: Any) -> Future:
        return workers.submit_task(self._client, self._addresses[worker], task, *arguments)

    def _map(self, task: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Submit ``task`` to each worker, with its own part of every distributed argument."""
        return [
            self._submit(
                worker,
                task,
                *(
                    each.parts[worker] if isinstance(each, DistributedArray) else each
                    for each in arguments
                ),
            )
            for worker in range(len(self._addresses))
        ]

    def _gather(self, method_name: str, *arguments: Any) -> list[np.ndarray]:
        futures = self._map(tasks.call_algebra, method_name, *arguments)
        return workers.gather_results(self._client, futures, self._context)


def _zip_parts(arrays: Sequence[DistributedArray]) -> DistributedArray:
    """Return an array whose part on each worker is the list of that worker's parts."""
    return DistributedArray(
        [list(each) for each in zip(*(array.parts for array in arrays), strict=True)]
    )
