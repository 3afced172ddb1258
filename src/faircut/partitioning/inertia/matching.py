"""Matching of unconstrained clusters to clusters that the constraints tell apart."""

import numpy as np

from faircut.constraints.model import Constraints


def match_clusters(labels: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Return the label that each constrained cluster should take over, so that few nodes move."""
    cluster_count = constraints.cluster_count
    if constraints.has_interchangeable_clusters:
        return np.arange(cluster_count)
    from scipy.optimize import linear_sum_assignment  # slow to import

    sizes = np.bincount(labels, constraints.loads.sizes, cluster_count)
    lower, upper = constraints.size_bounds.T[:, :, None]
    # A node that moves for a size bound leaves one cluster and enters another.
    move_counts = np.maximum(np.maximum(lower - sizes, sizes - upper), 0) / 2
    if (pins := constraints.pinned_labels) is not None:
        np.subtract.at(move_counts, (pins[pins >= 0], labels[pins >= 0]), 1)
    if constraints.initial_counts is not None:
        entries = constraints.initial_counts.tocoo()
        np.subtract.at(move_counts, (entries.col, labels[entries.row]), entries.data)
    return linear_sum_assignment(move_counts)[1]
