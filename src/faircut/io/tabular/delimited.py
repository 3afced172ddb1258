"""Delimited text: detection of the delimiter, and parsing in blocks."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import TextIO

import polars as pl

from faircut.io.errors import ReadError
from faircut.io.sources import ReadOptions
from faircut.io.tabular.names import ExpectedColumns

BLOCK_LENGTH = 8 << 20
MAX_COLUMN_COUNT = 50_000
_MAX_CELL_LINE_COUNT = 1000


def detect_delimiter(text: str, options: ReadOptions, expected: ExpectedColumns) -> str:
    """Return the delimiter that yields the expected header, and the most rows of equal width.

    A space means any run of whitespace, and ranks below a delimiter that splits half of the
    lines. Of equal scores, the character that is less common inside cells is chosen.
    """
    if options.delimiter and (options.delimiter == " " or options.delimiter in text):
        return options.delimiter
    text = re.sub(r'(?<![^\s,;|])"[^"]*"', lambda cell: cell[0].replace("\n", " "), text)
    lines = text.rstrip("\n").split("\n")
    lines = lines[options.skip_rows :] or lines
    lines = [line for line in lines if not re.match(r"\s*$|[#%]([\s#%]|$)|```", line)]
    if not any(re.search(r"[^\d\s.eE+-]|\t\t|^\t", line) for line in lines):
        return " "  # numbers only, where some writers mix tabs and spaces

    def score_delimiter(delimiter: str) -> tuple[bool, bool, int]:
        rows = [row for line in lines if delimiter in line and (row := _split(line, delimiter))[1:]]
        has_header = any(expected.count_matches(row) > (0, 1) for row in rows[:50])
        if delimiter == " ":
            words = [line for line in lines[:-1] if len(line.split()) == 1]
            is_single_column = len(words) > 1 and words[0] == lines[0] and words[1] != lines[1]
            is_single_column |= any(expected.is_header([line]) for line in lines)
            return (False, False, -1) if is_single_column else (has_header, False, len(rows) + 1)
        if delimiter == options.decimal and not has_header and '"' not in text:
            rows = []
        regular_count = max(Counter(map(len, rows)).values(), default=0)
        return has_header, 2 * len(rows) >= len(lines), regular_count

    return max("\t;|, ", key=score_delimiter)


def _split(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        line = line.strip("\n ")
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    return []


def read_block(file: TextIO, start: str) -> str:
    """Extend ``start`` to the end of a row, which a quoted cell may continue over several lines."""
    lines = [start if start.endswith("\n") else start + file.readline()]
    is_open = '"' in lines[0] and lines[0].count('"') % 2
    for line in islice(file, _MAX_CELL_LINE_COUNT * is_open):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def split_rows(
    path: str, text: str, delimiter: str, first_row: int = 1, skip_rows: int = 0
) -> list[list[str]]:
    """Parse text that may have ragged rows, padding, and quotation marks inside cells."""
    lines = text.removesuffix("\n").split("\n")
    for index, line in enumerate(lines):
        line = line.replace("\t", " ").strip() if delimiter == " " else line
        # A quotation mark in a comment or a skipped row must not open a cell.
        if line.startswith(("# ", "% ")) or (index < skip_rows and not _split(line, delimiter)):
            line = line.replace('"', "")
        lines[index] = f"{line}\n"
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        row = first_row + len(rows)
        message = (
            f"Row {row} of {path} has a misplaced or unclosed quotation mark ({error}). "
            'Quote such a cell and double its quotation marks, as in "5"" disk".'
        )
        raise ReadError(message, path, row) from None
    return rows


def build_frame(rows: Sequence[Sequence[str]]) -> pl.DataFrame:
    """Return stripped text in the columns "0", "1", ..., with null for an empty cell."""
    width = max(map(len, rows), default=0) or 1
    if width > MAX_COLUMN_COUNT or width * len(rows) > 10**6 + 50 * sum(map(len, rows)):
        raise ValueError(f"one row has {width:,} cells, which is too many for this table")
    cells = [
        [row[i].strip() or None if i < len(row) else None for row in rows] for i in range(width)
    ]
    return pl.DataFrame(cells, {str(i): pl.String for i in range(width)}, orient="col")


def collapse_whitespace(text: str) -> str:
    """Separate the tokens of each line by single spaces."""
    text = f"\n{text}\n".replace("\t", " ")
    series = pl.Series([text])
    if series.str.contains_any(["  ", " \n", "\n "]).item():
        text = series.str.replace_all(r"  +", " ").item().replace(" \n", "\n").replace("\n ", "\n")
    return text[1:-1]


def parse_columns(text: str, delimiter: str, schema: dict[str, type[pl.DataType]]) -> pl.DataFrame:
    # The leading newline keeps polars from taking the first bytes for a compression header.
    content, quote = f"\n{text}".encode(), '"' if '"' in text else None
    options = {"separator": delimiter, "quote_char": quote, "missing_columns": "insert"}
    return pl.read_csv(content, has_header=False, schema=schema, **options)[1:]  # type: ignore[arg-type]


def parse_block(path: str, text: str, delimiter: str, width: int, first_row: int) -> pl.DataFrame:
    """Return the same as :func:`split_rows`, using polars for blocks of regular rows."""
    has_quotes, escaped = '"' in text, f"\\x{ord(delimiter):02x}"
    if delimiter == " " and not has_quotes:
        text = collapse_whitespace(text)
    cell = rf'"([^"]|"")*"|[^"\n\t {escaped}][^"\n\t{escaped}]*' + "|" * (delimiter != " ")
    if not has_quotes or pl.Series([text]).str.contains(rf"^(({cell})[\n{escaped}])*$").item():
        with suppress(pl.exceptions.ComputeError):  # a row has more than `width` cells
            frame = parse_columns(text, delimiter, {str(i): pl.String for i in range(width)})
            if text.isascii() and not any(each in text for each in {*' \t"'} - {delimiter}):
                return frame
            return strip_cells(frame)
    return build_frame(split_rows(path, text, delimiter, first_row))


def strip_cells(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars()
    return frame.with_columns(pl.when(text != "").then(text))
