"""Partition a graph whose rules matter more than its structure, such as classes or teams."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from faircut.constraints.model import Constraints
from faircut.partitioning.placement.annealing import anneal_cost
from faircut.partitioning.placement.enforcement import (
    Solution,
    build_indicator,
    contract_units,
    find_solution,
)
from faircut.partitioning.placement.instance import build_instance
from faircut.runtime.context import RunContext

# Sizes are tight if their maxima exceed the total by no more than this factor, plus one node each.
MAX_TIGHT_CAPACITY = 1.25
MAX_CLASS_SIZE, MAX_TEAM_SIZE = 50, 12
MAX_SCHOOL_SIZE = 5000


def is_placement_problem(constraints: Constraints, edge_count: int) -> bool:
    """Return whether :func:`place_nodes` suits the problem better than a multilevel method."""
    if edge_count == 0 or constraints.initial_counts is not None:
        return True
    node_count, cluster_count = constraints.node_count, constraints.cluster_count
    capacity = constraints.size_bounds[:, 1].sum()
    if capacity > MAX_TIGHT_CAPACITY * constraints.total_size + cluster_count:
        return False
    attribute_count = len(np.unique(constraints.loads.groups.attribute_indices))
    is_demanding = attribute_count > 1 or bool(constraints.mean_differences or constraints.choices)
    if node_count > MAX_SCHOOL_SIZE:
        return is_demanding and node_count <= MAX_TEAM_SIZE * cluster_count
    is_demanding |= bool(constraints.pairs) or constraints.pinned_labels is not None
    return is_demanding and node_count <= MAX_CLASS_SIZE * cluster_count


def place_nodes(
    constraints: Constraints,
    adjacency: sparse.csr_array,
    rng: np.random.Generator,
    context: RunContext,
    labels: np.ndarray | None = None,
    resolution: float = 0.0,
    effort: float = 1.0,
) -> Solution:
    """Meet every rule, and keep as much edge weight inside the clusters as the search can.

    Parameters
    ----------
    adjacency : csr_array of shape (node_count, node_count)
        Symmetric; it may have no edges. Required choices add to it, so a mutual one counts twice.
    labels : ndarray of shape (node_count,) or None
        A start.
    resolution : float
        0 for the edge cut, or the resolution of the modularity.
    effort : float
        Multiplies the work of the annealing.
    """
    context.report_progress("Meeting the constraints")
    if labels is None:
        labels = assign_round_robin(constraints, rng)
    solution = find_solution(constraints, labels, None, rng, context)
    if not adjacency.nnz:
        return solution
    context.report_progress("Improving the placement")
    unit_ids = constraints.pairs.unit_ids
    units, unit_labels = contract_units(solution.constraints, solution.labels)
    indicator = build_indicator(unit_ids)
    edges = indicator.T.tocsr() @ _weigh_edges(adjacency, constraints) @ indicator
    volumes = edges.sum(axis=1) * np.sqrt(resolution / edges.sum())
    edges -= sparse.diags_array(edges.diagonal())
    instance = build_instance(units, edges, volumes)
    unit_labels = anneal_cost(units, instance, unit_labels, effort, rng, context)
    return replace(solution, labels=unit_labels[unit_ids])


def assign_round_robin(constraints: Constraints, rng: np.random.Generator) -> np.ndarray:
    """Assign each class of equal loads round-robin, in proportion to the clusters' size bounds."""
    node_count, cluster_count = constraints.node_count, constraints.cluster_count
    lower, upper = constraints.size_bounds.T
    slack = (constraints.total_size - lower.sum()) / ((upper - lower).sum() or 1)
    ends = np.cumsum(lower + slack * (upper - lower))
    counts = np.diff(np.rint(np.r_[0, ends] / ends[-1] * node_count)).astype(np.int64)
    clusters = np.repeat(np.arange(cluster_count, dtype=np.int32), counts)
    ranks = np.arange(node_count) - (np.cumsum(counts) - counts)[clusters]
    nodes = rng.permutation(node_count)
    nodes = nodes[np.argsort(constraints.loads.rows[nodes], kind="stable")]
    labels = np.empty(node_count, dtype=np.int32)
    labels[nodes] = clusters[np.argsort((ranks + 0.5) / counts[clusters], kind="stable")]
    return labels


def _weigh_edges(adjacency: sparse.csr_array, constraints: Constraints) -> sparse.csr_array:
    """Scale the weights to a mean of 1, and count each direction of a choice separately."""
    edges, choices = adjacency / adjacency.data.mean(), constraints.choices
    if not (choices.is_required and len(choices)):
        return edges
    entries = choices.targets.tocoo()
    directed = sparse.csr_array(
        (entries.data, (choices.owners[entries.row], entries.col)), edges.shape
    )
    return edges + edges.multiply(directed.multiply(directed.T))
