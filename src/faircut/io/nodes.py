"""The per-node columns of a node file or a table: ids, groups, pins, covariates and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from faircut.constraints.groups import validate_attribute
from faircut.constraints.node_data import NodeData, as_sample_weight
from faircut.io.datasets import Dataset, IdSequence
from faircut.io.errors import format_examples
from faircut.io.ids import normalize_ids
from faircut.io.sources import NodeColumns, ReadOptions, split_sheet_path
from faircut.io.tabular.names import ExpectedColumns
from faircut.io.tabular.numbers import infer_decimal, parse_weights
from faircut.io.tabular.table import ROW, Table, open_table
from faircut.preprocessing.groups import encode_text_column
from faircut.runtime.context import RunContext

ID_NAMES = ("id", "node", "node id", "vertex")


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The nodes of a table. ``rows`` has one row per node, and ``id_index`` may be None."""

    table: Table
    rows: pl.DataFrame
    id_index: int | None
    ids: pl.Series
    data: NodeData
    repeated_row_count: int = 0

    def append_ids(self, ids: pl.Series) -> NodeTable:
        """Add nodes that have no row, and so no group, pin or covariate."""
        if ids.is_empty():
            return self
        data, all_ids, column = self.data, pl.concat([self.ids, ids]), str(self.id_index)
        if data.sample_weight is not None:
            self.table.reject(f"has no row, and so no sample weight, for {format_examples(ids)}")
        pad = partial(np.pad, pad_width=(0, len(ids)))
        data = NodeData(
            len(all_ids),
            IdSequence(all_ids),
            [replace(each, codes=pad(each.codes, constant_values=-1)) for each in data.attributes],
            covariates={k: pad(v, constant_values=np.nan) for k, v in data.covariates.items()},
            pinned_labels=data.pinned_labels and [*data.pinned_labels, *[None] * len(ids)],
        )
        rows = pl.concat([self.rows, self.rows.clear(len(ids))]).with_columns(all_ids.alias(column))
        return replace(self, rows=rows, ids=all_ids, data=data)

    def build_dataset(
        self, path: str, summary: dict[str, Any], lines: list[str], other: Table | None = None
    ) -> Dataset:
        """Add the skipped rows of this table and of ``other``, and the merged spellings."""
        tables = {table.path: table for table in (self.table, other) if table}.values()
        spellings = {each.name: each.spellings for each in self.data.attributes if each.spellings}
        summary = summary | {"merged_spellings": spellings}
        summary["skipped_rows"] = sum(table.skipped.total() for table in tables)
        lines = lines + [line for table in tables for line in table.report_skipped_rows()]
        for name, groups in spellings.items():
            for variants in groups.values():
                lines.append(f"{name}: {format_examples(variants, 20)} taken as one group")
        name, records = split_sheet_path(path)[0].name, get_records(self.table, self.rows)
        return Dataset(name, self.ids, self.data, records, summary, lines)


