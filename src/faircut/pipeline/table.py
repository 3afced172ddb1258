"""The stages of clustering the rows of a feature matrix."""

from dataclasses import replace

import numpy as np

from faircut.affinity.parameters import AffinityParameters
from faircut.affinity.space import Matrix
from faircut.backends.selection import create_device
from faircut.constraints.build import build_constraints
from faircut.constraints.loads import select_attributes
from faircut.constraints.model import Constraints
from faircut.constraints.node_data import NodeData
from faircut.core.errors import InputError
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.inertia.objectives import (
    CentroidObjective,
    InertiaObjective,
    MixtureObjective,
)
from faircut.partitioning.inertia.search import minimize_cost
from faircut.partitioning.placement import is_placement_problem, report_balance
from faircut.partitioning.relabeling import relabel_by_size
from faircut.pipeline.diagnostics import warn_about_single_groups
from faircut.pipeline.feature_rows import FeatureRows
from faircut.pipeline.graph import cluster_graph, get_implied_cluster_count
from faircut.pipeline.objective_selection import Selection
from faircut.pipeline.relocation import relocate_displaced_rows
from faircut.pipeline.result import Clustering
from faircut.runtime.context import RunContext

CENTROID_OBJECTIVES = ("inertia", "mixture")
GRAPH_PARAMETERS = (
    "laplacian",
    "eigen_solver",
    "eigen_tol",
    "n_components",
    "keep_a_neighbour",
    "resolution",
)
# The linear program of an assignment step grows with the cluster count.
MAX_ASSIGNED_CLUSTER_COUNT = 1000
# Beyond these limits "auto" prefers the graph's search. The second applies to classes and teams.
MAX_COST_COUNT, MAX_TIGHT_CLUSTER_COUNT = 100_000_000, 20
# Relative to the mean. A row of weight 0 still gets its nearest cluster.
MIN_SAMPLE_WEIGHT = 1e-6


def cluster_table(
    matrix: Matrix | FeatureRows,
    nodes: NodeData,
    parameters: ClusterParameters,
    affinity: AffinityParameters,
    context: RunContext,
) -> Clustering:
    """Cluster the rows of a finite dense or CSR matrix."""
    with context:
        graph_parameter = _find_graph_parameter(nodes, parameters, affinity)
        if graph_parameter and parameters.objective in CENTROID_OBJECTIVES:
            raise InputError(
                f"{graph_parameter} applies to the affinity graph, which "
                f"objective={parameters.objective!r} does not use. Omit one of the two."
            )
        rows = matrix if isinstance(matrix, FeatureRows) else FeatureRows(matrix, affinity, context)
        cut = None
        if (cluster_count := get_implied_cluster_count(nodes, parameters)) is None:
            cut = _cut_with_free_count(rows, nodes, parameters, context)
            cluster_count = cut.cluster_count
        parameters = replace(parameters, n_clusters=cluster_count)
        constraints = build_constraints(nodes, parameters, cluster_count)
        selection = _resolve_objective(rows, constraints, parameters, graph_parameter)
        if selection.objective in CENTROID_OBJECTIVES:
            clustering = _fit_centroids(rows, nodes, constraints, selection, parameters, context)
        else:
            parameters = replace(parameters, objective=selection.objective)
            clustering = cut or _cut_graph(rows, nodes, parameters, context)
            if _needs_relocation(clustering, constraints, parameters, affinity):
                clustering = relocate_displaced_rows(
                    clustering, rows.coordinates, nodes, constraints, parameters, context
                )
        reason = clustering.objective_reason or selection.describe()
        return replace(clustering, objective_reason=reason, choice=cut.choice if cut else None)


def _find_graph_parameter(
    nodes: NodeData, parameters: ClusterParameters, affinity: AffinityParameters
) -> str | None:
    """Return the first given parameter that only a graph objective uses, as "name=value"."""
    for source, names in ((affinity, ("affinity", "n_neighbors")), (parameters, GRAPH_PARAMETERS)):
        for name in names:
            if (value := getattr(source, name)) != getattr(type(source), name):
                return f"{name}={value!r}"
    # Without a bound, only the embedding's fairness constraint uses the groups.
    is_unbounded = nodes.attributes and parameters.min_balance is None
    return "min_balance=None" if is_unbounded and parameters.objective == "auto" else None


def _resolve_objective(
    rows: FeatureRows,
    constraints: Constraints,
    parameters: ClusterParameters,
    graph_parameter: str | None,
) -> Selection:
    if constraints.cluster_count == 1 and (not graph_parameter or len(rows.builder.points) == 1):
        return Selection("inertia", "there is one cluster")
    rows.builder.validate_variation()
    if parameters.objective != "auto":
        return Selection(parameters.objective, None)
    needs_graph_search = _is_constrained(constraints) and not _is_assignable(constraints)
    if needs_graph_search or parameters.resolution != 1:
        return Selection("auto", None)  # the graph pipeline chooses
    if graph_parameter:
        return Selection("normalized_cut", f"{graph_parameter} applies to the affinity graph")
    return rows.select_objective(constraints.cluster_count, constraints.has_size_bounds)


