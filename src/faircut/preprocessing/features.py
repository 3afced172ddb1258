"""The encoding of one column: a number, an indicator for each category, a vector, or nothing.

The mean squared difference between two rows is 2 for a standardized number or vector, and so is
the squared distance between two categories. That gives all columns a similar weight.
"""

import re
from datetime import timedelta
from typing import Any

import msgspec
import numpy as np

from faircut.constraints.group_encoding import recode_groups
from faircut.core.errors import InputError
from faircut.core.formatting import format_count
from faircut.preprocessing.columns import (
    NestedColumn,
    NumberColumn,
    TextColumn,
    read_column,
    read_text_column,
)
from faircut.preprocessing.decimals import parse_decimals
from faircut.preprocessing.notation import EPOCH, Notation


class CellError(InputError):
    """A cell that is invalid in its column. The caller knows how to describe the row."""

    def __init__(self, row_index: int | np.integer, column: str, reason: str) -> None:
        super().__init__(row_index, column, reason)
        self.row_index, self.column, self.reason = int(row_index), column, reason


class UnusedColumn(msgspec.Struct, frozen=True, tag="unused"):
    """A column that is not a feature."""

    name: str
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return {"use": "none", "reason": self.reason}

    def describe(self) -> str:
        return f"not used: {self.reason}"


class NumericFeature(msgspec.Struct, frozen=True, tag="numeric"):
    """Numbers, dates or times. Missing values get the median before standardization."""

    name: str
    notation: Notation
    median: float
    mean: float
    deviation: float
    missing_count: int
    is_scaled: bool = True

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def read_values(self, cells: Any) -> np.ndarray:
        """Return a series or array as floats, with NaN for a missing value."""
        column = read_column(self.name, cells, keep_text=bool(self.notation.decimal_comma))
        if isinstance(column, NestedColumn):
            raise CellError(
                0, self.name, f"has a list among the numbers of the column {self.name!r}"
            )
        return parse_column(column, self.notation)

    def encode(self, cells: Any, out: np.ndarray) -> None:
        values = np.nan_to_num(self.read_values(cells), nan=self.median)
        out[:, 0] = (values - self.mean) / self.deviation if self.is_scaled else values

    def to_dict(self) -> dict[str, Any]:
        return {
            "use": "date" if self.notation.date_format else "number",
            "mean": self.mean,
            "standard_deviation": self.deviation,
            "gaps": self.missing_count,
            "median": self.median,
        }

    def describe(self) -> str:
        if self.notation.date_format:
            kind, median = "date", str(EPOCH + timedelta(self.median))
        else:
            unit = "hours" if self.notation.colon_count else self.notation.unit.strip()
            kind, median = f"number in {unit}" if unit else "number", f"{self.median:.7g}"
        text = f"{kind}, {'scaled' if self.is_scaled else 'not scaled'}"
        filled = f"{format_count(self.missing_count, 'missing value')} filled with the median"
        return f"{text}; {filled}, {median}" if self.missing_count else text


class CategoricalFeature(msgspec.Struct, frozen=True, tag="categorical"):
    """Text. Each of ``categories`` gets an indicator; None stands for a missing value."""

    name: str
    categories: tuple[str | None, ...]
    rare_count: int
    missing_count: int
    spellings: dict[str, list[str]]

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={category or ''}" for category in self.categories]

    def read_values(self, cells: Any) -> np.ndarray:
        """Return an object array of text with merged spellings, and None for a missing value."""
        column = read_text_column(self.name, cells)
        merged = {form: category for category, forms in self.spellings.items() for form in forms}
        values = [merged.get(spelling, spelling) for spelling in column.spellings]
        return np.array([*values, None], dtype=object)[column.codes]

    def encode(self, cells: Any, out: np.ndarray) -> None:
        found = read_text_column(self.name, cells).merge_spellings()
        indicators = recode_groups(found, tuple(text or "" for text in self.categories))[0].codes
        indicators[found.codes < 0] = self.categories.index(None) if None in self.categories else -1
        rows = np.flatnonzero(indicators >= 0)
        out[rows, indicators[rows]] = 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "use": "categories",
            "categories": [category for category in self.categories if category is not None],
            "rare_categories": self.rare_count,
            "gaps": self.missing_count,
            "merged_spellings": self.spellings,
        }

    def describe(self) -> str:
        category_count = len(self.categories) - (None in self.categories) + self.rare_count
        parts = [f"{category_count:,} categories"]
        if self.rare_count:
            parts.append(f"the {self.rare_count:,} rarest merged")
        if self.missing_count:
            parts.append(f"one more for {format_count(self.missing_count, 'missing value')}")
        merged = [" = ".join(map(repr, forms)) for forms in self.spellings.values()]
        return "; ".join(parts + merged[:3] + ["…"] * (len(merged) > 3))


