"""The join of a file of edges and a node file."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from faircut.backends.selection import create_backend
from faircut.core.errors import InputError
from faircut.core.formatting import format_count
from faircut.graph.edges import EdgeList, build_graph_from_edges
from faircut.io.datasets import Dataset
from faircut.io.errors import format_examples
from faircut.io.graphs.content import GraphContent
from faircut.io.graphs.edge_tables import read_edge_table, scan_remote_edges, validate_edge_count
from faircut.io.graphs.formats import detect_graph_format, has_unique_ids, read_graph_file
from faircut.io.ids import IdIndex, find_similar_ids, is_among
from faircut.io.nodes import NodeTable, find_id_column, open_node_table, parse_nodes
from faircut.io.sources import GraphSource
from faircut.io.tabular.table import ROW, create_table
from faircut.runtime.context import RunContext

# Larger graphs have generated ids, which may legitimately differ only in case.
MAX_COMPARED_ID_COUNT = 10_000
_DETAILS = {
    "repeated_edges": ("repeated or reversed edge", "merged"),
    "self_loops": ("self-loop", "dropped"),
    "zero_weights": ("edge", "of weight 0 dropped"),
    "repeated_node_rows": ("repeated row", "of the node file merged"),
    "unlisted_nodes": ("node", "found only in the edges"),
    "isolated_nodes": ("node", "without any edge"),
}


def read_graph(
    source: GraphSource,
    context: RunContext,
    *,
    client: Any = None,
    allow_unlisted: bool = True,
    find_more_ids: Callable[[pl.Series], pl.Series] | None = None,
) -> Dataset:
    """Read a graph and its nodes: those of the node file first, then those only in the edges.

    With a Dask ``client``, its workers hold the edges. Without ``allow_unlisted``, an id that the
    node file lacks is an error. ``find_more_ids`` maps all ids to those of further nodes.
    """
    nodes, content, ids = _read_files(source, client, context)
    edges, extra_ids = content.edges, ids[len(nodes.ids) :]
    if unlisted_count := len(extra_ids):
        _validate_unlisted(edges, ids, nodes, source, allow_unlisted)
    nodes = nodes.append_ids(extra_ids.append(find_more_ids(ids)) if find_more_ids else extra_ids)
    node_count = len(nodes.ids)

    context.report_progress("Building the graph")
    arrays = edges.sources, edges.targets, edges.weights
    build_local = partial(build_graph_from_edges, *arrays, allow_empty=not source.edges)
    graph, merges = (content.build_remote or build_local)(node_count, context)
    backend = create_backend(graph, context)
    if source.edge_columns.unweighted and graph.weight_unit > 1:  # repeated rows were summed
        graph = replace(backend.clip_weights(1 / graph.weight_unit).graph, weight_unit=1.0)
    if source.directed or content.chooser_index is not None:
        nodes = replace(nodes, data=replace(nodes.data, choices=edges.build_choices(node_count)))
    if source.nodes and source.edges and len(nodes.table.names) > 1:
        _warn_of_id_only_rows(nodes, graph.degrees == 0)
    elif not source.nodes and not unlisted_count and node_count <= MAX_COMPARED_ID_COUNT:
        words = ids.filter(ids.str.contains(r"\pL{2}"))
        if pairs := [pair for pair in find_similar_ids(words, words) if pair[0] != pair[1]]:
            fault = f"has ids that differ only in case or punctuation: {format_examples(pairs)}"
            nodes.table.emit_warning(f"{source.edges} {fault}. They are separate nodes.")
    summary = {
        "nodes": node_count,
        "edges": int(graph.edge_count),
        "components": int(backend.components.count),
        "isolated_nodes": int(np.count_nonzero(graph.degrees == 0)),
        "weight_column": content.weight_column,
        "edge_rows": int(merges.rows),
        "repeated_edges": int(merges.repeats),
        "self_loops": int(merges.self_loops),
        "zero_weights": int(merges.zero_weights),
        "unlisted_nodes": unlisted_count,
        "repeated_node_rows": nodes.repeated_row_count,
    }
    dataset = nodes.build_dataset(
        source.paths[0], summary, _describe_graph(summary, graph.is_weighted), content.table
    )
    return replace(dataset, graph=graph)


def _read_files(
    source: GraphSource, client: Any, context: RunContext
) -> tuple[NodeTable, GraphContent, pl.Series]:
    """Return the listed nodes, the edges, and all ids in the order of the edges' indices."""
    if not source.paths:
        raise InputError("Give a file of edges, or a node file with --nodes.")
    index, nodes, path, columns = IdIndex(), None, source.paths[0], source.edge_columns
    if source.nodes:
        if source.edges and not client:
            validate_edge_count(source.edges, source.options)
        table = open_node_table(source.nodes, source.columns, source.options, context)
        nodes = parse_nodes(table, find_id_column(table, source.columns), source.columns)
        index.add_ids(nodes.ids)
    if not (source.edges or columns.choices):
        content = GraphContent(EdgeList(*np.empty((2, 0), dtype=np.int32)))
    elif client:
        content = scan_remote_edges(client, source, index, context)
    elif name := detect_graph_format(path):
        content = read_graph_file(path, name, columns, source.options.encoding, context)
    else:
        content = read_edge_table(path, source, index, context)

    if content.nodes is not None:
        ids = _match_nodes(content.nodes, content.is_numbered, nodes, path) if nodes else None
        nodes = nodes or _parse_own_nodes(content.nodes, source, context)
        indices, edges = index.add_ids(nodes.ids if ids is None else ids)[:, 0], content.edges
        edges = replace(edges, sources=indices[edges.sources], targets=indices[edges.targets])
        content = replace(content, edges=edges)
    elif content.table and content.chooser_index is not None:
        nodes = nodes or parse_nodes(content.table, content.chooser_index, source.columns)
    ids = index.get_ids()
    return nodes or _parse_own_nodes(ids.to_frame(), source, context), content, ids


