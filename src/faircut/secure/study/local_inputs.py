"""Derive the terms of a local trial from its files, all of which this machine can read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from faircut import io
from faircut.core.errors import InputError
from faircut.preprocessing.features import CategoricalFeature, NumericFeature
from faircut.preprocessing.groups import encode_text_column
from faircut.preprocessing.plan import create_plan
from faircut.runtime.context import RunContext
from faircut.secure.study.columns import find_column
from faircut.secure.study.files import Files, extract_edges, read_dataset, validate_unique_ids
from faircut.secure.study.schema import Column


@dataclass(frozen=True)
class LocalInputs:
    """All ids, the arguments for `draft_study`, and the files and data of each member with any."""

    ids: pl.Series
    terms: dict[str, Any]
    members: dict[str, tuple[Files, io.Dataset]]


def read_graph_inputs(
    names: list[str],
    paths: Sequence[str | Path],
    template: Files,
    match_ids: bool,
    context: RunContext,
) -> LocalInputs:
    members, weights = {}, {}
    for index, name in enumerate(names):
        files = replace(template, edges=paths[index] if index < len(paths) else None)
        if index != 2:
            files = replace(files, group=None, nodes=None if match_ids else template.nodes)
        if files.paths:
            members[name] = files, (dataset := read_dataset(files, False, match_ids, context))
            if files.edges and dataset.graph:
                weights[name] = extract_edges(dataset.graph)[1]
    if template.group_columns and not template.nodes:
        raise InputError("--group requires --nodes.")
    all_weights, ids = np.concatenate(list(weights.values())), _unite_ids(members)
    terms = {
        "roster": ids,
        "edges": {name: len(each) for name, each in weights.items()},
        "max_weight": float(all_weights.max()) if (all_weights != 1).any() else None,
        "groups": _count_groups(members),
    }
    return LocalInputs(ids, terms, members)


def read_table_inputs(
    names: list[str],
    paths: Sequence[str | Path],
    template: Files,
    split: str | None,
    ignore: Sequence[str],
    categorical: Sequence[str],
    context: RunContext,
) -> LocalInputs:
    previews = [io.preview_table(str(x), template.options, context, header=True) for x in paths]
    headers = [set(map(io.normalize_name, preview.cells.columns)) for preview in previews]
    for name in (*template.group_columns, *ignore, *categorical):
        if not any(io.normalize_name(name) in header for header in headers):
            listed = ", ".join(dict.fromkeys(repr(x) for y in previews for x in y.cells.columns))
            raise InputError(f"No table has a column {name!r}. Their columns are {listed}.")
    has_equal_headers = all(header == headers[0] for header in headers)
    if split not in (None, "rows", "columns") or (split == "rows" and not has_equal_headers):
        raise InputError(
            f"--split must be 'columns', or 'rows' for tables with equal columns; got {split!r}."
        )
    is_split_by_rows = split == "rows" or (split is None and has_equal_headers)

    members, tables, unclaimed = {}, {}, template.group_columns
    for name, path, header in zip(names, paths, headers, strict=False):
        own_groups, own_ignored, own_categorical = (
            [column for column in columns if io.normalize_name(column) in header]
            for columns in (template.group_columns, ignore, categorical)
        )
        # In a split by columns, the first table with an attribute holds it.
        claimed = own_groups if is_split_by_rows else [x for x in own_groups if x in unclaimed]
        unclaimed = tuple(column for column in unclaimed if column not in claimed)
        files = replace(template, table=path, group=claimed)
        members[name] = files, (dataset := read_dataset(files, is_split_by_rows, False, context))
        table = dataset.table
        assert table is not None
        excluded = {find_column(table, x).name: "ignored" for x in (*own_groups, *own_ignored)}
        categories = [find_column(table, column).name for column in own_categorical]
        tables[name] = replace(table, excluded=excluded | table.excluded, categorical=categories)
    if is_split_by_rows:
        return _derive_row_split(members, list(tables.values()), template)

    columns = []
    for name, table in tables.items():
        validate_unique_ids(members[name][1], table.path)
        if len(table.excluded) < table.cells.width:
            columns += _infer_columns(table, table.describe_row, template.missing, name)
    ids = _unite_ids(members)
    terms = {"roster": ids, "columns": columns, "groups": _count_groups(members)}
    return LocalInputs(ids, terms, members)


def _derive_row_split(
    members: dict[str, tuple[Files, io.Dataset]], tables: list[io.FeatureTable], template: Files
) -> LocalInputs:
    first = tables[0]
    frames = [
        pl.DataFrame({name: find_column(table, name) for name in first.cells.columns})
        for table in tables
    ]
    joined = replace(first, cells=pl.concat(frames, how="vertical_relaxed"))
    ids = pl.concat([dataset.ids for _, dataset in members.values()])
    if not first.id_column:
        ids = pl.int_range(1, len(ids) + 1, eager=True).cast(pl.String)
    starts = np.cumsum([0, *map(len, frames)])

    def describe_row(index: int) -> str:
        position = int(np.searchsorted(starts, index, side="right")) - 1
        return tables[position].describe_row(int(index - starts[position]))

    attributes = [
        encode_text_column(name, find_column(joined, name).cast(pl.String), is_complete=True)
        for name in template.group_columns
    ]
    terms = {
        "rows": dict(zip(members, map(len, frames), strict=True)),
        "columns": _infer_columns(joined, describe_row, template.missing, None),
        "group_names": [attribute.values for attribute in attributes],
    }
    return LocalInputs(ids, terms, members)


def _unite_ids(members: dict[str, tuple[Files, io.Dataset]]) -> pl.Series:
    ids = pl.concat([dataset.ids for _, dataset in members.values()])
    return ids.filter(io.normalize_ids(ids).is_first_distinct())


def _count_groups(members: dict[str, tuple[Files, io.Dataset]]) -> dict[str, list[int]]:
    return {
        name: [max(2, len(attribute.values)) for attribute in dataset.nodes.attributes]
        for name, (files, dataset) in members.items()
        if files.group_columns
    }


def _infer_columns(
    table: io.FeatureTable,
    describe_row: Callable[[int], str],
    missing: Sequence[str],
    holder: str | None,
) -> list[Column]:
    """Return the columns that `faircut table` would use."""
    cells, columns = table.cells, []
    plan = create_plan(
        cells, table.excluded, table.categorical, missing, describe_row, decimal=table.decimal
    )
    for feature in plan.features:
        if isinstance(feature, NumericFeature):
            limit = float(np.nanmax(np.abs(feature.read_values(cells[feature.name]))))
            columns.append(Column(feature.name, limit, holder=holder))
        elif isinstance(feature, CategoricalFeature):
            categories = tuple(category or "" for category in feature.categories)
            columns.append(Column(feature.name, categories=categories, holder=holder))
        else:
            raise InputError(f"A secure study cannot use the vector column {feature.name!r}.")
    return columns
