"""The nearest-neighbor graph of a table.

The directed edge to a neighbor has the weight exp(−2·d²/(s·t)), where d is its length and s and t
are the mean distances of its endpoints to their own neighbors (after Zelnik-Manor and Perona,
2004). An undirected edge has the sum of both directions. With equal weights, the few long edges
between two rings would count as much as the short ones along them.

Those weights are the same at any density, so background noise connects clusters as firmly as their
own points. *Density weighting* multiplies each edge by max(s, t)⁻⁴, which makes sparse regions
cheap to cut. It suits the normalized cut only, which divides by the equally reduced volumes.

Neighbors are searched among the distinct rows. Otherwise the duplicates of a frequent row would be
each other's only neighbors and form a component, however near the next row is.
"""

from dataclasses import dataclass, field, replace
from math import isqrt

import numpy as np
from scipy import sparse

from faircut.affinity.components import connect_components
from faircut.affinity.disconnecting_columns import find_disconnecting_columns, has_mixed_columns
from faircut.affinity.points import Points
from faircut.affinity.search import Neighbors, find_neighbors
from faircut.affinity.univariate import find_single_varying_column, sample_neighbors
from faircut.backends.device import Device
from faircut.backends.selection import create_backend
from faircut.graph.adjacency import as_graph
from faircut.graph.structure import Graph

DEFAULT_NEIGHBOR_COUNT = 10
ASSUMED_CLUSTER_COUNT = 5  # for n_clusters="auto"
DECAY_RATE = 2
DUPLICATE_DAMPING = 30
MIN_WEIGHT = 1e-3  # so that cutting off a few outliers has a non-zero cost
# Under density weighting. Cutting off a small, distant group then costs less than halving a ring.
MIN_DENSITY_WEIGHTED_WEIGHT = 1e-6
MAX_RELATIVE_DENSITY = 30

# The searches in one table and in its projections, which differ in shape.
type SearchCache = dict[tuple[int, ...], Neighbors]


def get_neighbor_count(point_count: int, n_neighbors: int | None) -> int:
    """Resolve ``n_neighbors``. Few points get fewer by default, or the graph would be complete."""
    return min(point_count - 1, n_neighbors or min(DEFAULT_NEIGHBOR_COUNT, isqrt(point_count)))


def build_neighbor_graph(
    points: Points, connector: NeighborConnector, is_density_weighted: bool
) -> Graph:
    """Connect two rows if either is among the other's nearest."""
    context, cluster_count = connector.device.context, connector.cluster_count
    directed = _build_directed_edges(points, connector, is_density_weighted)
    directed = directed.T.tocsr()  # also sorts each row, which SciPy's fast addition requires
    adjacency = directed + directed.T
    graph = as_graph(adjacency, context)
    components = create_backend(graph, context).components
    if cluster_count is None or components.count <= cluster_count:
        return graph
    edges = connect_components(points, components.labels, cluster_count, context)
    weights = MIN_WEIGHT * graph.weight_unit * graph.degrees[edges].min(axis=1)
    added = sparse.csr_array((weights, edges.T), shape=adjacency.shape)
    return as_graph(adjacency + added + added.T, context)


@dataclass(frozen=True)
class NeighborConnector:
    """Connects points to their neighbors. ``cluster_count`` is None for n_clusters="auto"."""

    cluster_count: int | None
    device: Device
    n_neighbors: int | None = None
    searches: SearchCache = field(default_factory=dict)

    def connect(self, points: Points, is_density_weighted: bool = False) -> sparse.csr_array:
        """Return the directed edges from each row to its neighbors."""
        count = get_neighbor_count(len(points), self.n_neighbors)
        multiplicities = np.bincount(points.point_indices)
        factors = np.ones(len(points), dtype=np.float32)
        values = None if self.n_neighbors else find_single_varying_column(points.coordinates)
        if values is not None:
            neighbors, weights = sample_neighbors(
                values, count, self.cluster_count or ASSUMED_CLUSTER_COUNT
            )
        else:
            if (shape := points.coordinates.shape) not in self.searches:
                self.searches[shape] = find_neighbors(points.coordinates, count, self.device)
            squared_distances, neighbors = self.searches[shape]
            scales = np.sqrt(squared_distances).mean(axis=1).clip(1e-15)
            with np.errstate(over="ignore"):
                exponents = squared_distances / scales[neighbors] * (-DECAY_RATE / scales[:, None])
            min_weight = MIN_DENSITY_WEIGHTED_WEIGHT if is_density_weighted else MIN_WEIGHT
            weights = np.exp(exponents.clip(np.log(min_weight)), dtype=np.float32)
            if is_density_weighted:
                densities = multiplicities / scales.astype(np.float64) ** 2
                densities /= np.median(densities)
                factors[:] = densities.clip(1 / MAX_RELATIVE_DENSITY, MAX_RELATIVE_DENSITY) ** 2
                weights *= np.minimum(factors[neighbors], factors[:, None])
        if len(points) < points.row_count:
            return _expand_duplicates(points.point_indices, neighbors, weights, factors)
        return create_adjacency(neighbors, weights)


