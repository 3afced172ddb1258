"""Conversion of the ``sensitive_features`` argument to attributes."""

from typing import Any

import numpy as np

from faircut.constraints.alignment import NodeNames, align_column, split_columns
from faircut.constraints.group_encoding import encode_groups
from faircut.constraints.groups import Attribute, factorize, validate_attribute
from faircut.core.errors import InputError


def as_attributes(
    sensitive_features: Any, node_count: int, names: NodeNames = None
) -> tuple[Attribute, ...]:
    """Validate the groups of a whole population, and return one Attribute per column."""
    attributes = encode_attributes(sensitive_features, names, is_complete=True)
    for attribute in attributes:
        validate_attribute(attribute, node_count)
    return attributes


def encode_attributes(
    sensitive_features: Any, names: NodeNames = None, *, is_complete: bool = False
) -> tuple[Attribute, ...]:
    """Return one Attribute per column, with any number of groups."""
    if sensitive_features is None:
        return ()
    if isinstance(sensitive_features, Attribute):
        return (sensitive_features,)
    if isinstance(sensitive_features, list | tuple) and _are_attributes(sensitive_features):
        return tuple(sensitive_features)
    return tuple(
        encode_groups(name, *_factorize(name, column, names), is_complete=is_complete)
        for name, column in split_columns("sensitive_features", sensitive_features, "group")
    )


def _are_attributes(items: list | tuple) -> bool:
    return bool(items) and all(isinstance(item, Attribute) for item in items)


def _factorize(name: str, column: Any, names: NodeNames) -> tuple[list[Any], np.ndarray]:
    values = align_column(name, column, names)
    if values.dtype != object:
        distinct, codes = factorize(values)
        return distinct.tolist(), codes
    items = values.tolist()
    try:
        indices = {value: index for index, value in enumerate(dict.fromkeys(items))}
    except TypeError:
        raise InputError(f"{name!r} must have a single value per node, not a list.") from None
    return list(indices), np.fromiter(map(indices.__getitem__, items), np.int32, len(items))
