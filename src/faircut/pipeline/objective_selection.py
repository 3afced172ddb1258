"""The rule of ``objective="auto"`` for tables. :func:`select_objective` is the whole rule.

It looks at a sample of the continuous columns. The gaps between the values of a discrete column
separate any table into components, so they are no evidence of clusters. No seed enters.
"""

from dataclasses import dataclass

import numpy as np

from faircut.affinity.disconnecting_columns import classify_columns
from faircut.affinity.neighbors import NeighborConnector, build_neighbor_graph
from faircut.affinity.points import Points
from faircut.affinity.space import FeatureSpace
from faircut.backends.device import Device
from faircut.backends.selection import create_backend, create_device
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.graph.structure import Graph
from faircut.partitioning.inertia.centroids import Centroids
from faircut.partitioning.inertia.evidence import MixtureEvidence, compute_inertia, evaluate_mixture
from faircut.partitioning.inertia.mixture import MAX_DIMENSION
from faircut.partitioning.inertia.objectives import InertiaObjective
from faircut.pipeline.graph import cluster_graph
from faircut.runtime.context import RunContext

SAMPLE_ROW_COUNT = 3000
# With fewer sampled rows per cluster, no shape can be told from chance.
MIN_ROWS_PER_CLUSTER = 15
MIN_ROWS_PER_CLUSTER_AND_COLUMN = 3  # for a covariance matrix
KMEANS_RESTART_COUNT = 4
# Two partitions are the same if this fraction of the rows agrees.
MIN_AGREEMENT = 0.98
# k-means crosses gaps if the graph's own partition has at most this fraction of its cut. The strict
# ratio applies where inertia has other advantages: under size limits, and in mixed tables.
MAX_CUT_RATIO, STRICT_CUT_RATIO = 0.35, 0.03
MAX_DISCRETE_VARIANCE_FRACTION = 0.1
# Beyond this ratio of the columns' standard deviations, inertia ignores the narrow columns.
MAX_SCALE_RATIO = 30
MIN_EXPLAINED_VARIANCE_RATIO = 0.7


@dataclass(frozen=True, eq=False)
class Selection:
    """An objective, the reason for it as a clause, and for "mixture" the fitted Gaussians."""

    objective: str
    reason: str | None
    centroids: Centroids | None = None

    def describe(self) -> str | None:
        return self.reason and f"The objective is {self.objective} because {self.reason}."


def select_objective(
    rows: np.ndarray, cluster_count: int, has_size_limits: bool, context: RunContext
) -> Selection:
    """Choose by three questions, in this order.

    1. Are the clusters Gaussian? Then "inertia" if k-means finds them, and "mixture" if not.
    2. Does k-means cross gaps that a cut of the neighbor graph follows? Then "normalized_cut".
    3. Otherwise "inertia", unless a roughly fitting mixture finds distinct clusters that it misses.

    "mixture" is never chosen under size limits or with a discrete column.
    """
    rng, device = np.random.default_rng(0), create_device("cpu", context)
    sample = rows[rng.choice(len(rows), min(len(rows), SAMPLE_ROW_COUNT), replace=False)]
    if (rows_per_cluster := len(sample) / cluster_count) < MIN_ROWS_PER_CLUSTER:
        return Selection("inertia", "the clusters are too small or too many to show a shape")
    is_continuous = classify_columns(sample)[0]
    if not is_continuous.any():
        return Selection("inertia", "all columns are discrete")
    variances = sample.var(axis=0)
    is_mixed = variances[~is_continuous].sum() > MAX_DISCRETE_VARIANCE_FRACTION * variances.sum()
    is_strict = is_mixed or has_size_limits
    sample = _dequantize(sample[:, is_continuous], rng)
    weights, dimension = np.ones(len(sample)), sample.shape[1]
    kmeans = InertiaObjective(sample, weights, cluster_count, KMEANS_RESTART_COUNT, device)
    labels = kmeans.find_optima(rng)[0]

    default = Selection("inertia", "k-means crosses no gaps between the rows")
    if dimension <= min(MAX_DIMENSION, rows_per_cluster / MIN_ROWS_PER_CLUSTER_AND_COLUMN):
        evidence = evaluate_mixture(sample, labels, rng, device)
        is_different = evidence.is_needed and not _is_same_partition(evidence.labels, labels)
        if evidence.is_exact and not is_different:
            if evidence.is_confident:
                return default
            is_strict = True  # one Gaussian also resembles a sparsely sampled spiral
        is_allowed = is_continuous.all() and not has_size_limits
        if is_allowed and is_different and _meets_mixture_criteria(evidence, sample, labels):
            reason = "the clusters are ellipsoids of unequal shape or size"
            default = Selection("mixture", reason, evidence.centroids)
            if evidence.is_exact:
                return default

    # A random sample has gaps too, and their cut falls with the number of rows per cluster.
    max_ratio = min(MAX_CUT_RATIO, rows_per_cluster ** (-1 / (dimension + 1)))
    if _crosses_gaps(sample, labels, STRICT_CUT_RATIO if is_strict else max_ratio, device):
        return Selection("normalized_cut", "k-means would cross the gaps between the clusters")
    return default


