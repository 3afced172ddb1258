"""Measure the balance of a solution, and explain any rule that it does not meet."""

from dataclasses import replace

import numpy as np

from faircut.constraints.build import build_constraints
from faircut.constraints.checks import is_balance_met
from faircut.constraints.conflicts import format_nodes
from faircut.constraints.groups import compute_table_balance
from faircut.constraints.loads import select_attributes
from faircut.constraints.node_data import NodeData
from faircut.core.errors import BalanceWarning, FaircutWarning, InputError
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.placement.enforcement import Solution, contract_units
from faircut.partitioning.placement.feasibility import FeasibilitySearch
from faircut.partitioning.placement.graphs import assign_round_robin
from faircut.runtime.context import RunContext

MAX_LISTED_GROUPS = 5


def report_balance(
    solution: Solution, nodes: NodeData, parameters: ClusterParameters, context: RunContext
) -> tuple[float | None, bool]:
    """Return the balance and whether it meets the bound. Warn about it and about unmet choices."""
    labels, constraints = solution.labels, solution.constraints
    if parameters.directed and len(owners := constraints.choices.find_unmet_owners(labels)):
        message = (
            "keep_a_neighbour is not met: the search used up its work budget before it found one "
            f"of their own choices for {format_nodes(owners, nodes.names)}."
        )
        context.emit_warning(FaircutWarning(message))
    balance, is_met = measure_balance(labels, constraints.cluster_count, nodes, parameters)
    if balance is not None and not is_met:
        sentences = _explain_balance(solution, nodes, parameters, balance, context)
        context.emit_warning(BalanceWarning(" ".join(sentences)))
    return balance, is_met


def measure_balance(
    labels: np.ndarray, cluster_count: int, nodes: NodeData, parameters: ClusterParameters
) -> tuple[float | None, bool]:
    """Return the lowest balance of any attribute, and whether it meets ``min_balance``."""
    weights, bound = nodes.sample_weight, parameters.min_balance
    attributes = select_attributes(nodes, parameters)
    tables = (attribute.count_members(labels, cluster_count, weights) for attribute in attributes)
    balance = min(map(compute_table_balance, tables), default=None)
    if balance is None or bound is None:
        return balance, True
    return balance, bool(is_balance_met(balance, bound, weights is not None))


def select_balance_parameters(parameters: ClusterParameters) -> ClusterParameters:
    return ClusterParameters(
        parameters.n_clusters,
        min_balance=parameters.min_balance,
        balance_combinations=parameters.balance_combinations,
    )


def _explain_balance(
    solution: Solution,
    nodes: NodeData,
    parameters: ClusterParameters,
    balance: float,
    context: RunContext,
) -> list[str]:
    constraints, bound = solution.constraints, parameters.min_balance or 0.0
    groups, cluster_count = constraints.loads.groups, constraints.cluster_count
    search = FeasibilitySearch(np.random.default_rng(0), context, is_thorough=False)

    def list_groups(is_listed: np.ndarray) -> str:
        names = [
            f"{groups.descriptions[group]} ({groups.member_counts[group]:,} in all)"
            for group in np.flatnonzero(is_listed)
        ]
        omitted_count = len(names) - MAX_LISTED_GROUPS
        return ", ".join(names[:MAX_LISTED_GROUPS]) + f" and {omitted_count} more" * (
            omitted_count > 0
        )

    def is_feasible(nodes: NodeData, parameters: ClusterParameters, cluster_count: int) -> bool:
        try:
            trial = build_constraints(nodes, parameters, cluster_count)
        except InputError:
            return False
        units, start = contract_units(trial, assign_round_robin(trial, np.random.default_rng(0)))
        return search.find_labels(units, start).labels is not None

    verdict = "cannot be met" if solution.is_proven else "was not met within the work budget"
    sentences = [f"A balance of {bound:g} {verdict} with {cluster_count:,} clusters."]
    is_scarce = constraints.is_scarce
    is_relaxed = (constraints.group_balances < bound) & ~is_scarce
    if is_scarce.any():
        sentences.append(f"There are fewer members than clusters in {list_groups(is_scarce)}.")
    if is_relaxed.any():
        balance_only = select_balance_parameters(parameters)
        groups_only = NodeData(
            nodes.node_count, None, nodes.attributes, sample_weight=nodes.sample_weight
        )
        cause = "Integer counts"
        if constraints.has_hard_rules and is_feasible(groups_only, balance_only, cluster_count):
            cause = " and ".join(_list_hard_rules(solution, parameters)).capitalize()
        sentences.append(f"{cause} prevent it for {list_groups(is_relaxed)}.")
    if not (is_scarce | is_relaxed).all():
        sentences.append("The other groups keep the bound.")
    attained = "possible" if solution.is_proven else "found"
    sentences.append(f"The best balance {attained} is {balance:.4g}.")
    if constraints.has_interchangeable_clusters:
        required = replace(
            parameters,
            keep_a_neighbour=constraints.choices.is_required and parameters.keep_a_neighbour,
        )
        for other in _list_nearby_counts(cluster_count, int(groups.member_counts.min())):
            if is_feasible(nodes, required, other):
                sentences.append(f"With k = {other} the bound can be met.")
                break
    return sentences


def _list_hard_rules(solution: Solution, parameters: ClusterParameters) -> list[str]:
    constraints = solution.constraints
    is_present = {
        "the cluster sizes": constraints.has_size_bounds,
        "the linked pairs": len(constraints.pairs),
        "the pins": constraints.pinned_labels is not None,
        "the means": constraints.mean_differences,
        "the choices": constraints.choices.is_required and len(constraints.choices),
        "the limit on moves": parameters.max_moves is not None,
    }
    return [name for name, value in is_present.items() if value] or ["integer counts"]


def _list_nearby_counts(cluster_count: int, max_count: int) -> list[int]:
    """Return cluster counts to suggest, nearest first. None of them exceeds ``max_count``."""
    start, step = min(cluster_count, max_count), max(1, cluster_count // 10)
    nearby = [start + sign * offset * step for offset in range(5) for sign in (-1, 1)]
    # Far fewer clusters are larger, and so easier to balance.
    counts = dict.fromkeys([*nearby, cluster_count // 2, cluster_count // 4, 2])
    return [count for count in counts if 2 <= count <= max_count and count != cluster_count]
