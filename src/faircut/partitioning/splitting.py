"""Recursive bisection, spread over the levels: a part is split once it has enough nodes."""

from functools import partial

import numpy as np

from faircut.constraints.violations import MAX_LOAD, MIN_LOAD, UNBOUNDED, LoadBounds
from faircut.partitioning.coarsening import draw_seed
from faircut.partitioning.kernels.growth import bisect_clusters
from faircut.partitioning.level import Level
from faircut.partitioning.relabeling import fill_empty_clusters
from faircut.runtime.chunks import split_sparse_rows


def split_parts(
    level: Level,
    labels: np.ndarray,
    boundaries: np.ndarray,
    target_sizes: np.ndarray,
    trial_count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Bisect every part that stands for several clusters. Return new labels and boundaries.

    Part p stands for the clusters from ``boundaries[p]`` to ``boundaries[p + 1]``, and is divided
    in proportion to their ``target_sizes``.
    """
    backend, node_count, part_count = level.backend, level.node_count, len(boundaries) - 1
    middles = (boundaries[:-1] + boundaries[1:]) // 2
    cumulative = np.r_[0, np.cumsum(target_sizes)]
    fractions = (cumulative[middles] - cumulative[boundaries[:-1]]) / np.diff(
        cumulative[boundaries]
    )
    targets = fractions * np.bincount(labels, level.sizes, part_count)
    members = np.argsort(labels.astype(np.min_scalar_type(part_count)), kind="stable")
    member_indptr = np.r_[0, np.cumsum(np.bincount(labels, minlength=part_count))]
    internal_degrees = backend.graph.degrees - backend.compute_external_weights(labels)
    scratch = (*np.empty((2, node_count), dtype=np.int32), *np.empty((2, node_count)))
    is_first_half = np.zeros(node_count, dtype=bool)
    inputs = (labels, level.sizes, internal_degrees, member_indptr, members, targets, trial_count)
    task = partial(
        bisect_clusters, *backend.gather().rows, *inputs, draw_seed(rng), scratch, is_first_half
    )
    work_per_node = trial_count * (backend.graph.entry_count // node_count + 20)
    backend.context.run_chunks(task, split_sparse_rows(member_indptr * work_per_node))
    new_boundaries = np.union1d(boundaries, middles)
    second_halves = np.searchsorted(new_boundaries, middles).astype(np.int32)
    new_labels = second_halves[labels] - is_first_half
    return fill_empty_clusters(new_labels, len(new_boundaries) - 1), new_boundaries


def compute_target_sizes(size_bounds: np.ndarray, total_size: float) -> np.ndarray:
    """Return sizes within the bounds that sum to ``total_size`` and are as equal as possible."""
    low, high = 0.0, total_size
    for _ in range(40):
        middle = (low + high) / 2
        is_too_small = np.clip(middle, *size_bounds.T).sum() < total_size
        low, high = (middle, high) if is_too_small else (low, middle)
    return np.clip(high, *size_bounds.T)


def compute_part_bounds(
    bounds: LoadBounds, target_sizes: np.ndarray, boundaries: np.ndarray
) -> LoadBounds:
    """Return bounds for parts that stand for ranges of clusters, with slack for later splits."""
    targets = np.add.reduceat(target_sizes, boundaries[:-1])[:, None]
    limits = np.add.reduceat(bounds.sizes, boundaries[:-1]).clip(0.5 * targets, 1.5 * targets)
    columns = bounds.columns.copy()
    columns[:, [MIN_LOAD, MAX_LOAD]] = -UNBOUNDED, UNBOUNDED
    return LoadBounds((targets + limits) / 2, columns, bounds.bases)