def _meets_mixture_criteria(
    evidence: MixtureEvidence, sample: np.ndarray, kmeans_labels: np.ndarray
) -> bool:
    """Return whether a mixture's clusters are distinct, and it fits well enough to replace k-means.

    Where the columns' scales differ so much that inertia ignores most of them, the mixture need not
    fit well, provided that it explains nearly as much variance.
    """
    if evidence.is_plausible or not evidence.is_confident:
        return evidence.is_confident
    variances = sample.var(axis=0)
    explained, kmeans_explained = (
        variances.sum() - compute_inertia(sample, labels) / len(sample)
        for labels in (evidence.labels, kmeans_labels)
    )
    has_unequal_scales = variances.max() > MAX_SCALE_RATIO**2 * variances.min()
    return has_unequal_scales and explained >= MIN_EXPLAINED_VARIANCE_RATIO * kmeans_explained


def compute_normalized_cut(graph: Graph, labels: np.ndarray, context: RunContext) -> float:
    backend = create_backend(graph, context)
    cuts, volumes = backend.compute_cluster_cuts(labels, int(labels.max()) + 1)
    return float((cuts[volumes > 0] / volumes[volumes > 0]).sum())


def _crosses_gaps(
    sample: np.ndarray, kmeans_labels: np.ndarray, max_ratio: float, device: Device
) -> bool:
    cluster_count = int(kmeans_labels.max()) + 1
    context = device.context
    points = Points.from_rows(FeatureSpace(np.zeros(sample.shape[1]), 1.0), sample)
    graph = build_neighbor_graph(
        points, NeighborConnector(cluster_count, device), is_density_weighted=True
    )
    parameters = ClusterParameters(
        cluster_count, objective="normalized_cut", laplacian="normalized", random_state=0
    )
    labels = cluster_graph(graph, NodeData(len(sample)), parameters, context).labels
    cut, kmeans_cut = (
        compute_normalized_cut(graph, each, context) for each in (labels, kmeans_labels)
    )
    return cut < max_ratio * kmeans_cut and not _is_same_partition(labels, kmeans_labels)


def _dequantize(sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add uniform noise of each column's resolution, so that rounding leaves no gaps."""
    steps = [np.median(np.diff(np.unique(column))) for column in sample.T]
    return np.ascontiguousarray(sample + (rng.random(sample.shape) - 0.5) * steps)


def _is_same_partition(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether every cluster has a counterpart, and nearly all rows agree."""
    cluster_count = int(max(first.max(), second.max())) + 1
    overlaps = np.zeros((cluster_count, cluster_count))
    np.add.at(overlaps, (first, second), 1)
    is_bijection = len(set(overlaps.argmax(axis=1))) == cluster_count
    return is_bijection and float(overlaps.max(axis=1).sum()) >= MIN_AGREEMENT * len(first)
