"""Parsing of numbers that have a decimal point or a decimal comma."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

_EXPONENT = r"(?:e[+-]?\d+)?"
_WITH_POINT = re.compile(
    rf"[+-]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d*)?|inf(?:inity)?)",
    re.ASCII | re.IGNORECASE,
)
_WITH_COMMA = re.compile(
    rf"[+-]?(?:(?:\d+(?:,\d+)?|,\d+){_EXPONENT}|[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d*)?)",
    re.ASCII | re.IGNORECASE,
)
_ACCOUNTING_NEGATIVE = re.compile(r"^\(\s*([^()]+?)\s*\)$|^([^-]+)-$")  # (3.2) or 3.2-
_THOUSANDS_SEPARATOR = re.compile(r"\b[ '’](\d{3})\b")


def parse_both_ways(spellings: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the values under a decimal point and under a decimal comma; NaN if invalid."""
    with_point, with_comma = [], []
    for spelling in spellings:
        text = unicodedata.normalize("NFKC", spelling).replace("−", "-")
        text = _THOUSANDS_SEPARATOR.sub(r"\1", text)
        if text.endswith((")", "-")):
            text = _ACCOUNTING_NEGATIVE.sub(r"-\1\2", text)
        is_valid = _WITH_POINT.fullmatch(text)
        with_point.append(float(text.replace(",", "")) if is_valid else math.nan)
        is_valid = _WITH_COMMA.fullmatch(text)
        with_comma.append(float(text.replace(".", "").replace(",", ".")) if is_valid else math.nan)
    return np.array(with_point), np.array(with_comma)


def detect_decimal_comma(with_point: np.ndarray, with_comma: np.ndarray) -> bool | None:
    """Return whether more spellings parse with a decimal comma, or None for a tie."""
    surplus = int(np.isnan(with_point).sum() - np.isnan(with_comma).sum())
    return surplus > 0 if surplus else None


def parse_decimals(spellings: Sequence[str], decimal_comma: bool | None) -> np.ndarray:
    """Return the values, with NaN for a spelling that is invalid or ambiguous, such as 1,234."""
    with_point, with_comma = parse_both_ways(spellings)
    is_ambiguous = abs(with_point - with_comma) > 0
    if decimal_comma is None:
        decimal_comma = detect_decimal_comma(with_point, with_comma)
    if decimal_comma is None:
        has_comma = np.array(["," in spelling for spelling in spellings], dtype=bool)
        return np.where(is_ambiguous & has_comma, np.nan, with_point)
    expected, other = (with_comma, with_point) if decimal_comma else (with_point, with_comma)
    # New rows may use the other separator throughout. That is safe if no value depends on it.
    is_switched = not is_ambiguous.any() and np.isnan(other).sum() < np.isnan(expected).sum()
    return other if is_switched else expected
