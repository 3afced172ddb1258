"""Starts from k-means on the plain embedding and on the fair one.

The fairness constraint requires exact proportions, and may cut clusters that were within the
bounds. The plain embedding may follow the groups instead of the clusters. Neither dominates.
"""

from typing import NamedTuple

import numpy as np

from faircut.backends.base import Backend
from faircut.constraints.model import Constraints
from faircut.partitioning.embeddings import EmbeddingSource
from faircut.partitioning.kmeans import run_kmeans
from faircut.runtime.chunks import split_rows
from faircut.spectral.solve import Embedding

# Up to this many entries, both starts are always refined.
MAX_SMALL_ENTRY_COUNT = 250_000
# On larger graphs, the plain start is dropped if its violation exceeds this fraction of the nodes.
MAX_VIOLATION_FRACTION = 0.1
# k-means stops after this many restarts if they all reach the same inertia.
AGREEING_RESTART_COUNT = 4
# A component with less of the embedding's squared norm has only rounding errors as directions.
MIN_COMPONENT_NORM = 1e-3


class SpectralStart(NamedTuple):
    embedding: Embedding
    labels: np.ndarray


def find_spectral_starts(source: EmbeddingSource, constraints: Constraints) -> list[SpectralStart]:
    """Return one or two starts, from the same variant of the Laplacian."""
    backend, cluster_count = source.backend, constraints.cluster_count

    def create_start(embedding: Embedding) -> SpectralStart:
        arguments = (cluster_count, source.parameters.n_init, source.rng)
        return SpectralStart(embedding, label_directions(backend, embedding.vectors, *arguments))

    if source.has_groups and source.parameters.min_balance is None:
        return [create_start(source.compute_embedding(is_fair=True)[1])]
    variant, embedding = source.compute_embedding(is_fair=False)
    plain = create_start(embedding)
    if not source.has_fair_embedding:
        return [plain]
    violations = constraints.compute_violations(constraints.compute_cluster_loads(plain.labels))
    violation = violations[:, constraints.loads.groups.columns].sum()
    is_small = backend.graph.entry_count <= MAX_SMALL_ENTRY_COUNT
    if violation == 0 and not is_small:
        return [plain]
    fair_variant, embedding = source.compute_embedding(True, variant)
    if not is_small and violation > MAX_VIOLATION_FRACTION * constraints.total_size:
        return [create_start(embedding)]
    if fair_variant is not variant:
        plain = create_start(source.embed_variant(False, fair_variant))
    return [plain, create_start(embedding)]


def compute_directions(backend: Backend, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of unit length, and a mask of their nodes.

    Components on which the vectors vanish are omitted.
    """
    directions, squares = np.empty(vectors.shape, vectors.dtype), np.empty(len(vectors))

    def normalize_range(start: int, stop: int) -> None:
        rows = vectors[start:stop]
        squares[start:stop] = row_squares = np.einsum("ij,ij->i", rows, rows)
        lengths = np.sqrt(row_squares.clip(np.finfo(rows.dtype).tiny))
        np.divide(rows, lengths[:, None], out=directions[start:stop])

    backend.context.run_chunks(normalize_range, split_rows(*vectors.shape))
    if backend.components.count > 1:
        components, degrees = backend.components.labels, backend.graph.degrees
        norms = np.bincount(components, squares * (degrees + degrees.mean()))
        is_present = (norms > MIN_COMPONENT_NORM)[components]
        if vectors.shape[1] <= np.count_nonzero(is_present) < len(vectors):
            return directions[is_present], is_present
    return directions, np.ones(len(vectors), dtype=bool)


def label_directions(
    backend: Backend,
    vectors: np.ndarray,
    cluster_count: int,
    restart_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Run k-means on the rows' directions. Omitted components fill the smallest clusters."""
    directions, is_present = compute_directions(backend, vectors)
    present_count = min(cluster_count, len(directions))
    present_labels = run_kmeans(
        directions, present_count, rng, backend.device, restart_count, AGREEING_RESTART_COUNT
    )
    if is_present.all():
        return present_labels
    labels = np.empty(len(vectors), dtype=np.int32)
    labels[is_present] = present_labels
    components = np.unique(backend.components.labels[~is_present], return_inverse=True)[1]
    counts = np.bincount(present_labels, minlength=cluster_count)
    capacities = np.maximum(len(labels) / cluster_count - counts, 0)
    ends = np.cumsum(capacities) * len(components) / capacities.sum()
    sizes = np.bincount(components)
    labels[~is_present] = np.searchsorted(ends[:-1], np.cumsum(sizes) - sizes / 2)[components]
    return labels
