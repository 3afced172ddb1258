"""One batch of coarsening: unmerged nodes select a coarse node, and the merges are committed."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from faircut.partitioning.kernels.neighborhood import fill_table, hash_node
from faircut.runtime.compilation import kernel

BATCH_COUNT = 8
# The columns of ``totals``, which has one row per coarse node.
SIZE, MASS, RESTRICTED_COUNT, MEMBER_COUNT = range(4)


class MergeRule(NamedTuple):
    """A merge is rated (edge weight − ``mass_cost`` × both masses) / (``damping`` + total mass).

    With ``allows_reassignment``, merged nodes may move again, as in label propagation.
    """

    max_size: float
    mass_cost: float
    damping: float
    seed: int
    allows_reassignment: bool = False


@kernel
def propose_merges(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    coarse_ids: ndarray,
    is_merged: ndarray,
    node_totals: ndarray,
    totals: ndarray,
    labels: ndarray,
    rule: MergeRule,
    batch: int,
    proposals: ndarray,
    keys: ndarray,
    values: ndarray,
    slots: ndarray,
    start: int,
    stop: int,
) -> None:
    """Propose for each movable node of the batch the best coarse node that has the same label."""
    for node in range(start, stop):
        if hash_node(node, rule.seed) % BATCH_COUNT != batch:
            continue
        if is_merged[node] and not rule.allows_reassignment:
            continue
        own, size, mass = (
            np.int64(coarse_ids[node]),
            node_totals[node, SIZE],
            node_totals[node, MASS],
        )
        count = fill_table(indptr, indices, weights, coarse_ids, node, own, keys, values, slots)
        best, best_rating = own, 0.0
        for index in range(count):
            slot = slots[index]
            other = np.int64(keys[slot] - 1)
            gain = values[slot] - rule.mass_cost * mass * (
                totals[other, MASS] - mass * (index == 0)
            )
            keys[slot], values[slot] = 0, 0.0
            rating = gain / (rule.damping + mass * (index > 0) + totals[other, MASS])
            rating *= 1.0 + hash_node(other + node, rule.seed) * 1e-12  # a random tie-break
            if index > 0 and totals[other, SIZE] + size > rule.max_size:
                rating *= 1e-30  # a last choice, which only groups nodes for two-hop merging
            if rating > best_rating and labels[other] == labels[node]:
                best, best_rating = other, rating
        proposals[node] = best


@kernel
def commit_merges(
    coarse_ids: ndarray,
    is_merged: ndarray,
    node_totals: ndarray,
    totals: ndarray,
    proposals: ndarray,
    rule: MergeRule,
    batch: int,
) -> None:
    """Move each node of the batch that is still movable to its proposed coarse node, if it fits."""
    for node in range(len(coarse_ids)):
        if hash_node(node, rule.seed) % BATCH_COUNT != batch:
            continue
        own, target = coarse_ids[node], proposals[node]
        if totals[target, MEMBER_COUNT] == 0:  # its last member has moved in this batch
            target = coarse_ids[target]
        if (
            target != own
            and (rule.allows_reassignment or not is_merged[node])
            and totals[target, SIZE] + node_totals[node, SIZE] <= rule.max_size
            and totals[target, RESTRICTED_COUNT] + node_totals[node, RESTRICTED_COUNT] <= 1
        ):
            coarse_ids[node] = target
            is_merged[node] = is_merged[target] = True
            for column in range(totals.shape[1]):
                totals[own, column] -= node_totals[node, column]
                totals[target, column] += node_totals[node, column]