def _build_directed_edges(
    points: Points, connector: NeighborConnector, is_density_weighted: bool
) -> sparse.csr_array:
    """Return edges to the neighbors, and light edges that ignore the disconnecting columns."""
    if not has_mixed_columns(points):
        return connector.connect(points, is_density_weighted)
    edges = connector.connect(points)
    is_disconnecting, fraction = find_disconnecting_columns(points, edges)
    if not is_disconnecting.any():
        return edges
    rows = points.get_rows()
    remainder = rows[:, ~is_disconnecting]
    if (values := find_single_varying_column(remainder)) is not None:
        # Each category is one-dimensional, so the categories are laid out along one axis.
        categories = np.unique(rows[:, is_disconnecting], axis=0, return_inverse=True)[1].ravel()
        axis = Points.from_rows(points.space, (values + 10 * np.ptp(values) * categories)[:, None])
        cluster_count = (connector.cluster_count or ASSUMED_CLUSTER_COUNT) * int(
            categories.max() + 1
        )
        edges = replace(connector, cluster_count=cluster_count).connect(axis)
        fraction = find_disconnecting_columns(points, edges)[1]
    crossing = connector.connect(Points.from_rows(points.space, remainder))
    return edges + crossing * (fraction * edges.data.sum() / crossing.data.sum())


def create_adjacency(targets: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Return the directed adjacency matrix of two arrays of shape (row_count, out_degree)."""
    row_count, degree = targets.shape
    indptr = degree * np.arange(
        row_count + 1, dtype=sparse.get_index_dtype(maxval=2 * targets.size)
    )
    shape = (row_count, row_count)
    return sparse.csr_array((weights.ravel(), targets.ravel(), indptr), shape=shape)


def _expand_duplicates(
    point_indices: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, factors: np.ndarray
) -> sparse.csr_array:
    """Connect each row to one duplicate of each neighbor, and to some of its own duplicates.

    Duplicates are drawn at random, because a regular pattern among them would have a low cut.
    """
    rng = np.random.default_rng(0)
    multiplicities = np.bincount(point_indices)
    rows_by_point = np.argsort(point_indices, kind="stable").astype(np.int32)
    starts = np.cumsum(multiplicities) - multiplicities
    # A very frequent row gets lighter edges to other points, so that it can be a cluster.
    damping = 1 + DUPLICATE_DAMPING * multiplicities / len(point_indices)
    weights = weights / damping.astype(np.float32)[:, None]
    targets = neighbors[point_indices]
    target_rows = rows_by_point[starts[targets] + rng.integers(multiplicities[targets])]
    edges = create_adjacency(target_rows, weights[point_indices])

    degree = max(DEFAULT_NEIGHBOR_COUNT, neighbors.shape[1])
    ranks = np.repeat(np.flatnonzero(multiplicities[point_indices[rows_by_point]] > 1), degree)
    points = point_indices[rows_by_point[ranks]]
    offsets = ranks - starts[points] + rng.integers(1, multiplicities[points])
    endpoints = (
        rows_by_point[ranks],
        rows_by_point[starts[points] + offsets % multiplicities[points]],
    )
    # The weight of a neighbor at the mean distance. Heavier edges would form tiny clusters.
    duplicate_weights = factors[points] * np.float32(np.exp(-DECAY_RATE))
    return edges + sparse.csr_array((duplicate_weights, endpoints), shape=edges.shape)
