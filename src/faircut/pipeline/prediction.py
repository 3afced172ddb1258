"""Costs of assigning new rows or nodes to fitted clusters, of shape (new_count, cluster_count).

The fields and tags of these structs are part of the saved model format.
"""

from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from faircut.affinity.distances import compute_squared_distances
from faircut.affinity.points import Points
from faircut.affinity.search import NeighborIndex, create_index
from faircut.affinity.space import FeatureSpace
from faircut.partitioning.inertia.centroids import Centroids
from faircut.runtime.context import RunContext

# The weight of the secondary cost, which ranks clusters with equal connectivity.
TIE_BREAK_WEIGHT = 1e-3
MIN_SQUARED_DISTANCE = 1e-30


class CentroidPredictor(msgspec.Struct, frozen=True, tag="centroids"):
    """Evaluates the fitted centroids on the coordinates of a new row."""

    space: FeatureSpace
    centroids: Centroids

    def compute_costs(self, matrix: Any, cluster_count: int, context: RunContext) -> np.ndarray:
        return self.centroids.compute_costs(self.space.transform(matrix))


class NeighborPredictor(msgspec.Struct, frozen=True, dict=True, tag="neighbors"):
    """Connects a new row to its nearest fitted rows, with weights of inverse squared distance.

    A fitted row therefore gets its own label.
    """

    points: Points
    neighbor_count: int
    labels: np.ndarray

    def compute_costs(self, matrix: Any, cluster_count: int, context: RunContext) -> np.ndarray:
        points, count = self.points, self.neighbor_count
        queries = points.space.transform(matrix)
        distances, indices = self._get_index(context).find_nearest(queries, count, context)
        weights = 1 / np.maximum(distances, MIN_SQUARED_DISTANCE, dtype=np.float64)
        edges = sparse.csr_array(
            (weights.ravel(), indices.ravel(), np.arange(len(queries) + 1) * count),
            shape=(len(queries), len(points)),
        )
        row_counts = sparse.csr_array(
            (np.ones(len(self.labels)), (points.point_indices, self.labels)),
            shape=(len(points), cluster_count),
        )
        memberships = sparse.diags_array(1 / row_counts.sum(axis=1)) @ row_counts
        centers = row_counts.T @ points.coordinates / np.maximum(row_counts.sum(axis=0), 1)[:, None]
        connectivity = (edges @ memberships).toarray()
        return _combine_costs(connectivity, compute_squared_distances(queries, centers))

    def _get_index(self, context: RunContext) -> NeighborIndex:
        # Cached outside the struct's fields, so that it is neither pickled nor saved.
        if "index" not in self.__dict__:
            self.__dict__["index"] = create_index(self.points.coordinates, context)
        return self.__dict__["index"]


class EdgePredictor(msgspec.Struct, frozen=True, tag="edges"):
    """Takes the weights from new nodes to fitted nodes. Ties favor the smaller cluster."""

    labels: np.ndarray

    def compute_costs(self, matrix: Any, cluster_count: int, context: RunContext) -> np.ndarray:
        node_count = len(self.labels)
        memberships = sparse.csr_array(
            (np.ones(node_count), (np.arange(node_count), self.labels)),
            shape=(node_count, cluster_count),
        )
        connectivity = (sparse.csr_array(matrix) @ memberships).toarray()
        return _combine_costs(connectivity, memberships.sum(axis=0)[None, :])


def _combine_costs(connectivity: np.ndarray, secondary_costs: np.ndarray) -> np.ndarray:
    """Return the fraction of edge weight that would be cut, plus a small secondary cost."""
    return 1 - _normalize_rows(connectivity) + TIE_BREAK_WEIGHT * _normalize_rows(secondary_costs)


def _normalize_rows(values: np.ndarray) -> np.ndarray:
    totals = values.sum(axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, 1)
