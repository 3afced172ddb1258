"""Protected attributes, and the balance of their groups across clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from faircut.core.errors import InputError

MAX_GROUP_COUNT = 1000
MAX_CELL_COUNT = 10_000
# A column with at most this many values is valid for any number of nodes.
ALWAYS_VALID_GROUP_COUNT = 6
MAX_FRACTIONAL_GROUP_COUNT = 50


@dataclass(frozen=True, eq=False)
class Attribute:
    """One protected attribute.

    Attributes
    ----------
    name : str
    values : tuple
        The groups.
    codes : ndarray of shape (node_count,)
        Each node's index into ``values``, or -1 if its group is unknown.
    spellings : dict of str to list of str
        The merged spellings of each group that had several.
    """

    name: str
    values: tuple[Any, ...]
    codes: np.ndarray
    spellings: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def counts(self) -> np.ndarray:
        """The size of each group."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @property
    def unknown_count(self) -> int:
        return len(self.codes) - int(self.counts.sum())

    def count_members(
        self, labels: np.ndarray, cluster_count: int, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the contingency table, of shape (cluster_count, group_count)."""
        width = len(self.values) + 1
        indices = np.asarray(labels, dtype=np.int64) * width + (self.codes + 1)
        return np.bincount(indices, weights, cluster_count * width).reshape(-1, width)[:, 1:]


def compute_table_balance(table: np.ndarray) -> float:
    """Return the balance of a contingency table of shape (cluster_count, group_count)."""
    return float(compute_cluster_balances(table).min()) if table.any() else 0.0


def compute_cluster_balances(table: np.ndarray) -> np.ndarray:
    """Return each cluster's balance, from a contingency table of counts or weights."""
    table = table[:, table.any(axis=0)].astype(np.promote_types(table.dtype, np.int64))
    # Exact products and one division, so that a balance of exactly 4/5 compares equal to 0.8.
    actual = table * table.sum()
    expected = np.outer(table.sum(axis=1), table.sum(axis=0))
    larger = np.maximum(actual, expected)
    return (np.minimum(actual, expected) / np.where(larger > 0, larger, 1)).min(axis=1)


def find_cells(attributes: Sequence[Attribute], node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Partition the nodes into cells, whose members have the same group in every attribute.

    Returns
    -------
    node_cells : ndarray of shape (node_count,)
    cell_codes : ndarray of shape (cell_count, attribute_count)
        Each cell's group in each attribute, or -1.
    """
    node_cells = np.zeros(node_count, dtype=np.int32)
    cell_codes = np.empty((1, 0), dtype=np.int32)
    for attribute in attributes:
        width = len(attribute.values) + 1
        keys, node_cells = factorize(node_cells.astype(np.int64) * width + attribute.codes + 1)
        cell_codes = np.column_stack([cell_codes[keys // width], keys % width - 1])
    if len(cell_codes) > MAX_CELL_COUNT:
        raise InputError(
            f"The attributes occur in {len(cell_codes):,} combinations; the limit is "
            f"{MAX_CELL_COUNT:,}. Balance fewer attributes, or merge their rare groups."
        )
    return node_cells, cell_codes


def combine_attributes(attributes: Sequence[Attribute]) -> Attribute:
    """Return the attribute whose groups are the combinations; a partial one is unknown."""
    node_count = len(attributes[0].codes)
    node_cells, cell_codes = find_cells(attributes, node_count)
    is_complete = cell_codes.min(axis=1) >= 0
    values = tuple(
        " & ".join(str(each.values[code]) for each, code in zip(attributes, codes, strict=True))
        for codes in cell_codes[is_complete]
    )
    codes = np.where(is_complete, np.cumsum(is_complete, dtype=np.int32) - 1, -1)[node_cells]
    combined = Attribute(" & ".join(each.name for each in attributes), values, codes)
    validate_attribute(combined, node_count)
    return combined


def validate_attribute(attribute: Attribute, node_count: int) -> None:
    """Reject an attribute of the wrong length, without values, or with too many values."""
    name, group_count = attribute.name, len(attribute.values)
    if len(attribute.codes) != node_count:
        raise InputError(
            f"{name!r} has {len(attribute.codes):,} values, but there are {node_count:,} nodes."
        )
    if group_count == 0:
        raise InputError(f"{name!r} is empty for every node, so it has no groups to balance.")
    known_count = node_count - attribute.unknown_count
    is_fractional = any(isinstance(value, float) and value % 1 for value in attribute.values)
    limit = min(known_count // 2, MAX_FRACTIONAL_GROUP_COUNT if is_fractional else MAX_GROUP_COUNT)
    limit = max(ALWAYS_VALID_GROUP_COUNT, limit)
    if group_count > limit:
        raise InputError(
            f"{name!r} has {group_count:,} different values among {known_count:,} nodes, which "
            "indicates an id or a measurement. Choose another column, or bin its values into at "
            f"most {limit:,} groups."
        )


def factorize(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values, and each element's index among them."""
    if values.dtype.kind in "iu" and values.size and 0 <= values.min() <= values.max() < 2**20:
        is_present = np.bincount(values.astype(np.intp, copy=False)) > 0  # faster than sorting
        return np.flatnonzero(is_present), (np.cumsum(is_present, dtype=np.int32) - 1)[values]
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values).astype(np.int32)
