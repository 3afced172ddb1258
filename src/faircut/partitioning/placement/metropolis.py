"""The kernel of the local search: Metropolis moves and swaps on cost plus priced violations.

The price of a bound rises while it is violated, so the search passes through infeasible states.
A chain of moves through several clusters is a sequence of such states.
"""

from typing import NamedTuple

import numpy as np

from faircut.constraints.violations import compute_violation
from faircut.partitioning.placement.state import (
    BEST_COST,
    BEST_UNMET_COUNT,
    COST,
    FOCUS_COUNT,
    HARD_VIOLATION_COUNT,
    MAX_PRICE,
    MOVE_COUNT,
    PROPOSAL_COUNT,
    UNMET_COUNT,
    Instance,
    State,
    add_violation,
    compute_load_penalty,
    draw_entry,
    draw_member,
    draw_uniform,
    move_member,
    relabel_node,
)
from faircut.runtime.compilation import inner_kernel, kernel

MAX_RESAMPLE_COUNT = 32


class Phase(NamedTuple):
    """The parameters of the search at one point of its schedule.

    Attributes
    ----------
    temperature, cost_weight : float
    focus_probability : float
        The probability that a proposal starts from a violated item instead of a random node.
    proposals_per_update : float
        Proposals between price updates, for each item in the focus list.
    price_factor : float
        Multiplies the price of each violated bound at an update.
    max_unmet_count : int
        Stop at the first state with no hard violation and at most this many unmet choices.
    """

    temperature: float
    cost_weight: float = 1.0
    focus_probability: float = 1.0
    proposals_per_update: float = 100.0
    price_factor: float = 1.0
    max_unmet_count: int = -1


@inner_kernel
def update_prices(instance: Instance, state: State, factor: float) -> None:
    """Multiply the prices of the violated items, and recompute their penalties."""
    penalties, loads, prices = state.penalties, state.cluster_loads, state.load_prices
    node_count, bounds = len(instance.load_rows), instance.bounds
    for index in range(penalties.counters[FOCUS_COUNT]):
        item = penalties.focus[index]
        cluster = item - node_count
        if penalties.violations[item] <= 0:
            continue
        if not 0 <= cluster < len(loads):
            max_price = MAX_PRICE if cluster < 0 else instance.max_choice_price
            penalties.prices[item] = min(factor * penalties.prices[item], max_price)
            continue
        for column in range(loads.shape[1]):
            load, base_load = loads[cluster, column], loads[cluster, bounds.bases[column]]
            if compute_violation(bounds, cluster, column, load, base_load):
                prices[cluster, column] = min(factor * prices[cluster, column], MAX_PRICE)
        state.load_penalties[cluster] = compute_load_penalty(
            bounds, loads, prices, state.load_change, 0.0, cluster
        )


