"""Columns of a polars frame, a pandas frame or a dict of arrays, as NumPy arrays.

Preprocessing computes with NumPy and Python only: polars' thread pool deadlocks in a forked child.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faircut.constraints.group_encoding import encode_groups, is_missing
from faircut.constraints.groups import Attribute
from faircut.core.errors import InputError


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Dictionary-encoded text.

    Attributes
    ----------
    name : str
    spellings : list of str
        Distinct, stripped and non-empty, in order of first occurrence.
    codes : ndarray of shape (row_count,)
        Indices into ``spellings``, or -1 for an empty cell.
    is_categorical : bool
        Whether the source had a categorical type, which is never parsed as numbers.
    """

    name: str
    spellings: list[str]
    codes: np.ndarray
    is_categorical: bool = False

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[Any], is_categorical: bool = False) -> Self:
        indices: dict[str, int] = {"": -1}
        codes = [indices.setdefault(_format_cell(cell), len(indices) - 1) for cell in cells]
        return cls(name, list(indices)[1:], np.array(codes, dtype=np.int64), is_categorical)

    def count_spellings(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.spellings) + 1)[1:]

    def merge_spellings(self) -> Attribute:
        """Return the categories, merged by the rule for protected groups."""
        return encode_groups(self.name, ["", *self.spellings], self.codes + 1, is_complete=False)


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """Integers or floats, with NaN for a missing value. Durations are in seconds."""

    name: str
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class NestedColumn:
    """Non-scalar cells. ``vectors`` is None unless all are numeric vectors of one length."""

    name: str
    vectors: np.ndarray | None


type Column = TextColumn | NumberColumn | NestedColumn


def get_column_names(table: Any) -> list[str]:
    return list(getattr(table, "columns", table))


def read_column(name: str, values: Any, keep_text: bool = False) -> Column:
    """Convert a polars Series, a pandas Series or an array.

    Unless ``keep_text`` is set, plain numeric text and nullable integers may become floats.
    """
    if hasattr(values, "null_count"):
        return _read_polars(name, values, keep_text)
    if hasattr(values, "iloc") and not isinstance(values.dtype, np.dtype):
        if values.dtype.kind == "f" or (values.dtype.kind in "iu" and not keep_text):
            return NumberColumn(name, values.to_numpy(dtype=float, na_value=np.nan))
        cells = values.astype(object).to_numpy(na_value=None)
        return _read_objects(name, cells.tolist(), values.dtype.name == "category")
    return _read_array(name, np.asarray(values))


def read_text_column(name: str, values: Any) -> TextColumn:
    """Convert a column of any type to text, as a file would spell it."""
    column = read_column(name, values, keep_text=True)
    if isinstance(column, TextColumn):
        return column
    if isinstance(column, NestedColumn):
        raise InputError(f"The cells of the column {name!r} are not single values.")
    # Iteration keeps NumPy's scalar types, so that a float32 is spelled with its own precision.
    return TextColumn.from_cells(name, column.values)


def _read_polars(name: str, series: Any, keep_text: bool) -> Column:
    import polars as pl

    dtype = series.dtype
    if isinstance(dtype, pl.List) and len(lengths := series.list.len().drop_nulls().unique()) == 1:
        series = series.list.to_array(lengths[0])
    if isinstance(series.dtype, pl.Array) and dtype.inner.is_numeric():
        return NestedColumn(name, series.to_numpy())
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return NestedColumn(name, None)
    if dtype == pl.Decimal:
        return NumberColumn(name, series.cast(pl.Float64).to_numpy())
    if dtype == pl.Duration or dtype.is_float():
        return _read_array(name, series.to_numpy())
    if not keep_text and (dtype.is_integer() or dtype == pl.String):
        numbers = series.cast(pl.Float64, strict=False)
        if numbers.null_count() == series.null_count():
            return NumberColumn(name, numbers.to_numpy())
    cells = series.cast(pl.String).to_list()
    return TextColumn.from_cells(name, cells, dtype in (pl.Categorical, pl.Enum))


def _read_array(name: str, array: np.ndarray) -> Column:
    match array.dtype.kind:
        case "i" | "u" | "f":
            return NumberColumn(name, array)
        case "m":
            return NumberColumn(name, array / np.timedelta64(1, "s"))
        case "M":
            array = np.where(np.isnat(array), "", array.astype(str))
        case "b":
            array = np.where(array, "true", "false")
    return _read_objects(name, array.tolist())


def _read_objects(name: str, cells: list[Any], is_categorical: bool = False) -> Column:
    lengths = {len(cell) for cell in cells if isinstance(cell, list | np.ndarray)}
    if not lengths:
        return TextColumn.from_cells(name, cells, is_categorical)
    if len(lengths) > 1:
        return NestedColumn(name, None)
    missing = np.full(lengths.pop(), np.nan)
    vectors = np.array([cell if isinstance(cell, list | np.ndarray) else missing for cell in cells])
    return NestedColumn(name, vectors if vectors.dtype.kind in "iuf" else None)


def _format_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if is_missing(cell):
        return ""
    # One missing value turns a column of integers into floats, so 1.0 is spelled "1".
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)
