"""The per-node inputs of a fit, other than edges or features."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from faircut.constraints.alignment import NodeNames, align_column, split_columns
from faircut.constraints.group_encoding import is_missing
from faircut.constraints.groups import Attribute
from faircut.core.errors import InputError


@dataclass(frozen=True, eq=False)
class NodeData:
    """Arrays aligned to the order of the nodes. Absent inputs are None or empty.

    Attributes
    ----------
    node_count : int
    names : sequence or None
        The user's ids, for error messages.
    attributes : sequence of Attribute
    must_link, cannot_link : ndarray of shape (pair_count, 2)
        Node indices.
    sample_weight : ndarray of shape (node_count,)
        Finite and non-negative. Sizes, balance and means count these weights instead of nodes.
    covariates : dict of str to ndarray of shape (node_count,)
        Numbers whose mean is bounded in each cluster. NaN is a missing value.
    pinned_labels, initial_labels : sequence of length node_count
        Cluster names or numbers as the user gave them. None or -1 means no label.
    choices : csr_array of shape (node_count, node_count)
        For a directed graph: row i has an entry for each node that node i named.
    """

    node_count: int
    names: Sequence[Hashable] | None = None
    attributes: Sequence[Attribute] = ()
    must_link: np.ndarray | None = None
    cannot_link: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    pinned_labels: Sequence[Hashable] | None = None
    initial_labels: Sequence[Hashable] | None = None
    choices: sparse.csr_array | None = None


def as_sample_weight(sample_weight: Any, node_count: int, names: NodeNames) -> np.ndarray | None:
    """Validate the ``sample_weight`` argument."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(node_count, sample_weight)
    weights = _as_numbers("sample_weight", sample_weight, node_count, names)
    if not (is_valid := weights >= 0).all():
        index = int(np.argmin(is_valid))
        raise InputError(
            f"sample_weight must be non-negative and not missing; got {weights[index]} for node "
            f"{index if names is None else names[index]!r}."
        )
    if not weights.any():
        raise InputError("sample_weight must contain at least one non-zero weight; all are zero.")
    return weights


def as_covariates(covariates: Any, node_count: int, names: NodeNames) -> dict[str, np.ndarray]:
    """Validate the ``covariates`` argument."""
    if covariates is None:
        return {}
    columns = split_columns("covariates", covariates, "covariate")
    return {name: _as_numbers(name, column, node_count, names) for name, column in columns}


def as_partial_labels(
    parameter: str, labels: Any, node_count: int, names: NodeNames
) -> list[Hashable] | None:
    """Validate labels that some nodes may lack, such as ``pinned_labels``."""
    if labels is None:
        return None
    if names is None and isinstance(labels, dict):
        names = range(node_count)
    values = align_column(parameter, labels, names, is_partial=True)
    _validate_length(parameter, values, node_count)
    # A missing value turns a column of integers into floats.
    return [
        None if is_missing(label) else int(label) if _is_integral_float(label) else label
        for label in values.tolist()
    ]


def _is_integral_float(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer()


def _as_numbers(name: str, column: Any, node_count: int, names: NodeNames) -> np.ndarray:
    """Return a float copy of a column, with NaN for missing values."""
    values = align_column(name, column, names)
    _validate_length(name, values, node_count)
    if values.dtype == object:
        values = np.array([np.nan if is_missing(value) else value for value in values], object)
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name!r} must be numeric: {error}.") from None
    if np.isinf(numbers).any():
        raise InputError(f"{name!r} is infinite at index {int(np.isinf(numbers).argmax())}.")
    return numbers


def _validate_length(name: str, values: np.ndarray, node_count: int) -> None:
    if len(values) != node_count:
        raise InputError(
            f"{name!r} has {len(values):,} values, but there are {node_count:,} nodes."
        )