def _parse_own_nodes(frame: pl.DataFrame, source: GraphSource, context: RunContext) -> NodeTable:
    table, columns = create_table(source.paths[0], frame, context), source.columns
    if frame.is_empty():
        table.reject("has no edges")
    if columns.names and frame.width == 1:
        table.reject(f"has no node attribute {columns.names[0]!r}. Give a node file with --nodes")
    index = table.get_column(columns.id or "id")
    if columns.id and not has_unique_ids(frame.to_series(index)):
        table.reject(f"needs a distinct {columns.id!r} for every node")
    return parse_nodes(table, index, columns, merges_repeats=False)


def _match_nodes(frame: pl.DataFrame, is_numbered: bool, nodes: NodeTable, path: str) -> pl.Series:
    """Return the ids under which the node file knows the nodes of a graph file."""
    if not is_numbered:
        columns = [frame[name] for name in ("id", "label", "name", "number") if name in frame]
        return max(filter(has_unique_ids, columns), key=lambda ids: is_among(ids, nodes.ids).sum())
    if len(nodes.ids) != len(frame):
        fault = f"has {len(nodes.ids):,} nodes, but {path} has {len(frame):,} rows without ids"
        nodes.table.reject(f"{fault}. List one node for each row")
    numbers = nodes.ids.cast(pl.Int64, strict=False)
    if any(np.array_equal(numbers.sort(), np.arange(len(frame)) + first) for first in (0, 1)):
        return nodes.ids.gather(numbers.arg_sort())
    nodes.table.emit_warning(f"{path} has no ids, so its rows match {nodes.table.path} in order.")
    return nodes.ids


def _validate_unlisted(
    edges: EdgeList, ids: pl.Series, nodes: NodeTable, source: GraphSource, is_allowed: bool
) -> None:
    """Warn of ids that only the edges have, or reject files that seem to spell ids differently."""
    table, listed, unlisted, path = nodes.table, nodes.ids, ids[len(nodes.ids) :], source.paths[0]
    for cell in unlisted.filter(unlisted.str.contains("[,;\n]")).head(20):
        if is_among(pl.Series(re.split(r"\s*[,;\n]\s*", cell)), listed).all():
            remedy = "Give each a row, or a column such as 'friend 1', 'friend 2'"
            raise InputError(f"{path} has several ids in one cell: {cell!r}. {remedy}.")
    is_used = np.zeros(len(ids), dtype=bool)
    is_used[edges.sources] = is_used[edges.targets] = True
    used_count = int(is_used.sum())
    matched_count = int(is_used[: len(listed)].sum())
    # One file may cover only part of the other, so matches count against the smaller one.
    if source.nodes and 2 * matched_count < min(len(listed), used_count):
        table.reject(
            f"has only {matched_count:,} of the {used_count:,} ids in {path}. The edges have "
            f"{format_examples(unlisted)}; the nodes have {format_examples(ids.filter(~is_used))}. "
            "Spell them alike, or choose the column of ids with --id"
        )
    origin = "its choices" if table.path == path else path
    fault = f"lacks {len(unlisted):,} of the ids in {origin}: {format_examples(unlisted)}"
    for unknown, similar in find_similar_ids(unlisted[:100], listed)[:3]:
        fault += f". If {unknown!r} is {similar!r}, spell it so"
    if not is_allowed:
        table.reject(f"{fault}. Every node must be listed")
    table.emit_warning(f"{table.path} {fault}. They are clustered, with unknown group.")


def _warn_of_id_only_rows(nodes: NodeTable, is_isolated: np.ndarray) -> None:
    has_only_id = pl.all_horizontal(pl.exclude(ROW, str(nodes.id_index)).is_null()) & (
        pl.col(ROW) > 0
    )
    ids = nodes.ids.filter(nodes.rows.select(has_only_id).to_series() & pl.Series(is_isolated))
    if len(words := ids.filter(ids.str.contains(r"\D"))):
        nodes.table.emit_warning(
            f"{nodes.table.path} has {format_examples(words)} alone in a row, and in no edge. Such "
            "a row counts as a node, so delete it if it is a heading or a note."
        )


def _describe_graph(summary: dict[str, Any], is_weighted: bool) -> list[str]:
    nodes = format_count(summary["nodes"], "node")
    if not summary["edges"]:
        return [f"Read {nodes} and no edges."]
    origin = summary["weight_column"] or ("repeated rows" if is_weighted else None)
    weights = f"weights from {origin}" if origin else "unweighted"
    lines = [f"Read {nodes} and {format_count(summary['edges'], 'edge')} ({weights})."]
    for key, (noun, action) in _DETAILS.items():
        if summary[key]:
            lines.append(f"{format_count(summary[key], noun)} {action}")
    if summary["components"] > 1:
        lines.append(f"{summary['components']:,} connected components in all")
    return lines
