"""Detection of a table's layout from evidence: edge list, survey or matrix."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from faircut.graph.conversion import ENDPOINT_NAMES, WEIGHT_NAMES, normalize_name
from faircut.io.errors import format_examples
from faircut.io.ids import find_similar_ids, is_among
from faircut.io.nodes import ID_NAMES
from faircut.io.sources import EdgeColumns, ReadOptions
from faircut.io.tabular.grammar import TOTAL
from faircut.io.tabular.names import ExpectedColumns, is_number
from faircut.io.tabular.table import Table, open_table
from faircut.runtime.context import RunContext

EDGE_LIST, SURVEY, MATRIX = "edge list", "survey", "matrix"
EDGE_NAMES = (*(name for pair in ENDPOINT_NAMES for name in pair), *WEIGHT_NAMES)
_NUMERIC_ID = r"^-?\d+([^s\d]|$)"  # but not "1st choice"
_MAX_SEARCHED_COLUMN_COUNT = 50


class Layout(NamedTuple):
    """The column of sources and the columns of targets, which overlap in an unlabeled matrix."""

    kind: str
    table: Table
    source: int
    targets: list[int]


def open_edge_table(
    path: str,
    columns: EdgeColumns,
    options: ReadOptions,
    known_ids: pl.Series,
    context: RunContext,
    is_suitable: Callable[[Table], object],
) -> Table:
    """Open a table of edges or pairs. ``known_ids`` are those of the node file, if any."""
    names = columns.source, columns.target, columns.weight, *columns.choices
    expected = ExpectedColumns([name for name in names if name], EDGE_NAMES)
    table = open_table(path, options, expected, context, is_suitable)
    if not (table.structure and table.header) or columns.header:
        return table
    rows, header = table.structure.rows, table.header
    if options.skip_rows and is_among(pl.Series(rows[0].cells[:2]), known_ids).all():
        # The option was meant for the node file.
        return open_edge_table(
            path, columns, replace(options, skip_rows=None), known_ids, context, is_suitable
        )
    if columns.header is False:
        return table.drop_header()
    # In a network of words, "from,to" may be an edge.
    words = {cell for row in rows if row.cells != header.cells for cell in row.cells[:2]}
    word_count, start = len(words.intersection(table.names[:2])), table.structure.start
    if word_count and not expected.required and expected.is_header(header.cells):
        if len(header.cells) == len(start.cells) and (
            header.number > start.number or not header.is_text
        ):
            return table.drop_header()
        if word_count == len(table.names):
            table.reject("may be a header or an edge. Give --header or --no-header", header.number)
    return table


def detect_layout(table: Table, columns: EdgeColumns) -> Layout | None:
    """Return the layout that the options, the column names or the cells establish, if any."""
    source = table.get_column(columns.source) if columns.source else None
    if source is not None and columns.target:
        return Layout(EDGE_LIST, table, source, [table.get_column(columns.target)])
    if columns.choices:
        targets = list(map(table.get_column, columns.choices))
        sources = source, _find_chooser(table, targets), table.find_column(*ID_NAMES), 0
        return Layout(SURVEY, table, next(each for each in sources if each is not None), targets)
    width = len(table.names)
    may_be_square = width > 2 and (width >= 100 or len(table.head) < width + 5)
    may_be_square = may_be_square and not columns.weight and table.grid.min_row_count < 4 * width
    layout = _detect_labeled_matrix(table) if may_be_square else None
    if layout := layout or find_named_endpoints(table):
        return layout
    may_be_data = columns.header is None and table.header and not table.header.is_text
    candidates = [table, table.drop_header()] if may_be_data else [table]
    if may_be_square and (
        layout := next(filter(None, map(_detect_unlabeled_matrix, candidates)), None)
    ):
        return layout
    surveys = [
        Layout(SURVEY, table, source, targets)
        for targets in _group_numbered_columns(table)
        if not columns.weight and (source := _find_chooser(table, targets)) is not None
    ]
    if len(surveys) > 1:
        names = format_examples(table.names[survey.targets[0]] for survey in surveys)
        table.reject(f"has several series of choices: {names}. Name the columns with --choice")
    return surveys[0] if surveys else None


def find_named_endpoints(table: Table) -> Layout | None:
    for pair in ENDPOINT_NAMES:
        source, target = map(table.find_column, pair)
        if source is not None and target is not None:
            return Layout(EDGE_LIST, table, source, [target])
    return None


def normalize_matrix_ids(ids: pl.Series) -> pl.Series:
    """Return keys that survive R's renaming of columns, such as 1 to X1."""
    keys = (normalize_name(re.sub(r"^[VX](?=\d)", "", each or "")) for each in ids)
    return pl.Series(list(keys), dtype=pl.String)


def _group_numbered_columns(table: Table) -> list[list[int]]:
    """Return the series of columns such as "friend 1", "friend 2" or "1st choice", "2nd choice"."""
    groups = defaultdict(list)
    for index, key in enumerate(map(normalize_name, table.names)):
        groups[re.sub(r"\d+(st|nd|rd|th)?|first|second|third|fourth|fifth", "", key)].append(index)
    return [indices for stem, indices in groups.items() if stem and len(indices) > 1]


