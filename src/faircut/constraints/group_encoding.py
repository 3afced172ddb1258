"""The rules that turn a column's distinct values into groups, for files and Python objects."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from faircut.constraints.groups import Attribute

BLANK_GROUP = "(blank)"
EXCEL_ERROR = r"^#(N/A|DIV/0!|[A-Z]+[!?])$"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")


def encode_groups(
    name: str, distinct: Sequence[Any], codes: np.ndarray, *, is_complete: bool
) -> Attribute:
    """Build an attribute from the column ``distinct[codes]``.

    Values with equal :func:`normalize_value` form one group, named by its most frequent spelling.
    Missing values and spreadsheet errors are unknown. If the column ``is_complete``, that is, it
    covers the whole population, and has one value beside blanks, the blanks form a second group.
    """
    counts = np.bincount(codes, minlength=len(distinct))
    is_blank = np.array([is_missing(value) for value in distinct], dtype=bool)
    variants: dict[Hashable, list[int]] = {}
    for index in np.flatnonzero(~is_blank).tolist():
        value = distinct[index]
        if not (isinstance(value, str) and re.match(EXCEL_ERROR, value)):
            variants.setdefault(normalize_value(value), []).append(index)

    group_codes = np.full(len(distinct), -1, dtype=np.int32)
    values, spellings = [], {}
    for code, key in enumerate(sorted(variants, key=_get_sort_key)):
        indices = sorted(variants[key], key=lambda index: (-counts[index], str(distinct[index])))
        group_codes[indices] = code
        values.append(distinct[indices[0]])
        if len(indices) > 1:
            spellings[values[-1]] = [distinct[index] for index in indices]
    if is_complete and len(values) == 1 and counts[is_blank].any():
        group_codes[is_blank] = 1
        values.append(BLANK_GROUP)
    return Attribute(name, tuple(values), group_codes[codes], spellings)


def recode_groups(attribute: Attribute, values: tuple[Any, ...]) -> tuple[Attribute, list[Any]]:
    """Express an attribute in the groups ``values``. Also return its groups that are not there.

    Numbers match their text, so that groups read from a file match those of a data frame.
    """
    indices = {_format_key(value): index for index, value in enumerate(values)}
    codes = [
        values.index(value) if value in values else indices.get(_format_key(value), -1)
        for value in attribute.values
    ]
    unmatched = [value for value, code in zip(attribute.values, codes, strict=True) if code < 0]
    mapping = np.array([*codes, indices.get(BLANK_GROUP, -1)], dtype=np.int32)
    return replace(attribute, values=values, codes=mapping[attribute.codes]), unmatched


def normalize_value(value: Any) -> Hashable:
    """Remove differences of case, spacing, Unicode form and a final period from text."""
    if not isinstance(value, str):
        return value
    text = " ".join(unicodedata.normalize("NFKC", value).lower().split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def is_missing(value: Any) -> bool:
    """Return whether a value is None, NaN, NaT, pandas' NA or blank text."""
    if isinstance(value, str | bytes):
        return not value.strip()
    # NaN and NaT differ from themselves, and comparing pandas' NA gives no bool.
    is_equal = value == value
    return value is None or not isinstance(is_equal, bool | np.bool_) or not is_equal


def _format_key(value: Any) -> Hashable:
    return normalize_value(str(value).removesuffix(".0" if isinstance(value, float) else ""))


def _get_sort_key(key: Any) -> tuple[bool, float, str]:
    """Order numbers and numeric text by value, before all other text."""
    is_number = isinstance(key, int | float | np.number) or bool(_NUMBER.fullmatch(str(key)))
    return not is_number, float(key) if is_number else 0.0, str(key)
