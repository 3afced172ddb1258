"""Connect the components of a neighbor graph until they do not outnumber the clusters.

Every grouping of surplus components has a cut of 0, so the graph alone would merge distant ones as
readily as adjacent ones. The merge order follows from the coordinates.
"""

import numpy as np

from faircut.affinity.distances import compute_squared_distances, compute_squared_norms
from faircut.affinity.points import Points
from faircut.runtime.context import RunContext

SAMPLE_ROW_COUNT = 2000
MAX_COMPONENT_COUNT = 20_000  # the time is quadratic in this count


def connect_components(
    points: Points, components: np.ndarray, target_component_count: int, context: RunContext
) -> np.ndarray:
    """Return edges, of shape (edge_count, 2), that leave ``target_component_count`` components.

    Components are merged in the order of Ward's criterion: the closest and smallest first.
    """
    sizes = np.bincount(components).astype(np.float64)
    if len(sizes) > MAX_COMPONENT_COUNT:
        return np.empty((0, 2), dtype=np.int64)
    edges, squared_lengths = _build_spanning_tree(points, components, context)
    endpoints = components[edges]
    is_selected = np.zeros(len(edges), dtype=bool)
    for _ in range(len(sizes) - target_component_count):
        context.raise_if_cancelled()
        costs = squared_lengths / (1 / sizes[endpoints[:, 0]] + 1 / sizes[endpoints[:, 1]])
        min_cost_index = np.where(is_selected, np.inf, costs).argmin()
        is_selected[min_cost_index] = True
        kept, merged = endpoints[min_cost_index]
        sizes[kept] += sizes[merged]
        endpoints[endpoints == merged] = kept
    return edges[is_selected]


def _build_spanning_tree(
    points: Points, components: np.ndarray, context: RunContext
) -> tuple[np.ndarray, np.ndarray]:
    """Run Prim's algorithm on a sample of each component. Return edges and squared lengths."""
    sample = np.random.default_rng(0).permutation(len(components))[:SAMPLE_ROW_COUNT]
    rows = np.union1d(sample, np.unique(components, return_index=True)[1])
    coordinates, components = points.coordinates[points.point_indices[rows]], components[rows]
    squared_norms = compute_squared_norms(coordinates)
    tree_distances, parents = np.full(len(rows), np.inf), np.zeros(len(rows), dtype=np.int64)
    is_outside = np.ones(len(rows), dtype=bool)
    edges, squared_lengths, added = [], [], 0
    for _ in range(components.max()):
        context.raise_if_cancelled()
        members = np.flatnonzero(components == components[added])
        is_outside[members] = False
        distances = compute_squared_distances(coordinates[members], coordinates, squared_norms)
        minima = distances.min(axis=0)
        is_nearer = minima < tree_distances
        tree_distances[is_nearer] = minima[is_nearer]
        parents[is_nearer] = members[distances[:, is_nearer].argmin(axis=0)]
        added = int(np.where(is_outside, tree_distances, np.inf).argmin())
        edges.append((rows[parents[added]], rows[added]))
        squared_lengths.append(tree_distances[added])
    return np.array(edges), np.array(squared_lengths)
