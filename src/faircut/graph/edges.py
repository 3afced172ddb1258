"""Construction of an undirected graph from an edge list.

Rows that repeat an edge in the same direction are summed. The weight of a pair is the larger of
its two directions' sums. Self-loops and rows of weight 0 are dropped.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from faircut.core.errors import InputError
from faircut.graph.structure import Graph, as_rows
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

BATCH_ROW_COUNT = 500_000
MAX_SHARD_COUNT = 256
MAX_NODE_COUNT = 2**31 - 1
NO_EDGES = "The graph has no edges between different nodes, so there is nothing to cluster by."


@dataclass(frozen=True)
class EdgeList:
    """Node indices and finite, non-negative weights, with one entry per row of the input.

    ``is_undirected`` is true if the input declares that the order of the endpoints is arbitrary.
    """

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    is_undirected: bool = False
    names: Sequence[Hashable] | None = None

    def build_choices(self, node_count: int) -> sparse.csr_array:
        """Return a 0/1 matrix whose row i marks the targets of node i."""
        is_edge = self.sources != self.targets
        if self.weights is not None:
            is_edge &= self.weights > 0
        endpoints = self.sources[is_edge], self.targets[is_edge]
        choices = sparse.csr_array((is_edge[is_edge], endpoints), (node_count, node_count))
        return (choices + choices.T if self.is_undirected else choices).astype(np.float64)


@dataclass(frozen=True)
class MergeCounts:
    """The number of input rows, and the numbers of those that added no edge."""

    rows: int
    self_loops: int
    zero_weights: int
    repeats: int


class Entries(NamedTuple):
    """Matrix entries sorted by the key ``row << 32 | column << 1 | is_reversed``."""

    keys: np.ndarray
    weights: np.ndarray | None


class Shard(NamedTuple):
    """The rows from ``start`` to ``stop`` in CSR form. ``weights`` is None if all are 1."""

    start: int
    stop: int
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None

    def compute_degrees(self) -> np.ndarray:
        counts = np.diff(self.indptr)
        if self.weights is None:
            return counts.astype(np.float64)
        return np.bincount(np.repeat(np.arange(len(counts)), counts), self.weights, len(counts))

    def get_weights(self) -> np.ndarray:
        return np.ones(len(self.indices)) if self.weights is None else self.weights


def require_edge_memory(edge_count: int, is_weighted: bool, is_loaded: bool = True) -> None:
    """Reject more edges than can be merged, including the edge list unless it is loaded."""
    require_memory(
        edge_count * (26 + 8 * (not is_loaded)) * (2.3 if is_weighted else 1),
        f"A graph of {edge_count:,} edges or more",
        "Use a machine with more, or distribute the edges with Dask (--scheduler).",
    )


def build_empty_graph(node_count: int) -> Graph:
    return Graph(as_rows(np.zeros(node_count + 1), np.empty(0), None), np.zeros(node_count))


def build_graph_from_edges(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    node_count: int,
    context: RunContext,
    *,
    allow_empty: bool = False,
) -> tuple[Graph, MergeCounts]:
    """Build a graph from node indices and finite, non-negative weights.

    The edges are sorted in batches and then merged by ranges of rows, so that each step fits the
    cache, runs in parallel and can be cancelled.
    """
    row_count = len(sources)
    require_edge_memory(row_count, weights is not None)
    is_edge = sources != targets
    self_loop_count = row_count - int(np.count_nonzero(is_edge))
    unit = 1.0
    if weights is not None:
        is_edge &= weights > 0
        largest = weights.max(where=is_edge, initial=0)
        unit = float(largest)
        if weights.min(where=is_edge, initial=largest) == largest:
            weights = None
    kept_count = int(np.count_nonzero(is_edge))
    counts = row_count, self_loop_count, row_count - self_loop_count - kept_count
    if kept_count == 0:
        if not allow_empty:
            raise InputError(NO_EDGES)
        return build_empty_graph(node_count), MergeCounts(*counts, 0)

    batches = [(slice(i, i + BATCH_ROW_COUNT),) for i in range(0, row_count, BATCH_ROW_COUNT)]
    shard_count = min(node_count, len(batches), MAX_SHARD_COUNT)
    bounds = np.linspace(0, node_count, shard_count + 1).astype(np.int64)

    def split_batch(batch: slice) -> list[Entries]:
        kept = is_edge[batch]
        scaled = None if weights is None else weights[batch][kept] / np.float64(unit)
        return split_edges(sources[batch][kept], targets[batch][kept], scaled, bounds)

    parts = zip(*context.run_chunks(split_batch, batches), strict=True)
    shards = context.run_chunks(merge_entries, [*zip(parts, bounds[:-1], bounds[1:], strict=True)])
    del parts
    graph = _join_shards(shards, unit)
    return graph, MergeCounts(*counts, kept_count - graph.entry_count // 2)


def split_edges(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, bounds: np.ndarray
) -> list[Entries]:
    """Partition both directions of each edge by the row ranges between ``bounds``."""
    keys = np.concatenate([sources, targets], dtype=np.int64, casting="unsafe")
    keys <<= 31
    keys |= np.concatenate([targets, sources], dtype=np.int64, casting="unsafe")
    keys <<= 1
    keys[len(sources) :] |= 1
    keys, weights = _sort_entries(keys, None if weights is None else np.tile(weights, 2))
    return [
        Entries(keys[start:stop], None if weights is None else weights[start:stop])
        for start, stop in pairwise(np.searchsorted(keys, bounds << 32))
    ]


def merge_entries(parts: Sequence[Entries], start: int, stop: int) -> Shard:
    """Merge the entries of one row range. Sums may exceed 1, also for unweighted entries."""
    keys, weights = parts[0]
    if len(parts) > 1:
        all_keys, all_weights = zip(*parts, strict=True)
        weights = None if weights is None else np.concatenate(all_weights)
        keys, weights = _sort_entries(np.concatenate(all_keys), weights)
    keys, weights = _reduce_runs(keys, weights, np.add)
    keys, weights = _reduce_runs(keys >> 1, weights, np.maximum)
    indptr = np.searchsorted(keys, np.arange(start, stop + 1, dtype=np.int64) << 31)
    indices = keys.astype(np.int32)
    indices &= MAX_NODE_COUNT
    return Shard(int(start), int(stop), indptr, indices, weights)


def _join_shards(shards: list[Shard], unit: float) -> Graph:
    """Concatenate the shards, removing each from the list as soon as it is copied."""
    indptr = np.r_[0, np.cumsum(np.concatenate([np.diff(shard.indptr) for shard in shards]))]
    is_weighted = any(shard.weights is not None for shard in shards)
    indices, degrees = np.empty(indptr[-1], np.int32), np.empty(len(indptr) - 1)
    weights = np.empty(len(indices)) if is_weighted else None
    while shards:
        shard = shards.pop()
        entries = slice(indptr[shard.start], indptr[shard.stop])
        indices[entries], degrees[shard.start : shard.stop] = shard.indices, shard.compute_degrees()
        if weights is not None:
            weights[entries] = shard.get_weights()
    if weights is not None and (largest := float(weights.max())) != 1:
        weights /= largest
        degrees /= largest
        unit *= largest
    if weights is not None and weights.min() == 1:
        weights = None
    if unit == np.inf:
        raise InputError("The weights of a repeated edge sum to more than the largest float64.")
    return Graph(as_rows(indptr, indices, weights), degrees, unit)


def _reduce_runs(keys: np.ndarray, weights: np.ndarray | None, operation: np.ufunc) -> Entries:
    """Combine the weights of equal, sorted keys."""
    is_first = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    if not len(repeats := np.flatnonzero(~is_first)):
        return Entries(keys, weights)
    keys = keys[is_first]
    if weights is None and operation is np.maximum:
        return Entries(keys, None)
    reduced = np.ones(len(keys)) if weights is None else weights[is_first]
    run_indices = repeats - np.arange(1, len(repeats) + 1)
    operation.at(reduced, run_indices, 1.0 if weights is None else weights[repeats])
    return Entries(keys, reduced)


def _sort_entries(keys: np.ndarray, weights: np.ndarray | None) -> Entries:
    if weights is None:
        keys.sort()
        return Entries(keys, None)
    order = np.argsort(keys)
    return Entries(keys[order], weights[order])
