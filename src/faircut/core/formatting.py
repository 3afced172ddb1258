"""Formatting of numbers in messages and summaries."""

import math


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 node" or "1,200 nodes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_number(value: float, deviation: float) -> str:
    """Format ``value`` with enough decimals to resolve a tenth of ``deviation``."""
    decimals = max(0, 1 - math.floor(math.log10(deviation)))
    return f"{value:z,.{decimals}f}" if decimals <= 6 else f"{value:.6g}"


def format_ratio(ratio: float) -> str:
    """Round down to three decimals, so that a ratio below a bound never appears to meet it."""
    return f"{math.floor(round(ratio * 1000, 6)) / 1000:.3f}"
