"""The exact step: labels that meet every rule, the nearest feasible balance, or the conflict."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from faircut.constraints.conflicts import create_conflict_error, format_nodes
from faircut.constraints.model import Constraints
from faircut.constraints.relaxation import relax_balances
from faircut.constraints.rule_index import RuleIndex
from faircut.core.errors import InputError
from faircut.partitioning.placement.annealing import anneal_cost
from faircut.partitioning.placement.diagnosis import find_conflict
from faircut.partitioning.placement.feasibility import FeasibilitySearch, minimize_moves
from faircut.partitioning.placement.instance import build_instance, connect_anchors
from faircut.partitioning.placement.local_search import LocalSearch
from faircut.runtime.context import RunContext

NODES_PER_AFFINITY_CALL = 100_000
# Relative to the mean affinity. It keeps indifferent nodes where they are.
MIN_MOVE_COST = 1e-4
# Work units without progress, per node and at most, before unmet optional choices are left.
CHOICE_WORK_PER_NODE, MAX_CHOICE_WORK = 2000, 1e7

# Takes node indices and all labels. Returns their non-negative affinity to each cluster.
type AffinityFunction = Callable[[np.ndarray, np.ndarray], sparse.csr_array | np.ndarray]


@dataclass(frozen=True)
class Solution:
    """Labels, and the constraints that they meet.

    Attributes
    ----------
    labels : ndarray of shape (node_count,)
    constraints : Constraints
        With a relaxed balance if the requested one was not found, with optional choices if no
        solution met all, and with ``max_moves`` set if moves were minimized.
    is_proven : bool
        Whether it is proven that no nearer balance is feasible.
    """

    labels: np.ndarray
    constraints: Constraints
    is_proven: bool = True


def enforce_constraints(
    constraints: Constraints,
    labels: np.ndarray,
    compute_affinities: AffinityFunction,
    rng: np.random.Generator,
    context: RunContext,
) -> Solution:
    """Change ``labels`` at little loss of affinity until they meet every rule.

    Only the balance is ever relaxed. Raise RuleConflictError if the other rules conflict.
    """
    is_replanned = constraints.initial_counts is not None
    if (
        constraints.is_satisfied(labels)
        and not len(constraints.choices.find_unmet_owners(labels))
        and not (is_replanned and constraints.max_moves is None)
    ):
        return Solution(labels, constraints)
    context.report_progress("Meeting the constraints")
    blocks = []
    for start in range(0, len(labels), NODES_PER_AFFINITY_CALL):
        context.raise_if_cancelled()
        nodes = np.arange(start, min(start + NODES_PER_AFFINITY_CALL, len(labels)))
        blocks.append(sparse.csr_array(compute_affinities(nodes, labels), dtype=np.float64))
    unit_ids = constraints.pairs.unit_ids
    affinities = build_indicator(unit_ids).T.tocsr() @ sparse.vstack(blocks, format="csr")
    affinities /= affinities.max(axis=1).mean() or 1
    solution = find_solution(constraints, labels, affinities, rng, context)
    if not is_replanned and not len(constraints.choices.find_unmet_owners(solution.labels)):
        return solution
    units, unit_labels = contract_units(solution.constraints, solution.labels)
    if is_replanned:
        instance = build_instance(units, connect_anchors(affinities))
        unit_labels = anneal_cost(units, instance, unit_labels, 0.3, rng, context)
    else:
        instance = build_instance(units, connect_anchors(_prefer_labels(affinities, unit_labels)))
        search = LocalSearch(units, instance, unit_labels, rng, context)
        search.repair(min(CHOICE_WORK_PER_NODE * len(labels), MAX_CHOICE_WORK))
        unit_labels = unit_labels if (best := search.get_best_labels()) is None else best
    return replace(solution, labels=unit_labels[unit_ids])


def find_solution(
    constraints: Constraints,
    labels: np.ndarray,
    affinities: sparse.csr_array | None,
    rng: np.random.Generator,
    context: RunContext,
) -> Solution:
    """Meet the required rules, with few moves if there are initial labels.

    ``affinities`` has one row for each unit of the must-link pairs.
    """
    unit_ids = constraints.pairs.unit_ids
    required = constraints
    if not constraints.choices.is_required:
        required = replace(constraints, choices=constraints.choices.select(np.arange(0)))
    units, start = contract_units(required, labels)
    preferences = None if affinities is None else _prefer_labels(affinities, start)
    if units.initial_counts is not None:
        preferences = units.initial_counts
        start = np.where(np.diff(preferences.indptr), preferences.argmax(axis=1), start)
    search = FeasibilitySearch(rng, context)
    found = search.find_labels(units, start, preferences).labels
    if found is None:
        is_proven = search.is_proven
        if units.group_balances.any():
            found, is_proven = search.find_labels(units.remove_balance(), start, preferences)
        if found is None:
            last_labels = (start if search.last_labels is None else search.last_labels)[unit_ids]
            _raise_conflict(required.remove_balance(), last_labels, is_proven, context)
            optional = replace(constraints, choices=replace(constraints.choices, is_required=False))
            return find_solution(optional, labels, affinities, rng, context)
        units, witness = _relax_balance(search, units, found)
        # The search has moved nodes regardless of cost, so restart it with the final bounds.
        found = witness
        if preferences is not None:
            cheaper = FeasibilitySearch(rng, context).find_labels(units, start, preferences).labels
            found = witness if cheaper is None else cheaper
        constraints = replace(constraints, group_balances=units.group_balances)
    if units.initial_counts is not None and units.max_moves is None:
        found = minimize_moves(units, found, rng, context)
        constraints = replace(constraints, max_moves=units.count_moves(found))
    return Solution(found[unit_ids].astype(np.int32), constraints, search.is_proven)


def contract_units(constraints: Constraints, labels: np.ndarray) -> tuple[Constraints, np.ndarray]:
    """Contract the must-link pairs. Give each unit the label of most of its nodes."""
    if not len(constraints.pairs.must_link):
        return constraints, labels
    unit_ids = constraints.pairs.unit_ids
    votes = sparse.csr_array((np.ones(len(labels)), (unit_ids, labels)))
    return constraints.contract_nodes(unit_ids), votes.argmax(axis=1)


def build_indicator(ids: np.ndarray) -> sparse.csr_array:
    """Return the matrix that has a 1 in column ``ids[i]`` of row i."""
    return sparse.csr_array((np.ones(len(ids)), ids, np.arange(len(ids) + 1)))


def _prefer_labels(affinities: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """Make each node's own cluster its best, so that only a violation is a reason to move."""
    nodes, entries = np.arange(len(labels)), affinities.tocoo()
    is_own = entries.col == labels[entries.row]
    own = np.bincount(entries.row[is_own], entries.data[is_own], len(labels))
    values = np.r_[np.minimum(entries.data, own[entries.row]), np.full(len(labels), MIN_MOVE_COST)]
    coordinates = (np.r_[entries.row, nodes], np.r_[entries.col, labels])
    return sparse.csr_array((values, coordinates), shape=affinities.shape)