def _find_chooser(table: Table, targets: list[int]) -> int | None:
    """Return the column whose values are mostly distinct, and most often chosen in ``targets``."""
    if targets[0] == 0 and table.get_text(table.head, 0).str.contains(_NUMERIC_ID).any():
        return None  # in "person 1, person 2, weight", the weights may coincide with ids
    rows = table.rows.filter(pl.any_horizontal(pl.col(*map(str, targets)).is_not_null()))
    chosen = pl.concat([table.get_text(rows, index) for index in targets]).str.strip_suffix(".0")
    is_choice = re.search("(?i)friend|choice|nomin|pick|pref", table.names[targets[0]])
    scores = []
    for index in sorted({*range(len(table.names))} - {*targets})[:_MAX_SEARCHED_COLUMN_COUNT]:
        values = table.get_text(rows, index).drop_nulls().str.strip_suffix(".0").unique()
        count = int(is_among(values, chosen).sum())
        # Beside "V1, V2", a data frame's index numbers the edges.
        is_index = not table.names[index] and len(targets) == 2 and not is_choice
        if 2 * count >= len(values) > len(rows) / 2 and not is_index:
            scores.append((count, bool(table.names[index]), -index))
    return -max(scores)[-1] if scores else None


def _detect_labeled_matrix(table: Table) -> Layout | None:
    """Recognize a header that mostly has the ids of the first column."""
    width, row_ids = len(table.names), normalize_matrix_ids(table.get_text(table.head, 0))
    is_id = normalize_matrix_ids(pl.Series(table.names)).is_in(row_ids.implode())
    if pl.Series(table.names[1:]).filter(is_id[1:]).n_unique() < max(
        3, min(width, len(row_ids)) / 2
    ):
        return None
    if is_number(table.names[0]) and not (is_id[1:].all() and len(table.rows) == width - 1):
        return None  # the first row of an edge list

    def is_node(index: int) -> bool:
        has_numbers = table.get_text(table.head, index).str.contains(_NUMERIC_ID).any
        return not re.match(TOTAL, table.names[index]) and (is_id[index] or has_numbers())

    return Layout(MATRIX, table, 0, list(filter(is_node, range(1, width))))


def _detect_unlabeled_matrix(table: Table) -> Layout | None:
    """Recognize a square of numbers. An edge list may be one too, up to four columns."""
    width = len(table.names)
    if len(table.head) < min(width, 100) or len(table.rows) != width:
        return None
    cells = [table.get_text(table.rows, i).fill_null("0") for i in range(width)]
    matrix = np.array([each.str.replace(",", ".").cast(float, strict=False) for each in cells])
    is_adjacency = (matrix == matrix.T).all() and len({*matrix.diagonal()}) == 1
    is_matrix = is_adjacency or (width > 4 and not np.isnan(matrix).any())
    return Layout(MATRIX, table, 0, list(range(width))) if is_matrix else None


def infer_edge_list(table: Table, has_header: bool | None, known_ids: pl.Series) -> Layout:
    """Use the first two columns as the endpoints, unless the table contradicts that."""
    if (width := len(table.names)) < 2:
        table.reject("has one column, but needs two. Name the delimiter with --delimiter")
    source = int(table.names[0] == "" != table.names[1] and width > 2)  # after an index
    sources, targets, *others = (
        table.get_text(table.head, i) for i in range(source, min(width, _MAX_SEARCHED_COLUMN_COUNT))
    )
    words = [column.filter(~column.str.contains(r"^[\d.,+-]+$")) for column in others]
    ids = pl.concat([sources, known_ids])
    has_names = table.header and table.header.is_text and table.find_column(*WEIGHT_NAMES) is None
    is_row_per_node = has_names and len(sources) > 5 and sources.is_unique().all()
    if (
        table.find_column("id", "edge id", "weight") in (source, source + 1)
        or any(indices[0] == source + 1 for indices in _group_numbered_columns(table))
        or any(2 * is_among(column, ids).sum() > len(column) for column in words)
        or (
            is_row_per_node
            and any(is_among(column, ids).all() for column in others if column.count())
        )
        or (len(others) > 2 and not is_among(targets, ids).any())
    ):
        table.reject(
            "is not clearly an edge list, a survey, a square matrix or an .adjlist file. Name its "
            f"columns with --source and --target, or --choice. {table.list_columns()}"
        )
    if has_header is None:
        table = resolve_header(table, known_ids)
    if (structure := table.structure) and not table.header:
        rows = [row.cells for row in structure.rows if row.number >= structure.first_row]
        nodes = {row[0] for row in rows}
        has_only_nodes = all(len(row) == len(nodes.intersection(row)) > 3 for row in rows)
        is_ragged = len({len(row) for row in rows if len(row) > 1}) > 2
        if is_ragged or (has_only_nodes and len(nodes) == len(rows)):
            table.reject("looks like an adjacency list. Name it .adjlist, or .graph for METIS")
    return Layout(EDGE_LIST, table, source, [source + 1])


def resolve_header(table: Table, known_ids: pl.Series) -> Table:
    """Decide from the ids whether a first row without conventional names is a header."""
    first = pl.Series(table.names[:2])
    if not table.header or not all(first) or table.find_column(*WEIGHT_NAMES) is not None:
        return table
    if table.grid.delimiter == "," and re.search(r"[\t;]|^\S+ +\S+ +\d+,\d+$", ",".join(first)):
        fault = "may have commas inside its cells. Give --delimiter, or confirm with --no-header"
        table.reject(fault, table.header.number)
    if (
        table.head.is_empty()
        or first.str.contains(_NUMERIC_ID).any()
        or find_similar_ids(first, known_ids)
    ):
        return table.drop_header()
    is_numeric = True
    for batch in table.read_batches([0, 1]):
        ids = pl.concat([batch["0"], batch["1"]])
        if is_among(ids, first).any():
            return table.drop_header()
        is_numeric &= ids.str.contains(_NUMERIC_ID).all()
    if not is_numeric and known_ids.is_empty():
        fault = (
            f"may be a header or an edge: {format_examples(first)}. Give --header or --no-header"
        )
        table.reject(fault, table.header.number)
    return table
