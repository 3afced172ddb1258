"""The fitted encoding of every column of a table.

A table is a polars frame, a pandas frame with text column names, or a dict of arrays.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from faircut.core.errors import InputError
from faircut.core.validation import validate_choice
from faircut.preprocessing.columns import get_column_names, read_text_column
from faircut.preprocessing.features import (
    CategoricalFeature,
    CellError,
    Feature,
    NumericFeature,
    UnusedColumn,
    VectorFeature,
)
from faircut.preprocessing.inference import fit_categorical_feature, infer_feature
from faircut.runtime.memory import require_memory

SCALES = ("standard", "none")

type RowDescriber = Callable[[int], str]


def _describe_row_index(row_index: int) -> str:
    return f"The row at position {row_index}"


class Plan(msgspec.Struct, frozen=True):
    """The encoding of each column, in the table's order. Of an unused column, only the name."""

    columns: tuple[NumericFeature | CategoricalFeature | VectorFeature | UnusedColumn, ...]

    @property
    def features(self) -> list[Feature]:
        return [column for column in self.columns if not isinstance(column, UnusedColumn)]

    @property
    def feature_names(self) -> list[str]:
        """The names of the matrix's columns."""
        return [name for feature in self.features for name in feature.feature_names]

    def transform(self, table: Any, describe_row: RowDescriber = _describe_row_index) -> np.ndarray:
        """Return a finite matrix. Columns are matched by name, and unused ones may be absent."""
        _validate_names([feature.name for feature in self.features], table)
        row_count, feature_count = len(table[self.features[0].name]), len(self.feature_names)
        require_memory(
            8 * row_count * feature_count,
            f"Encoding {row_count:,} rows as {feature_count:,} features",
            "Use a machine with more memory, or exclude the columns that have many categories.",
        )
        matrix = np.zeros((row_count, feature_count), order="F")
        start = 0
        with _describe_cell_errors(describe_row):
            for feature in self.features:
                stop = start + len(feature.feature_names)
                feature.encode(table[feature.name], matrix[:, start:stop])
                start = stop
        return matrix

    def read_values(self, table: Any) -> dict[str, np.ndarray]:
        """Return the scalar features in their own units: floats with NaN, or text with None."""
        return {
            feature.name: feature.read_values(table[feature.name])
            for feature in self.features
            if not isinstance(feature, VectorFeature)
        }

    def describe(self) -> dict[str, str]:
        return {column.name: column.describe() for column in self.columns}

    def to_dict(self) -> dict[str, dict[str, Any]]:
        return {column.name: column.to_dict() for column in self.columns}


def create_plan(
    table: Any,
    unused: Mapping[str, str],
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    describe_row: RowDescriber = _describe_row_index,
    scale: str = "standard",
    decimal: str | None = None,
) -> Plan:
    """Fit the encoding of a table.

    Parameters
    ----------
    table : data frame or dict of arrays
    unused : mapping
        The reason for excluding each column that must not be a feature.
    categorical : sequence of str
        Columns to encode as categories whatever they hold.
    missing : sequence of str
        Additional markers of a missing value among numbers.
    describe_row : callable
        Names a row, given its index, in error messages.
    scale : {"standard", "none"}
    decimal : {".", ",", None}
        The decimal separator of numbers in text. None infers it for each column.
    """
    validate_choice("scale", scale, SCALES)
    _validate_names([*unused, *categorical], table)

    def fit_column(name: str) -> Feature | UnusedColumn:
        if name in unused:
            return UnusedColumn(name, unused[name])
        if name in categorical:
            return fit_categorical_feature(read_text_column(name, table[name]))
        return infer_feature(name, table[name], missing, scale == "standard", decimal)

    with _describe_cell_errors(describe_row):
        plan = Plan(tuple(map(fit_column, get_column_names(table))))
    if not plan.features:
        reasons = "; ".join(f"{name!r} is {text}" for name, text in plan.describe().items())
        raise InputError(f"No column is left to cluster by: {reasons[:1000]}.")
    return plan


def _validate_names(names: Sequence[str], table: Any) -> None:
    present = dict.fromkeys(get_column_names(table))
    for name in names:
        if name not in present:
            columns = ", ".join(map(repr, list(present)[:50]))
            raise InputError(f"The table has no column {name!r}. Its columns are {columns}.")


@contextmanager
def _describe_cell_errors(describe_row: RowDescriber) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise InputError(f"{describe_row(error.row_index)} {error.reason}.") from error
