"""A quick necessary condition for balance: the integer counts of each attribute must add up.

Given a cluster's number of members of known group, each group's bounds are integers. So a small
program over how many clusters have each such number refutes most infeasible bounds, whatever the
number of clusters, and without the symmetry that makes a search of all tables slow.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from faircut.constraints.model import Constraints
from faircut.constraints.solver import Program, solve_program
from faircut.constraints.violations import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, UNBOUNDED
from faircut.runtime.context import RunContext

# Beyond this many candidate sizes × groups, only a sample of the sizes is tried.
MAX_ENTRY_COUNT = 8000
# With more candidate sizes than this, a table of few counts is quicker to search directly.
MAX_SIZE_COUNT, MAX_DIRECT_TABLE_SIZE = 250, 100
MAX_WORK = 3e6


class SizeProfile(NamedTuple):
    """Whether the counts can add up, and, if known, a size for each cluster with which they do."""

    is_possible: bool
    sizes: np.ndarray | None = None


def find_size_profile(constraints: Constraints, attribute: int, context: RunContext) -> SizeProfile:
    """Test one attribute with the size bounds, and ignore all other rules."""
    groups = constraints.loads.groups
    is_member = groups.attribute_indices == attribute
    if constraints.loads.is_weighted or not constraints.group_balances[is_member].any():
        return SizeProfile(True)
    totals, cluster_count = groups.member_counts[is_member], constraints.cluster_count
    unknown_count = constraints.total_size - totals.sum()
    ranges, range_indices, range_counts = np.unique(
        constraints.size_bounds, axis=0, return_inverse=True, return_counts=True
    )
    firsts = (ranges[:, 0] - unknown_count).clip(0)
    lasts = ranges[:, 1].clip(max=totals.sum())
    max_count = max(20, MAX_ENTRY_COUNT // (len(ranges) * (len(totals) + 10)))
    is_exhaustive = bool((lasts - firsts).max() < max_count)
    if (lasts - firsts).max() > MAX_SIZE_COUNT and cluster_count * len(
        totals
    ) <= MAX_DIRECT_TABLE_SIZE:
        return SizeProfile(True)
    mean_size = totals.sum() / cluster_count
    candidates = [
        _list_sizes(first, last, mean_size, max_count)
        for first, last in zip(firsts, lasts, strict=True)
    ]
    sizes = np.concatenate(candidates)
    owners = np.repeat(np.arange(len(ranges)), list(map(len, candidates)))
    lower, upper = _compute_count_bounds(
        constraints.bounds.columns[groups.columns[is_member]], sizes
    )
    lower = np.c_[lower, (ranges[owners, 0] - sizes).clip(0), sizes]
    upper = np.c_[upper, ranges[owners, 1] - sizes, sizes]
    is_valid = (lower <= upper).all(axis=1) & (lower[:, : len(totals)] <= totals).all(axis=1)
    if not is_valid.any():
        return SizeProfile(not is_exhaustive)
    sizes, owners, lower, upper = (array[is_valid] for array in (sizes, owners, lower, upper))
    totals = np.r_[totals, unknown_count, totals.sum()]
    infinite = np.full(len(totals), np.inf)
    program = Program(
        (sizes / mean_size) ** 2,  # prefers even sizes
        np.c_[np.zeros(len(sizes)), range_counts[owners]],
        sparse.coo_array(np.vstack([lower.T, upper.T, owners == np.arange(len(ranges))[:, None]])),
        np.c_[np.r_[-infinite, totals, range_counts], np.r_[totals, infinite, range_counts]],
        np.ones(len(sizes)),
    )
    result = solve_program(program, context, MAX_WORK, relative_gap=0.5)
    if result.values is None:
        return SizeProfile(not (result.is_proven and is_exhaustive))
    profile = np.empty(cluster_count)
    multiplicities = np.rint(result.values).astype(np.int64)
    profile[np.argsort(range_indices, kind="stable")] = sizes.repeat(multiplicities)
    return SizeProfile(True, profile)


def _list_sizes(first: float, last: float, mean_size: float, max_count: int) -> np.ndarray:
    if last - first < max_count:
        return np.arange(first, last + 1)
    near_mean = np.floor(mean_size) + np.arange(-max_count // 8, max_count // 8)
    sizes = np.r_[near_mean, np.geomspace(max(first, 1), last, max_count // 2).round()]
    return np.unique(sizes.clip(first, last))


def _compute_count_bounds(bounds: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's minimum and maximum count, of shape (size_count, group_count)."""
    min_loads, max_loads, min_ratios, max_ratios = bounds.T
    sizes = sizes[:, None]
    tolerance = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * sizes
    min_ratios = np.where(max_ratios < UNBOUNDED, min_ratios, 0)
    lower = np.maximum(min_loads, np.ceil(min_ratios * sizes - tolerance)).clip(0)
    upper = np.minimum(max_loads, np.floor(max_ratios.clip(max=1) * sizes + tolerance))
    # A group must also fill what the others cannot, and leave what they need.
    return (
        np.maximum(lower, sizes - (upper.sum(axis=1, keepdims=True) - upper)),
        np.minimum(upper, sizes - (lower.sum(axis=1, keepdims=True) - lower)),
    )
