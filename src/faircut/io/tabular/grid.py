"""Text, workbook and Parquet files as grids of uninterpreted cells."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from faircut.io.errors import ReadError, format_examples, translate_errors
from faircut.io.sources import WORKBOOK_SUFFIXES, ReadOptions, get_format_suffix, split_sheet_path
from faircut.io.streams import detect_encoding, open_text, validate_archive, validate_compression
from faircut.io.tabular import delimited
from faircut.io.tabular.names import ExpectedColumns

PARQUET_SUFFIXES = (".parquet", ".pq")
HEAD_ROW_COUNT = 300
# The workbook reader allocates the whole rectangle that the cells span.
MAX_SHEET_CELL_COUNT = 100_000_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells in the columns "0", "1", ...: stripped text or null, unless the format has types.

    ``read_batches(columns)`` yields all rows, including those of ``head``, and may omit other
    columns. ``names`` is set if the format stores a header apart from the cells.
    """

    path: str
    head: pl.DataFrame
    read_batches: Callable[[list[str]], Iterator[pl.DataFrame]]
    min_row_count: int
    names: list[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    may_have_index: bool = False


def create_grid(path: str, frame: pl.LazyFrame, row_count: int) -> Grid:
    """Return the grid of a frame with named columns."""
    names = frame.collect_schema().names()
    frame = frame.select(pl.nth(i).alias(str(i)) for i in range(len(names)))

    def read_batches(columns: list[str]) -> Iterator[pl.DataFrame]:
        with translate_errors(path):
            for batch in frame.select(columns).collect_batches(chunk_size=1 << 20):
                yield delimited.strip_cells(batch)

    head = delimited.strip_cells(frame.head(HEAD_ROW_COUNT).collect())
    return Grid(path, head, read_batches, row_count, [name.strip() for name in names])


def open_grids(path: str, options: ReadOptions, expected: ExpectedColumns) -> Iterator[Grid]:
    """Yield the grid of a file, or of each sheet that ``path`` may refer to."""
    (file, sheet_name), suffix = split_sheet_path(path), get_format_suffix(path)
    with translate_errors(path):
        if suffix in WORKBOOK_SUFFIXES:
            yield from _open_sheets(file, sheet_name, options.decimal)
        elif suffix in PARQUET_SUFFIXES:
            frame = pl.scan_parquet(file.resolve(strict=True), glob=False)
            row_count = frame.select(pl.len()).collect().item()
            if file.is_file():
                validate_compression(row_count * len(frame.collect_schema()), file.stat().st_size)
            yield create_grid(path, frame, row_count)
        elif re.fullmatch(
            r"\.(mtx|np[yz]|graphml|gml|gexf|net|json|zip|lgl|dot|gv|gdf|dl|dimacs)", suffix
        ):
            raise ValueError("save it as a table in CSV, Excel or Parquet format")
        else:
            yield _open_delimited(path, options, expected)


def _open_delimited(path: str, options: ReadOptions, expected: ExpectedColumns) -> Grid:
    encoding, skip_rows = detect_encoding(path, options.encoding), options.skip_rows or 0
    with open_text(path, encoding) as file:
        start = delimited.read_block(file, "".join(islice(file, skip_rows + HEAD_ROW_COUNT)))
    delimiter = delimited.detect_delimiter(start, options, expected)
    rows = delimited.split_rows(path, start.lstrip("\ufeff"), delimiter, 1, skip_rows)
    head = delimited.build_frame(rows)
    width = max(map(len, rows[-HEAD_ROW_COUNT // 2 :])) or 1

    def read_batches(_: list[str]) -> Iterator[pl.DataFrame]:
        yield head
        with open_text(path, encoding) as file:
            file.read(len(start))
            row_count = len(head)
            while text := delimited.read_block(file, file.read(delimited.BLOCK_LENGTH)):
                yield (batch := delimited.parse_block(path, text, delimiter, width, row_count + 1))
                row_count += len(batch)

    # The later rows of a sorted file may be twice as long as the first.
    min_row_count = Path(path).stat().st_size * len(rows) // (2 * len(start) + 1)
    # R quotes the header and the row names. pandas starts the header with the delimiter.
    has_index = bool(re.match(r'("[^"\n]*".)*"[^"\n]*"\n"| \S.*\n\S', start))
    return Grid(
        path, head, read_batches, min_row_count, None, delimiter, options.decimal, has_index
    )


def list_sheets(path: str) -> list[str]:
    """Return the names of the visible sheets, or an empty list if the file is not a workbook."""
    if get_format_suffix(path) not in WORKBOOK_SUFFIXES:
        return []
    with translate_errors(path):
        return _get_visible_names(_open_workbook(split_sheet_path(path)[0]))


def _get_visible_names(workbook: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    sheets = workbook.sheets_metadata
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def _open_workbook(file: Path) -> Any:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            validate_archive(file, archive)
            for name in archive.namelist():
                with archive.open(name) as member:
                    start = member.read(-1 if name == "content.xml" else 4096)
                if re.search(rb'number-rows-spanned="(?!1")', start):
                    raise ValueError("merged cells cannot be read from .ods. Save it as .xlsx")
                if corner := re.search(rb'dimension ref="\w+:(([A-Z]{1,3})(\d+))"', start):
                    width = sum((x - 64) * 26**i for i, x in enumerate(reversed(corner[2])))
                    if width * int(corner[3]) > MAX_SHEET_CELL_COUNT:
                        raise ValueError(
                            f"a sheet extends to cell {corner[1].decode()}, and the limit is "
                            f"{MAX_SHEET_CELL_COUNT:,} cells. Copy the table to a new workbook"
                        )
    with file.open("rb") as stream:
        return CalamineWorkbook.from_filelike(stream)


def _open_sheets(file: Path, sheet_name: str | None, decimal: str | None) -> Iterator[Grid]:
    workbook = _open_workbook(file)
    names = _get_visible_names(workbook)
    is_named = sheet_name is not None or len(names) > 1
    if sheet_name is not None:
        names = [name for name in workbook.sheet_names if name.lower() == sheet_name.lower()]
    if not names:
        sheets = format_examples(workbook.sheet_names, 50)
        raise ReadError(f"{file} has no sheet {sheet_name!r}. Its sheets are {sheets}.", str(file))
    for name in names:
        has_merges = file.suffix.lower() != ".ods"
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
        rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        yield _convert_sheet(f"{file}::{name}" if is_named else str(file), rows, decimal)


def _convert_sheet(path: str, rows: list[list[Any]], decimal: str | None) -> Grid:
    if any(type(cell) is float and cell % 1 for row in rows for cell in row):
        decimal = decimal or "."

    def format_cell(cell: Any) -> str:
        if type(cell) is not float:
            return str(cell).lower() if type(cell) is bool else str(cell)
        return f"{cell:.0f}" if cell.is_integer() else repr(cell).replace(".", decimal or ".")

    frame = delimited.build_frame([list(map(format_cell, row)) for row in rows])
    return Grid(path, frame[:HEAD_ROW_COUNT], lambda _: iter([frame]), len(frame), decimal=decimal)
