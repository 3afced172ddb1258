"""The number format of a file."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from faircut.io.tabular.table import Table
from faircut.preprocessing.decimals import parse_both_ways

_MAX_SAMPLE_COUNT = 2000


def infer_decimal(table: Table, rows: pl.DataFrame, indices: Iterable[int]) -> str | None:
    """Return the decimal separator of most numbers in these columns, or None if none has one."""
    if table.grid.decimal:
        return table.grid.decimal
    columns = {i: rows[str(i)] for i in indices if rows[str(i)].dtype == pl.String}

    def is_used(separator: str) -> bool:
        return any(each.str.contains(separator, literal=True).any() for each in columns.values())

    has_semicolons = table.grid.delimiter == ";"
    if not has_semicolons and not is_used(","):
        return "." if is_used(".") else None
    votes, ambiguous = Counter[str](), list[tuple[int, str]]()
    for index, column in columns.items():
        cells = column.filter(column.str.contains_any([".", ","])).head(_MAX_SAMPLE_COUNT)
        digits = cells.str.replace_all(r"^[^\d\pL.,]+|\D+$", "")  # without a sign or a unit
        with_point, with_comma = parse_both_ways(digits.to_list())
        is_point, is_comma = ~np.isnan(with_point), ~np.isnan(with_comma)
        if 2 * (is_point | is_comma).sum() > len(cells):
            votes += Counter({".": (is_point > is_comma).sum(), ",": (is_comma > is_point).sum()})
            ambiguous += [(index, cell) for cell in cells.filter(is_point & is_comma)[:1]]
    if votes:
        # Between commas, a quoted "1,2" may be a list.
        return "." if votes["."] >= (1 if table.grid.delimiter == "," else votes[","]) else ","
    # Only numbers such as 1,234 remain. Beside integers, their separator may mark thousands.
    separators = ["," if "," in cell else "." for _, cell in ambiguous]
    for (index, cell), separator in zip(ambiguous, separators, strict=True):
        has_integers = (
            columns[index].str.contains(r"^\d+$" if separator == "," else r"^\d{3}$").any()
        )
        if len({*separators}) > 1 or (has_integers if has_semicolons else separator == ","):
            fault = "has the ambiguous number {}. Give --decimal . or --decimal ,"
            table.reject_rows(rows, columns[index] == cell, index, fault)
    return separators[0] if separators else None


def parse_weights(
    table: Table, rows: pl.DataFrame, index: int, decimal: str | None, remedy: str = "Correct it"
) -> np.ndarray:
    """Return a column of finite, non-negative numbers."""
    column = rows[str(index)]
    table.reject_rows(rows, column.is_null(), index, f"has no weight. {remedy}")
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        weights = column.cast(pl.Float64)
    else:
        text = table.get_text(rows, index)
        plain = text.str.replace_many([",", "."], [".", ","]) if decimal == "," else text
        weights = plain.cast(pl.Float64, strict=False)
        if len(others := weights.is_null().arg_true()):
            weights.scatter(others, parse_both_ways(text.gather(others).to_list())[decimal == ","])
    fault = f"has the weight {{}}, which is not a finite, non-negative number. {remedy}"
    table.reject_rows(rows, ~(weights.is_finite() & (weights >= 0)), index, fault)
    return weights.to_numpy()