def _relax_balance(
    search: FeasibilitySearch, constraints: Constraints, labels: np.ndarray
) -> tuple[Constraints, np.ndarray]:
    """Return the nearest feasible constraints and labels for them, given labels without balance."""

    def try_counting(bounds: np.ndarray) -> np.ndarray | None:
        return bounds if search.is_countable(replace(constraints, group_balances=bounds)) else None

    def try_search(bounds: np.ndarray) -> np.ndarray | None:
        nonlocal labels
        found = search.find_labels(replace(constraints, group_balances=bounds), labels).labels
        if found is None:
            return None
        labels = found
        return constraints.compute_group_balances(labels)

    requested = (constraints.group_balances, constraints.loads.groups.member_counts)
    # What counting allows is an upper bound, and usually feasible.
    bounds = relax_balances(*requested, constraints.is_scarce, try_counting)
    if (bounds == constraints.group_balances).all() or try_search(bounds) is None:
        bounds = relax_balances(*requested, constraints.is_scarce, try_search)
    return replace(constraints, group_balances=bounds), labels


def _raise_conflict(
    constraints: Constraints, labels: np.ndarray, is_proven: bool, context: RunContext
) -> None:
    """Raise the error for rules without a solution, unless choices remain to be made optional."""
    context.report_progress("Finding the rules that conflict")
    if rules := find_conflict(constraints, labels, is_proven, context):
        raise create_conflict_error(rules, constraints.cluster_count, constraints.node_names)
    if len(constraints.choices):
        return
    index = RuleIndex(constraints)
    nodes = np.unique(index.incidence[index.find_violated_rules(labels)].indices)
    examples = (
        f" It failed for {format_nodes(nodes, constraints.node_names)}." if len(nodes) else ""
    )
    raise InputError(
        f"The search used up its work budget before it found {constraints.cluster_count:,} "
        f"clusters that meet all rules ({', '.join(dict.fromkeys(index.kinds))}), although some "
        f"may exist.{examples} Remove a rule, or widen a bound."
    )
