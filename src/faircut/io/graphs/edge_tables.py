"""Readers of the tabular layouts: edge lists, surveys and matrices."""

import os
import re
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from faircut.graph.conversion import WEIGHT_NAMES
from faircut.graph.distances import is_distance_matrix
from faircut.graph.edges import EdgeList, require_edge_memory
from faircut.io.graphs import layouts
from faircut.io.graphs.content import GraphContent, number_nodes, warn_of_unused_weights
from faircut.io.ids import IdIndex, find_indices, is_among, strip_float_suffix
from faircut.io.sources import EdgeColumns, GraphSource, ReadOptions, get_format_suffix
from faircut.io.tabular.grid import PARQUET_SUFFIXES, open_grids
from faircut.io.tabular.names import ExpectedColumns
from faircut.io.tabular.numbers import infer_decimal, parse_weights
from faircut.io.tabular.table import Table, create_table
from faircut.runtime.context import RunContext

_WEIGHT_REMEDY = "Correct it, or ignore all weights with --unweighted"
_NO_CHOICE = r"(?i)^(n/?a|nan|none|-+)$"
_MATRIX_VALUES = {"-": "0", "NA": "0", "False": "0", "FALSE": "0", "True": "1", "TRUE": "1"}
_UNIX_TIME = r"^([6-9]|1\d)\d{8}(\d{3}|\.\d+)?$"  # 1989 to 2033, in seconds or milliseconds


def validate_edge_count(path: str, options: ReadOptions) -> None:
    """Reject a large edge list that cannot fit in memory, from its size or metadata alone."""
    suffix, size = get_format_suffix(path), os.path.isfile(path) and os.path.getsize(path)
    if suffix in PARQUET_SUFFIXES or (suffix in (".csv", ".tsv", ".txt") and size > 1 << 20):
        grid = next(open_grids(path, options, ExpectedColumns()))
        require_edge_memory(grid.min_row_count, is_weighted=False, is_loaded=False)


def read_edge_table(
    path: str, source: GraphSource, index: IdIndex, context: RunContext
) -> GraphContent:
    """Read the edges. An edge list or a survey adds its ids to ``index``."""
    columns, options = source.edge_columns, source.options
    is_node_file = path == source.paths[-1]
    if columns.choices and is_node_file:
        columns = replace(columns, source=columns.source or source.columns.id)
    known_ids, detect = index.get_ids(), partial(layouts.detect_layout, columns=columns)
    table = layouts.open_edge_table(path, columns, options, known_ids, context, detect)
    if table.structure and re.match(r"%\s*bip\b", " ".join(filter(None, table.grid.head.row(0)))):
        table.reject(
            "is a bipartite KONECT graph, in which one number names two nodes. Give the ids of "
            "each column a different prefix, and delete the first line"
        )
    layout = detect(table) or layouts.infer_edge_list(table, columns.header, known_ids)
    kind, table, first, targets = layout
    if kind == layouts.MATRIX:
        return _read_matrix(table, targets, columns.unweighted)
    if kind == layouts.SURVEY:
        requires_listed_ids = bool(columns.choices or (is_node_file and source.columns.names))
        return _read_survey(table, first, targets, index, requires_listed_ids)
    return _read_edge_list(table, [first, *targets], columns, index)


def _read_edge_list(
    table: Table, sides: list[int], columns: EdgeColumns, index: IdIndex
) -> GraphContent:
    weight, known_ids = _find_weight_column(table, columns, sides), index.get_ids()
    require_edge_memory(table.grid.min_row_count, weight is not None, is_loaded=False)
    # Whether pandas wrote a column as floats is decided once, from the leading rows.
    heads = {side: table.get_text(table.head, side) for side in sides}
    references = [known_ids] * 2 if len(known_ids) else [heads[side] for side in sides[::-1]]
    float_sides = [
        side
        for side, reference in zip(sides, references, strict=True)
        if not strip_float_suffix(heads[side], reference).equals(heads[side])
    ]
    endpoints, weights, decimal, row_count = [], [], None, 0
    for rows in table.read_batches(sides if weight is None else [*sides, weight]):
        ids = []
        for side in sides:
            if not (column := rows[str(side)]).dtype.is_integer():
                column = table.get_text(rows, side)
            table.reject_rows(rows, column.is_null(), side, "lacks one endpoint of its edge")
            ids.append(column.str.strip_suffix(".0") if side in float_sides else column)
        endpoints.append(index.add_ids(*ids))
        if weight is not None:
            decimal = decimal or infer_decimal(
                table, rows, {*map(int, rows.columns[1:])} - {*sides}
            )
            weights.append(parse_weights(table, rows, weight, decimal, _WEIGHT_REMEDY))
        require_edge_memory(row_count := row_count + len(rows), weight is not None)
    sources, targets = _concatenate(endpoints).T
    if (
        columns.header is None
        and table.grid.delimiter == " "
        and not table.header
        and row_count > 3
    ):
        first = [head[0] for head in heads.values()]
        if str(row_count - 1) in first and first[0].isdecimal() and int(first[0]) >= len(index) - 1:
            table.reject(
                "seems to start with its numbers of nodes and edges. Name a METIS file .graph, "
                "skip that row with --skip-rows, or confirm that it is an edge with --no-header"
            )
    if weight is None:
        return GraphContent(EdgeList(sources, targets), None, table)
    name = table.names[weight] or f"column {weight + 1}"
    return GraphContent(EdgeList(sources, targets, _concatenate(weights)), name, table)