class VectorFeature(msgspec.Struct, frozen=True, tag="vector"):
    """Numeric vectors, such as embeddings. One ``divisor`` for all components preserves angles."""

    name: str
    dimension: int
    divisor: float

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(self.dimension)]

    def encode(self, cells: Any, out: np.ndarray) -> None:
        column = read_column(self.name, cells)
        vectors = column.vectors if isinstance(column, NestedColumn) else None
        if vectors is None or vectors.shape[1:] != (self.dimension,):
            raise InputError(f"{self.name!r} must hold vectors of {self.dimension:,} numbers.")
        validate_vectors(self.name, vectors)
        np.divide(vectors, self.divisor, out=out, dtype=np.float64)

    def to_dict(self) -> dict[str, Any]:
        return {"use": "vector", "dimension": self.dimension, "divisor": self.divisor}

    def describe(self) -> str:
        scaling = "not scaled" if self.divisor == 1 else "scaled as a whole"
        return f"vector of {format_count(self.dimension, 'number')}, {scaling}"


type Feature = NumericFeature | CategoricalFeature | VectorFeature


def validate_vectors(name: str, vectors: np.ndarray) -> None:
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        raise CellError(is_finite.argmin(), name, f"has a missing or infinite value in {name!r}")


def parse_column(column: NumberColumn | TextColumn, notation: Notation) -> np.ndarray:
    """Return floats, with NaN for a missing value. Any other non-numeric cell is a CellError."""
    if isinstance(column, NumberColumn):
        values = column.values.astype(np.float64)
    else:
        parsed = notation.parse_spellings(column.spellings)
        for code in np.flatnonzero(np.isnan(parsed)):
            if not notation.is_missing(spelling := column.spellings[code]):
                reason = _explain_invalid_cell(spelling, column.name, notation)
                raise CellError(np.argmax(column.codes == code), column.name, reason)
        values = np.append(parsed, np.nan)[column.codes]
    sentinels = parse_decimals(notation.missing_markers, decimal_comma=False)  # such as -999
    values[np.isin(values, sentinels[~np.isnan(sentinels)])] = np.nan
    if (is_infinite := np.isinf(values)).any():
        reason = f"has an infinite number in the column {column.name!r}"
        raise CellError(is_infinite.argmax(), column.name, reason)
    return values


def _explain_invalid_cell(cell: str, name: str, notation: Notation) -> str:
    if notation.date_format:
        return (
            f"has {cell!r} among the dates of the column {name!r}. Write dates as 2024-12-31, "
            "which is unambiguous, or exclude the column (--ignore)"
        )
    if notation.colon_count:
        return (
            f"has {cell!r} among the times of the column {name!r}. Write all as 14:05 or all as "
            "14:05:30, declare it a missing value (--missing), or exclude the column (--ignore)"
        )
    if re.fullmatch(r"[^\d,]*\d{1,3},\d{3}\D*", cell):
        return (
            f"has {cell!r} in the column {name!r}, and the other rows do not determine what its "
            "comma means. Give the decimal separator (--decimal), or omit thousands separators"
        )
    return (
        f"has {cell!r} among the numbers of the column {name!r}. Correct it, declare it a missing "
        "value (--missing), or encode the column as categories (--categorical)"
    )
