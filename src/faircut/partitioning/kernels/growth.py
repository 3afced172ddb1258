"""Bisection of clusters by greedy graph growing."""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.partitioning.kernels.neighborhood import hash_node
from faircut.runtime.compilation import inner_kernel, kernel

# The values of ``heap_indices`` for a node that is not in the heap.
UNREACHED, SELECTED = -1, -2


@inner_kernel
def _sift_up(
    heap: ndarray, heap_indices: ndarray, priorities: ndarray, root: int, index: int, node: int
) -> None:
    """Store ``node`` at or above ``index`` in the max-heap that starts at offset ``root``."""
    while index > 0 and priorities[heap[root + (index - 1) // 2]] < priorities[node]:
        parent = heap[root + (index - 1) // 2]
        heap[root + index], heap_indices[parent] = parent, index
        index = (index - 1) // 2
    heap[root + index], heap_indices[node] = node, index


@inner_kernel
def _pop_maximum(
    heap: ndarray, heap_indices: ndarray, priorities: ndarray, root: int, last: int
) -> int:
    maximum, index = heap[root], np.int64(0)
    while 2 * index + 1 < last:
        left = root + 2 * index + 1
        child = left - root + (priorities[heap[left + 1]] > priorities[heap[left]])
        heap[root + index], heap_indices[heap[root + child]] = heap[root + child], index
        index = child
    if index != last:
        _sift_up(heap, heap_indices, priorities, root, index, np.int64(heap[root + last]))
    return np.int64(maximum)  # type: ignore[return-value]


@kernel
def bisect_clusters(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    sizes: ndarray,
    internal_degrees: ndarray,
    member_indptr: ndarray,
    members: ndarray,
    target_sizes: ndarray,
    trial_count: int,
    seed: int,
    scratch: tuple[ndarray, ndarray, ndarray, ndarray],
    is_selected: ndarray,
    start: int,
    stop: int,
) -> None:
    """Select in each cluster nodes of about its target size: the lowest cut of several trials.

    Each trial grows a region by the node with the largest fraction of its edges inside the region.
    The ``scratch`` arrays have one element per node, and clusters use disjoint elements.
    """
    heap, heap_indices, priorities, connectivity = scratch
    for cluster in range(start, stop):
        root, end = member_indptr[cluster], member_indptr[cluster + 1]
        best_cost = np.inf
        for trial in range(trial_count if target_sizes[cluster] > 0 and end - root > 1 else 0):
            for member in range(root, end):
                heap_indices[members[member]], connectivity[members[member]] = UNREACHED, 0.0
            cursor = hash_node(cluster * trial_count + trial, seed)
            heap_size = selected_count = np.int64(0)
            size = cut = 0.0
            while selected_count < end - root - 1:
                if heap_size:
                    heap_size -= 1
                    node = _pop_maximum(heap, heap_indices, priorities, root, heap_size)
                else:
                    while heap_indices[members[root + cursor % (end - root)]] != UNREACHED:
                        cursor += 1
                    node = np.int64(members[root + cursor % (end - root)])
                if selected_count and size + sizes[node] / 2 > target_sizes[cluster]:
                    break
                heap_indices[node] = SELECTED
                selected_count += 1
                size += sizes[node]
                cut += internal_degrees[node] - 2 * connectivity[node]
                first = indptr[node]
                for entry in range(first, indptr[node + 1]):
                    other = np.int64(get_neighbor(indices, entry, first))
                    weight = get_weight(weights, entry)
                    if labels[other] == cluster and heap_indices[other] != SELECTED and weight > 0:
                        connectivity[other] += weight
                        priorities[other] = connectivity[other] / (internal_degrees[other] + weight)
                        index = np.int64(heap_indices[other])
                        if index == UNREACHED:
                            index, heap_size = heap_size, heap_size + 1
                        _sift_up(heap, heap_indices, priorities, root, index, other)
            cost = cut * (1 + abs(size / target_sizes[cluster] - 1))
            if cost < best_cost:
                best_cost = cost
                for member in range(root, end):
                    is_selected[members[member]] = heap_indices[members[member]] == SELECTED