@kernel
def run_proposals(instance: Instance, state: State, phase: Phase, max_work: int) -> int:
    """Propose moves and swaps until ``max_work`` is spent, and return the work."""
    edges, volumes, is_pinned, load_rows, loads, bounds, relations, initial = instance[:8]
    labels, members, penalties = state.labels, state.members, state.penalties
    counters, focus, costs = penalties.counters, penalties.focus, state.costs
    cluster_loads, load_penalties = state.cluster_loads, state.load_penalties
    random, change = state.random_state, state.load_change
    node_count, cluster_count = len(load_rows), len(cluster_loads)
    work = next_snapshot = 0
    update_prices(instance, state, 1.0)
    while True:
        is_done = work >= max_work
        if not counters[HARD_VIOLATION_COUNT]:
            unmet_count, best_unmet_count = counters[UNMET_COUNT], counters[BEST_UNMET_COUNT]
            is_done |= unmet_count <= phase.max_unmet_count
            is_cheaper = unmet_count == best_unmet_count and costs[COST] < costs[BEST_COST]
            if (unmet_count < best_unmet_count or is_cheaper) and (
                is_done or work >= next_snapshot
            ):
                counters[BEST_UNMET_COUNT], costs[BEST_COST] = unmet_count, costs[COST]
                next_snapshot = work + node_count // 64
                for node in range(node_count):
                    state.best_labels[node] = labels[node]
        if is_done:
            return work
        work += 1
        counters[PROPOSAL_COUNT] += 1
        if counters[PROPOSAL_COUNT] > phase.proposals_per_update * (1 + counters[FOCUS_COUNT]):
            update_prices(instance, state, phase.price_factor)
            counters[PROPOSAL_COUNT] = 0

        # Draw two items, `node` and `other`, that might belong in one cluster.
        node, other, max_reduction = int(draw_uniform(random) * node_count), -1, 0.0
        variant = draw_uniform(random)
        if counters[FOCUS_COUNT] and draw_uniform(random) < phase.focus_probability:
            index = int(draw_uniform(random) * counters[FOCUS_COUNT])
            item = focus[index]
            if penalties.violations[item] <= 0:
                counters[FOCUS_COUNT] -= 1
                focus[index], penalties.is_focused[item] = focus[counters[FOCUS_COUNT]], False
                continue
            max_reduction = 2 * penalties.prices[item] * penalties.violations[item]
            if item >= len(labels):
                node = relations.owners[item - len(labels)]
                other = draw_entry(relations.targets, item - len(labels), random)
            elif item < node_count or variant < 0.1:
                node = item
            else:
                if variant > 0.5:  # pair it with a random node, or with another violated item
                    other = focus[int(draw_uniform(random) * counters[FOCUS_COUNT])]
                    other = other if variant > 0.65 and other < len(labels) else node
                node = draw_member(members, item - node_count, random)
        elif len(initial.data) and variant > 0.5:  # look for a node that can move for free
            for attempt in range(MAX_RESAMPLE_COUNT):
                node = int(draw_uniform(random) * node_count)
                origin = draw_entry(initial, node, random)
                if origin != labels[node]:
                    other = node_count + origin if origin >= 0 and variant > 0.75 else -1
                    break
                work += attempt % 8 == 7
        if other < 0 and draw_uniform(random) < 0.9:
            other = draw_entry(edges, node, random)
        if other < 0:
            other = node_count + int(draw_uniform(random) * cluster_count)
        if is_pinned[node] or (not is_pinned[other] and draw_uniform(random) < 0.5):
            node, other = other, node
        source, target = np.int64(labels[node]), np.int64(labels[other])
        if source == target or is_pinned[node]:
            continue
        # `node` moves to `target`. In a swap, `partner` moves to `source`.
        partner, mover_count = node, 1
        if draw_uniform(random) < 0.7:
            partner = draw_member(members, target, random)
            mover_count += not is_pinned[partner]

        gain = volume = moved_count = 0.0
        for side in range(mover_count):
            mover, sign = (partner, -1.0) if side else (node, 1.0)
            for entry in range(edges.indptr[mover], edges.indptr[mover + 1]):
                neighbor = edges.indices[entry]
                label = target if neighbor == node else labels[neighbor]
                gain += sign * edges.data[entry] * ((label == target) - (label == source))
            for entry in range(initial.indptr[mover], initial.indptr[mover + 1]):
                label = initial.indices[entry]
                moved_count += sign * initial.data[entry] * ((label == source) - (label == target))
            volume += sign * volumes[mover]
            work += (edges.indptr[mover + 1] - edges.indptr[mover]) // 32
        cost = volume * (volume + state.cluster_volumes[target] - state.cluster_volumes[source])
        cost -= gain
        threshold = -phase.temperature * np.log(draw_uniform(random))
        loss = phase.cost_weight * cost - load_penalties[source] - load_penalties[target]
        if (
            loss - max_reduction > threshold
            or counters[MOVE_COUNT] + moved_count > instance.max_moves
        ):
            continue

        for column in range(len(change)):
            change[column] = 0
        for side in range(mover_count):
            row, sign = (load_rows[partner], -1.0) if side else (load_rows[node], 1.0)
            for entry in range(loads.indptr[row], loads.indptr[row + 1]):
                change[loads.indices[entry]] += sign * loads.data[entry]
        work += 1 + len(change) // 16
        prices = state.load_prices
        source_penalty = compute_load_penalty(bounds, cluster_loads, prices, change, -1.0, source)
        if loss + source_penalty - max_reduction > threshold:
            continue
        target_penalty = compute_load_penalty(bounds, cluster_loads, prices, change, 1.0, target)
        loss += source_penalty + target_penalty
        if loss - max_reduction > threshold:
            continue

        # Pairs and choices are evaluated by applying the move; a second pass reverts it.
        is_accepted = False
        for is_reverting in range(2):
            for side in range(mover_count):
                mover, label = partner if side else node, target if side == is_reverting else source
                loss += relabel_node(relations, penalties, labels, mover, label)
                work += 1 + (edges.indptr[mover + 1] - edges.indptr[mover]) // 16
            is_accepted = is_reverting == 0 and loss <= threshold
            if is_accepted:
                break
        if not is_accepted:
            continue
        costs[COST] += cost
        counters[MOVE_COUNT] += int(moved_count)
        for side in range(2):
            cluster, sign = (target, 1.0) if side else (source, -1.0)
            if side < mover_count:
                move_member(members, partner if side else node, cluster, source + target - cluster)
            state.cluster_volumes[cluster] += sign * volume
            for column in range(len(change)):
                cluster_loads[cluster, column] += sign * change[column]
            load_penalties[cluster] = target_penalty if side else source_penalty
            item = node_count + cluster
            step = (load_penalties[cluster] > 0) - penalties.violations[item]
            add_violation(penalties, item, step, np.int64(HARD_VIOLATION_COUNT))
