"""Selection of a column's encoding from its name, type and cells."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from faircut.preprocessing.columns import (
    NestedColumn,
    NumberColumn,
    TextColumn,
    read_column,
    read_text_column,
)
from faircut.preprocessing.features import (
    CategoricalFeature,
    Feature,
    NumericFeature,
    UnusedColumn,
    VectorFeature,
    parse_column,
    validate_vectors,
)
from faircut.preprocessing.notation import Notation, create_plain_notation, infer_notation

MAX_CATEGORY_COUNT = 50
# Text with more distinct values than this, most of them unique, is free text.
MAX_SMALL_VOCABULARY_SIZE = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[Dd]$|^(Unnamed: 0)?$")


def infer_feature(
    name: str, cells: Any, missing: Sequence[str], is_scaled: bool, decimal: str | None
) -> Feature | UnusedColumn:
    column = read_column(name, cells, keep_text=decimal == ",")
    if isinstance(column, NestedColumn):
        return _fit_vector_feature(column, is_scaled)
    if name.lower() == "id" or (_ID_NAME.search(name) and _has_unique_cells(name, cells)):
        return UnusedColumn(name, "an id")
    if isinstance(column, NumberColumn):
        return _fit_numeric_feature(column, create_plain_notation(missing, decimal), is_scaled)
    if not column.is_categorical and (notation := infer_notation(column, missing, decimal)):
        return _fit_numeric_feature(column, notation, is_scaled)
    distinct_count, present_count = len(column.spellings), np.count_nonzero(column.codes >= 0)
    is_unique = distinct_count == len(column.codes) > 2
    if is_unique or distinct_count > max(MAX_SMALL_VOCABULARY_SIZE, present_count / 2):
        return UnusedColumn(name, "text that differs from row to row, like a name")
    return fit_categorical_feature(column)


def fit_categorical_feature(column: TextColumn) -> CategoricalFeature | UnusedColumn:
    merged = column.merge_spellings()
    names = merged.values
    codes, first_rows, sizes = np.unique(merged.codes, return_index=True, return_counts=True)
    if len(codes) == 1:
        return UnusedColumn(column.name, "only one value" if names else "empty")
    # The order does not depend on spellings, so a table gives the same matrix from any format.
    ranked = [
        names[code] if code >= 0 else None for code in codes[np.lexsort((first_rows, -sizes))]
    ]
    rare = set([name for name in ranked if name is not None][MAX_CATEGORY_COUNT:])
    return CategoricalFeature(
        column.name,
        categories=tuple(name for name in ranked if name not in rare),
        rare_count=len(rare),
        missing_count=merged.unknown_count,
        spellings=dict(merged.spellings),
    )


def _has_unique_cells(name: str, cells: Any) -> bool:
    column = read_text_column(name, cells)  # as text, since floats merge integers above 2^53
    return len(column.spellings) + (column.codes < 0).any() == len(column.codes)


def _fit_numeric_feature(
    column: NumberColumn | TextColumn, notation: Notation, is_scaled: bool
) -> NumericFeature | UnusedColumn:
    values = parse_column(column, notation)
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return UnusedColumn(column.name, "empty")
    if known.min() == known.max():
        return UnusedColumn(column.name, "only one value")
    if len(known) == len(values) > 4 and known[0] in (0, 1) and (np.diff(known) == 1).all():
        return UnusedColumn(column.name, "it counts the rows")
    median = float(np.median(known))
    # Dividing by the magnitude keeps the squares from overflow and underflow.
    magnitude = float(np.abs(known).max())
    filled = np.nan_to_num(values, nan=median) / magnitude
    mean, deviation = float(filled.mean()) * magnitude, float(filled.std()) * magnitude
    missing_count = len(values) - len(known)
    return NumericFeature(column.name, notation, median, mean, deviation, missing_count, is_scaled)


def _fit_vector_feature(column: NestedColumn, is_scaled: bool) -> VectorFeature | UnusedColumn:
    vectors = column.vectors
    if vectors is None or vectors.ndim != 2:
        return UnusedColumn(column.name, "its cells are not single values or numeric vectors")
    validate_vectors(column.name, vectors)
    deviation = float(np.sqrt(vectors.var(axis=0, dtype=np.float64).sum()))
    if deviation == 0:
        return UnusedColumn(column.name, "only one value")
    return VectorFeature(column.name, vectors.shape[1], deviation if is_scaled else 1.0)
