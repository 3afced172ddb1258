"""Aggregate group counts of a fit, from which prediction continues the constraints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faircut.constraints.group_encoding import recode_groups
from faircut.constraints.groups import Attribute, factorize, find_cells
from faircut.constraints.node_data import NodeData
from faircut.core.errors import InputError

type PlainValue = bool | int | float | str


@dataclass(frozen=True, eq=False)
class Membership:
    """One entry per combination of a cluster and groups that has members. No per-node data.

    Attributes
    ----------
    groups : dict
        The groups of each attribute.
    labels, counts : ndarray of shape (entry_count,)
        Each entry's cluster and number of members.
    codes : ndarray of shape (entry_count, attribute_count)
        Each entry's group indices, or -1.
    weights : ndarray of shape (entry_count,) or None
        Each entry's total sample weight.
    """

    groups: dict[str, tuple[PlainValue, ...]]
    labels: np.ndarray
    counts: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def from_labels(cls, labels: np.ndarray, nodes: NodeData) -> Self:
        node_cells, cell_codes = find_cells(nodes.attributes, nodes.node_count)
        keys, entries = factorize(labels.astype(np.int64) * len(cell_codes) + node_cells)
        entry_labels, entry_cells = np.divmod(keys, len(cell_codes))
        return cls(
            {each.name: tuple(map(to_plain_value, each.values)) for each in nodes.attributes},
            entry_labels,
            np.bincount(entries),
            cell_codes[entry_cells],
            None if nodes.sample_weight is None else np.bincount(entries, nodes.sample_weight),
        )

    def append_nodes(self, nodes: NodeData) -> NodeData:
        """Return the entries followed by the new ``nodes``, as one population."""
        attributes = [
            self._append_groups(index, attribute, nodes.node_count)
            for index, attribute in enumerate(self._order_attributes(nodes.attributes))
        ]
        weights = None
        if self.weights is not None or nodes.sample_weight is not None:
            fitted = self.counts if self.weights is None else self.weights
            mean_weight = np.full(nodes.node_count, fitted.sum() / self.counts.sum())
            weights = np.r_[
                fitted, mean_weight if nodes.sample_weight is None else nodes.sample_weight
            ]
        node_count = len(self.labels) + nodes.node_count
        return NodeData(node_count, attributes=attributes, sample_weight=weights)

    def _order_attributes(self, attributes: Sequence[Attribute]) -> Sequence[Attribute]:
        """Match the attributes to those of the fit by name if the names agree, else by order."""
        by_name = {attribute.name: attribute for attribute in attributes}
        if attributes and not self.groups:
            raise InputError("The model was fitted without sensitive_features, so it has no bound.")
        if attributes and len(attributes) != len(self.groups):
            raise InputError(
                f"The model was fitted with attributes {list(self.groups)}; got {list(by_name)}."
            )
        if by_name.keys() == self.groups.keys():
            return [by_name[name] for name in self.groups]
        return attributes

    def _append_groups(self, index: int, attribute: Attribute, node_count: int) -> Attribute:
        name, values = list(self.groups.items())[index]
        if len(attribute.codes) != node_count:
            raise InputError(
                f"{attribute.name!r} has {len(attribute.codes):,} values for {node_count:,} new "
                "samples."
            )
        recoded, unmatched = recode_groups(attribute, values)
        if unmatched:
            raise InputError(
                f"{name!r} had the groups {list(values[:10])} in the fit, and not {unmatched[:3]}. "
                "Use one of those, leave the value empty for an unknown group, or fit again."
            )
        return Attribute(name, values, np.r_[self.codes[:, index], recoded.codes].astype(np.int32))


def to_plain_value(value: Any) -> PlainValue:
    """Return a NumPy scalar as a Python one, and any other non-primitive value as text."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | str) else str(value)
