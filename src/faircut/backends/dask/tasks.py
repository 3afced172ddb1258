"""Functions that run on the workers. None modifies its arguments, since Dask may rerun a task."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any

import numpy as np
from distributed import get_worker

from faircut.backends.algebra import Laplacian
from faircut.backends.cpu.algebra import CpuAlgebra, CpuMatrix
from faircut.backends.cpu.device import CpuDevice
from faircut.backends.device import Scratch
from faircut.graph.edges import Shard
from faircut.graph.structure import Rows, as_rows
from faircut.runtime.chunks import split_sparse_rows
from faircut.runtime.context import RunContext

# Above this fraction of a worker's rows, sending all of them is faster than selecting.
MAX_SELECTED_FRACTION = 0.7


def fill_rows(
    shards: list[Shard],
    kernel_name: str,
    inputs: tuple,
    parts: list[np.ndarray],
    scratch: Scratch,
    node_count: int,
) -> list[np.ndarray]:
    """Run a portable kernel on the shards. ``parts`` and the result are their rows of outputs."""
    own_rows = slice(shards[0].start, shards[-1].stop)
    # The operating system allocates no memory for the rows that are never accessed.
    outputs = [np.zeros((node_count, *part.shape[1:]), part.dtype) for part in parts]
    for output, part in zip(outputs, parts, strict=True):
        output[own_rows] = part
    with _open_algebra() as algebra:
        for shard in shards:
            chunks = [
                (shard.start + start, shard.start + stop)
                for start, stop in split_sparse_rows(shard.indptr)
            ]
            arguments = (*_get_global_rows(shard, node_count), *inputs, *outputs)
            algebra.device.run_kernel_on_chunks(
                resolve_name(kernel_name), arguments, chunks, scratch
            )
    return [output[own_rows].copy() for output in outputs]


def advance_state(
    shards: list[Shard], kernel_name: str, inputs: tuple, progress: tuple, node_count: int
) -> tuple[list[np.ndarray], list[Any]]:
    """Run a sequential kernel on the shards. ``progress`` holds the state and earlier results."""
    kernel, state = resolve_name(kernel_name), [array.copy() for array in progress[0]]
    results = [
        kernel(*_get_global_rows(shard, node_count), *state, *inputs, shard.start, shard.stop)
        for shard in shards
    ]
    return state, progress[1] + results


def read_coarse_edges(
    shard: Shard, coarse_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the shard's edges between coarse nodes, once each, directed to the higher id."""
    sources = np.repeat(coarse_ids[shard.start : shard.stop], np.diff(shard.indptr))
    targets = coarse_ids[shard.indices]
    is_kept = sources < targets
    return sources[is_kept], targets[is_kept], shard.get_weights()[is_kept]


def find_boundary(shards: list[Shard], row_bounds: np.ndarray) -> list[np.ndarray | slice]:
    """For each worker, return an index of its rows that are adjacent to the shards."""
    is_adjacent = np.zeros(row_bounds[-1], dtype=bool)
    for shard in shards:
        is_adjacent[shard.indices] = True
    masks = (is_adjacent[start:stop] for start, stop in pairwise(row_bounds))
    return [
        slice(None)
        if mask.mean() > MAX_SELECTED_FRACTION
        else np.flatnonzero(mask).astype(np.int32)
        for mask in masks
    ]


def call_algebra(method_name: str, *arguments: Any) -> Any:
    """Return the result of a method of CpuAlgebra that modifies no argument."""
    with _open_algebra() as algebra:
        return getattr(algebra, method_name)(*arguments)


def update_block(method_name: str, block: np.ndarray, *arguments: Any) -> np.ndarray:
    """Apply a method of CpuAlgebra that modifies its first argument to a copy, and return that."""
    with _open_algebra() as algebra:
        copy = algebra.convert_block(block, block.dtype)
        getattr(algebra, method_name)(copy, *arguments)
    return copy


def combine_blocks(sources: list[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    with _open_algebra() as algebra:
        target = algebra.create_block(len(sources[0]), coefficients.shape[1], sources[0].dtype)
        algebra.combine_blocks(sources, coefficients, [target])
    return target


def apply_laplacian(
    shards: list[Shard],
    diagonal: np.ndarray,
    inverse_mass: np.ndarray,
    row_bounds: np.ndarray,
    boundary: list[np.ndarray | slice],
    received_parts: list[np.ndarray],
    out: np.ndarray,
    factors: tuple[float, float, float],
) -> np.ndarray:
    """Return this worker's rows of the product, given the ``boundary`` rows of every worker."""
    first_row = shards[0].start
    with _open_algebra() as algebra:
        block = algebra.create_block(row_bounds[-1], out.shape[1], out.dtype)
        for (start, stop), index, part in zip(
            pairwise(row_bounds), boundary, received_parts, strict=True
        ):
            block[start:stop][slice(None) if start == first_row else index] = part
        result = algebra.create_block(len(out), out.shape[1], out.dtype)
        if factors[2]:
            result[:] = out
        for shard in shards:
            rows = as_rows(shard.indptr, shard.indices, shard.weights)
            matrix = CpuMatrix(rows, split_sparse_rows(shard.indptr), shard.start)
            local_rows = slice(shard.start - first_row, shard.stop - first_row)
            laplacian = Laplacian(matrix, diagonal[local_rows], inverse_mass[local_rows])
            algebra.apply_laplacian(laplacian, block, result[local_rows], factors)
    return result


@contextmanager
def _open_algebra() -> Iterator[CpuAlgebra]:
    with RunContext(get_worker().state.nthreads) as context:
        yield CpuAlgebra(CpuDevice(context))


def _get_global_rows(shard: Shard, node_count: int) -> Rows:
    """Return the shard's rows under their indices in the whole graph."""
    indptr = np.zeros(node_count + 1, dtype=np.int64)
    indptr[shard.start : shard.stop + 1] = shard.indptr
    return as_rows(indptr, shard.indices, shard.weights)
