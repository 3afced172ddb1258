"""Parsers of option values."""

import csv
import re
from typing import Any

from typer import BadParameter

MAX_SWEEP_CLUSTER_COUNTS = 100
_RANGE_PATTERN = r"\s*([0-9]{1,15})\s*(?:[-–]\s*([0-9]{1,15})\s*)?"


def reject_empty_text(value: Any) -> Any:
    """Prevent an unset shell variable from silently dropping a rule or an output."""
    if value == "":
        raise BadParameter("the value is empty.")
    return value


def parse_cluster_count(text: str) -> int | str:
    if text.lower() == "auto":
        return "auto"
    if not re.fullmatch("[0-9]{1,15}", text) or int(text) < 1:
        raise BadParameter(f"expected a positive integer or 'auto'; got {text!r}.")
    return int(text)


def parse_cluster_counts(text: str) -> tuple[int, ...]:
    """Parse integers and ranges, such as "3-6,8"."""
    counts: set[int] = set()
    for item in text.split(","):
        first, last = _parse_range(item, "3-10 or 4,6,8")
        counts.update(range(first, last + 1)[: MAX_SWEEP_CLUSTER_COUNTS + 1])
    if 0 in counts or len(counts) > MAX_SWEEP_CLUSTER_COUNTS:
        raise BadParameter(
            f"expected at most {MAX_SWEEP_CLUSTER_COUNTS} positive integers; got {text!r}."
        )
    return tuple(sorted(counts))


def parse_balance(text: str | float) -> float | None:
    if str(text).strip().lower() == "none":
        return None
    try:
        if 0 < float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise BadParameter(f"expected a number above 0 and at most 1, or 'none'; got {text!r}.")


def parse_balances(text: str) -> tuple[float | None, ...]:
    return tuple(dict.fromkeys(map(parse_balance, text.split(","))))


def parse_numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise BadParameter(f"expected numbers separated by commas; got {text!r}.") from None


def parse_sizes(text: str) -> Any:
    """Parse one CSV row such as "7A=32,7B=28-30" to a dict, or "32,28-30" to a list."""
    names, sizes = [], []
    for item in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True)):
        name, _, size = item.rpartition("=")
        lower, upper = _parse_range(size, "7A=32,7B=28-30")
        names.append(name.strip())
        sizes.append(lower if lower == upper else (lower, upper))
    if not any(names):
        return sizes
    if not all(names) or len(set(names)) < len(names):
        raise BadParameter(f"expected a distinct name for every size, or none; got {text!r}.")
    return dict(zip(names, sizes, strict=True))


def _parse_range(text: str, example: str) -> tuple[int, int]:
    match = re.fullmatch(_RANGE_PATTERN, text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise BadParameter(f"expected an integer or a range, as in {example}; got {text!r}.")
    return int(match[1]), int(match[2] or match[1])
