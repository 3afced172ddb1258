"""Conversion of a Dask frame of edges to a graph on the workers, in two passes."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

from faircut.backends.dask import shuffle, workers
from faircut.backends.dask.summary import EdgeSummary, read_weights, summarize_edges
from faircut.core.errors import InputError
from faircut.graph.edges import MergeCounts
from faircut.graph.structure import ShardedGraph
from faircut.runtime.context import RunContext

PARTITION_ROW_COUNT = 1_000_000


def sharded_graph(
    edges: Any, *, client: Client | None = None, nodes: Sequence[Hashable] | None = None
) -> ShardedGraph:
    """Build a graph on the workers of a Dask cluster, to be clustered as a precomputed affinity.

    Parameters
    ----------
    edges : dask.dataframe.DataFrame, or the path of a Parquet file or directory
        With the columns ``source`` and ``target``, and optionally ``weight``.
    client : distributed.Client, default=None
        By default, the current client.
    nodes : sequence, default=None
        The node ids in the order of the labels, including isolated nodes. By default, the sorted
        ids of the edges.

    Returns
    -------
    graph
        Its ``names`` are the ids in the order of the labels.
    """
    return load_sharded_graph(edges, client, nodes, RunContext())


def load_sharded_graph(
    edges: Any, client: Client | None, nodes: Sequence[Hashable] | None, context: RunContext
) -> ShardedGraph:
    """Implement :func:`sharded_graph` within a run."""
    client = client or workers.get_current_client()
    frame = read_parquet(edges) if isinstance(edges, str | os.PathLike) else edges
    if not {"source", "target"} <= set(frame.columns):
        raise InputError(f"Edges need the columns source and target; got {list(frame.columns)}.")
    frame = frame[["source", "target", *["weight"] * ("weight" in frame.columns)]]
    summary = summarize_edges(client, frame, context)
    ids = summary.id_counts.index
    names = ids.sort_values() if nodes is None else pd.Index(nodes)
    if not names.is_unique:
        raise InputError(f"nodes contains {names[names.duplicated()][0]!r} more than once.")
    node_indices = names.get_indexer(ids)
    if node_indices.min() < 0:
        missing = ids[node_indices < 0][:3].tolist()
        raise InputError(f"The edges have ids that are not in nodes, such as {missing}.")
    graph, _ = build_sharded_graph(client, frame, summary, node_indices, len(names), context)
    return replace(graph, names=names)


def read_parquet(path: Any) -> dd.DataFrame:
    """Return a frame whose partitions have about ``PARTITION_ROW_COUNT`` rows, or one row group."""
    location = os.path.abspath(path) if os.path.exists(path) else str(path)
    try:
        frame = dd.read_parquet(location, split_row_groups=True)
        group_count = max(1, PARTITION_ROW_COUNT * frame.npartitions // max(1, len(frame)))
        return dd.read_parquet(location, split_row_groups=group_count)
    except (OSError, ValueError) as error:
        raise InputError(
            f"On a Dask cluster, edges must be Parquet, but reading {path} failed: {error}"
        ) from None


def build_sharded_graph(
    client: Client,
    frame: dd.DataFrame,
    summary: EdgeSummary,
    node_indices: np.ndarray,
    node_count: int,
    context: RunContext,
) -> tuple[ShardedGraph, MergeCounts]:
    """Distribute the edges. ``node_indices`` holds the node of each id in ``summary.id_counts``."""
    unit = summary.max_weight if summary.min_weight < summary.max_weight else None
    nodes_by_id = dask.delayed(pd.Series)(node_indices.astype(np.int32), summary.id_counts.index)
    arguments = [(partition, nodes_by_id, unit) for partition in frame.to_delayed()]
    node_loads = np.bincount(node_indices, summary.id_counts.to_numpy(), node_count)
    shards = shuffle.shuffle_edges(client, _read_edges, arguments, node_loads, context)
    max_weight = shuffle.find_max_weight(client, shards, context)
    graph = shuffle.assemble_graph(client, shards, summary.max_weight, max_weight, context)
    counts = (summary.row_count, summary.self_loop_count, summary.zero_weight_count)
    return graph, MergeCounts(*counts, summary.edge_row_count - graph.edge_count)


def _read_edges(
    partition: pd.DataFrame, nodes_by_id: pd.Series, unit: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    sources, targets = (
        nodes_by_id.to_numpy()[nodes_by_id.index.get_indexer(partition.iloc[:, column])]
        for column in (0, 1)
    )
    weights = read_weights(partition)
    is_edge = (sources != targets) & (weights > 0)
    return sources[is_edge], targets[is_edge], weights[is_edge] / unit if unit else None
