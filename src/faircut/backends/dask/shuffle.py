"""The exchange of edges between workers that produces the shards of a graph."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import dask
import numpy as np
from distributed import Client

from faircut.backends.dask import workers
from faircut.core.errors import InputError
from faircut.graph.edges import Entries, Shard, merge_entries, split_edges
from faircut.graph.structure import ShardedGraph, as_rows
from faircut.runtime.context import RunContext

# The peak memory of merging a shard is about ten times its final 4 bytes per entry.
SHARD_ENTRY_COUNT = 4_000_000

# Returns the sources, the targets and the weights (or None) of some edges.
type EdgeReader = Callable[..., tuple[np.ndarray, np.ndarray, np.ndarray | None]]


def shuffle_edges(
    client: Client,
    read_edges: EdgeReader,
    arguments: Sequence[tuple[Any, ...]],
    node_loads: np.ndarray,
    context: RunContext,
) -> list[Any]:
    """Return the futures of the shards that hold ``read_edges(*each) for each in arguments``.

    ``node_loads`` estimates the entry count of each row, by which the shards are balanced.
    """
    worker_count = len(workers.wait_for_workers(client, context))
    cumulative_loads = np.cumsum(node_loads)
    total = cumulative_loads[-1]
    shard_count = worker_count * max(1, int(np.ceil(total / (SHARD_ENTRY_COUNT * worker_count))))
    inner_bounds = np.searchsorted(cumulative_loads, np.linspace(0, total, shard_count + 1)[1:-1])
    bounds = np.unique(np.r_[0, inner_bounds, len(node_loads)]).astype(np.int64)

    split = dask.delayed(_split_by_shard, nout=len(bounds) - 1)
    parts = [list(split(bounds, read_edges, *each)) for each in arguments]
    merges = [
        dask.delayed(merge_entries)(list(entries), start, stop)
        for entries, start, stop in zip(zip(*parts, strict=True), bounds, bounds[1:], strict=False)
    ]
    with workers.allow_large_tasks():
        return client.compute(merges)


def find_max_weight(client: Client, shards: Sequence[Any], context: RunContext) -> float:
    return max(workers.gather_results(client, client.map(_find_max_weight, shards), context))


def assemble_graph(
    client: Client,
    shards: Sequence[Any],
    weight_unit: float,
    max_weight: float | None,
    context: RunContext,
) -> ShardedGraph:
    """Assign consecutive shards to each worker.

    Unless ``max_weight`` is None, clip the weights to it and divide them by it.
    """
    if (weight_unit := weight_unit * (max_weight or 1)) == np.inf:
        raise InputError("The weights of a repeated edge sum to more than the largest float64.")
    addresses = workers.wait_for_workers(client, context)[: len(shards)]
    ranges = np.array_split(np.arange(len(shards)), len(addresses))
    shards_by_worker = {
        address: [
            workers.submit_task(client, address, _scale_shard, shards[index], max_weight)
            for index in indices.tolist()
        ]
        for address, indices in zip(addresses, ranges, strict=True)
    }
    futures = [
        workers.submit_task(client, address, _measure_shards, assigned)
        for address, assigned in shards_by_worker.items()
    ]
    degrees, entry_counts, is_weighted = zip(
        *workers.gather_results(client, futures, context), strict=True
    )
    row_bounds = np.cumsum([0, *map(len, degrees)])
    return ShardedGraph(
        rows=as_rows(np.zeros(row_bounds[-1] + 1, np.int64), np.empty(0), None),
        degrees=np.concatenate(degrees),
        weight_unit=weight_unit,
        client=client,
        shards_by_worker=shards_by_worker,
        row_bounds=row_bounds,
        remote_entry_count=sum(entry_counts),
        has_remote_weights=any(is_weighted),
    )


def _split_by_shard(bounds: np.ndarray, read_edges: EdgeReader, *arguments: Any) -> list[Entries]:
    # Views would keep all of the entries in memory until the last shard is merged.
    return deepcopy(split_edges(*read_edges(*arguments), bounds))


def _find_max_weight(shard: Shard) -> float:
    if shard.weights is None:
        return float(len(shard.indices) > 0)
    return float(shard.weights.max(initial=0))


def _scale_shard(shard: Shard, max_weight: float | None) -> Shard:
    if max_weight is None or (max_weight == 1 and shard.weights is None):
        return shard
    weights = np.minimum(shard.get_weights(), max_weight) / max_weight
    return shard._replace(weights=None if weights.min(initial=1) == 1 else weights)


def _measure_shards(shards: list[Shard]) -> tuple[np.ndarray, int, bool]:
    return (
        np.concatenate([shard.compute_degrees() for shard in shards]),
        sum(len(shard.indices) for shard in shards),
        any(shard.weights is not None for shard in shards),
    )
