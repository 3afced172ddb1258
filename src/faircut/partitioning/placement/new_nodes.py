"""Add nodes to finished clusters, so that old and new members together meet the bounds."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from faircut.constraints.build import build_constraints
from faircut.constraints.clusters import compute_size_bounds
from faircut.constraints.model import Constraints
from faircut.constraints.node_data import NodeData
from faircut.core.errors import BalanceWarning, FaircutWarning, InputError
from faircut.core.formatting import format_ratio
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.placement.assignment import AssignmentSolver
from faircut.partitioning.placement.enforcement import Solution
from faircut.partitioning.placement.explanation import measure_balance, select_balance_parameters
from faircut.partitioning.placement.fewest_moves import assign_with_fewest_moves
from faircut.runtime.context import RunContext
from faircut.runtime.memory import require_memory

BYTES_PER_MEMBER = 100
# So that a node of weight 0 still prefers its cheapest cluster.
MIN_COST_WEIGHT = 1e-3


def assign_new_nodes(
    costs: np.ndarray,
    nodes: NodeData,
    fixed_labels: np.ndarray,
    fixed_counts: np.ndarray,
    parameters: ClusterParameters,
    context: RunContext,
    minimize_moves: bool = True,
) -> np.ndarray:
    """Return low-cost labels for new nodes that keep the sizes and the balance.

    Old members do not move. A bound that cannot be kept is relaxed, with a warning.

    Parameters
    ----------
    costs : ndarray of shape (new_count, cluster_count)
    nodes : NodeData
        First one entry for each set of old members with the same cluster and groups, whose sample
        weight is their total; then the new nodes.
    fixed_labels, fixed_counts : ndarray
        The cluster and the number of members of each of those sets.
    minimize_moves : bool
        Whether to prefer few moves away from the cheapest clusters to a low total cost, where
        balance is the only bound. This suits costs that saturate, such as shares of cut edges.
    """
    new_count, cluster_count = costs.shape
    old_count = int(fixed_counts.sum())
    require_memory(BYTES_PER_MEMBER * old_count, f"A model of {old_count:,} members", "Refit it.")
    members = _expand_entries(nodes, np.r_[fixed_counts, np.ones(new_count, dtype=np.int64)])
    old_labels = np.repeat(fixed_labels, fixed_counts)
    constraints = build_constraints(members, select_balance_parameters(parameters), cluster_count)
    # Each cluster's old members become one pinned node.
    contracted = replace(
        constraints.contract_nodes(np.r_[old_labels, cluster_count + np.arange(new_count)]),
        pinned_labels=np.r_[:cluster_count, np.full(new_count, -1)].astype(np.int32),
    )
    size_bounds = compute_size_bounds(members, parameters, cluster_count)
    size_bounds /= constraints.loads.weight_unit
    if constraints.loads.is_weighted or not parameters.equal_sizes:
        size_bounds[:, 0] = 0  # the old members meet the minima
    solution = _assign_within_capacity(costs, contracted, size_bounds, context)
    labels = solution.labels[cluster_count:]
    is_balance_only = not (parameters.has_size_limits or constraints.loads.is_weighted)
    if minimize_moves and is_balance_only and (labels != costs.argmin(axis=1)).any():
        constraints = replace(constraints, group_balances=solution.constraints.group_balances)
        fewest = assign_with_fewest_moves(costs, old_labels, constraints)
        labels = labels if fewest is None else fewest
    balance, is_met = measure_balance(np.r_[old_labels, labels], cluster_count, members, parameters)
    if balance is not None and not is_met:
        message = (
            f"With the new samples, the best balance found is {format_ratio(balance)}, below "
            f"min_balance={parameters.min_balance:g}, because no old member may move. Fit again on "
            "the old and new samples together."
        )
        context.emit_warning(BalanceWarning(message))
    return labels


def _assign_within_capacity(
    costs: np.ndarray, constraints: Constraints, size_bounds: np.ndarray, context: RunContext
) -> Solution:
    """Assign the nodes after the pinned ones. Raise the maximum sizes if they do not all fit."""
    cluster_count, total = constraints.cluster_count, constraints.total_size
    old_sizes, new_sizes = np.split(constraints.loads.sizes, [cluster_count])
    weights = new_sizes.clip(MIN_COST_WEIGHT)[:, None]
    costs = np.vstack([np.zeros((cluster_count, cluster_count)), costs * weights])

    def assign_within_sizes(minima: np.ndarray, maxima: np.ndarray) -> Solution:
        bounded = replace(constraints, size_bounds=np.c_[minima, maxima].clip(0, total))
        return AssignmentSolver(bounded, np.random.default_rng(0), context).assign_nodes(costs)

    maxima = np.maximum(size_bounds[:, 1], old_sizes)
    if maxima.sum() >= total:
        with suppress(InputError):  # weighted nodes may not fit even so
            return assign_within_sizes(size_bounds[:, 0], maxima)
    growth = total / old_sizes.sum()
    message = (
        "The clusters have no capacity for all new samples, so the maximum sizes were raised by "
        f"{growth - 1:.1%}, as the total size was. Fit again on the old and new samples together."
    )
    context.emit_warning(FaircutWarning(message))
    if constraints.loads.is_weighted:
        return assign_within_sizes(old_sizes, growth * maxima + new_sizes.max())
    return assign_within_sizes(old_sizes, np.ceil(growth * maxima))


def _expand_entries(nodes: NodeData, counts: np.ndarray) -> NodeData:
    weights = nodes.sample_weight
    return NodeData(
        int(counts.sum()),
        attributes=[replace(each, codes=each.codes.repeat(counts)) for each in nodes.attributes],
        sample_weight=None if weights is None else np.repeat(weights / counts, counts),
    )
