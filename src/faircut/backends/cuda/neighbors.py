"""Exact nearest-neighbor search on a GPU, by matrix products over tiles of both point sets."""

import numpy as np
from numpy import ndarray

from faircut.backends.device import Device
from faircut.runtime.compilation import kernel

# One thread selects for each query, so the tile of products needs many more queries than points.
QUERY_TILE_SIZE, POINT_TILE_SIZE = 2**16, 2**11


def find_nearest(
    points: ndarray, queries: ndarray, count: int, device: Device
) -> tuple[ndarray, ndarray]:
    """Return the squared distances and indices of each query's ``count`` nearest points, sorted."""
    tile_bytes = min(len(queries), QUERY_TILE_SIZE) * (8 * POINT_TILE_SIZE + 12 * count)
    operation = f"The neighbor search among {len(points):,} rows"
    device.require_memory(2 * points.nbytes + tile_bytes, operation, "Use fewer rows or columns.")
    device_points = device.upload(points)
    norms = (device_points * device_points).sum(axis=1)
    distances = np.empty((len(queries), count), np.float32)
    indices = np.empty((len(queries), count), np.int32)
    for first_query in range(0, len(queries), QUERY_TILE_SIZE):
        batch = slice(first_query, first_query + QUERY_TILE_SIZE)
        tile = device.upload(queries[batch].astype(points.dtype, copy=False))
        scores = device.upload(np.full((count, len(tile)), np.inf))
        nearest = device.allocate(scores.shape, np.int32)
        for first_point in range(0, len(points), POINT_TILE_SIZE):
            products = device_points[first_point : first_point + POINT_TILE_SIZE] @ tile.T
            arguments = (products, norms, first_point, scores, nearest)
            device.run_kernel(insert_nearest, arguments, len(tile), len(products))
        scores += (tile * tile).sum(axis=1)
        distances[batch] = device.download(scores).T.clip(0)
        indices[batch] = device.download(nearest).T
    return distances, indices


@kernel
def insert_nearest(
    products: ndarray,
    norms: ndarray,
    first_point: int,
    scores: ndarray,
    nearest: ndarray,
    start: int,
    stop: int,
) -> None:
    """Insert points into each query's column of ascending ``scores``, which are ‖p‖² − 2 p·q."""
    for query in range(start, stop):
        threshold = scores[-1, query]
        for point in range(len(products)):
            score = norms[first_point + point] - 2 * products[point, query]
            if score < threshold:
                rank = len(scores) - 1
                while rank > 0 and score < scores[rank - 1, query]:
                    scores[rank, query] = scores[rank - 1, query]
                    nearest[rank, query] = nearest[rank - 1, query]
                    rank -= 1
                scores[rank, query], nearest[rank, query] = score, first_point + point
                threshold = scores[-1, query]
