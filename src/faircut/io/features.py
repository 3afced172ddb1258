"""Tables of features."""

from dataclasses import replace

import numpy as np
import polars as pl

from faircut.core.formatting import format_count
from faircut.io.datasets import Dataset, FeatureTable
from faircut.io.errors import format_examples, translate_errors
from faircut.io.nodes import get_records, open_node_table, parse_nodes
from faircut.io.sources import TableSource, get_format_suffix
from faircut.io.tabular.names import ExpectedColumns, is_number
from faircut.io.tabular.numbers import infer_decimal
from faircut.io.tabular.table import ROW, Table, create_table, open_table
from faircut.runtime.context import RunContext


def read_table(source: TableSource, context: RunContext) -> Dataset:
    """Read a table of features. Without a header, its columns are named 1, 2, ..."""
    table = node_table = _open_features(source, context)
    columns, rows, cells = source.columns, table.rows, get_records(table, table.rows)
    if source.nodes:
        node_table = open_node_table(source.nodes, columns, source.options, context)
        if (count := len(node_table.rows)) != len(rows):
            node_table.reject(f"has {count:,} rows, but {table.path} has {len(rows):,}")
    id_index = node_table.get_column(columns.id) if columns.id else node_table.find_column("id")
    nodes = parse_nodes(node_table, id_index, columns, merges_repeats=False, missing=source.missing)

    def get_names(*names: str | None) -> list[str]:
        return [cells.columns[table.get_column(name)] for name in dict.fromkeys(names) if name]

    excluded, id_column = dict.fromkeys(get_names(*source.ignore), "ignored"), None
    if not source.nodes:
        excluded |= dict.fromkeys(get_names(*columns.groups), "a protected attribute")
        excluded |= dict.fromkeys(get_names(*columns.covariates), "a balanced mean")
        excluded |= dict.fromkeys(get_names(columns.pin), "the pinned cluster")
        excluded |= dict.fromkeys(get_names(columns.sample_weight), "the sample weight")
        if id_index is not None:
            excluded[id_column := cells.columns[id_index]] = "the id"
    if not table.names[0] and rows["0"].n_unique() == len(rows):
        excluded.setdefault(cells.columns[0], "an index, since it has no name")
    categorical = get_names(*source.categorical)
    indices = [i for i, name in enumerate(cells.columns) if name not in {*excluded, *categorical}]
    decimal = infer_decimal(table, rows, indices)

    line = f"Read {format_count(len(rows), 'row')} and {format_count(cells.width, 'column')}."
    if repeated_count := len(rows) - nodes.ids.n_unique():
        line += f" Repeats of an earlier id, kept as separate rows: {repeated_count:,}."
    summary = {"rows": len(rows), "repeated_ids": repeated_count}
    features = FeatureTable(table.path, cells, rows[ROW], id_column, excluded, categorical, decimal)
    return replace(nodes.build_dataset(source.path, summary, [line], table), table=features)


def has_data_in_header(table: Table) -> bool:
    """Return whether the header has a number, or a value that recurs in its column."""
    numbers = list(filter(is_number, table.names))
    if not table.header or (len(numbers) > 3 and numbers == list(map(str, range(len(numbers))))):
        return False  # pandas names columns 0, 1, 2, ... by default
    return bool(numbers) or any(name in table.head[str(i)] for i, name in enumerate(table.names))


def number_columns(table: Table) -> Table:
    """Read the header as data, and name the columns 1, 2, ..."""
    if not table.header:
        return table
    table = table.drop_header()
    return replace(table, names=[str(i + 1) for i in range(len(table.names))], key_indices=())


def _open_features(source: TableSource, context: RunContext) -> Table:
    if get_format_suffix(source.path) == ".npy":
        return create_table(source.path, _read_array(source.path), context)
    required = [
        *source.ignore,
        *source.categorical,
        *([] if source.nodes else source.columns.names),
    ]
    if source.header is False:
        return number_columns(open_table(source.path, source.options, ExpectedColumns(), context))
    table = open_table(source.path, source.options, ExpectedColumns(required, ["id"]), context)
    if source.header is None and not (required or table.key_indices) and has_data_in_header(table):
        names = format_examples(table.names, 10)
        table.reject(f"starts with {names}, which may be data. Give --header or --no-header")
    if len(set(table.names)) < len(table.names):
        for name in filter(None, table.names):
            table.find_column(name)  # rejects a repeated name
    return table


def _read_array(path: str) -> pl.DataFrame:
    with translate_errors(path):
        array = np.lib.format.open_memmap(path, "r")
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
            raise ValueError(
                f"it must be a numeric matrix; got {array.dtype} of shape {array.shape}"
            )
        dtype = np.promote_types(array.dtype, np.float32).newbyteorder("=")
        columns = np.array(array.reshape(len(array), -1).T, dtype, order="C")
        return pl.DataFrame({str(number): column for number, column in enumerate(columns, 1)})
