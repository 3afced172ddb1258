"""Encode a member's table columns as integers, by the study's public schema."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from faircut.constraints.group_encoding import recode_groups
from faircut.core.errors import FaircutWarning, InputError
from faircut.io import FeatureTable, format_examples, normalize_name
from faircut.preprocessing.columns import read_text_column
from faircut.preprocessing.features import CategoricalFeature, CellError, NumericFeature
from faircut.preprocessing.notation import create_plain_notation, infer_notation
from faircut.runtime.context import RunContext
from faircut.secure.pipeline.table import NUMBER_BITS
from faircut.secure.study.schema import Column

# The values of a non-constant numeric column must span this many quantization steps.
_MIN_STEP_COUNT = 2**8


def encode_columns(
    table: FeatureTable, columns: Sequence[Column], missing: Sequence[str], context: RunContext
) -> dict[str, np.ndarray]:
    """Return the matrices "numbers", "present" and "indicators", with one column per row."""
    row_count = len(table.cells)
    values, indicators = [np.empty((0, row_count))], [np.empty((0, row_count), dtype=bool)]
    for column in columns:
        cells = find_column(table, column.name)
        if reason := table.excluded.get(cells.name):
            raise InputError(f"{column.name!r} is a column of the study, but also {reason}.")
        if column.categories:
            indicators.append(_encode_categories(table, cells, column, context))
        else:
            values.append(_quantize_numbers(table, cells, column, missing)[None])
    numbers = np.vstack(values)
    return {
        "numbers": np.nan_to_num(numbers).astype(np.int64),
        "present": ~np.isnan(numbers),
        "indicators": np.vstack(indicators),
    }


def encode_named_groups(table: FeatureTable, name: str, group_names: tuple[str, ...]) -> np.ndarray:
    """Return one 0/1 row per group, for a split by rows."""
    attribute = read_text_column(name, find_column(table, name)).merge_spellings()
    attribute, unlisted = recode_groups(attribute, group_names)
    if unlisted:
        raise InputError(
            f"{name!r} in {table.path} has {format_examples(pl.Series(unlisted))}, but the study's "
            f"groups are {', '.join(map(repr, group_names))}. Leave an unknown group empty."
        )
    return np.arange(len(group_names))[:, None] == attribute.codes


def find_column(table: FeatureTable, name: str) -> pl.Series:
    names = table.cells.columns
    matches = (
        [name] if name in names else [x for x in names if normalize_name(x) == normalize_name(name)]
    )
    if len(matches) != 1:
        listed = ", ".join(map(repr, names[:50]))
        raise InputError(f"{table.path} needs one column {name!r}. Its columns are {listed}.")
    return table.cells[matches[0]]


def _quantize_numbers(
    table: FeatureTable, cells: pl.Series, column: Column, missing: Sequence[str]
) -> np.ndarray:
    """Return integer multiples of the column's quantization step, with NaN for missing values."""
    notation = None
    if cells.dtype != pl.Duration:
        notation = infer_notation(read_text_column(cells.name, cells), missing, table.decimal)
    notation = notation or create_plain_notation(missing, table.decimal)
    try:
        values = NumericFeature(cells.name, notation, 0, 0, 1, 0).read_values(cells)
    except CellError as error:
        raise InputError(f"{table.describe_row(int(error.row_index))} {error.reason}.") from None
    for index in np.flatnonzero(np.abs(values) > column.limit)[:1].tolist():
        raise InputError(
            f"{table.describe_row(index)} has {values[index]:g} in {column.name!r}, but the "
            f"study's limit for that column is {column.limit:g}."
        )
    steps = values / column.limit * 2**NUMBER_BITS
    known = steps[~np.isnan(steps)]
    if len(known) and 0 < np.ptp(known) < _MIN_STEP_COUNT:
        raise InputError(
            f"The values of {column.name!r} in {table.path} differ too little for the study's "
            f"limit of {column.limit:g}. Agree on a lower one: --number {column.name}=LIMIT."
        )
    return np.rint(steps)


def _encode_categories(
    table: FeatureTable, cells: pl.Series, column: Column, context: RunContext
) -> np.ndarray:
    indicators = np.zeros((len(cells), len(column.categories)), dtype=bool)
    categories = tuple(category or None for category in column.categories)
    CategoricalFeature(cells.name, categories, 0, 0, {}).encode(cells, indicators)
    unlisted = cells.filter(pl.Series(indicators.sum(axis=1)) == 0).drop_nulls().cast(pl.String)
    if len(unlisted):
        message = (
            f"{column.name!r} in {table.path} has values that the study does not list: "
            f"{format_examples(unlisted.unique(maintain_order=True))}. They count as one more "
            "category."
        )
        context.emit_warning(FaircutWarning(message))
    return indicators.T
