"""Spectral evidence for the number of clusters.

k clusters cause a gap after the k-th eigenvalue. A single convex cloud has gaps too, so the first k
eigenvectors must also be crisp: nearly constant on the clusters that k-means finds in them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from faircut.backends.base import Backend
from faircut.constraints.groups import compute_table_balance
from faircut.partitioning.embeddings import EmbeddingSource
from faircut.partitioning.kmeans import run_kmeans
from faircut.partitioning.spectral_start import compute_directions
from faircut.spectral.solve import Embedding

MAX_CANDIDATE_RANGE_LENGTH = 19
CANDIDATES_PER_CRITERION = 3
# Eigenvalues after the largest candidate, which give the typical spacing.
FOLLOWING_EIGENVALUE_COUNT = 5
# The bisection of a path has a crispness of 0.81, and of 0.87 after row normalization.
MIN_CRISPNESS = 0.9
# A lower crispness suffices if the gap is this multiple of those after it, as before a random bulk.
MIN_CRISPNESS_BEFORE_BULK, BULK_GAP_RATIO = 0.7, 5


@dataclass(frozen=True)
class Candidate:
    """The evidence for one number of clusters.

    Attributes
    ----------
    n_clusters : int
    gap : float
        The difference between the next eigenvalue and the last of ``n_clusters``.
    crispness : float
        The fraction of the embedding's variance that lies between the clusters, in the direction
        where it is lowest. 1 means perfect separation.
    is_clear : bool
    """

    n_clusters: int
    gap: float
    crispness: float
    is_clear: bool


@dataclass(frozen=True)
class Choice:
    """The selected number of clusters, and the evidence."""

    n_clusters: int
    is_clear: bool
    eigenvalues: np.ndarray
    candidates: tuple[Candidate, ...]


class Evidence(NamedTuple):
    """A choice, its embedding, and its labels, which are ``n_clusters`` for omitted components."""

    choice: Choice
    embedding: Embedding
    labels: np.ndarray


def get_component_count(counts: range, dimension: int) -> int:
    """Return the number of eigenvectors needed to evaluate the first candidates of ``counts``."""
    largest = counts[:MAX_CANDIDATE_RANGE_LENGTH][-1]
    return min(largest + FOLLOWING_EIGENVALUE_COUNT, max(counts[0], dimension))


def select_cluster_count(source: EmbeddingSource, counts: range) -> Evidence:
    """Evaluate the plain embedding and, unless its clusters are clear and fair, the fair one."""
    min_balance, arguments = source.parameters.min_balance, (counts, source.parameters.n_init)
    variant, embedding = source.compute_embedding(is_fair=False)
    plain = evaluate_embedding(source.backend, embedding, *arguments, source.rng)
    if not source.has_fair_embedding:
        return plain
    if plain.choice.is_clear and min_balance is not None:
        row_count = plain.choice.n_clusters + 1
        tables = [each.count_members(plain.labels, row_count)[:-1] for each in source.attributes]
        if min(map(compute_table_balance, tables)) >= min_balance:
            return plain
    embedding = source.embed_variant(True, variant)
    return evaluate_embedding(source.backend, embedding, *arguments, source.rng)


def evaluate_embedding(
    backend: Backend,
    embedding: Embedding,
    counts: range,
    restart_count: int,
    rng: np.random.Generator,
) -> Evidence:
    values, counts = embedding.eigenvalues, counts[:MAX_CANDIDATE_RANGE_LENGTH]
    cluster_counts = np.array([count for count in counts if count < len(values)] or [counts[0]])
    padded = np.r_[values, values[-1], values[-1]]
    gaps = padded[cluster_counts] - padded[cluster_counts - 1]
    relative_gaps = gaps / padded[cluster_counts].clip(1e-300)
    # Social graphs have large absolute gaps, and geometric graphs large relative ones.
    indices = [np.argsort(-each)[:CANDIDATES_PER_CRITERION] for each in (gaps, relative_gaps)]
    results = []
    for index in np.unique(indices):
        count, gap = int(cluster_counts[index]), float(gaps[index])
        directions, is_present = compute_directions(backend, embedding.vectors[:, :count])
        labels = np.full(len(is_present), count, dtype=np.int32)
        labels[is_present] = run_kmeans(directions, count, rng, backend.device, restart_count)
        crispness = _compute_crispness(directions, labels[is_present])
        spacings = np.diff(values[count : count + FOLLOWING_EIGENVALUE_COUNT])
        is_before_bulk = len(spacings) > 0 and gap > BULK_GAP_RATIO * spacings.max()
        min_crispness = MIN_CRISPNESS_BEFORE_BULK if is_before_bulk else MIN_CRISPNESS
        is_clear = bool(gap > 1e-9 * values[-1] and crispness >= min_crispness)
        score = gap if is_clear else crispness * np.sqrt(gap * relative_gaps[index])
        results.append((Candidate(count, gap, crispness, is_clear), score, labels))
    best, _, labels = max(results, key=lambda result: (result[0].is_clear, result[1]))
    candidates = tuple(result[0] for result in results)
    return Evidence(Choice(best.n_clusters, best.is_clear, values, candidates), embedding, labels)


def _compute_crispness(points: np.ndarray, labels: np.ndarray) -> float:
    points = points.astype(np.float64)
    members = sparse.csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    sums = members @ points / np.sqrt(np.bincount(labels))[:, None]
    total = points.T @ points + 1e-12 * len(points) * np.eye(points.shape[1])
    return float(linalg.eigvalsh(sums.T @ sums, total)[0].clip(0, 1))
