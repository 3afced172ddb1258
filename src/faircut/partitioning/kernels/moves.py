"""Single-node moves: rated in parallel from a frozen state, then committed in node order.

``losses`` holds a lower bound on the cost of each node's best move, and ``targets`` its cluster. A
move lowers its neighbors' bounds in O(1) each, so a node is evaluated only when it could move.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from faircut.graph.kernels import get_neighbor, get_weight
from faircut.partitioning.kernels.connectivity import is_removable
from faircut.partitioning.kernels.neighborhood import fill_table, hash_node
from faircut.partitioning.kernels.penalties import (
    CONFLICT_COUNT,
    CONFLICT_PRICE,
    CUT,
    MASS,
    MAX_PRICE,
    MEMBER_COUNT,
    MIN_SIZE,
    PENALTY,
    Rules,
    compute_penalty,
    count_conflicts,
)
from faircut.partitioning.objectives import Objective, compute_cost_change
from faircut.runtime.compilation import inner_kernel, kernel

# Quantiles of the unit exponential distribution: as thresholds, they give the Metropolis rule.
QUANTILES = -np.log((np.arange(256) + 0.5) / 256)
TIE_BREAK_SCALE = 0.05 / 2**32


class Sweep(NamedTuple):
    """The parameters of one pass over the nodes.

    Attributes
    ----------
    objective : Objective
    degrees, masses : ndarray of shape (node_count,)
    quantiles : ndarray of shape (256,)
    extra_targets : ndarray
        Non-adjacent candidates: violating clusters, or empty ones if there are no bounds.
    extra_rate : float
        The fraction of the nodes that consider one of ``extra_targets``.
    temperature, min_gain : float
        A move is accepted if it costs less than ``temperature × quantile − min_gain``.
    max_penalty_reduction : float
        A bound on the penalty that a move removes, per unit of size.
    is_repair_only : bool
        Whether only moves from or to a violating cluster are evaluated.
    allows_empty : bool
        Whether the last node may leave a cluster, which then has no bounds.
    seed : int
    """

    objective: Objective
    degrees: ndarray
    masses: ndarray
    quantiles: ndarray
    extra_targets: ndarray
    extra_rate: float
    temperature: float
    min_gain: float
    max_penalty_reduction: float
    is_repair_only: bool
    allows_empty: bool
    seed: int


@inner_kernel
def _get_threshold(sweep: Sweep, bits: int) -> float:
    return sweep.temperature * sweep.quantiles[np.uint8(bits)] - sweep.min_gain


@inner_kernel
def _get_detaching_loss(sweep: Sweep, node: int, removal_cost: float, internal: float) -> float:
    """Return the loss of a move to an empty cluster, or an estimate for a non-adjacent one."""
    if not sweep.allows_empty:
        return internal
    objective, mass = sweep.objective, sweep.masses[node]
    return (
        removal_cost + objective.cut_cost * sweep.degrees[node] + objective.mass_cost * mass * mass
    )


@inner_kernel
def _bound_penalty_reduction(statistics: ndarray, cluster: int, size: float) -> float:
    return min(statistics[cluster, PENALTY], statistics[cluster, MAX_PRICE] * max(size, 1.0))


@kernel
def rate_moves(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    statistics: ndarray,
    sweep: Sweep,
    losses: ndarray,
    targets: ndarray,
    keys: ndarray,
    values: ndarray,
    slots: ndarray,
    start: int,
    stop: int,
) -> None:
    """Make ``losses`` and ``targets`` exact for the nodes whose bound is under their threshold."""
    for node in range(start, stop):
        if losses[node] >= _get_threshold(sweep, hash_node(node, sweep.seed)):
            continue
        own, degree, mass = np.int64(labels[node]), sweep.degrees[node], sweep.masses[node]
        count = fill_table(indptr, indices, weights, labels, node, own, keys, values, slots)
        internal, min_loss, target = values[slots[0]], np.inf, own
        for index in range(count):
            slot = slots[index]
            cluster, cut_change = np.int64(keys[slot] - 1), degree - 2 * values[slot]
            keys[slot], values[slot] = 0, 0.0
            cut, total = statistics[cluster, CUT], statistics[cluster, MASS]
            loss = compute_cost_change(sweep.objective, cut, total, cut_change, mass)
            if index > 0 and loss < min_loss:
                min_loss, target = loss, cluster
        cut, total = statistics[own, CUT], statistics[own, MASS]
        removal_cost = compute_cost_change(
            sweep.objective, cut, total, 2 * internal - degree, -mass
        )
        losses[node] = min(
            removal_cost + min_loss, _get_detaching_loss(sweep, node, removal_cost, internal)
        )
        targets[node] = target


@kernel
def commit_moves(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    losses: ndarray,
    targets: ndarray,
    statistics: ndarray,
    loads: ndarray,
    keys: ndarray,
    values: ndarray,
    slots: ndarray,
    change: ndarray,
    marks: ndarray,
    queue: ndarray,
    prices: ndarray,
    rules: Rules,
    sweep: Sweep,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Make each node's best move if it is under the node's threshold, with penalties included.

    Unless ``marks`` is empty, no move disconnects a cluster. Return the move count and the work.
    """
    move_count = work = np.int64(0)
    extra_count = len(sweep.extra_targets)
    has_conflicts = len(rules.conflict_indices) > 0
    for node in range(start, stop):
        bits, size = hash_node(node, sweep.seed), rules.sizes[node]
        threshold = _get_threshold(sweep, bits)
        if losses[node] - sweep.max_penalty_reduction * max(size, 1.0) >= threshold:
            continue
        extra = own = np.int64(labels[node])
        likely_target = np.int64(targets[node])
        if (bits >> 8) & 0xFFF < sweep.extra_rate * 0x1000:
            extra = likely_target = np.int64(sweep.extra_targets[(bits * extra_count) >> 32])
        elif statistics[own, PENALTY] > 0 and bits & 0xC0000 == 0xC0000:
            extra = np.int64(labels[(bits * len(labels)) >> 32])
        # The most by which the penalties can fall.
        reduction = _bound_penalty_reduction(statistics, own, size)
        reduction += _bound_penalty_reduction(statistics, likely_target, size)
        own_conflicts = count_conflicts(rules, labels, node, own) if has_conflicts else 0
        conflict_penalty = own_conflicts * statistics[own, CONFLICT_PRICE]
        reduction += conflict_penalty
        if losses[node] - reduction >= threshold or (sweep.is_repair_only and reduction == 0):
            continue
        is_last = statistics[own, MEMBER_COUNT] == 1
        is_too_small = len(change) > 0 and loads[own, 0] - size < statistics[own, MIN_SIZE]
        if is_too_small or (is_last and not sweep.allows_empty):
            continue

        count = fill_table(indptr, indices, weights, labels, node, extra, keys, values, slots)
        work += indptr[node + 1] - indptr[node] + 2 * len(change) + 8
        degree, mass, internal = sweep.degrees[node], sweep.masses[node], values[slots[0]]
        keys[slots[0]], values[slots[0]] = 0, 0.0
        cut, total = statistics[own, CUT], statistics[own, MASS]
        removal_cost = compute_cost_change(
            sweep.objective, cut, total, 2 * internal - degree, -mass
        )
        own_penalty, own_change = -1.0, -statistics[own, PENALTY] - conflict_penalty
        target = nearest = own
        target_penalty = target_weight = target_loss = 0.0
        min_loss = second_loss = _get_detaching_loss(sweep, node, removal_cost, internal)
        for index in range(1, count):
            slot = slots[index]
            cluster, weight = np.int64(keys[slot] - 1), values[slot]
            keys[slot], values[slot] = 0, 0.0
            cut, total = statistics[cluster, CUT], statistics[cluster, MASS]
            loss = compute_cost_change(sweep.objective, cut, total, degree - 2 * weight, mass)
            loss += removal_cost
            nearest = cluster if loss < min_loss else nearest
            min_loss, second_loss = min(min_loss, loss), min(second_loss, max(min_loss, loss))
            if loss + own_change - statistics[cluster, PENALTY] >= threshold:
                continue
            if own_penalty < 0:  # deferred, since most nodes have no promising target
                row = rules.load_rows[node]
                for entry in range(rules.load_indptr[row], rules.load_indptr[row + 1]):
                    change[rules.load_columns[entry]] = rules.load_values[entry]
                own_penalty = (not is_last) * compute_penalty(
                    rules.bounds, rules.curvature, loads, prices, own, change, -1.0
                )
                own_change += own_penalty
            penalty = compute_penalty(
                rules.bounds, rules.curvature, loads, prices, cluster, change, 1.0
            )
            penalty_change = own_change + penalty - statistics[cluster, PENALTY]
            if has_conflicts:
                conflicts = count_conflicts(rules, labels, node, cluster)
                penalty_change += conflicts * statistics[cluster, CONFLICT_PRICE]
            noise = TIE_BREAK_SCALE * sweep.temperature * hash_node(cluster, bits)
            if loss + penalty_change + noise < threshold and (
                weight > 0 or degree == 0 or len(marks) == 0
            ):
                threshold, target = loss + penalty_change + noise, cluster
                target_penalty, target_weight, target_loss = penalty, weight, loss
        losses[node], targets[node] = min_loss, nearest
        if target != own and len(marks):
            work += 10 * (indptr[node + 1] - indptr[node])
            if not is_removable(indptr, indices, weights, labels, node, marks, queue):
                target, losses[node] = own, internal
        if own_penalty >= 0:
            for column in range(len(change)):
                if target != own:
                    loads[own, column] -= change[column]
                    loads[target, column] += change[column]
                change[column] = 0.0
        if target == own:
            continue

        move_count += 1
        labels[node], targets[node] = target, own
        losses[node] = min(0.0, second_loss if target == nearest else min_loss) - target_loss
        statistics[own, CUT] += 2 * internal - degree
        statistics[target, CUT] += degree - 2 * target_weight
        statistics[own, MASS] -= mass
        statistics[target, MASS] += mass
        statistics[own, MEMBER_COUNT] -= 1
        statistics[target, MEMBER_COUNT] += 1
        statistics[own, PENALTY], statistics[target, PENALTY] = own_penalty, target_penalty
        if has_conflicts:
            statistics[own, CONFLICT_COUNT] -= own_conflicts
            statistics[target, CONFLICT_COUNT] += count_conflicts(rules, labels, node, target)
        _lower_neighbor_losses(indptr, indices, weights, labels, losses, node, own)
    return move_count, work  # type: ignore[return-value]


@inner_kernel
def _lower_neighbor_losses(
    indptr: ndarray,
    indices: ndarray | None,
    weights: ndarray | None,
    labels: ndarray,
    losses: ndarray,
    node: int,
    source: int,
) -> None:
    first, target = indptr[node], labels[node]
    for entry in range(first, indptr[node + 1]):
        other = get_neighbor(indices, entry, first)
        factor = 1 + (labels[other] == source) - 2 * (labels[other] == target)
        losses[other] -= factor * get_weight(weights, entry)
