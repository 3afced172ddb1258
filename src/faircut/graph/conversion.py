"""Conversion of networkx graphs and data frames of edges to edge lists."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from faircut.core.errors import InputError
from faircut.graph.edges import EdgeList

ENDPOINT_NAMES = (
    ("source", "target"),
    ("source id", "target id"),
    ("from", "to"),
    ("from node id", "to node id"),
    ("src", "dst"),
    ("node 1", "node 2"),
    ("id 1", "id 2"),
)
WEIGHT_NAMES = ("weight", "weights")


def normalize_name(name: str) -> str:
    """Return the key by which column names are compared: no case, spaces or punctuation."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def as_edge_list(data: Any) -> EdgeList | None:
    """Convert a networkx graph or a frame of edges. Return None for any other input."""
    networkx = sys.modules.get("networkx")  # its graphs exist only if it has been imported
    if networkx is not None and isinstance(data, networkx.Graph):
        return _convert_networkx(data)
    columns = {normalize_name(str(name)): name for name in getattr(data, "columns", ())}
    # The adjacency matrix of a word graph may have nodes named "from" and "to".
    is_square = len(columns) > 4 and data.shape[0] == data.shape[1]
    for pair in ENDPOINT_NAMES:
        if all(normalize_name(name) in columns for name in pair):
            if is_square and np.asarray(data).dtype.kind in "biuf":
                return None
            weight = next((columns[name] for name in WEIGHT_NAMES if name in columns), None)
            return _convert_frame(data, [columns[normalize_name(name)] for name in pair], weight)
    return None


def as_weights(values: Any) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Edge weights must be numbers: {error}.") from None


def validate_weights(weights: np.ndarray, locate: Callable[[int], Any]) -> tuple[float, float]:
    """Return the minimum and the maximum. ``locate`` gives the endpoints at a flat index."""
    smallest, largest = (float(weights.min()), float(weights.max())) if weights.size else (0, 0)
    if not (smallest >= 0 and largest < np.inf):
        index = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise InputError(
            f"The weight of edge {locate(index)} is {weights.flat[index]}. "
            "Weights must be finite and non-negative."
        )
    return smallest, largest


def _convert_networkx(network: Any) -> EdgeList:
    names = list(network)
    indices = {name: index for index, name in enumerate(names)}
    edges = list(network.edges(data="weight", default=1.0))
    weights = as_weights([edge[2] for edge in edges])
    validate_weights(weights, lambda index: edges[index][:2])
    sources = np.fromiter((indices[edge[0]] for edge in edges), np.int32, len(edges))
    targets = np.fromiter((indices[edge[1]] for edge in edges), np.int32, len(edges))
    return EdgeList(sources, targets, weights, not network.is_directed(), names)


def _convert_frame(frame: Any, endpoint_columns: list[Any], weight_column: Any) -> EdgeList:
    """Number the nodes in the sorted order of their ids, as for a Dask frame."""
    columns = [frame[name] for name in endpoint_columns]
    for column in columns:
        is_null = np.asarray(column.isna() if hasattr(column, "isna") else column.is_null())
        values = np.asarray(column)
        if is_null.any() or (is_null := values != values).any():
            raise InputError(f"The edge at index {is_null.argmax()} has no {column.name!r}.")
    sides = [np.asarray(column) for column in columns]
    if all(side.dtype.kind in "iuf" for side in sides):
        distinct, indices = np.unique(np.concatenate(sides), return_inverse=True)
        names = distinct.tolist()
    else:
        try:
            names = sorted(set(ids := sides[0].tolist() + sides[1].tolist()))
        except TypeError:
            raise InputError(
                f"The ids in the columns {endpoint_columns} must be all numbers or all text."
            ) from None
        index_of = {name: index for index, name in enumerate(names)}
        indices = np.fromiter(map(index_of.__getitem__, ids), np.int32, len(ids))
    sources, targets = indices.reshape(2, -1)
    weights = None
    if weight_column is not None:
        weights = as_weights(frame[weight_column])
        validate_weights(weights, lambda index: (names[sources[index]], names[targets[index]]))
    return EdgeList(sources, targets, weights, names=names)
