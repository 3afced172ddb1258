"""Connected clusters: the graphs on which they cost little, and the move that creates them."""

import numpy as np

from faircut.partitioning.coarsening import Hierarchy, restrict_labels
from faircut.partitioning.level import Level

# The mean degree of a planar graph is under 6. Coarsening raises that of a mesh only slightly.
PLANAR_MEAN_DEGREE, MAX_SPATIAL_DEGREE_GROWTH = 6, 1.5


def is_spatial(hierarchy: Hierarchy) -> bool:
    """Return whether the graph stays sparse when coarsened, as maps and meshes do."""
    degrees = [level.backend.graph.entry_count / level.node_count for level in hierarchy.levels]
    return max(degrees) <= MAX_SPATIAL_DEGREE_GROWTH * max(degrees[0], PLANAR_MEAN_DEGREE)


def reassign_detached_components(
    level: Level, labels: np.ndarray, max_size_fraction: float = 1.0
) -> np.ndarray:
    """Move all but the largest component of each cluster to their most strongly adjacent cluster.

    The smallest move first, up to ``max_size_fraction`` of the total size, and none if that leaves
    most in place. Components stay if they have a pinned node, or no path to one that stays.
    """
    backend = level.backend
    components = backend.find_cluster_components(labels)
    if components.count == labels.max() + 1:
        return labels
    clusters = restrict_labels(labels, components.labels, components.count)
    sizes = np.bincount(components.labels, level.sizes)
    order = np.lexsort((-sizes, clusters))
    is_assigned = np.bincount(components.labels, level.is_pinned) > 0
    is_assigned[order[np.diff(clusters[order], prepend=-1) > 0]] = True
    by_size = np.argsort(sizes, kind="stable")
    moved_sizes = np.cumsum((sizes * ~is_assigned)[by_size])
    detached_count = np.count_nonzero(~is_assigned)
    is_assigned[by_size] |= moved_sizes > max_size_fraction * sizes.sum()
    if 2 * np.count_nonzero(~is_assigned) < detached_count:
        return labels
    quotient = backend.bind(backend.contract_graph(components.labels, components.count)).gather()
    edges = quotient.to_scipy().tocoo()
    by_weight = np.argsort(-edges.data, kind="stable")
    sources, targets = edges.row[by_weight], edges.col[by_weight]
    while (is_open := ~is_assigned[sources] & is_assigned[targets]).any():
        detached, heaviest = np.unique(sources[is_open], return_index=True)
        clusters[detached], is_assigned[detached] = clusters[targets[is_open][heaviest]], True
    return clusters[components.labels]
