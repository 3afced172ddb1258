"""The data rows of any tabular input, and the errors that refer to them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

import polars as pl

from faircut.core.errors import FaircutWarning
from faircut.core.formatting import format_count
from faircut.graph.conversion import normalize_name
from faircut.io.errors import ReadError, format_examples
from faircut.io.sources import ReadOptions, split_sheet_path
from faircut.io.tabular import grammar
from faircut.io.tabular.grid import HEAD_ROW_COUNT, Grid, create_grid, open_grids
from faircut.io.tabular.names import ExpectedColumns
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

ROW = "row"


@dataclass(eq=False)
class Table:
    """The data rows of a grid, as frames with the columns ROW, "0", "1", ...

    ``structure`` is None for a format that stores its own header. ``key_indices`` are the columns
    of ids and groups. ``skipped`` counts the rows that the last complete read left out, by kind.
    """

    grid: Grid
    names: list[str]
    context: RunContext
    structure: grammar.Structure | None = None
    key_indices: Sequence[int] = ()
    skipped: Counter[str] = field(default_factory=Counter, init=False)
    _headings: dict[str, pl.Series] = field(default_factory=dict, init=False)

    @property
    def path(self) -> str:
        return self.grid.path

    @property
    def header(self) -> grammar.Row | None:
        """The header, if it is a row that might instead be data."""
        return self.structure.header if self.structure else None

    @cached_property
    def head(self) -> pl.DataFrame:
        """The leading data rows, which may include a footer."""
        return self._select_rows(self.grid.head, 1, Counter())[0]

    @cached_property
    def rows(self) -> pl.DataFrame:
        """All data rows, without subtotals such as "North total" that have empty cells."""
        byte_count = self.grid.min_row_count * (100 + 30 * len(self.names))
        require_memory(byte_count, f"Reading {self.path}", "Keep fewer rows or columns.")
        rows, cells = pl.concat(self.read_batches(range(len(self.names)))), pl.exclude(ROW)
        if self.header and any(rows.null_count().row(0)):
            heading = pl.coalesce(cells)
            has_no_key = [(pl.col(str(i)) == heading).fill_null(True) for i in self.key_indices]
            subtotals = rows.filter(pl.any_horizontal(cells.is_null()), *has_no_key)
            rows = self._skip_rows(
                "subtotal", rows, subtotals.filter(heading.str.contains(grammar.SUBTOTAL))
            )
        return rows

    def drop_header(self) -> Table:
        """Return the table with its header read as data."""
        if not self.structure:
            return self
        structure = self.structure.drop_header()
        return Table(self.grid, structure.names, self.context, structure, (0, 1))

    def find_column(self, *candidates: str) -> int | None:
        """Return the index of the first of ``candidates`` that the header has."""
        for candidate in candidates:
            key = normalize_name(candidate)
            found = [i for i, name in enumerate(self.names) if name == candidate]
            found = found or [i for i, name in enumerate(self.names) if normalize_name(name) == key]
            if len(found) > 1:
                self.reject(f"has {len(found)} columns named {candidate!r}", column=candidate)
            if found:
                return found[0]
        return None

    def get_column(self, name: str) -> int:
        if (index := self.find_column(name)) is None:
            hint = ". If those are values, add a header row; if they are a title, use --skip-rows"
            fault = f"has no column {name!r}. {self.list_columns()}{hint if self.header else ''}"
            self.reject(fault, column=name)
        return index

    def list_columns(self) -> str:
        return f"Its columns are {format_examples(filter(None, self.names), 50)}"

    def get_text(self, rows: pl.DataFrame, index: int) -> pl.Series:
        """Return a column of any type as text. 1.0 is "1", NaN is null, and a list is its type."""
        column = rows[str(index)]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            return pl.repeat(f"({column.dtype})", len(rows), eager=True).alias(column.name)
        if column.dtype.is_float():
            return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return column.cast(pl.String)

    def reject(self, fault: str, row: int | None = None, column: str | None = None) -> NoReturn:
        subject = f"Row {row} of {self.path}" if row else self.path
        raise ReadError(f"{subject} {fault}.", self.path, row, column)

    def reject_rows(self, rows: pl.DataFrame, mask: pl.Series, index: int, fault: str) -> None:
        """Reject the first row in ``mask``. "{}" in ``fault`` stands for its cell at ``index``."""
        if mask.any():
            number, value = rows.filter(mask).select(ROW, str(index)).row(0)
            self.reject(fault.replace("{}", f"{value!r:.80}", 1), number, self.names[index] or None)

    def emit_warning(self, message: str) -> None:
        self.context.emit_warning(FaircutWarning(message))

    def report_skipped_rows(self) -> list[str]:
        """Warn of a footer or subtotals, and return the summary's lines about this file."""
        while self._headings:
            kind, headings = self._headings.popitem()
            self.emit_warning(f"Skipped the {kind} of {self.path}: {format_examples(headings)}.")
        file, sheet_name = split_sheet_path(self.path)
        lines = [f"{file.name}: read the sheet {sheet_name!r}"] if sheet_name else []
        if counts := [format_count(count, f"{kind} row") for kind, count in self.skipped.items()]:
            lines.append(f"{file.name}: skipped {', '.join(counts)}")
        return lines

    def read_batches(self, indices: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Yield the data rows, with at least the columns at ``indices``."""
        self.skipped, row_number, pending = Counter(), 1, self.head.clear()
        for batch in self.grid.read_batches([str(index) for index in sorted(set(indices))]):
            self.context.report_progress(f"Reading {self.path}")
            rows, surplus = self._select_rows(batch, row_number, self.skipped)
            if len(surplus):
                remedy = "Name every column, quote cells with the delimiter, or use --delimiter"
                self.reject(
                    f"has more cells than the {len(self.names)} columns. {remedy}", surplus[0]
                )
            row_number += len(batch)
            # The footer is searched in the last batch, so a short batch joins the previous one.
            if len(pending) and len(rows) < HEAD_ROW_COUNT:
                rows = pl.concat([pending, rows])
            elif len(pending):
                yield pending
            pending = rows
        if self.structure and len(self.names) > 1:
            tail = pending.tail(HEAD_ROW_COUNT)
            # Only a short last block, and key columns that can contradict it, justify wide notes.
            starts = (tail[ROW].tail(6).diff() > 1).arg_true()
            has_block = len(starts) and len(self.key_indices) > 1 and len(tail) > 6
            block_size = 6 - starts[-1] if has_block else 0
            count = grammar.count_footer_rows(tail.drop(ROW).rows(), self.key_indices, block_size)
            pending = self._skip_rows("footer", pending, tail.tail(count))
        yield pending

    def _skip_rows(self, kind: str, rows: pl.DataFrame, skipped: pl.DataFrame) -> pl.DataFrame:
        if skipped.is_empty():
            return rows
        self.skipped[kind] = len(skipped)
        self._headings[kind] = skipped.select(pl.coalesce(pl.exclude(ROW))).to_series()
        return rows.filter(~pl.col(ROW).is_in(skipped[ROW].implode()))

    def _select_rows(
        self, batch: pl.DataFrame, row_number: int, skipped: Counter[str]
    ) -> tuple[pl.DataFrame, pl.Series]:
        """Return the data rows, and the numbers of those with cells outside the columns."""
        grid_columns, batch = {*batch.columns}, batch.with_row_index(ROW, row_number)
        if not (structure := self.structure):
            return batch, pl.Series()
        columns = {str(structure.offset + i): str(i) for i in range(len(self.names))}
        absent = {*columns, "1"} - grid_columns
        batch = batch.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        header_number = self.header.number if self.header else 0
        batch = batch.filter(
            pl.any_horizontal(pl.exclude(ROW).is_not_null()), pl.col(ROW) != header_number
        )
        rules = {}
        if any(batch["0"].str.starts_with(marker).any() for marker in "#%`"):
            rules["comment"] = structure.is_comment
        rules["title"] = pl.col(ROW) < (header_number or structure.first_row)
        if self.header:
            rules["subheader"] = pl.col(ROW) < structure.first_row
            pairs = list(zip(columns, self.names, strict=True))[:8]
            matches = (pl.col(column).eq_missing(name or None) for column, name in pairs)
            rules["repeated header"] = pl.all_horizontal(matches)
        # A sheet may have notes beside the table. In text, they indicate a stray delimiter.
        outside = [*grid_columns.difference(columns)] if self.grid.delimiter else []
        has_surplus = pl.any_horizontal(False, *(pl.col(name).is_not_null() for name in outside))
        if structure.offset or len(grid_columns) > len(columns):
            rules["margin"] = pl.all_horizontal(pl.col(*columns).is_null())
        for kind, rule in rules.items():
            if (mask := batch.select(rule).to_series()).any():
                skipped[kind] += int(mask.sum())
                batch = batch.filter(~mask)
        return batch.select(ROW, *columns).rename(columns), batch.filter(has_surplus)[ROW]


def create_table(path: str, frame: pl.DataFrame, context: RunContext) -> Table:
    """Return the table of columns that were parsed from another format."""
    return Table(create_grid(path, frame.lazy(), len(frame)), frame.columns, context)


def open_table(
    path: str,
    options: ReadOptions,
    expected: ExpectedColumns,
    context: RunContext,
    is_suitable: Callable[[Table], object] = lambda table: len(table.names) > 1,
) -> Table:
    """Open a file, or the first sheet that has the required columns and ``is_suitable``."""
    sheet_names, tables = [], []
    for grid in open_grids(path, options, expected):
        if grid.names:
            return Table(grid, grid.names, context)
        sheet_names.append(split_sheet_path(grid.path)[1])
        if structure := grammar.parse_structure(grid, expected, options.skip_rows):
            keys = [i for i, name in enumerate(structure.names) if expected.is_header([name])]
            tables.append(table := Table(grid, structure.names, context, structure, keys))
            has_columns = None not in map(table.find_column, expected.required)
            if grid.path == path or (has_columns and is_suitable(table)):
                return table
    if len(tables := [table for table in tables if len(table.names) > 1] or tables) == 1:
        return tables[0]
    if not tables:
        raise ReadError(f"{path} is empty or has only comments.", path)
    names = format_examples(expected.required or expected.conventional[:2], 10)
    raise ReadError(
        f"No sheet of {path} has the needed columns ({names}). Its sheets are "
        f"{format_examples(sheet_names, 50)}. Name one as {path}::{sheet_names[0]}.",
        path,
    )
