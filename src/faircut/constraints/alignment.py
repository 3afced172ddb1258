"""Alignment of per-node Python inputs (arrays, Series, frames, mappings) to the node order."""

from collections.abc import Hashable, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np

from faircut.core.errors import InputError

type NodeNames = Sequence[Hashable] | None


def split_columns(parameter: str, columns: Any, default_name: str) -> list[tuple[str, Any]]:
    """Return the (name, column) pairs of one column, a frame, a matrix, or a list of Series."""
    if isinstance(columns, Mapping):
        is_table = all(isinstance(item, Mapping) or np.ndim(item) == 1 for item in columns.values())
        if columns and is_table:
            return [(str(name), column) for name, column in columns.items()]
    elif hasattr(columns, "columns"):
        if not 0 < len(set(columns.columns)) == len(columns.columns):
            raise InputError(
                f"{parameter} must have at least one column, and distinct column names; got "
                f"{list(columns.columns)[:10]}."
            )
        return [(str(name), columns[name]) for name in columns.columns]
    elif isinstance(columns, list | tuple):
        if columns and all(_is_series(item) for item in columns):
            return [
                (_get_name(column, f"{default_name} {number}"), column)
                for number, column in enumerate(columns, 1)
            ]
        columns = np.array(columns, dtype=object)  # otherwise NaN among text becomes "nan"
    if getattr(columns, "ndim", 1) == 2:
        return [(f"{default_name} {number}", item) for number, item in enumerate(columns.T, 1)]
    return [(_get_name(columns, default_name), columns)]


def align_column(
    name: str, column: Any, names: NodeNames, *, is_partial: bool = False
) -> np.ndarray:
    """Return one value per node.

    A pandas index or a mapping's keys are matched to ``names``; other inputs are in node order.
    If the column ``is_partial``, a node that it lacks gets None instead of raising InputError.
    """
    if isinstance(column, Mapping):
        column = _select(name, column, range(len(column)) if names is None else names, is_partial)
    elif hasattr(column, "iloc"):
        if names is None:
            _validate_positional_index(name, column.index)
        if names is not None and not _has_index(column, names):
            if not column.index.is_unique:
                duplicate = column.index[column.index.duplicated()].tolist()[0]
                raise InputError(f"The index of {name!r} lists the node {duplicate!r} twice.")
            column = _select(name, column.to_dict(), names, is_partial)
        elif not isinstance(column.dtype, np.dtype):
            column = column.to_numpy(dtype=object, na_value=None)
    elif isinstance(column, np.ma.MaskedArray):
        column = column.tolist()
    elif isinstance(column, ValuesView | tuple):
        column = list(column)
    values = np.array(column, dtype=object) if isinstance(column, list) else np.asarray(column)
    if values.ndim != 1:
        raise InputError(f"{name!r} must have one value for each node; got {column!r:.60}.")
    return values


def _is_series(item: Any) -> bool:
    return hasattr(item, "to_numpy") and hasattr(item, "name") and len(item.shape) == 1


def _get_name(column: Any, default_name: str) -> str:
    name = getattr(column, "name", None)
    return default_name if name in (None, "") else str(name)


def _has_index(series: Any, names: Any) -> bool:
    if hasattr(names, "equals") and hasattr(names, "is_monotonic_increasing"):
        return bool(series.index.equals(names))  # avoids boxing a large pandas index
    return bool(series.index.tolist() == list(names))


def _validate_positional_index(name: str, index: Any) -> None:
    """Reject shuffled row numbers, for which matching by position and by index disagree."""
    if index.dtype.kind in "iu" and index.is_unique and not index.is_monotonic_increasing:
        raise InputError(
            f"The index of {name!r} starts with {index[:5].tolist()}, but the other input has no "
            "index to match it to. Pass .to_numpy() if both are in the same order, or "
            ".sort_index() if the other input is in index order."
        )


def _select(
    name: str, column: Mapping[Any, Any], names: Sequence[Hashable], is_partial: bool
) -> list[Any]:
    missing = [node for node in names if node not in column]
    if missing and (not is_partial or (column and len(missing) == len(names))):
        raise InputError(
            f"{name!r} is matched to the nodes by name, but has no entry for {len(missing):,} of "
            f"them. The nodes include {missing[:3]}; {name!r} has {list(column)[:3]}. Give None "
            "for a missing value, or pass a plain array in node order."
        )
    return [column.get(node) for node in names]
