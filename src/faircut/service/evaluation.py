"""Evaluation of any labels against a problem."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faircut.backends.selection import create_backend
from faircut.constraints.checks import Check, RuleChecker
from faircut.constraints.groups import Attribute
from faircut.constraints.loads import select_attributes
from faircut.graph.structure import Graph
from faircut.metrics.features import find_traits
from faircut.pipeline.result import Clustering
from faircut.report import statistics
from faircut.report.summary import CheckSummary, ClusterSummary, Summary
from faircut.runtime.context import RunContext
from faircut.service.loading import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusterResult:
    """Labels and their evaluation.

    Attributes
    ----------
    labels, plain_labels : ndarray of shape (node_count,)
        Indices into ``cluster_names``; and those of the unconstrained fit, if there was one.
    checks : list of Check
        ``summary.checks`` with each cluster's figure.
    graph : Graph or None
        The input graph or a table's affinity graph. None if there are no edges.
    clustering : Clustering or None
        None unless the labels were fitted.
    """

    problem: Problem
    labels: np.ndarray
    cluster_names: tuple[str, ...]
    summary: Summary
    checks: list[Check]
    graph: Graph | None
    clustering: Clustering | None = None
    plain_labels: np.ndarray | None = None


def evaluate_labels(
    problem: Problem,
    labels: np.ndarray,
    cluster_names: Sequence[Hashable],
    context: RunContext,
    graph: Graph | None = None,
) -> ClusterResult:
    """Check and summarize indices into ``cluster_names``. Clusters may be empty.

    ``graph`` is the affinity graph of a table, on which to measure the cut.
    """
    context.report_progress("Evaluating the clusters")
    dataset, parameters, nodes = problem.dataset, problem.parameters, problem.dataset.nodes
    graph = dataset.graph or graph
    graph = graph if graph and graph.degrees.any() else None
    clusters = Attribute("cluster", tuple(map(str, cluster_names)), labels)
    checked_nodes = nodes
    if parameters.keep_a_neighbour and nodes.choices is None and graph:
        checked_nodes = replace(nodes, choices=create_backend(graph, context).gather().to_scipy())
    checker = RuleChecker(checked_nodes, parameters, len(clusters.values), clusters.values)
    checks = checker.check_labels(labels)

    choices = changes = segments = None
    if nodes.choices is not None:
        choices = statistics.summarize_choices(nodes.choices, labels, dataset.ids)
    if checker.initial_labels is not None:
        changes = statistics.summarize_changes(
            clusters, checker.initial_labels, dataset.ids, problem.departed_ids
        )
    if problem.table:
        columns = problem.table.columns
        segments = find_traits(columns, labels, len(clusters.values), nodes.sample_weight)
    summary = Summary(
        input=dataset.input_summary,
        clusters=summarize_clusters(problem, clusters, graph, context),
        checks=[CheckSummary(each.limit, each.met, each.rule, each.found) for each in checks],
        choices=choices,
        changes=changes,
        segments=segments,
    )
    return ClusterResult(
        problem=problem,
        labels=labels,
        cluster_names=clusters.values,
        summary=summary,
        checks=checks,
        graph=graph,
    )


def summarize_clusters(
    problem: Problem, clusters: Attribute, graph: Graph | None, context: RunContext
) -> ClusterSummary:
    nodes = problem.dataset.nodes
    return statistics.summarize_clusters(
        clusters,
        replace(nodes, attributes=select_attributes(nodes, problem.parameters)),
        context,
        backend=create_backend(graph, context, problem.parameters.device) if graph else None,
        points=problem.table.points if problem.table else None,
    )
