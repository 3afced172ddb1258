"""The clusters' names and size ranges, and labels that refer to clusters by name or number."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from faircut.constraints.node_data import NodeData
from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters

type ClusterNames = tuple[Hashable, ...] | None


def parse_cluster_sizes(cluster_sizes: Any) -> tuple[ClusterNames, np.ndarray]:
    """Return the names, if any, and the size ranges, of shape (cluster_count, 2)."""
    if isinstance(cluster_sizes, str) or not isinstance(cluster_sizes, Iterable):
        raise InputError(f"cluster_sizes must be a list or a mapping; got {cluster_sizes!r}.")
    is_named, ranges = isinstance(cluster_sizes, Mapping), []
    for name, size in dict(cluster_sizes if is_named else enumerate(cluster_sizes)).items():
        ends: list[Any] = list(size) if np.iterable(size) else [size, size]
        is_numeric = all(isinstance(end, Real) and not isinstance(end, bool) for end in ends)
        if not (len(ends) == 2 and is_numeric and 0 <= ends[0] <= ends[1] and ends[1] > 0):
            raise InputError(
                "Each entry of cluster_sizes must be a positive size or a pair (minimum, maximum); "
                f"got {size!r} for cluster {name}."
            )
        ranges.append(ends)
    if not ranges:
        raise InputError("cluster_sizes must list at least one cluster; it is empty.")
    return tuple(cluster_sizes) if is_named else None, np.array(ranges, dtype=np.float64)


def compute_size_bounds(
    nodes: NodeData, parameters: ClusterParameters, cluster_count: int
) -> np.ndarray:
    """Return the intersection of the size parameters, of shape (cluster_count, 2)."""
    lower = np.full(cluster_count, float(parameters.min_cluster_size or 0))
    upper = np.full(cluster_count, float(parameters.max_cluster_size or np.inf))
    ranges = [compute_equal_size_range(nodes, cluster_count)] if parameters.equal_sizes else []
    if parameters.cluster_sizes is not None:
        ranges.append(parse_cluster_sizes(parameters.cluster_sizes)[1].T)
        if (listed_count := ranges[-1].shape[1]) != cluster_count:
            raise InputError(
                f"cluster_sizes lists {listed_count:,} clusters, but n_clusters={cluster_count:,}."
            )
    for minimum, maximum in ranges:
        lower, upper = np.maximum(lower, minimum), np.minimum(upper, maximum)
    if nodes.sample_weight is None:
        lower, upper = np.ceil(lower).clip(1), np.floor(upper)
    return np.column_stack([lower, upper])


def compute_equal_size_range(nodes: NodeData, cluster_count: int) -> np.ndarray:
    """Return the range of sizes that differ from the mean by less than the heaviest node.

    Some partition always has such sizes. Without weights, they are the mean's floor and ceiling.
    """
    weights = nodes.sample_weight
    total, heaviest = (nodes.node_count, 1) if weights is None else (weights.sum(), weights.max())
    radius = heaviest * (1 - 0.5 / nodes.node_count)
    return np.array([max(0, total / cluster_count - radius), total / cluster_count + radius])


def resolve_cluster_names(
    nodes: NodeData, parameters: ClusterParameters, cluster_count: int
) -> ClusterNames:
    """Return the names in ``cluster_sizes``, or else those in the pinned and initial labels."""
    if isinstance(parameters.cluster_sizes, Mapping):
        return tuple(parameters.cluster_sizes)
    labels = {
        str(label): label
        for column in (nodes.pinned_labels, nodes.initial_labels)
        for label in _find_distinct_labels(column)
    }
    if all(text.removeprefix("-").isdecimal() for text in labels):
        # Numbers are indices, unless they are 1 to k, or k other numbers among the initial labels.
        from_zero, from_one = (
            set(map(str, range(start, start + cluster_count))) for start in (0, 1)
        )
        is_complete = len(_find_distinct_labels(nodes.initial_labels)) == cluster_count
        if labels.keys() <= from_zero or not (is_complete or labels.keys() == from_one):
            return None
    if len(labels) > cluster_count:
        raise InputError(
            f"The pinned and initial labels name {len(labels):,} clusters, such as "
            f"{list(labels)[:10]}, but n_clusters={cluster_count:,}."
        )
    names = [labels[text] for text in sorted(labels, key=lambda text: (len(text), text))]
    numbers = (text for text in map(str, itertools.count(len(names))) if text not in labels)
    return (*names, *itertools.islice(numbers, cluster_count - len(names)))


def encode_labels(
    parameter: str,
    labels: Sequence[Hashable] | None,
    cluster_names: ClusterNames,
    cluster_count: int,
) -> np.ndarray | None:
    """Return cluster indices, with -1 for no label, or None if no node has a label."""
    distinct = _find_distinct_labels(labels)
    if labels is None or not distinct:
        return None
    by_name, by_number = (
        {str(name): index for index, name in enumerate(names)}
        for names in (cluster_names or range(cluster_count), range(cluster_count))
    )
    for indices in (by_name, by_number):
        if all(str(label) in indices for label in distinct):
            codes = {label: indices[str(label)] for label in distinct}
            return np.fromiter((codes.get(label, -1) for label in labels), np.int32, len(labels))
    unknown = next(label for label in distinct if str(label) not in by_name)
    known = f"{list(by_name)[:10]}" if cluster_names else f"numbered 0 to {cluster_count - 1:,}"
    raise InputError(
        f"{parameter} has the label {unknown!r}, but the clusters are {known}. Omit the label of "
        "a node that may go to any cluster."
    )


def _find_distinct_labels(labels: Sequence[Hashable] | None) -> list[Hashable]:
    distinct = () if labels is None else dict.fromkeys(labels)
    return [label for label in distinct if label is not None and str(label) != "-1"]
