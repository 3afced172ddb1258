"""Computation of the parts of a summary from labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute, compute_cluster_balances, compute_table_balance
from faircut.constraints.loads import compute_moments
from faircut.constraints.node_data import NodeData
from faircut.constraints.pairs import Choices
from faircut.core.parameters import ClusterParameters
from faircut.metrics.dispersion import compute_explained_variance, estimate_silhouette
from faircut.metrics.measures import (
    compute_cluster_selection_rate_ratios,
    compute_table_count_ratio,
    measure_cut,
)
from faircut.partitioning.cluster_count import Choice
from faircut.pipeline.result import Clustering
from faircut.report import summary
from faircut.runtime.context import RunContext


def summarize_method(
    clustering: Clustering, parameters: ClusterParameters
) -> summary.MethodSummary:
    embedding, choice = clustering.embedding, clustering.choice
    return summary.MethodSummary(
        objective=clustering.objective,
        objective_reason=clustering.objective_reason,
        preset=parameters.preset,
        laplacian=embedding.laplacian if embedding else None,
        solver=embedding.solver if embedding else None,
        converged=not embedding or bool(embedding.converged),
        eigenvalues=embedding.eigenvalues.tolist() if embedding else [],
        seed=parameters.random_state,
        constrained=bool(embedding and embedding.constrained),
        choice=_summarize_cluster_count(choice) if choice else None,
    )


def summarize_clusters(
    clusters: Attribute,
    nodes: NodeData,
    context: RunContext,
    *,
    backend: Backend | None = None,
    points: np.ndarray | None = None,
) -> summary.ClusterSummary:
    """Summarize the labeling ``clusters``, with its cut on ``backend`` if that is given."""
    labels, count, weights = clusters.codes, len(clusters.values), nodes.sample_weight
    attributes = [_summarize_attribute(each, clusters, weights) for each in nodes.attributes]
    dispersion = None
    if points is not None:
        dispersion = summary.DispersionSummary(
            compute_explained_variance(points, labels, weights),
            estimate_silhouette(points, labels, context),
        )
    return summary.ClusterSummary(
        names=list(clusters.values),
        sizes=clusters.counts.tolist(),
        weights=None if weights is None else np.bincount(labels, weights, count).tolist(),
        balance=min((attribute.balance for attribute in attributes), default=None),
        attributes=attributes,
        means=[_summarize_mean(*item, clusters, weights) for item in nodes.covariates.items()],
        cut=_summarize_cut(backend, clusters, nodes.choices) if backend else None,
        dispersion=dispersion,
    )


def summarize_choices(
    matrix: sparse.csr_array, labels: np.ndarray, ids: pl.Series
) -> summary.ChoiceSummary:
    choices = Choices.from_matrix(matrix, is_required=False)
    met_counts = choices.count_met_targets(labels)
    unmatched = ids.gather(choices.owners[met_counts == 0]).to_list()
    return summary.ChoiceSummary(choices.targets.nnz, int(met_counts.sum()), unmatched)


def summarize_changes(
    clusters: Attribute, initial_labels: np.ndarray, ids: pl.Series, departed_ids: Sequence[str]
) -> summary.ChangeSummary:
    """Compare ``clusters`` with ``initial_labels``, which are cluster indices or -1."""
    names = pl.Series(clusters.values)
    moved = np.flatnonzero((initial_labels >= 0) & (initial_labels != clusters.codes))
    columns = ids[moved], names[initial_labels[moved]], names[clusters.codes[moved]]
    return summary.ChangeSummary(
        moves=list(map(summary.Move, *columns, strict=True)),
        joined=ids.filter(initial_labels < 0).to_list(),
        left=list(departed_ids),
    )


def _summarize_cluster_count(choice: Choice) -> summary.ClusterCountSummary:
    candidates = [
        summary.CandidateSummary(int(each.n_clusters), float(each.gap), float(each.crispness))
        for each in choice.candidates
    ]
    eigenvalues = list(map(float, choice.eigenvalues))
    return summary.ClusterCountSummary(
        int(choice.n_clusters), bool(choice.is_clear), eigenvalues, candidates
    )


def _summarize_cut(
    backend: Backend, clusters: Attribute, choices: sparse.csr_array | None
) -> summary.CutSummary:
    labels = clusters.codes
    if choices is None:
        is_unmatched = (backend.count_internal_neighbors(labels) == 0) & (backend.graph.degrees > 0)
    else:
        is_unmatched = Choices.from_matrix(choices, False).count_met_targets(labels) == 0
    component_counts = backend.count_cluster_components(labels, len(clusters.values))
    return summary.CutSummary(
        **measure_cut(backend, labels)._asdict(),
        without_neighbour=int(is_unmatched.sum()),
        components_by_cluster=component_counts.tolist(),
    )


def _summarize_attribute(
    attribute: Attribute, clusters: Attribute, weights: np.ndarray | None
) -> summary.AttributeSummary:
    table = attribute.count_members(clusters.codes, len(clusters.values), weights)
    rate_ratios = compute_cluster_selection_rate_ratios(table)
    return summary.AttributeSummary(
        name=attribute.name,
        groups=list(map(str, attribute.values)),
        totals=table.sum(axis=0).tolist(),
        unknown=attribute.unknown_count,
        counts=table.tolist(),
        balance=compute_table_balance(table),
        selection_rate_ratio=float(rate_ratios.min()),
        average_count_ratio=compute_table_count_ratio(table),
        balance_by_cluster=compute_cluster_balances(table).tolist(),
        selection_rate_ratio_by_cluster=rate_ratios.tolist(),
    )


def _summarize_mean(
    name: str, values: np.ndarray, clusters: Attribute, weights: np.ndarray | None
) -> summary.MeanSummary:
    overall, deviation = compute_moments(values, weights)
    weights, count = (
        np.isfinite(values) * (1.0 if weights is None else weights),
        len(clusters.values),
    )
    sums = np.bincount(clusters.codes, weights * np.nan_to_num(values), count).tolist()
    totals = np.bincount(clusters.codes, weights, count).tolist()
    means = [value / total if total else None for value, total in zip(sums, totals, strict=True)]
    return summary.MeanSummary(name, float(np.nan_to_num(overall)), deviation, means)
