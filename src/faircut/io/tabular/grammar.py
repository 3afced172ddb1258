"""The grammar of a table: title rows, one header, data rows, a footer. See docs/files.md."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import multimode
from typing import NamedTuple

import polars as pl

from faircut.constraints.group_encoding import EXCEL_ERROR
from faircut.io.tabular.grid import Grid
from faircut.io.tabular.names import ExpectedColumns, is_number

TOTAL = r"(?i)^((grand )?totals?|totaal|totale|sum(me|ma)?|gesamt(ergebnis)?|average|mean):?$"
SUBTOTAL = r"(?i)^(sub-?total\b.*|(.+ )?total:?)$"
# A single cell is a note if it has one of these features and no id has.
_NOTE_FEATURES = (r"[^\d.+-]", r"[:(\[*©]", r"^\W+$")


class Row(NamedTuple):
    """A non-blank row without its trailing empty cells. Other empty cells are ""."""

    number: int
    cells: list[str]
    follows_blank: bool

    @property
    def width(self) -> int:
        """The number of filled cells, counting the empty corner of a matrix or an index."""
        count = sum(map(bool, self.cells))
        return count + (count > 1 and not self.cells[0])

    @property
    def is_text(self) -> bool:
        return not any(map(is_number, self.cells))


@dataclass(frozen=True, eq=False)
class Structure:
    """The parts of a grid's leading rows.

    ``rows`` are all but the comments. ``start`` is the first that is not a title by its shape.
    The data begins at the row number ``first_row``, after ``offset`` empty columns.
    """

    rows: list[Row]
    start: Row
    header: Row | None
    names: list[str]
    first_row: int
    offset: int
    is_comment: pl.Expr

    def drop_header(self) -> Structure:
        names = [""] * (len(self.start.cells) - self.offset)
        return replace(self, header=None, names=names, first_row=self.start.number)


def parse_structure(
    grid: Grid, expected: ExpectedColumns, skip_rows: int | None
) -> Structure | None:
    """Locate the header and the data. Return None if there is no row."""
    is_comment = _build_comment_rule(grid.head)
    rows, comments, previous = list[Row](), list[Row](), 0
    marked = grid.head.with_columns(marked=is_comment).rows()
    for number, (*values, is_marked) in enumerate(marked, 1):
        cells = [value or "" for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            if is_marked and grid.delimiter == " " and not cells[0].strip("#%"):
                del cells[0]  # the marker of "# from to"
            (comments if is_marked else rows).append(Row(number, cells, number > previous + 1 > 1))
            previous = number
    if not rows:
        return None
    header, start = _find_header(rows, comments, expected)
    # The option also reaches the other files of a run, where it must not skip a known header.
    kept = [row for row in rows if skip_rows is not None and row.number > skip_rows]
    if kept and expected.count_matches(kept[0].cells) >= expected.count_matches(header.cells):
        header = start = kept[0]
    data = [row for row in rows if row.number > header.number]
    data = data[_count_subheader_rows(data) :]
    body = [header, *data[:1], *(row for row in data if row.width > 1)]
    offset = min(list(map(bool, row.cells)).index(True) for row in body)
    names = header.cells[offset:]
    # A data frame's index may have no header cell, as in R's write.table.
    if grid.delimiter and len(data) > 1 and {len(row.cells) for row in data} == {len(names) + 1}:
        is_counted = all(row.cells[0] == str(number) for number, row in enumerate(data, 1))
        names = ["", *names] if is_counted or grid.may_have_index else names
    first_row = data[0].number if data else len(grid.head) + 1
    return Structure(rows, start, header, names, first_row, offset, is_comment)


def _build_comment_rule(head: pl.DataFrame) -> pl.Expr:
    """Distinguish comments from rows whose id starts with # or %, such as a hashtag."""
    first = pl.col("0")
    has_others = pl.col("1").is_not_null() if head.width > 1 else pl.lit(False)
    is_marked = first.str.contains("^[#%]") & ~(first.str.contains(EXCEL_ERROR) & has_others)
    is_fence = first.str.contains(r"^```\w*$")
    ids = head.filter(~is_marked & ~is_fence)["0"][1:]
    if not (len(ids) and ids.str.contains(r"^\d+$").all()):
        is_marked &= first.str.contains(r"^.([\s#%]|$)") | ~has_others
    return (is_marked | is_fence).fill_null(False)


def _find_header(
    rows: list[Row], comments: list[Row], expected: ExpectedColumns
) -> tuple[Row, Row]:
    """Return the row that best matches the expected names, and the first row below the title."""
    width = max(multimode(row.width for row in rows))
    first = next((row for row in rows if row.width > 1), rows[0])
    full = next((row for row in rows if row.width >= max(2, width)), first)
    start = full if full.follows_blank else first
    default = full if full.is_text else start
    for row, below in pairwise(rows[:10]):  # metadata may be as wide as the table
        if row.follows_blank and row.is_text and row.width >= width and not below.is_text:
            default = start = row
    # A header may be written as a comment, as in "# source,target".
    comments = [c for c in comments if c.number < first.number and len(c.cells) == len(full.cells)]
    scores = []
    for row in rows + comments:
        required, conventional = expected.count_matches(row.cells)
        is_separate = row.follows_blank and row.is_text and row.cells != default.cells
        is_plausible = row.width >= width and (row.number <= default.number or is_separate)
        if required or conventional > 1 or (conventional and is_plausible):
            preference = row.width >= width, row not in comments, is_separate, -row.number
            scores.append((required, conventional, preference, row))
    return max(scores)[-1] if scores else default, start


def _count_subheader_rows(rows: list[Row]) -> int:
    """Count the leading rows that continue the header: questions, a rule or units."""
    for count, row in enumerate(rows[:2], 1):
        if row.cells[-1].startswith('{"ImportId"'):
            return count
    if rows and re.fullmatch(r".* .*\?|[:+=-]{3,}", next(filter(None, rows[0].cells))):
        return 1
    if len(rows) < 3 or rows[0].cells[0][:1].isalnum():
        return 0
    units = [(unit, rows[1].cells[i : i + 1]) for i, unit in enumerate(rows[0].cells) if unit]
    is_value = re.compile(r"(?i)\W*\d|(n/?a|nan|null|\?)$|#").match
    return all(not is_value(unit) and is_number("".join(below)) for unit, below in units)


def count_footer_rows(
    rows: list[tuple[str | None, ...]], key_indices: Sequence[int], separate_count: int
) -> int:
    """Count the trailing rows that are totals, or notes that are unlike the first column.

    A note has one cell, unless it is among the last ``separate_count`` rows, which follow a blank
    row. A row that shares a value of a key column with another is data.
    """
    body = rows[: len(rows) - separate_count]
    ids = [row[0] for row in body if row[0] and any(row[1:]) and not re.match(TOTAL, row[0])]
    word_count = max((len(each.split()) for each in ids), default=0)
    features = [each for each in _NOTE_FEATURES if not any(map(re.compile(each).search, ids))]
    for count, row in enumerate(reversed(rows[1:])):
        heading, *others = filter(None, row)
        is_separate = count < separate_count
        if re.match(TOTAL, heading):
            is_footer = not any(map(str.isalpha, others))
        else:
            is_long = len(heading.split()) > word_count + (not is_separate)
            is_note = is_long or any(re.search(each, heading) for each in features)
            is_footer = bool(ids and row[0]) and is_note and (is_separate or not others)
        above = rows[: -count - 1]
        if not is_footer or any(row[i] and row[i] == x[i] for x in above for i in key_indices):
            return count
    return len(rows[1:])
