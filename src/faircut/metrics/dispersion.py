"""Compactness and separation of clusters of points."""

import numpy as np
from scipy import sparse

from faircut.runtime.context import RunContext

# The silhouette is exact up to this many rows.
MAX_QUERY_COUNT = 2000
_MIN_QUERY_COUNT = 200
_REFERENCE_COUNT = 4000
_MIN_REFERENCES_PER_CLUSTER = 50
_VALUES_PER_CHUNK = 500_000


def compute_explained_variance(
    points: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Return the between-cluster sum of squares divided by the total, or 0 if the total is 0."""
    weights = np.ones(len(labels)) if weights is None else weights
    cluster_weights = np.bincount(labels, weights)
    indicator = sparse.csc_array((weights, labels, np.arange(len(labels) + 1)))
    center = np.median(points[:: max(1, len(points) // 1000)], axis=0)  # avoids cancellation
    sums, total = np.zeros((len(cluster_weights), points.shape[1])), 0.0
    step = max(len(cluster_weights), _VALUES_PER_CHUNK // points.shape[1])
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        centered = np.subtract(points[rows], center, dtype=np.float64, order="C")
        sums += indicator[:, rows] @ centered
        total += weights[rows] @ np.einsum("ij,ij->i", centered, centered)
    correction = (sums.sum(axis=0) ** 2).sum() / cluster_weights.sum()
    is_present = cluster_weights > 0
    between = (sums[is_present] ** 2).sum(axis=1) @ (1 / cluster_weights[is_present])
    return float((between - correction) / (total - correction)) if total > correction else 0.0


def estimate_silhouette(
    points: np.ndarray, labels: np.ndarray, context: RunContext
) -> float | None:
    """Return the mean Euclidean silhouette of the rows, or None for a single cluster.

    Beyond ``MAX_QUERY_COUNT`` rows, a uniform sample is scored against a sample of each cluster.
    Stratifying the latter keeps the estimate valid when clusters are small.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    permutation = np.random.default_rng(0).permutation(len(labels))
    order = permutation[np.argsort(labels[permutation], kind="stable")]
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    limit = max(_MIN_REFERENCES_PER_CLUSTER, _REFERENCE_COUNT // len(sizes))
    if len(labels) <= MAX_QUERY_COUNT:
        limit = len(labels)
    references, counts = order[ranks < limit], sizes.clip(max=limit)
    is_reference = np.zeros(len(labels), dtype=bool)
    is_reference[references] = True
    query_count = MAX_QUERY_COUNT * _REFERENCE_COUNT // max(len(references), _REFERENCE_COUNT)
    queries = permutation[: max(query_count, _MIN_QUERY_COUNT)]

    targets = points[references].astype(np.float64, copy=False)
    center = targets.mean(axis=0)
    targets -= center
    squared_norms = np.einsum("ij,ij->i", targets, targets)

    def score_rows(rows: np.ndarray) -> np.ndarray:
        sources, own = points[rows] - center, (np.arange(len(rows)), labels[rows])
        distances = (-2 * sources) @ targets.T
        distances += squared_norms
        distances += np.einsum("ij,ij->i", sources, sources)[:, None]
        np.sqrt(distances.clip(0, out=distances), out=distances)
        sums = np.add.reduceat(distances, np.cumsum(counts) - counts, axis=1)
        internal = sums[own] / (counts[own[1]] - is_reference[rows]).clip(1)
        sums[own] = np.inf
        external = (sums / counts).min(axis=1)
        scores = (external - internal) / np.maximum(internal, external).clip(1e-300)
        return np.where(sizes[own[1]] > 1, scores, 0)

    step = max(1, _VALUES_PER_CHUNK // len(references))
    chunks = [(queries[start : start + step],) for start in range(0, len(queries), step)]
    with context:
        return float(np.concatenate(context.run_chunks(score_rows, chunks)).mean())
