"""The rule of ``laplacian="auto"``: start normalized, and regularize if eigenvectors localize.

Minor components are regularized first. After that, an embedding is localized if half of one
vector's norm lies on fragments: node sets with under a tenth of the mean cluster's volume, which
low edge weights alone do not explain. Then:

- With skewed degrees, as in a social network, or large eigenvalues, the fragments are dangling
  trees or heavy edges, and removing some exposes others. Regularize every node. If that localizes
  the embedding on the highest degrees instead, continue with the next case.
- With uniform degrees and small eigenvalues, as in a neighbor graph, regularizing every node would
  mask the eigenvalues that encode the geometry. Regularize only the fragments. They remain clusters
  if an eigengap separates them and the rest of the graph has no eigengap.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from faircut.backends.base import Backend
from faircut.runtime.chunks import split_rows
from faircut.spectral.laplacian import LaplacianVariant, compute_relative_weights
from faircut.spectral.solve import Embedding

FRAGMENT_VOLUME_FRACTION = 0.1
# A minor component has under this fraction of the mean cluster's nodes. Its degrees are raised by
# this multiple.
MINOR_COMPONENT_FRACTION, MINOR_COMPONENT_FACTOR = 0.15, 9
MIN_LOCALIZED_NORM = 0.5
# The degrees' coefficient of variation: about 0.2 in neighbor graphs, over 0.5 in social networks.
MAX_UNIFORM_VARIATION = 0.4
MAX_GEOMETRIC_EIGENVALUE = 0.1
# Regularizing every node has failed if it localizes this fraction of the embedding.
MAX_LOCALIZED_FRACTION = 0.75
# The next eigenvalue over the last: 4 for the bisection of a path, and 1 for that of a disk.
MIN_GAP_RATIO = 3
# Normalized eigenvalues are at most 2, so communities with many cut edges need an absolute test.
MIN_ABSOLUTE_GAP = 0.05
MAX_ROUND_COUNT = 3
MIN_PREDICTED_NODE_COUNT, MIN_LEAF_FRACTION = 10_000, 0.1
# An outlier exceeds this multiple of this quantile of the nodes' maximum edge weights.
OUTLIER_FACTOR, OUTLIER_QUANTILE = 10, 0.9


def compute_embedding(
    backend: Backend,
    embed: Callable[[LaplacianVariant], Embedding],
    laplacian: str,
    initial_variant: LaplacianVariant | None = None,
) -> tuple[LaplacianVariant, Embedding]:
    """Call ``embed`` with the variant named ``laplacian``, or apply the rule of "auto".

    ``initial_variant`` continues from the variant that an earlier call returned.
    """
    name = laplacian
    if laplacian == "auto":
        name = (
            "regularized" if not initial_variant and is_known_to_localize(backend) else "normalized"
        )
    variant = initial_variant or LaplacianVariant.from_name(backend, name)
    original = variant, (embedding := embed(variant))
    if laplacian != "auto":
        return original
    is_minor = _find_minor_components(backend, len(embedding.eigenvalues))
    find_fragments = partial(_find_fragments, backend)

    def regularize(is_regularized: np.ndarray) -> tuple[LaplacianVariant, Embedding]:
        base = LaplacianVariant.from_name(backend, "regularized", is_regularized | is_minor)
        # A dense component would keep a low eigenvalue if only the mean degree were added.
        added = MINOR_COMPONENT_FACTOR * backend.graph.degrees * is_minor
        result = replace(base, diagonal=base.diagonal + added, mass=base.mass + added)
        return result, embed(result)

    minor_norm = variant.mass[is_minor] @ np.square(embedding.vectors[is_minor]).sum(axis=1)
    if minor_norm >= MIN_LOCALIZED_NORM and not initial_variant:
        variant, embedding = regularize(variant.is_regularized)
    for _ in range(MAX_ROUND_COUNT):
        if variant.is_shifted:
            break
        in_fragment, localized_norm = find_fragments(variant, embedding)
        if localized_norm < MIN_LOCALIZED_NORM:
            break
        is_geometric = (
            has_uniform_degrees(backend.graph.degrees)
            and embedding.eigenvalues[-1] <= MAX_GEOMETRIC_EIGENVALUE
        )
        if not (is_geometric or variant.is_regularized[~is_minor].any()):
            shifted = regularize(np.ones_like(is_minor))
            max_norm = max(localized_norm, MAX_LOCALIZED_FRACTION * len(embedding.eigenvalues))
            if find_fragments(*shifted)[1] <= max_norm:
                return shifted
        variant, embedding = regularize(in_fragment | variant.is_regularized)
    if _has_eigengap(original[1]) and not _has_eigengap(embedding):
        return original
    return variant, embedding


def clip_outlier_weights(backend: Backend, min_excess_fraction: float) -> Backend:
    """Clip weights far above nearly all others, if they add this fraction to the total weight."""
    if not backend.graph.is_weighted:
        return backend
    maxima = backend.compute_max_edge_weights()
    maxima = maxima[maxima > 0]
    # Even in a small graph, the quantile must exclude both endpoints of one edge.
    rank = max(0, min(int(OUTLIER_QUANTILE * len(maxima)), len(maxima) - 3))
    max_weight = OUTLIER_FACTOR * float(np.partition(maxima, rank)[rank])
    if np.maximum(maxima - max_weight, 0).sum() < min_excess_fraction * backend.graph.degrees.sum():
        return backend
    return backend.clip_weights(max_weight)


def is_known_to_localize(backend: Backend) -> bool:
    """Return whether the graph is large and skewed, with so many leaves that no trial is needed."""
    graph = backend.graph
    if graph.node_count < MIN_PREDICTED_NODE_COUNT or has_uniform_degrees(graph.degrees):
        return False
    counts = backend.count_internal_neighbors(np.zeros(graph.node_count, dtype=np.int32))
    return bool(np.mean(counts == 1) >= MIN_LEAF_FRACTION and not has_uniform_degrees(counts))


def has_uniform_degrees(degrees: np.ndarray) -> bool:
    return bool(degrees.std() <= MAX_UNIFORM_VARIATION * degrees.mean())


def _find_minor_components(backend: Backend, cluster_count: int) -> np.ndarray:
    """Return a mask of the components that are far smaller than a cluster, unless all are."""
    labels = backend.components.labels
    if backend.components.count == 1:
        return np.zeros(len(labels), dtype=bool)
    is_minor = np.bincount(labels) < MINOR_COMPONENT_FRACTION * len(labels) / cluster_count
    return is_minor[labels] & (not is_minor.all())


def _find_fragments(
    backend: Backend, variant: LaplacianVariant, embedding: Embedding
) -> tuple[np.ndarray, float]:
    """Return a mask of the nodes in fragments, and the embedding's squared norm on them."""
    # A row in a cluster of volume v has squared length 1 / v.
    vectors, squares = embedding.vectors, np.empty(len(embedding.vectors))

    def fill_squares(start: int, stop: int) -> None:
        squares[start:stop] = np.einsum("ij,ij->i", vectors[start:stop], vectors[start:stop])

    backend.context.run_chunks(fill_squares, split_rows(*vectors.shape))
    relative_inverse_volumes = squares * (
        FRAGMENT_VOLUME_FRACTION * variant.mass.sum() / vectors.shape[1]
    )
    in_fragment = relative_inverse_volumes > 1
    if in_fragment.any():
        weight_scales = np.minimum(compute_relative_weights(backend), 1)
        in_fragment = relative_inverse_volumes * weight_scales > 1
    return in_fragment, float(variant.mass[in_fragment] @ squares[in_fragment])


def _has_eigengap(embedding: Embedding) -> bool:
    last = embedding.eigenvalues[-1]
    return bool(embedding.next_eigenvalue > min(MIN_GAP_RATIO * last, last + MIN_ABSOLUTE_GAP))
