"""Files of pairs that must, or must not, share a cluster."""

import numpy as np
import polars as pl

from faircut.io.errors import format_examples
from faircut.io.graphs.layouts import find_named_endpoints, open_edge_table, resolve_header
from faircut.io.ids import find_indices, is_among, strip_float_suffix
from faircut.io.sources import EdgeColumns, ReadOptions
from faircut.io.tabular.table import Table
from faircut.runtime.context import RunContext


def read_pairs(
    path: str,
    ids: pl.Series,
    options: ReadOptions,
    context: RunContext,
    notes: list[str] | None = None,
) -> np.ndarray:
    """Return indices into ``ids``, of shape (pair_count, 2). Add skipped rows to ``notes``."""

    def find_sides(table: Table) -> list[int]:
        if layout := find_named_endpoints(table):
            return [layout.source, *layout.targets]
        start = int(table.names[0] == "" != table.names[-1])  # after a data frame's index
        return list(range(len(table.names)))[start : start + 2]

    def is_suitable(table: Table) -> bool:
        columns = [table.get_text(table.head, side) for side in find_sides(table)]
        return len(columns) == 2 and all(is_among(column, ids).any() for column in columns)

    table = open_edge_table(path, EdgeColumns(), options, ids, context, is_suitable)
    if len(sides := find_sides(table)) < 2:
        table.reject("needs two columns, with one pair of ids in each row")
    if not find_named_endpoints(table):
        table = resolve_header(table, ids)
    rows = table.rows
    cells = [strip_float_suffix(table.get_text(rows, i), ids) for i in range(len(table.names))]
    indices = [find_indices(column, ids) for column in cells]
    remedy = f"Spell it as there ({format_examples(ids)}), or choose the ids with --id"
    for side in sides:
        for mask, fault in (
            (cells[side].is_null(), "lacks one of its two ids"),
            (~is_among(cells[side], ids), f"has the id {{}}, which is not in the data. {remedy}"),
            (indices[side].is_null(), "has the id {}, which several rows of the data share"),
        ):
            table.reject_rows(rows, mask, side, fault)
    for other in range(max(sides) + 1, len(cells)):
        if indices[other].null_count() == cells[other].null_count():
            table.reject_rows(
                rows, cells[other].is_not_null(), other, "has a third id. Give each pair a row"
            )
    ([] if notes is None else notes).extend(table.report_skipped_rows())
    return np.column_stack([indices[side].to_numpy() for side in sides])
