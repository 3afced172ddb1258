"""The stages of clustering a graph, for the estimator and the service layer alike."""

from dataclasses import replace

import numpy as np

from faircut.backends.selection import create_backend
from faircut.constraints.build import build_constraints
from faircut.constraints.clusters import parse_cluster_sizes
from faircut.constraints.model import Constraints
from faircut.constraints.node_data import NodeData
from faircut.core.errors import FaircutWarning, InputError
from faircut.core.parameters import GRAPH_OBJECTIVES, ClusterParameters
from faircut.core.validation import validate_choice
from faircut.graph.structure import Graph
from faircut.partitioning import fixed_count, free_count
from faircut.partitioning.embeddings import EmbeddingCache
from faircut.partitioning.placement import is_placement_problem, place_nodes, report_balance
from faircut.partitioning.problem import Partition, Problem
from faircut.partitioning.relabeling import relabel_by_size
from faircut.pipeline.diagnostics import warn_about_single_groups, warn_if_not_converged
from faircut.pipeline.result import Clustering
from faircut.runtime.context import RunContext
from faircut.spectral.regularization import clip_outlier_weights

SOLVERS = {
    "normalized_cut": fixed_count.minimize_normalized_cut,
    "modularity": fixed_count.maximize_modularity,
    "edge_cut": fixed_count.minimize_edge_cut,
}
# The fraction of the total weight from which outlier weights would decide an objective's result.
MIN_OUTLIER_FRACTIONS = {"normalized_cut": 0.002, "modularity": 0.25}
PLACEMENT_EFFORTS = {"fast": 0.25, "default": 1.0, "strong": 5.0}


def cluster_graph(
    graph: Graph,
    nodes: NodeData,
    parameters: ClusterParameters,
    context: RunContext,
    cache: EmbeddingCache | None = None,
) -> Clustering:
    """Cluster a validated graph. Fits that share a ``cache`` compute each embedding once."""
    validate_choice("objective", parameters.objective, GRAPH_OBJECTIVES)
    with context:
        backend = create_backend(graph, context, parameters.device)
        if parameters.keep_a_neighbour and nodes.choices is None:
            nodes = replace(nodes, choices=backend.gather().to_scipy())
        problem = Problem(backend, nodes, parameters, parameters.create_generator(), cache)
        warn_about_single_groups(problem.attributes, context)
        cluster_count = _get_fixed_cluster_count(problem)
        constraints = build_constraints(nodes, parameters, cluster_count) if cluster_count else None
        objective, reason = _select_objective(problem, constraints)
        partition = _solve(_clip_weights(problem, objective), objective, constraints)
        solution = partition.solution
        labels, constraints = solution.labels, solution.constraints
        if constraints.has_interchangeable_clusters:
            labels = relabel_by_size(labels, constraints.cluster_count)
        if partition.embedding:
            warn_if_not_converged(partition.embedding, context)
        if partition.choice and not partition.choice.is_clear:
            message = (
                "The graph has no clear structure for any number of clusters. The best candidate, "
                f"{constraints.cluster_count:,}, is used. Set n_clusters for your purpose."
            )
            context.emit_warning(FaircutWarning(message))
        balance, is_met = report_balance(
            replace(solution, labels=labels), nodes, parameters, context
        )
    return Clustering(
        labels=labels.astype(np.intp),
        cluster_count=constraints.cluster_count,
        cluster_names=constraints.cluster_names,
        objective=objective,
        objective_reason=reason,
        graph=graph,
        embedding=partition.embedding,
        attributes=problem.attributes,
        balance=balance,
        balance_met=is_met,
        choice=partition.choice,
    )


def get_implied_cluster_count(nodes: NodeData, parameters: ClusterParameters) -> int | None:
    """Return the number of clusters that the parameters or the initial labels fix, if any."""
    if not parameters.has_free_cluster_count:
        return int(parameters.n_clusters)
    if parameters.cluster_sizes is not None:
        return len(parse_cluster_sizes(parameters.cluster_sizes)[1])
    return free_count.count_labels(nodes.initial_labels) or None


def _get_fixed_cluster_count(problem: Problem) -> int | None:
    """Return the number of clusters, or None if the objective can select it."""
    parameters = problem.parameters
    if count := get_implied_cluster_count(problem.nodes, parameters):
        return count
    if problem.backend.graph.edge_count and parameters.objective != "edge_cut":
        return None
    if parameters.max_cluster_size:
        return free_count.get_cluster_counts(problem)[0]
    if parameters.min_cluster_size:
        return free_count.get_cluster_counts(problem)[-1]
    raise InputError(
        "With objective='edge_cut' or a graph without edges, n_clusters='auto' needs "
        "min_cluster_size, max_cluster_size or cluster_sizes. Set one, or set n_clusters."
    )


def _select_objective(problem: Problem, constraints: Constraints | None) -> tuple[str, str | None]:
    """Return the objective and, if it differs from the parameter, the reason for it."""
    parameters, edge_count = problem.parameters, problem.backend.graph.edge_count
    is_placement = constraints is not None and is_placement_problem(constraints, edge_count)
    if parameters.objective in (("modularity", "edge_cut") if is_placement else SOLVERS):
        return parameters.objective, None
    is_spectral = fixed_count.requests_embedding(problem) and not is_placement
    if parameters.resolution != 1:
        return "modularity", "Modularity was maximized because a resolution is set."
    if not edge_count:
        return "edge_cut", "The graph has no edges, so only the rules decide."
    if constraints is None and not is_spectral:
        return "modularity", "Modularity was maximized because the number of clusters is free."
    if constraints is not None and not is_spectral and fixed_count.has_tight_sizes(constraints):
        return "edge_cut", "The edge cut was minimized because the cluster sizes are tight."
    if is_placement:
        return (
            "modularity",
            "Modularity was maximized because the normalized cut does not support these rules.",
        )
    return "normalized_cut", None


def _clip_weights(problem: Problem, objective: str) -> Problem:
    """Clip outlier weights, unless the parameters define the objective exactly."""
    parameters = problem.parameters
    is_default = parameters.laplacian == "auto" and parameters.objective != "modularity"
    if not is_default or objective not in MIN_OUTLIER_FRACTIONS:
        return problem
    return replace(
        problem, backend=clip_outlier_weights(problem.backend, MIN_OUTLIER_FRACTIONS[objective])
    )


def _solve(problem: Problem, objective: str, constraints: Constraints | None) -> Partition:
    backend, parameters, choice = problem.backend, problem.parameters, None
    if constraints is None:
        if objective == "modularity":
            return free_count.find_communities(problem)
        choice = free_count.evaluate_spectrum(
            problem, free_count.get_cluster_counts(problem)
        ).choice
        constraints = build_constraints(problem.nodes, parameters, choice.n_clusters)
    if objective == "edge_cut":
        constraints = fixed_count.add_default_size_bounds(constraints)
    if objective != "normalized_cut" and is_placement_problem(
        constraints, backend.graph.edge_count
    ):
        arguments = (backend.gather().to_scipy(), problem.rng, backend.context, None)
        resolution = parameters.resolution if objective == "modularity" else 0.0
        return Partition(
            place_nodes(constraints, *arguments, resolution, PLACEMENT_EFFORTS[parameters.preset])
        )
    return replace(SOLVERS[objective](problem, constraints), choice=choice)