def _is_constrained(constraints: Constraints) -> bool:
    return constraints.has_hard_rules or len(constraints.group_balances) > 0


def _is_assignable(constraints: Constraints) -> bool:
    """Return whether assignment steps with a dense cost matrix suit the problem."""
    cluster_count, node_count = constraints.cluster_count, constraints.node_count
    if cluster_count > MAX_ASSIGNED_CLUSTER_COUNT or node_count * cluster_count > MAX_COST_COUNT:
        return False
    suits_assignment = (
        cluster_count <= MAX_TIGHT_CLUSTER_COUNT or constraints.initial_counts is not None
    )
    return suits_assignment or not is_placement_problem(constraints, edge_count=node_count)


def _needs_relocation(
    clustering: Clustering,
    constraints: Constraints,
    parameters: ClusterParameters,
    affinity: AffinityParameters,
) -> bool:
    is_neighbor_cut = (
        affinity.name == "nearest_neighbors" and clustering.objective == "normalized_cut"
    )
    is_movable = _is_assignable(constraints) and not parameters.keep_a_neighbour
    return is_neighbor_cut and _is_constrained(constraints) and is_movable


def _fit_centroids(
    rows: FeatureRows,
    nodes: NodeData,
    constraints: Constraints,
    selection: Selection,
    parameters: ClusterParameters,
    context: RunContext,
) -> Clustering:
    if _is_constrained(constraints) and constraints.cluster_count > MAX_ASSIGNED_CLUSTER_COUNT:
        raise InputError(
            f"Under constraints, objective={selection.objective!r} accepts at most "
            f"{MAX_ASSIGNED_CLUSTER_COUNT:,} clusters; got {constraints.cluster_count:,}. "
            "Use objective='auto'."
        )
    attributes = select_attributes(nodes, parameters)
    warn_about_single_groups(attributes, context)
    coordinates, cluster_count = rows.coordinates, constraints.cluster_count
    weights = np.ones(len(coordinates)) if nodes.sample_weight is None else nodes.sample_weight
    weights = (weights / weights.mean()).clip(MIN_SAMPLE_WEIGHT)
    device = create_device(parameters.device, context)
    context.report_progress("Fitting the centroids")
    objective: CentroidObjective
    if selection.objective == "mixture":
        objective = MixtureObjective(
            coordinates, weights, cluster_count, device, selection.centroids
        )
    else:
        objective = InertiaObjective(coordinates, weights, cluster_count, parameters.n_init, device)
    solution, centroids, cheapest, _ = minimize_cost(
        objective, constraints, parameters.create_generator(), context
    )
    balance, is_met = report_balance(solution, nodes, parameters, context)
    labels = solution.labels
    if constraints.has_interchangeable_clusters:
        new_labels = np.empty(cluster_count, dtype=np.intp)
        new_labels[labels] = relabel_by_size(labels, cluster_count)
        labels, cheapest = new_labels[labels], new_labels[cheapest]
        centroids = centroids.permute_clusters(np.argsort(new_labels))
    return Clustering(
        labels=labels,
        cluster_count=cluster_count,
        cluster_names=constraints.cluster_names,
        objective=selection.objective,
        graph=None,
        embedding=None,
        attributes=tuple(attributes),
        balance=balance,
        balance_met=is_met,
        centroids=centroids.record_displaced(coordinates, labels, cheapest),
        feature_space=rows.builder.space,
    )


def _cut_with_free_count(
    rows: FeatureRows, nodes: NodeData, parameters: ClusterParameters, context: RunContext
) -> Clustering:
    """Cut the graph into the number of clusters that its spectrum suggests, or by modularity."""
    if parameters.objective in ("auto", *CENTROID_OBJECTIVES) and parameters.resolution == 1:
        parameters = replace(parameters, objective="normalized_cut")
    return _cut_graph(rows, nodes, parameters, context)


def _cut_graph(
    rows: FeatureRows, nodes: NodeData, parameters: ClusterParameters, context: RunContext
) -> Clustering:
    is_density_weighted = (
        (parameters.objective, parameters.laplacian) == ("normalized_cut", "auto")
        and not parameters.has_free_cluster_count
        and (parameters.min_balance is not None or not nodes.attributes)
        and rows.builder.supports_density_weighting()
    )
    if is_density_weighted:
        # Regularization would undo the weighting. The bound, which no group is subject to if it
        # was None, keeps the explicit laplacian from selecting the published method.
        bound = parameters.min_balance or 1
        parameters = replace(parameters, laplacian="normalized", min_balance=bound)
    graph, state, cache = rows.build_graph(parameters, is_density_weighted)
    return replace(cluster_graph(graph, nodes, parameters, context, cache), affinity_state=state)