def _concatenate(parts: list[np.ndarray]) -> np.ndarray:
    """Concatenate into contiguous columns, freeing each part as soon as it is copied."""
    stop = sum(map(len, parts))
    result = np.empty((stop, *parts[0].shape[1:]), dtype=parts[0].dtype, order="F")
    while parts:
        part = parts.pop()
        result[stop - len(part) : stop] = part
        stop -= len(part)
    return result


def _find_weight_column(table: Table, columns: EdgeColumns, sides: list[int]) -> int | None:
    if columns.unweighted or columns.weight:
        return table.get_column(columns.weight) if columns.weight else None
    if any(table.names):
        if (weight := table.find_column(*WEIGHT_NAMES)) is None:
            names = [name for i, name in enumerate(table.names) if name and i not in sides]
            warn_of_unused_weights(table.path, names, table.context)
        return weight
    if len(table.names) > 2 and table.head["2"].str.contains(_UNIX_TIME).all():
        table.emit_warning(
            f"Column 3 of {table.path} holds Unix times, so every row has weight 1. If they are "
            "weights, add the header source, target, weight."
        )
        return None
    return 2 if len(table.names) > 2 else None


def _read_survey(
    table: Table, source: int, targets: list[int], index: IdIndex, requires_listed_ids: bool
) -> GraphContent:
    """Read the choices. If ``requires_listed_ids``, only a listed node may be chosen."""
    choosers = table.get_text(table.rows, source)
    table.reject_rows(table.rows, choosers.is_null(), source, "has no id")
    sources = index.add_ids(choosers)[:, 0]
    choices = []
    for column in (table.get_text(table.rows, target) for target in targets):
        is_empty = column.str.contains(_NO_CHOICE).fill_null(False) & ~is_among(column, choosers)
        choices.append(strip_float_suffix(column.set(is_empty.fill_null(False), None), choosers))
    ids = index.get_ids()
    for target, column in zip(targets, choices, strict=True) if requires_listed_ids else ():
        if (is_unknown := ~is_among(column, ids)).any():
            similar = get_close_matches(column.filter(is_unknown)[0], ids[:10_000], n=1)
            hint = f" (is it {similar[0]!r}?)" if similar else ""
            fault = f"has the choice {{}}, which is not a listed id{hint}. Correct or delete it"
            table.reject_rows(table.rows, is_unknown, target, fault)
    pairs = pl.concat(pl.DataFrame({"source": sources, "target": column}) for column in choices)
    pairs = pairs.drop_nulls().unique(maintain_order=True).sort("source", maintain_order=True)
    edges = EdgeList(pairs["source"].to_numpy(), index.add_ids(pairs["target"])[:, 0])
    return GraphContent(edges, None, table, chooser_index=source)


def _read_matrix(table: Table, columns: list[int], is_unweighted: bool) -> GraphContent:
    rows, size, is_numbered = table.rows, len(columns), not any(table.names)
    ids = names = pl.Series([table.names[index] for index in columns])
    if is_numbered:
        ids = names = number_nodes(size, size)["id"]
    elif columns[0] > 0:
        ids = table.get_text(rows, 0)
    if (order := find_indices(names, ids)).has_nulls():
        order = find_indices(*map(layouts.normalize_matrix_ids, (names, ids)))
    if not len(rows) == size == order.drop_nulls().n_unique() or ids.has_nulls() or not all(ids):
        table.reject(
            "looks like a matrix, but its rows and columns do not list the same distinct ids. "
            "Correct them, or confirm that it is an edge list with --source and --target"
        )
    decimal, matrix = infer_decimal(table, rows, columns), np.empty((size, size))
    rows = rows.with_columns(pl.col(pl.String).replace(_MATRIX_VALUES).fill_null("0"))
    for target, index in zip(order, columns, strict=True):
        table.context.raise_if_cancelled()
        matrix[:, target] = parse_weights(table, rows, index, decimal)
    if not is_unweighted and is_distance_matrix(matrix):
        table.reject(
            "looks like a distance matrix, but larger weights must mean more similar nodes. "
            "Convert the distances; if they are affinities, write them as an edge list"
        )
    sources, targets = matrix.nonzero()
    edges = EdgeList(sources, targets, None if is_unweighted else matrix[sources, targets])
    name = None if is_unweighted else "the matrix"
    return GraphContent(edges, name, table, ids.to_frame("id"), is_numbered)


def scan_remote_edges(
    client: Any, source: GraphSource, index: IdIndex, context: RunContext
) -> GraphContent:
    """Validate a Parquet file or directory on Dask workers, and add its ids to ``index``."""
    from faircut.backends.dask.build import build_sharded_graph, read_parquet
    from faircut.backends.dask.summary import summarize_edges

    frame, columns = read_parquet(source.edges), source.edge_columns
    table = create_table(source.paths[0], pl.DataFrame(schema=list(frame.columns)), context)
    layout = layouts.detect_layout(table, columns)
    if not layout or layout.kind != layouts.EDGE_LIST or source.directed:
        table.reject(f"needs --source and --target, and no --directed. {table.list_columns()}")
    weight = _find_weight_column(table, columns, sides := [layout.source, *layout.targets])
    names = [table.names[each] for each in (*sides, weight) if each is not None]
    context.report_progress(f"Reading {table.path} on the workers")
    summary = summarize_edges(client, frame := frame[names], context)
    indices = index.add_ids(table.get_text(pl.DataFrame({"0": summary.id_counts.index}), 0))[:, 0]
    build = partial(build_sharded_graph, client, frame, summary, indices)
    return GraphContent(EdgeList(indices, indices), next(iter(names[2:]), None), build_remote=build)
