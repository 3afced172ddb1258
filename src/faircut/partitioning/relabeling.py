"""Renumbering of clusters."""

from collections.abc import Sequence

import numpy as np

from faircut.constraints.model import Constraints


def relabel_by_size(labels: np.ndarray, cluster_count: int) -> np.ndarray:
    """Renumber the clusters by descending size, and those of equal size by their first node."""
    first_nodes = np.full(cluster_count, len(labels))
    np.minimum.at(first_nodes, labels, np.arange(len(labels)))
    order = np.lexsort((first_nodes, -np.bincount(labels, minlength=cluster_count)))
    return np.argsort(order)[labels]


def compact_labels(labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Renumber the labels in use consecutively, in linear time. Return them and their count."""
    is_used = np.zeros(labels.max() + 1, dtype=bool)
    is_used[labels] = True
    new_labels = np.cumsum(is_used, dtype=np.int32) - 1
    return new_labels[labels], int(new_labels[-1]) + 1


def intersect_labels(labelings: Sequence[np.ndarray]) -> tuple[np.ndarray, int]:
    """Give equal labels to the nodes that all labelings keep together. Also return the count."""
    labels = np.zeros(len(labelings[0]), dtype=np.int64)
    for other in labelings:
        distinct, labels = np.unique(labels * (int(other.max()) + 1) + other, return_inverse=True)
    return labels.astype(np.int32), len(distinct)


def fill_empty_clusters(
    labels: np.ndarray, cluster_count: int, is_pinned: np.ndarray | None = None
) -> np.ndarray:
    """Give each empty cluster an unpinned node that is not the first of its cluster."""
    empty_clusters = np.flatnonzero(np.bincount(labels, minlength=cluster_count) == 0)
    if len(empty_clusters):
        is_movable = np.ones(len(labels), dtype=bool) if is_pinned is None else ~is_pinned
        is_movable[np.unique(labels, return_index=True)[1]] = False
        nodes = np.flatnonzero(is_movable)[: len(empty_clusters)]
        labels = labels.copy()
        labels[nodes] = empty_clusters[: len(nodes)]
    return labels


def match_labels(labels: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Permute a start to agree with the size bounds and the pins, and move the pinned nodes."""
    cluster_count, pins = constraints.cluster_count, constraints.pinned_labels
    bounds = constraints.size_bounds
    permutation = np.arange(cluster_count)
    if (bounds != bounds[0]).any():
        sizes = np.bincount(labels, constraints.loads.sizes, cluster_count)
        permutation[np.argsort(sizes, kind="stable")] = np.argsort(bounds.sum(1), kind="stable")
    labels = permutation[labels]
    if pins is None:
        return fill_empty_clusters(labels, cluster_count)
    is_pinned = pins >= 0
    pairs, counts = np.unique([labels[is_pinned], pins[is_pinned]], axis=1, return_counts=True)
    permutation, inverse = np.arange(cluster_count), np.arange(cluster_count)
    is_matched = np.zeros(cluster_count, dtype=bool)
    for label, pin in pairs.T[np.argsort(-counts, kind="stable")].tolist():
        current = permutation[label]
        if not (is_matched[current] or is_matched[pin]) and (bounds[current] == bounds[pin]).all():
            permutation[label], permutation[inverse[pin]] = pin, current
            inverse[current], inverse[pin] = inverse[pin], label
            is_matched[pin] = True
    labels = np.where(is_pinned, pins, permutation[labels]).astype(np.int32)
    return fill_empty_clusters(labels, cluster_count, is_pinned)