def get_records(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the cells under unique column names."""
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(table.names, rows.drop(ROW), strict=True), 1):
        name = name or f"column {number}"
        columns[f"{name} ({number})" if name in columns else name] = column
    return pl.DataFrame(columns)


def open_node_table(
    path: str, columns: NodeColumns, options: ReadOptions, context: RunContext
) -> Table:
    expected = ExpectedColumns(columns.names, (*ID_NAMES, "name"))

    def is_suitable(table: Table) -> bool:
        return expected.is_header(table.names) and table.find_column("target", "to") is None

    return open_table(path, options, expected, context, is_suitable)


def find_id_column(table: Table, columns: NodeColumns) -> int:
    """Return the named column, or a conventional one, or else the first."""
    index = table.get_column(columns.id) if columns.id else table.find_column(*ID_NAMES)
    if index is not None:
        return index
    used = set(map(table.get_column, columns.names))
    # An unnamed first column is a data frame's index, which may not hold the ids.
    is_plausible = 0 not in used and (table.names[0] or len(table.names) == len(used) + 1)
    if is_plausible and (used or not table.header):
        return 0
    if (index := table.find_column("name")) is None or index in used:
        table.reject(f"has no column 'id'. Name the ids with --id. {table.list_columns()}")
    return index


def parse_nodes(
    table: Table,
    id_index: int | None,
    columns: NodeColumns,
    *,
    merges_repeats: bool = True,
    missing: Sequence[str] = (),
    is_complete: bool = True,
) -> NodeTable:
    """Parse ``columns``. Without ``id_index``, the ids are the row numbers from 1."""
    rows, indices = table.rows, {name: table.get_column(name) for name in columns.names}
    if rows.is_empty():
        table.reject("has no rows below its header")
    if table.header and any(rows[0, str(i)] == table.names[i] for i in indices.values()):
        table.reject("looks like a second header. Skip the first with --skip-rows", rows[0, ROW])
    if id_index is None:
        ids = pl.int_range(1, len(rows) + 1, eager=True).cast(pl.String)
    else:
        ids = table.get_text(rows, id_index)
        table.reject_rows(rows, ids.is_null(), id_index, "has no id")
    groups = {
        i: encode_text_column(table.names[i], table.get_text(rows, i), is_complete=is_complete)
        for i in (indices[name] for name in columns.groups)
    }
    if merges_repeats and not (is_first := normalize_ids(ids).is_first_distinct()).all():
        for index in {*indices.values()} - {id_index}:
            values = pl.Series(groups[index].codes) if index in groups else rows[str(index)]
            _validate_repeats(table, rows.with_columns(id=normalize_ids(ids), value=values), index)
        rows, ids, mask = rows.filter(is_first), ids.filter(is_first), is_first.to_numpy()
        groups = {i: replace(group, codes=group.codes[mask]) for i, group in groups.items()}
    for group in groups.values() if is_complete else ():
        validate_attribute(group, len(ids))

    data = NodeData(len(ids), IdSequence(ids), list(groups.values()))
    if columns.pin:
        pins = table.get_text(rows, indices[columns.pin]).str.replace(r"^(-?\d+)\.0$", "$1")
        data = replace(data, pinned_labels=pins.replace("-1", None).to_list())
    if columns.covariates or columns.sample_weight:
        decimal = infer_decimal(table, rows, (i for i in range(len(table.names)) if i != id_index))
        for index in (indices[name] for name in columns.covariates):
            data.covariates[table.names[index]] = _parse_covariate(
                table, rows, index, missing, decimal
            )
        if columns.sample_weight:
            weights = parse_weights(table, rows, indices[columns.sample_weight], decimal)
            data = replace(data, sample_weight=as_sample_weight(weights, len(ids), None))
    return NodeTable(table, rows, id_index, ids.alias("id"), data, len(table.rows) - len(rows))


def _validate_repeats(table: Table, rows: pl.DataFrame, index: int) -> None:
    """Reject an "id" that has more than one "value"."""
    value, name = pl.col("value"), table.names[index]
    if len(conflicts := rows.filter(value.n_unique().over("id") > 1)):
        pair = conflicts.filter(id=conflicts[0, "id"]).filter(value.is_first_distinct())[:2]
        cells = [f"{cell or ''!r} in row {row}" for cell, row in pair[str(index), ROW].rows()]
        fault = f"repeats the id {pair[0, 'id']!r} with a different {name}: {' and '.join(cells)}"
        table.reject(fault, pair[1, ROW], name)


def _parse_covariate(
    table: Table, rows: pl.DataFrame, index: int, missing: Sequence[str], decimal: str | None
) -> np.ndarray:
    from faircut.preprocessing.columns import read_text_column
    from faircut.preprocessing.features import CellError, parse_column
    from faircut.preprocessing.notation import create_plain_notation, infer_notation

    column = read_text_column(table.names[index], table.get_text(rows, index))
    decimal = decimal if rows[str(index)].dtype == pl.String else "."
    notation = infer_notation(column, missing, decimal) or create_plain_notation(missing, decimal)
    try:
        return parse_column(column, notation)
    except CellError as error:
        table.reject(error.reason, rows[error.row_index, ROW], table.names[index])
