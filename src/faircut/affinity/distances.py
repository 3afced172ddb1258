"""Squared Euclidean distances by matrix product."""

import numpy as np


def compute_squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def compute_squared_distances(
    queries: np.ndarray, points: np.ndarray, squared_norms: np.ndarray | None = None
) -> np.ndarray:
    """Return shape (query_count, point_count). ``squared_norms`` are those of ``points``."""
    distances = queries @ (-2 * points.T) if len(points) < len(queries) else -2 * queries @ points.T
    distances += compute_squared_norms(points) if squared_norms is None else squared_norms
    distances += compute_squared_norms(queries)[:, None]
    return np.maximum(distances, 0, out=distances)
