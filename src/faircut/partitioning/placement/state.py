"""The arrays of the local search, and the kernels that keep them consistent.

The search has three kinds of *item*, numbered in this order: the nodes; one *anchor* for each
cluster, which is a pinned node whose edges are the nodes' affinities to the cluster; and the
choices. An item is violated if ``violations[item] > 0``: a node by its cannot-link pairs, an anchor
by its cluster's loads, and a choice if it is unmet. Violated items are in the *focus* list.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from faircut.constraints.violations import LoadBounds, compute_violation
from faircut.runtime.compilation import inner_kernel

# Indices into `Penalties.counters`.
COUNTER_COUNT = 6
FOCUS_COUNT, HARD_VIOLATION_COUNT, UNMET_COUNT, BEST_UNMET_COUNT, MOVE_COUNT, PROPOSAL_COUNT = (
    range(COUNTER_COUNT)
)
# Indices into `State.costs`.
COST, BEST_COST = range(2)
# Added to each positive violation, so that a fraction of a node is worth repairing.
VIOLATION_OFFSET = 0.5
MAX_PRICE = 1e6
UNLIMITED = 2**62


class SparseRows(NamedTuple):
    indptr: ndarray
    indices: ndarray
    data: ndarray


class Relations(NamedTuple):
    """Per node: cannot-link partners, and choices by and of it. Per choice: targets and owner."""

    cannot_link: SparseRows
    own_choices: SparseRows
    incoming_choices: SparseRows
    targets: SparseRows
    owners: ndarray


class Instance(NamedTuple):
    """The cost is half the sum of squared cluster volumes, minus the weight of internal edges."""

    edges: SparseRows
    volumes: ndarray
    is_pinned: ndarray
    load_rows: ndarray
    loads: SparseRows
    bounds: LoadBounds
    relations: Relations
    initial_counts: SparseRows
    max_moves: int
    max_choice_price: float


class Penalties(NamedTuple):
    """Per item, but for ``counters``. A choice's violation is 1 minus its number of met targets."""

    violations: ndarray
    prices: ndarray
    focus: ndarray
    is_focused: ndarray
    counters: ndarray


class Members(NamedTuple):
    """A circular list of each cluster's anchor and free nodes, with a cursor for sampling."""

    following: ndarray
    preceding: ndarray
    cursors: ndarray


class State(NamedTuple):
    labels: ndarray
    best_labels: ndarray
    members: Members
    penalties: Penalties
    cluster_volumes: ndarray
    cluster_loads: ndarray
    load_prices: ndarray
    load_penalties: ndarray
    load_change: ndarray
    costs: ndarray
    random_state: ndarray


@inner_kernel
def draw_uniform(random_state: ndarray) -> float:
    """Return a number in (0, 1) from a 64-bit linear congruential generator."""
    random_state[0] = random_state[0] * np.uint64(6364136223846793005) + np.uint64(1)
    return (np.int64(random_state[0] >> np.uint64(24)) + 0.5) * 2.0**-40


@inner_kernel
def draw_entry(rows: SparseRows, row: int, random_state: ndarray) -> int:
    """Return a random column of a row, or -1 if the row is empty."""
    start, length = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row]
    return rows.indices[start + int(draw_uniform(random_state) * length)] if length else -1


@inner_kernel
def draw_member(members: Members, cluster: int, random_state: ndarray) -> int:
    """Advance a cluster's cursor by one or two entries. The result may be the anchor."""
    member = members.following[members.cursors[cluster]]
    if draw_uniform(random_state) < 0.5:
        member = members.following[member]
    members.cursors[cluster] = member
    return int(member)


@inner_kernel
def move_member(members: Members, node: int, source: int, target: int) -> None:
    following, preceding, cursors = members
    if cursors[source] == node:
        cursors[source] = preceding[node]
    following[preceding[node]], preceding[following[node]] = following[node], preceding[node]
    following[node], preceding[node] = cursors[target], preceding[cursors[target]]
    following[preceding[node]] = preceding[following[node]] = node


@inner_kernel
def add_violation(penalties: Penalties, item: int, step: int, counter: int) -> float:
    """Add ``step`` to an item's violation, and return the change in its penalty."""
    violations, prices, focus, is_focused, counters = penalties
    change = max(violations[item] + step, 0) - max(violations[item], 0)
    violations[item] += step
    counters[counter] += change
    if change > 0 and not is_focused[item]:
        is_focused[item], focus[counters[FOCUS_COUNT]] = True, item
        counters[FOCUS_COUNT] += 1
    return prices[item] * change


@inner_kernel
def compute_load_penalty(
    bounds: LoadBounds, loads: ndarray, prices: ndarray, change: ndarray, sign: float, cluster: int
) -> float:
    """Return a cluster's penalty with ``sign * change`` added to its loads."""
    penalty = 0.0
    for column in range(len(change)):
        base = bounds.bases[column]
        load = loads[cluster, column] + sign * change[column]
        base_load = loads[cluster, base] + sign * change[base]
        violation = compute_violation(bounds, cluster, column, load, base_load)
        penalty += prices[cluster, column] * (violation + VIOLATION_OFFSET * (violation > 0))
    return penalty


@inner_kernel
def relabel_node(
    relations: Relations,
    penalties: Penalties,
    labels: ndarray,
    node: int,
    target: int,
) -> float:
    """Set a label, update pairs and choices, and return the change in their penalty."""
    cannot_link, own_choices, incoming_choices, targets, owners = relations
    source, first_choice = labels[node], len(labels)
    labels[node] = target
    change = 0.0
    hard_counter, unmet_counter = np.int64(HARD_VIOLATION_COUNT), np.int64(UNMET_COUNT)
    for entry in range(cannot_link.indptr[node], cannot_link.indptr[node + 1]):
        other = np.int64(cannot_link.indices[entry])
        step = (labels[other] == target) - (labels[other] == source)
        if step != 0:
            change += add_violation(penalties, node, step, hard_counter)
            change += add_violation(penalties, other, step, hard_counter)
    for entry in range(incoming_choices.indptr[node], incoming_choices.indptr[node + 1]):
        choice = incoming_choices.indices[entry]
        step = (labels[owners[choice]] == source) - (labels[owners[choice]] == target)
        if step != 0:
            change += add_violation(penalties, first_choice + choice, step, unmet_counter)
    for entry in range(own_choices.indptr[node], own_choices.indptr[node + 1]):
        choice, step = own_choices.indices[entry], 0
        for index in range(targets.indptr[choice], targets.indptr[choice + 1]):
            label = labels[targets.indices[index]]
            step += (label == source) - (label == target)
        change += add_violation(penalties, first_choice + choice, step, unmet_counter)
    return change
