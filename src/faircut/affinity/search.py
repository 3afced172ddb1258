"""Nearest-neighbor search: exact where that is fast, and approximate elsewhere.

Each batch of queries runs on one thread, so no result depends on the thread count.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from faircut.affinity.distances import compute_squared_distances, compute_squared_norms
from faircut.backends.device import Device
from faircut.runtime.context import RunContext

# A k-d tree's time about doubles with each dimension. At 7 it equals the inverted file's.
MAX_TREE_DIMENSION = 6
MAX_EXACT_POINT_COUNT = 10_000
MAX_GPU_POINT_COUNT = 2_000_000  # the GPU compares all pairs
PROBED_CELL_COUNT = 16

type Neighbors = tuple[np.ndarray, np.ndarray]


class NeighborIndex(ABC):
    """An index of points. ``order`` is a permutation in which nearby points are consecutive."""

    order: np.ndarray
    batch_size = 2048

    def find_nearest(
        self, queries: np.ndarray, count: int, context: RunContext, order: np.ndarray | None = None
    ) -> Neighbors:
        """Return the squared distances and indices of each query's nearest points, unsorted.

        Processing the queries in an ``order`` that keeps nearby ones together saves cache misses.
        """
        query_order = np.arange(len(queries)) if order is None else order
        squared_distances = np.empty((len(queries), count), dtype=np.float32)
        indices = np.empty((len(queries), count), dtype=np.int32)

        def search_batch(start: int) -> None:
            batch = query_order[start : start + self.batch_size]
            squared_distances[batch], indices[batch] = self._search(queries[batch], count)

        starts = range(0, len(queries), self.batch_size)
        context.run_chunks(search_batch, [(start,) for start in starts])
        return squared_distances, indices

    @abstractmethod
    def _search(self, queries: np.ndarray, count: int) -> Neighbors: ...


def is_search_exact(points: np.ndarray, device: str = "cpu") -> bool:
    is_small = points.shape[1] <= MAX_TREE_DIMENSION or len(points) <= MAX_EXACT_POINT_COUNT
    return is_small or _uses_gpu(points, device)


def _uses_gpu(points: np.ndarray, device: str) -> bool:
    is_suitable = points.shape[1] > MAX_TREE_DIMENSION and len(points) <= MAX_GPU_POINT_COUNT
    return device == "cuda" and is_suitable


def create_index(points: np.ndarray, context: RunContext) -> NeighborIndex:
    """Index ``points`` with the method that suits their shape. The result depends on no seed."""
    if points.shape[1] <= MAX_TREE_DIMENSION:
        return TreeIndex(points)
    if is_search_exact(points):
        return BruteForceIndex(points)
    return InvertedFileIndex(points, context)


def find_neighbors(points: np.ndarray, count: int, device: Device) -> Neighbors:
    """Return each point's ``count`` nearest other points, unsorted."""
    context = device.context
    if _uses_gpu(points, device.name):
        from faircut.backends.cuda.neighbors import find_nearest

        squared_distances, indices = find_nearest(points, points, count + 1, device)
    else:
        index = create_index(points, context)
        squared_distances, indices = index.find_nearest(points, count + 1, context, index.order)
    # Drop the point itself, or the farthest result if rounding kept it out of its own results.
    squared_distances[indices == np.arange(len(points))[:, None]] = np.inf
    dropped = (np.arange(len(points)), squared_distances.argmax(axis=1))
    indices[dropped], squared_distances[dropped] = indices[:, -1], squared_distances[:, -1]
    return squared_distances[:, :-1], indices[:, :-1]


class TreeIndex(NeighborIndex):
    """SciPy's k-d tree."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self.tree = KDTree(points, leafsize=20, balanced_tree=False)
        self.order = self.tree.indices

    def _search(self, queries: np.ndarray, count: int) -> Neighbors:
        distances, indices = self.tree.query(queries, range(1, count + 1))
        return distances**2, indices


class BruteForceIndex(NeighborIndex):
    """Compares every query with every point."""

    batch_size = 128

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self.order = np.arange(len(points))
        self.squared_norms = compute_squared_norms(points)

    def _search(self, queries: np.ndarray, count: int) -> Neighbors:
        squared_distances = compute_squared_distances(queries, self.points, self.squared_norms)
        indices = np.argpartition(squared_distances, count - 1, axis=1)[:, :count]
        return np.take_along_axis(squared_distances, indices, axis=1), indices


class InvertedFileIndex(NeighborIndex):
    """Faiss's inverted file: k-means divides the space into cells, and the nearest are searched.

    Unlike a graph index, it is cheap to build and identical at any thread count. A neighbor that
    it misses is replaced by one that is nearly as close.
    """

    batch_size = 512

    def __init__(self, points: np.ndarray, context: RunContext) -> None:
        import faiss
        from faiss.contrib.ivf_tools import add_preassigned

        point_count, dimension = points.shape
        vectors = points.astype(np.float32)
        cell_count = int(3 * np.sqrt(point_count))  # equalizes the costs of probing and scanning
        self.index = faiss.IndexIVFFlat(faiss.IndexFlatL2(dimension), dimension, cell_count)
        self.index.nprobe = PROBED_CELL_COUNT
        # Unconverged cells give the same recall as converged ones.
        self.index.cp.niter = 4
        self.index.cp.min_points_per_centroid = 1
        self.index.cp.max_points_per_centroid = 24

        def assign_cells(start: int) -> np.ndarray:
            with _limit_faiss_threads():
                return self.index.quantizer.assign(vectors[start : start + self.batch_size], 1)

        with _limit_faiss_threads():
            self.index.train(vectors)
        starts = [(start,) for start in range(0, point_count, self.batch_size)]
        cells = np.concatenate(context.run_chunks(assign_cells, starts)).ravel()
        with _limit_faiss_threads():
            add_preassigned(self.index, vectors, cells)
        self.order = np.argsort(cells, kind="stable")

    def _search(self, queries: np.ndarray, count: int) -> Neighbors:
        import faiss

        with _limit_faiss_threads():
            squared_distances, indices = self.index.search(queries, count)
            parameters = faiss.SearchParametersIVF()
            parameters.nprobe = PROBED_CELL_COUNT
            while (is_short := indices[:, -1] < 0).any() and parameters.nprobe < self.index.nlist:
                parameters.nprobe *= 4  # the probed cells held fewer than count points
                found = self.index.search(queries[is_short], count, params=parameters)
                squared_distances[is_short], indices[is_short] = found
        return squared_distances, indices


@contextmanager
def _limit_faiss_threads() -> Iterator[None]:
    """Keep Faiss on the calling thread. OpenMP stores this setting per thread."""
    import faiss

    thread_count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(thread_count)
