"""Kernels over the rows of a graph.

The rows are the CSR arrays ``indptr, indices, weights``. ``weights`` is None if all weights are 1,
and ``indices`` is None if the matrix is dense. numba compiles each case separately.
"""

import numpy as np
from numpy import ndarray

from faircut.runtime.compilation import inner_kernel, kernel


@inner_kernel
def get_neighbor(indices: ndarray | None, entry: int, first_entry: int) -> int:
    """Return the column of ``entry``, in the row that starts at ``first_entry``."""
    if indices is None:
        return np.uint32(entry - first_entry)  # type: ignore[return-value]
    return indices[np.uint64(entry)]  # an unsigned index needs no wraparound check


@inner_kernel
def get_weight(weights: ndarray | None, entry: int) -> float:
    if weights is None:
        return 1.0
    return weights[np.uint64(entry)]


@inner_kernel
def hash_to_uniform(key: int, multiplier: int) -> float:
    """Return a pseudo-random number in [-1, 1). Each odd ``multiplier`` selects a hash function."""
    bits = np.uint32(np.uint32(key + 1) * np.uint32(multiplier))  # + 1, since 0 hashes to 0
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x85EBCA6B))
    return np.int32(bits ^ (bits >> np.uint32(13))) * 2.0**-31


@kernel
def compute_max_edge_weights(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    out: ndarray,
    start: int,
    stop: int,
) -> None:
    for node in range(start, stop):
        max_weight = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            max_weight = max(max_weight, get_weight(weights, entry))
        out[node] = max_weight


@kernel
def compute_external_weights(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    out: ndarray,
    start: int,
    stop: int,
) -> None:
    for node in range(start, stop):
        first_entry, label = indptr[node], labels[node]
        total = 0.0
        for entry in range(first_entry, indptr[node + 1]):
            neighbor = get_neighbor(indices, entry, first_entry)
            total += get_weight(weights, entry) * (labels[neighbor] != label)
        out[node] = total


@kernel
def count_internal_neighbors(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    out: ndarray,
    start: int,
    stop: int,
) -> None:
    for node in range(start, stop):
        first_entry, label = indptr[node], labels[node]
        count = 0
        for entry in range(first_entry, indptr[node + 1]):
            neighbor = get_neighbor(indices, entry, first_entry)
            count += (labels[neighbor] == label) & (get_weight(weights, entry) > 0)
        out[node] = count


@kernel
def add_cluster_connectivity(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    out: ndarray,
    nodes: ndarray,
    labels: ndarray,
    start: int,
    stop: int,
) -> None:
    """Add the edge weights of each of ``nodes`` to its row of ``out``, by the neighbor's label."""
    for index in range(len(nodes)):
        node = nodes[index]
        if start <= node < stop:
            first_entry = indptr[node]
            for entry in range(first_entry, indptr[node + 1]):
                neighbor = get_neighbor(indices, entry, first_entry)
                out[index, labels[neighbor]] += get_weight(weights, entry)
