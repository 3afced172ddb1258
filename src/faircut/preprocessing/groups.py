"""Encoding of a polars text column as a protected attribute."""

import polars as pl

from faircut.constraints.group_encoding import encode_groups
from faircut.constraints.groups import Attribute


def encode_text_column(name: str, cells: pl.Series, *, is_complete: bool) -> Attribute:
    """Apply :func:`encode_groups` to a String column."""
    cells = cells.fill_null("")
    distinct = cells.unique()
    codes = cells.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int32)
    return encode_groups(name, distinct.to_list(), codes.to_numpy(), is_complete=is_complete)
