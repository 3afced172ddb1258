"""Inspection of a file before its columns have roles."""

from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from faircut.io.errors import ReadError
from faircut.io.features import has_data_in_header, number_columns
from faircut.io.graphs.formats import detect_graph_format
from faircut.io.graphs.layouts import EDGE_NAMES, detect_layout
from faircut.io.nodes import ID_NAMES, get_records
from faircut.io.sources import EdgeColumns, ReadOptions, get_format_suffix
from faircut.io.tabular.names import ExpectedColumns
from faircut.io.tabular.table import ROW, Table, open_table
from faircut.runtime.context import RunContext

_EXPECTED = ExpectedColumns((), (*ID_NAMES, "name", *EDGE_NAMES))


@dataclass(frozen=True, eq=False)
class Preview:
    """A table as text, with the row numbers of ``ReadError.row`` and notes on skipped rows.

    ``layout`` is "edge list", "survey" or "matrix" where the table shows evidence of one.
    """

    has_header: bool
    cells: pl.DataFrame
    row_numbers: list[int]
    notes: list[str]
    layout: str | None


def preview_table(
    path: str, options: ReadOptions, context: RunContext, header: bool | None = None
) -> Preview:
    """Read every row of a table or a sheet as text."""
    table = open_table(path, options, _EXPECTED, context)
    layout = _find_layout_name(table)
    if header is None:
        header = bool(layout or table.key_indices) or not has_data_in_header(table)
    table = table if header else number_columns(table)
    rows = table.rows.with_columns(table.get_text(table.rows, i) for i in range(len(table.names)))
    notes = table.report_skipped_rows()
    return Preview(header, get_records(table, rows), rows[ROW].to_list(), notes, layout)


def is_graph_input(path: str, options: ReadOptions, context: RunContext) -> bool:
    """Return whether a file has a graph format, or is a table that shows a graph's layout."""
    return get_format_suffix(path) != ".npy" and bool(
        detect_graph_format(path)
        or _find_layout_name(open_table(path, options, _EXPECTED, context))
    )


def _find_layout_name(table: Table) -> str | None:
    with suppress(ReadError):
        if layout := detect_layout(table, EdgeColumns()):
            return layout.kind
    return None
