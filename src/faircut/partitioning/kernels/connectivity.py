"""Kernels on the subgraphs that the clusters induce."""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.runtime.compilation import inner_kernel

# The values of ``marks`` during a search. All are UNMARKED between searches.
UNMARKED, NEIGHBOR, VISITED = range(3)
MAX_SEARCH_ENTRY_COUNT = 400


@inner_kernel
def is_removable(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    node: int,
    marks: ndarray,
    queue: ndarray,
) -> bool:
    """Return whether a bounded search connects the node's internal neighbors without the node."""
    own, node_first = labels[node], indptr[node]
    remaining = head = tail = entry_count = np.int64(0)
    for entry in range(node_first, indptr[node + 1]):
        other = get_neighbor(indices, entry, node_first)
        if labels[other] == own and get_weight(weights, entry) > 0:
            marks[other], queue[0] = NEIGHBOR, other
            remaining += 1
    if remaining:
        marks[node] = marks[queue[0]] = VISITED
        remaining, tail = remaining - 1, tail + 1
    while remaining and head < tail and entry_count < MAX_SEARCH_ENTRY_COUNT:
        first, end = indptr[queue[head]], indptr[queue[head] + 1]
        head, entry_count = head + 1, entry_count + end - first
        for entry in range(first, end):
            other = get_neighbor(indices, entry, first)
            if labels[other] == own and marks[other] != VISITED and get_weight(weights, entry) > 0:
                remaining -= marks[other] == NEIGHBOR
                marks[other], queue[tail] = VISITED, other
                tail += 1
    for index in range(tail):
        marks[queue[index]] = UNMARKED
    for entry in range(node_first, indptr[node + 1]):
        marks[get_neighbor(indices, entry, node_first)] = UNMARKED
    marks[node] = UNMARKED
    return remaining == 0
