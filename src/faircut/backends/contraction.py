"""Contraction of a graph in local memory."""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.graph.structure import Graph, as_rows
from faircut.runtime.chunks import split_sparse_rows
from faircut.runtime.compilation import kernel
from faircut.runtime.context import RunContext


def contract_graph(
    graph: Graph, coarse_ids: ndarray, coarse_count: int, context: RunContext
) -> Graph:
    """Merge the nodes that share a coarse id, summing parallel edges and dropping self-loops.

    The weights keep the unit of ``graph``, and the columns within a row are not sorted.
    """
    coarse_ids = np.ascontiguousarray(coarse_ids, dtype=np.int32)
    member_indptr = np.zeros(coarse_count + 2, dtype=np.int64)
    entry_indptr = np.zeros(coarse_count + 1, dtype=np.int64)
    members = np.empty_like(coarse_ids)
    _sort_members(graph.rows[0], coarse_ids, member_indptr, entry_indptr, members)
    indptr, degrees = np.zeros(coarse_count + 1, dtype=np.int64), np.empty(coarse_count)

    def contract_range(start: int, stop: int) -> tuple[ndarray, ndarray]:
        capacity = min(entry_indptr[stop] - entry_indptr[start], (stop - start) * coarse_count) + 2
        indices, weights = np.empty(capacity, dtype=np.int32), np.zeros(capacity)
        offsets = np.full(coarse_count, -1, dtype=np.int32)
        inputs = (*graph.rows, coarse_ids, member_indptr, members)
        count = _merge_rows(*inputs, indptr, degrees, indices, weights, offsets, start, stop)
        return indices[:count], weights[:count]

    parts = context.run_chunks(contract_range, split_sparse_rows(entry_indptr))
    indices, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Graph(as_rows(indptr.cumsum(), indices, weights), degrees, graph.weight_unit)


@kernel
def _sort_members(
    indptr: ndarray,
    coarse_ids: ndarray,
    member_indptr: ndarray,
    entry_indptr: ndarray,
    members: ndarray,
) -> None:
    """Sort the nodes by coarse id with a counting sort, and accumulate their entry counts."""
    for node in range(len(coarse_ids)):
        member_indptr[coarse_ids[node] + 2] += 1
        entry_indptr[coarse_ids[node] + 1] += indptr[node + 1] - indptr[node]
    for row in range(1, len(entry_indptr)):
        member_indptr[row + 1] += member_indptr[row]
        entry_indptr[row] += entry_indptr[row - 1]
    for node in range(len(coarse_ids)):
        members[member_indptr[coarse_ids[node] + 1]] = node
        member_indptr[coarse_ids[node] + 1] += 1


@kernel
def _merge_rows(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    coarse_ids: ndarray,
    member_indptr: ndarray,
    members: ndarray,
    row_lengths: ndarray,
    degrees: ndarray,
    coarse_indices: ndarray,
    coarse_weights: ndarray,
    offsets: ndarray,
    start: int,
    stop: int,
) -> int:
    """Write the coarse rows from ``start`` to ``stop``, and return their entry count."""
    count = 0
    for row in range(start, stop):
        row_start = count
        offsets[row] = len(coarse_indices) - 1  # self-loops go to an unused slot, without a branch
        for member in range(member_indptr[row], member_indptr[row + 1]):
            first = indptr[members[member]]
            for entry in range(first, indptr[members[member] + 1]):
                column = np.uint32(coarse_ids[get_neighbor(indices, entry, first)])
                edge_weight = get_weight(weights, entry)
                if edge_weight > 0:
                    is_new = offsets[column] < row_start
                    offset = np.uint32(count if is_new else offsets[column])
                    offsets[column], coarse_indices[offset] = offset, column
                    coarse_weights[offset] += edge_weight
                    count += is_new
        offsets[row] = -1
        degree = 0.0
        for entry in range(row_start, count):
            degree += coarse_weights[entry]
        row_lengths[row + 1], degrees[row] = count - row_start, degree
    return count
