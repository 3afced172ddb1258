"""Under the cut, send the rows that constraints displace to the nearest cluster with capacity.

A neighbor graph holds no distance between non-neighbors, so its cut is the same whichever cluster a
displaced row joins.
"""

from dataclasses import replace

import numpy as np

from faircut.affinity.distances import compute_squared_distances
from faircut.backends.selection import create_backend
from faircut.constraints.model import Constraints
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.inertia.evidence import compute_inertia
from faircut.partitioning.inertia.matching import match_clusters
from faircut.partitioning.placement import AssignmentSolver
from faircut.partitioning.placement.explanation import measure_balance
from faircut.partitioning.relabeling import relabel_by_size
from faircut.pipeline.graph import cluster_graph
from faircut.pipeline.objective_selection import compute_normalized_cut
from faircut.pipeline.result import Clustering
from faircut.runtime.chunks import split_rows
from faircut.runtime.context import RunContext

# A cluster is represented by as many of its rows as this number of distances allows.
DISTANCE_BUDGET = 1e8
MIN_REPRESENTATIVE_COUNT, MAX_REPRESENTATIVE_COUNT = 10, 2000


def relocate_displaced_rows(
    clustering: Clustering,
    rows: np.ndarray,
    nodes: NodeData,
    constraints: Constraints,
    parameters: ClusterParameters,
    context: RunContext,
) -> Clustering:
    """If a cluster is disconnected, move rows from the unconstrained clusters at least distance.

    ``clustering`` is kept if it has both the lower cut and the lower inertia.
    """
    graph, cluster_count = clustering.graph, clustering.cluster_count
    assert graph is not None
    backend = create_backend(graph, context, parameters.device)
    if backend.find_cluster_components(clustering.labels).count == cluster_count:
        return clustering
    unconstrained = ClusterParameters(
        cluster_count,
        parameters.objective,
        laplacian=clustering.embedding.laplacian if clustering.embedding else "auto",
        device=parameters.device,
        random_state=parameters.random_state,
    )
    labels = cluster_graph(graph, NodeData(nodes.node_count), unconstrained, context).labels
    labels = np.argsort(match_clusters(labels, constraints))[labels]
    rng = parameters.create_generator()
    costs = _compute_cluster_distances(rows, labels, cluster_count, rng, context)
    if nodes.sample_weight is not None:
        costs *= nodes.sample_weight.clip(1e-6 * nodes.sample_weight.mean())[:, None]
    labels = AssignmentSolver(constraints, rng, context).assign_nodes(costs).labels

    balance, is_met = measure_balance(labels, cluster_count, nodes, parameters)
    if not is_met and (balance or 0) < (clustering.balance or 0):
        return clustering
    (old_cut, old_inertia), (cut, inertia) = (
        (compute_normalized_cut(graph, each, context), compute_inertia(rows, each))
        for each in (clustering.labels, labels)
    )
    if old_cut <= cut and old_inertia <= inertia:
        return clustering
    if constraints.has_interchangeable_clusters:
        labels = relabel_by_size(labels, cluster_count)
    return replace(clustering, labels=labels, balance=balance, balance_met=is_met)


def _compute_cluster_distances(
    rows: np.ndarray,
    labels: np.ndarray,
    cluster_count: int,
    rng: np.random.Generator,
    context: RunContext,
) -> np.ndarray:
    """Return each row's squared distance to the nearest representative of each cluster."""
    affordable_count = int(DISTANCE_BUDGET / (len(rows) * cluster_count))
    count = min(max(affordable_count, MIN_REPRESENTATIVE_COUNT), MAX_REPRESENTATIVE_COUNT)
    order = rng.permutation(len(rows))
    representatives = [
        rows[order[labels[order] == label][:count]] for label in range(cluster_count)
    ]
    distances = np.empty((len(rows), cluster_count))

    def fill_range(start: int, stop: int) -> None:
        for cluster, points in enumerate(representatives):
            context.raise_if_cancelled()
            distances[start:stop, cluster] = compute_squared_distances(
                points, rows[start:stop]
            ).min(axis=0)

    context.run_chunks(fill_range, split_rows(len(rows), count * cluster_count))
    distances[np.arange(len(rows)), labels] = 0
    return distances
