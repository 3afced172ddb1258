"""Portable kernels of Lloyd's algorithm. ``columns`` has the shape (dimension, point_count)."""

import numpy as np
from numpy import ndarray

from faircut.runtime.compilation import kernel

TILE_SIZE = 256


@kernel
def transpose_rows(
    rows: ndarray,
    center: ndarray,
    scale: float,
    columns: ndarray,
    squared_norms: ndarray,
    start: int,
    stop: int,
) -> None:
    """Store ``(rows - center) * scale`` in ``columns``, and each result's squared norm."""
    for first in range(start, stop, TILE_SIZE):
        for column in range(rows.shape[1]):
            for point in range(first, min(first + TILE_SIZE, stop)):
                value = np.float32((rows[point, column] - center[column]) * scale)
                columns[column, point] = value
                squared_norms[point] += value * value


@kernel
def find_nearest_centers(
    columns: ndarray,
    centers: ndarray,
    nearest: ndarray,
    distances: ndarray,
    tile: ndarray,
    start: int,
    stop: int,
) -> None:
    """Store each point's nearest center and squared distance.

    The innermost loops run over points, so they vectorize for any cluster count and dimension.
    """
    for first in range(start, stop, TILE_SIZE):
        count = min(TILE_SIZE, stop - first)
        for cluster in range(centers.shape[0]):
            for i in range(count):
                tile[i] = 0
            for column in range(centers.shape[1]):
                coordinate = centers[cluster, column]
                for i in range(count):
                    difference = columns[column, np.uint64(first + i)] - coordinate
                    tile[i] += difference * difference
            for i in range(count):
                point = np.uint64(first + i)
                is_nearer = (tile[i] < distances[point]) | (cluster == 0)
                distances[point] = tile[i] if is_nearer else distances[point]
                nearest[point] = np.int32(cluster) if is_nearer else nearest[point]


@kernel
def move_points(
    columns: ndarray,
    weights: ndarray,
    distances: ndarray,
    new_labels: ndarray,
    labels: ndarray,
    sum_changes: ndarray,
    inertia: ndarray,
    start: int,
    stop: int,
) -> None:
    """Copy ``new_labels`` to ``labels``, and add up the weighted ``distances``.

    ``sum_changes`` receives the change in each cluster's weighted sum, and then in its weight.
    """
    dimension = columns.shape[0]
    total = 0.0
    for point in range(start, stop):
        old = labels[point]
        new = new_labels[point]
        weight = np.float64(weights[point])
        total += weight * distances[point]
        if new != old:
            labels[point] = new
            for column in range(dimension + 1):
                amount = weight * columns[column, point] if column < dimension else weight
                sum_changes[new, column] += amount
                if old >= 0:
                    sum_changes[old, column] -= amount
    inertia[0] += total
