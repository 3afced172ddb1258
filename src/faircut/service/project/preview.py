"""The cells of an uploaded table, as the readers see them."""

from dataclasses import dataclass

import polars as pl
from msgspec import Struct

from faircut import io
from faircut.io.sources import get_format_suffix
from faircut.runtime.context import RunContext
from faircut.service.project.document import Reading

PREVIEW_ROW_COUNT = 10
MAX_PREVIEW_COLUMN_COUNT = 200
MAX_CELL_LENGTH = 200


@dataclass(frozen=True)
class TableContent:
    """``layout`` is that of `io.Preview`, or "graph" or "vectors" for files that are no tables."""

    cells: pl.DataFrame
    row_numbers: list[int]
    notes: list[str]
    layout: str | None
    has_header: bool = True


class Preview(Struct):
    columns: list[str]
    rows: list[tuple[str | None, ...]]
    row_numbers: list[int]
    row_count: int
    notes: list[str]


def create_read_options(reading: Reading) -> io.ReadOptions:
    return io.ReadOptions(
        encoding=reading.encoding,
        delimiter=reading.delimiter,
        decimal=reading.decimal,
        skip_rows=reading.skip_rows,
    )


def read_content(
    path: str, header: bool | None, reading: Reading, context: RunContext
) -> TableContent:
    """Read a table. For a graph file, the cells are the attributes of its nodes."""
    suffix = get_format_suffix(path)
    if suffix == ".npy":
        return TableContent(pl.DataFrame(), [], ["An array of vectors."], "vectors")
    if suffix in io.GRAPH_INPUT_SUFFIXES:
        dataset = io.read_graph(io.GraphSource(edges=path), context)
        cells = dataset.records.cast(pl.String)
        return TableContent(
            cells, list(range(1, len(cells) + 1)), dataset.summary_lines[:1], "graph"
        )
    table = io.preview_table(path, create_read_options(reading), context, header)
    return TableContent(table.cells, table.row_numbers, table.notes, table.layout, table.has_header)


def create_preview(content: TableContent, row_number: int) -> Preview:
    """Return the first rows, or half of them and the rows around ``row_number``."""
    indices = list(range(min(PREVIEW_ROW_COUNT, len(content.cells))))
    if row_number in content.row_numbers[PREVIEW_ROW_COUNT:]:
        index = content.row_numbers.index(row_number)
        indices[PREVIEW_ROW_COUNT // 2 :] = range(index - 2, min(index + 3, len(content.cells)))
    cells = content.cells[indices, :MAX_PREVIEW_COLUMN_COUNT]
    notes = content.notes
    if content.cells.width > cells.width:
        notes = [*notes, f"Only the first {cells.width} columns are shown."]
    return Preview(
        columns=cells.columns,
        rows=[tuple(cell and cell[:MAX_CELL_LENGTH] for cell in row) for row in cells.iter_rows()],
        row_numbers=[content.row_numbers[index] for index in indices],
        row_count=len(content.cells),
        notes=notes,
    )
