"""Kernels that label connected components."""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.runtime.compilation import inner_kernel, kernel

# The elements of a breadth-first search's state. The frontier is `queue[HEAD:TAIL]`.
HEAD, TAIL, ROOT, COMPONENT_COUNT, LEVEL, MAX_LEVEL = range(6)
# A bottom-up step is faster once the frontier exceeds this fraction of the unvisited nodes.
BOTTOM_UP_FRACTION = 1 / 16
MAX_ENTRIES_PER_CALL = 10_000_000


@kernel
def search_top_down(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    queue: ndarray,
    state: ndarray,
    min_bottom_up_size: int,
) -> bool:
    """Continue the search for whole levels. Return whether the next level should be bottom-up."""
    node_count, entry_count = len(labels), 0
    while state[TAIL] < node_count and entry_count < MAX_ENTRIES_PER_CALL:
        head, tail = state[HEAD], state[TAIL]
        if tail - head >= max(min_bottom_up_size, BOTTOM_UP_FRACTION * (node_count - tail)):
            return True
        if head == tail:
            state[MAX_LEVEL] = max(state[MAX_LEVEL], state[LEVEL])
            while labels[state[ROOT]] >= 0:
                state[ROOT] += 1
            labels[state[ROOT]], queue[tail] = state[COMPONENT_COUNT], state[ROOT]
            state[COMPONENT_COUNT] += 1
            state[LEVEL] = -1
            tail += 1
        label, level_end = state[COMPONENT_COUNT] - 1, tail
        while head < level_end and tail < node_count:
            first_entry, last_entry = indptr[queue[head]], indptr[queue[head] + 1]
            head += 1
            entry_count += last_entry - first_entry + 1
            for entry in range(first_entry, last_entry):
                neighbor = get_neighbor(indices, entry, first_entry)
                if labels[neighbor] < 0 and get_weight(weights, entry) > 0:
                    labels[neighbor], queue[tail] = label, neighbor
                    tail += 1
        state[HEAD], state[TAIL] = head, tail
        state[LEVEL] += 1
    return False


@kernel
def search_bottom_up(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    is_reached: ndarray,
    start: int,
    stop: int,
) -> None:
    """Mark the unlabeled nodes that have a labeled neighbor."""
    for node in range(start, stop):
        if labels[node] < 0:
            first_entry = indptr[node]
            for entry in range(first_entry, indptr[node + 1]):
                neighbor = get_neighbor(indices, entry, first_entry)
                if labels[neighbor] >= 0 and get_weight(weights, entry) > 0:
                    is_reached[node] = True
                    break


@inner_kernel
def _find_root(parents: ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def find_foreign_neighbors(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    roots: ndarray,
    out: ndarray,
    start: int,
    stop: int,
) -> None:
    """Write a neighbor with the same label and another root, or -1. Skip nodes that hold -1."""
    for node in range(start, stop):
        if out[node] < 0:
            continue
        out[node] = -1
        first_entry = indptr[node]
        for entry in range(first_entry, indptr[node + 1]):
            neighbor = get_neighbor(indices, entry, first_entry)
            is_foreign = roots[neighbor] != roots[node] and labels[neighbor] == labels[node]
            if is_foreign and get_weight(weights, entry) > 0:
                out[node] = neighbor
                break


@kernel
def merge_trees(roots: ndarray, neighbors: ndarray) -> bool:
    """Unite each node with its neighbor, unless that is -1. Return whether there was any.

    Afterwards, ``roots`` holds the lowest node of each node's set.
    """
    has_merged = False
    for node in range(len(roots)):
        if neighbors[node] >= 0:
            first, second = _find_root(roots, node), _find_root(roots, np.int64(neighbors[node]))
            roots[max(first, second)] = min(first, second)
            has_merged = True
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]
    return has_merged
