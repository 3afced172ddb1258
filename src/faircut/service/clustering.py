"""The job behind ``faircut graph`` and ``faircut table``."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from faircut import io
from faircut.constraints.groups import Attribute
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.pipeline.result import Clustering
from faircut.report.statistics import summarize_method
from faircut.runtime.context import RunContext
from faircut.service.evaluation import ClusterResult, evaluate_labels, summarize_clusters
from faircut.service.loading import Problem, open_problem
from faircut.service.outputs import validate_outputs, write_outputs
from faircut.service.requests import ClusterRequest, GraphRequest


def run_clustering(request: ClusterRequest, context: RunContext) -> ClusterResult:
    """Read the inputs, cluster them, and write all of the outputs or none."""
    outputs, inputs = request.outputs, [*request.source.paths, *request.constraint_files.paths]
    validate_outputs(outputs, inputs, is_graph=isinstance(request, GraphRequest))
    with open_problem(request, context) as problem:
        if outputs.labels:
            io.validate_row_capacity(Path(outputs.labels), len(problem.dataset.ids))
        compare = request.compare or bool(outputs.report and problem.dataset.nodes.attributes)
        return write_outputs(solve_problem(problem, context, compare), outputs, context)


def solve_problem(problem: Problem, context: RunContext, compare: bool = False) -> ClusterResult:
    """Fit and evaluate labels. ``compare`` adds an unconstrained fit, except for a roster."""
    dataset, fit_clusters, plain = problem.dataset, create_fitter(problem, context), None
    clustering = fit_clusters(dataset.nodes, problem.parameters)
    if compare and (dataset.graph is None or dataset.graph.degrees.any()):
        plain = fit_clusters(*_remove_constraints(problem, clustering))
    del fit_clusters  # releases a table's coordinates and neighbor index
    if state := clustering.affinity_state:
        input_summary, lines = (
            dataset.input_summary | state.to_dict(),
            [*dataset.summary_lines, state.describe()],
        )
        problem = replace(
            problem, dataset=replace(dataset, input_summary=input_summary, summary_lines=lines)
        )

    names = clustering.cluster_names or range(clustering.cluster_count)
    result = evaluate_labels(problem, clustering.labels, names, context, clustering.graph)
    summary = replace(result.summary, method=summarize_method(clustering, problem.parameters))
    if plain:
        clusters = Attribute("cluster", tuple(map(str, range(plain.cluster_count))), plain.labels)
        summary = replace(
            summary, plain=summarize_clusters(problem, clusters, result.graph, context)
        )
    plain_labels = plain.labels if plain else None
    return replace(result, summary=summary, clustering=clustering, plain_labels=plain_labels)


def create_fitter(
    problem: Problem, context: RunContext, max_cluster_count: int | None = None
) -> Callable[[NodeData, ClusterParameters], Clustering]:
    """Return a function that fits the problem's graph or table, and searches for neighbors once.

    Given ``max_cluster_count``, its calls also share embeddings, and need equal attributes.
    """
    if table := problem.table:
        from faircut.pipeline.feature_rows import FeatureRows
        from faircut.pipeline.table import cluster_table

        rows = FeatureRows(table.matrix, table.affinity, context, max_cluster_count)
        return partial(cluster_table, rows, affinity=table.affinity, context=context)
    from faircut.partitioning.embeddings import EmbeddingCache
    from faircut.pipeline.graph import cluster_graph

    assert problem.dataset.graph is not None
    cache = EmbeddingCache(max_cluster_count) if max_cluster_count else None
    return partial(cluster_graph, problem.dataset.graph, context=context, cache=cache)


def _remove_constraints(
    problem: Problem, clustering: Clustering
) -> tuple[NodeData, ClusterParameters]:
    """Return inputs that optimize the objective of ``clustering`` without groups or rules."""
    nodes = problem.dataset.nodes
    is_free = problem.parameters.has_free_cluster_count and clustering.objective == "modularity"
    parameters = replace(
        problem.parameters,
        n_clusters="auto" if is_free else clustering.cluster_count,
        objective=clustering.objective,
        min_cluster_size=None,
        max_cluster_size=None,
        equal_sizes=False,
        cluster_sizes=None,
        directed=False,
        keep_a_neighbour=False,
        max_moves=None,
    )
    return NodeData(nodes.node_count, nodes.names, sample_weight=nodes.sample_weight), parameters
