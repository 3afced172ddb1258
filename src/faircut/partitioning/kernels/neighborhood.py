"""A sparse table of one node's edge weight to each adjacent cluster, and per-node random bits.

The table is open-addressed: ``keys`` holds cluster + 1, or 0 in an empty slot; ``values`` the
weights; and ``slots`` the occupied slots in insertion order. Filling and clearing it cost
O(degree) for any number of clusters.
"""

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.graph.structure import Graph
from faircut.runtime.compilation import inner_kernel

MIN_TABLE_CAPACITY = 512
CAPACITY_PER_MEAN_DEGREE = 8


def get_table_layout(graph: Graph, cluster_count: int) -> list[tuple[tuple[int], type]]:
    """Return the shapes and dtypes of ``keys``, ``values`` and ``slots``."""
    mean_degree = graph.entry_count // graph.node_count
    capacity = max(MIN_TABLE_CAPACITY, CAPACITY_PER_MEAN_DEGREE * mean_degree)
    size = 1 << (min(cluster_count, 2 * capacity) - 1).bit_length()
    slot_count = size + 2 if cluster_count <= size else size // 2
    return [((size,), np.int32), ((size,), np.float64), ((slot_count,), np.uint32)]


@inner_kernel
def hash_node(node: int, seed: int) -> int:
    """Return 32 pseudo-random bits that do not depend on the order of evaluation."""
    bits = np.uint32(np.uint32(node + seed) * np.uint32(0x9E3779B1))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x85EBCA6B))
    return np.int64(bits ^ (bits >> np.uint32(13)))  # type: ignore[return-value]


@inner_kernel
def add_weight(
    keys: ndarray, values: ndarray, slots: ndarray, count: int, cluster: int, weight: float
) -> int:
    """Add to a cluster's weight, and return the new entry count. A full table gains no entry."""
    mask = len(keys) - 1
    slot = np.uint32(cluster & mask)
    while min(np.uint32(keys[slot]), np.uint32(keys[slot] ^ (cluster + 1))) != 0:
        slot = np.uint32((slot + 1) & mask)
    is_new = keys[slot] == 0
    if count + is_new < len(slots):
        keys[slot] = cluster + 1
        values[slot] += weight
        slots[np.uint32(count)] = slot
        return count + is_new
    return count


@inner_kernel
def fill_table(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    node: int,
    extra_cluster: int,
    keys: ndarray,
    values: ndarray,
    slots: ndarray,
) -> int:
    """Insert the node's own cluster first, then ``extra_cluster`` and the adjacent clusters."""
    count = add_weight(keys, values, slots, np.int64(0), np.int64(labels[node]), 0.0)
    count = add_weight(keys, values, slots, count, extra_cluster, 0.0)
    first = indptr[node]
    for entry in range(first, indptr[node + 1]):
        cluster = np.int64(labels[get_neighbor(indices, entry, first)])
        weight = np.float64(get_weight(weights, entry))
        count = add_weight(keys, values, slots, count, cluster, weight)
    return count
