"""The fitted state of a centroid objective, which is all that prediction needs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faircut.affinity.distances import compute_squared_distances, compute_squared_norms


@dataclass(frozen=True, eq=False)
class Centroids:
    """Cluster centers, in the coordinates of a :class:`~faircut.affinity.space.FeatureSpace`.

    Attributes
    ----------
    centers : ndarray of shape (cluster_count, dimension)
    whitenings : ndarray of shape (cluster_count, dimension, dimension) or None
        For a Gaussian mixture: the maps of each cluster's deviations to unit covariance.
    offsets : ndarray of shape (cluster_count,) or None
        For a Gaussian mixture: the cost at each center, −2·log(density).
    displaced_hashes, displaced_labels : ndarray of shape (displaced_count,) or None
        Sorted hashes and labels of the fitted rows that constraints kept from their cheapest
        cluster, so that predicting a fitted row returns its label.
    """

    centers: np.ndarray
    whitenings: np.ndarray | None = None
    offsets: np.ndarray | None = None
    displaced_hashes: np.ndarray | None = None
    displaced_labels: np.ndarray | None = None

    def compute_costs(self, rows: np.ndarray) -> np.ndarray:
        """Return the cost of each row in each cluster, of shape (row_count, cluster_count)."""
        if self.whitenings is None or self.offsets is None:
            costs = compute_squared_distances(rows, self.centers)
        else:
            pairs = zip(self.centers, self.whitenings, strict=True)
            distances = [
                compute_squared_norms((rows - center) @ matrix) for center, matrix in pairs
            ]
            costs = np.column_stack(distances) + (self.offsets - self.offsets.min())
        if self.displaced_hashes is not None and self.displaced_labels is not None:
            hashes = _hash_rows(rows)
            indices = self.displaced_hashes[:-1].searchsorted(hashes)
            found = np.flatnonzero(self.displaced_hashes[indices] == hashes)
            below_minimum = costs[found].min(axis=1) * (1 - 1e-6) - 1e-12
            costs[found, self.displaced_labels[indices[found]]] = below_minimum
        return costs

    def permute_clusters(self, order: np.ndarray) -> Self:
        """Return the centroids whose cluster i is the present cluster ``order[i]``."""
        whitenings, offsets = (
            None if array is None else array[order] for array in (self.whitenings, self.offsets)
        )
        return type(self)(self.centers[order], whitenings, offsets)

    def record_displaced(self, rows: np.ndarray, labels: np.ndarray, cheapest: np.ndarray) -> Self:
        """Record each row whose label is not ``cheapest``. Among duplicates, the first decides."""
        if np.array_equal(labels, cheapest):
            return self
        hashes, first_rows = np.unique(_hash_rows(rows), return_index=True)
        is_displaced = (labels != cheapest)[first_rows]
        if not is_displaced.any():
            return self
        displaced_labels = labels[first_rows[is_displaced]]
        return replace(
            self, displaced_hashes=hashes[is_displaced], displaced_labels=displaced_labels
        )


def _hash_rows(rows: np.ndarray) -> np.ndarray:
    """Return a 64-bit multiplicative hash of each row, after rounding to float32."""
    words = rows.astype(np.float32).view(np.uint32)
    multipliers = np.cumprod(np.full(rows.shape[1], 0x9E3779B97F4A7C15, dtype=np.uint64))
    return np.einsum("ij,j->i", words, multipliers)
