"""The embeddings of one fit, and their reuse across fits of the same graph and attributes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute
from faircut.core.parameters import ClusterParameters
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.regularization import compute_embedding
from faircut.spectral.solve import Embedder, Embedding


@dataclass(frozen=True)
class EmbeddingCache:
    """Embeddings of ``component_count`` columns, which fits with fewer clusters truncate.

    The fits must have the same graph, attributes and objective.
    """

    component_count: int
    entries: dict[tuple[str, bytes, bool], Embedding] = field(default_factory=dict)


class EmbeddingSource:
    """Computes the plain or the fair embedding with ``component_count`` columns."""

    def __init__(
        self,
        backend: Backend,
        attributes: Sequence[Attribute],
        component_count: int,
        parameters: ClusterParameters,
        rng: np.random.Generator,
        cache: EmbeddingCache | None = None,
    ) -> None:
        self.backend, self.attributes, self.component_count = backend, attributes, component_count
        self.parameters, self.rng, self._cache = parameters, rng, cache
        constraint_count = sum(len(attribute.values) - 1 for attribute in attributes)
        dimension = backend.graph.node_count - constraint_count
        self.has_groups = constraint_count > 0
        self.has_fair_embedding = self.has_groups and component_count <= dimension
        count = max(component_count, min(cache.component_count if cache else 0, dimension))
        self._embedder = Embedder(
            backend, count, parameters.eigen_solver, parameters.eigen_tol, rng
        )

    def compute_embedding(
        self, is_fair: bool, initial_variant: LaplacianVariant | None = None
    ) -> tuple[LaplacianVariant, Embedding]:
        embed = partial(self.embed_variant, is_fair)
        return compute_embedding(self.backend, embed, self.parameters.laplacian, initial_variant)

    def embed_variant(self, is_fair: bool, variant: LaplacianVariant) -> Embedding:
        attributes = self.attributes if is_fair else ()
        if self._cache is None or self._cache.component_count < self.component_count:
            return self._embedder(attributes, variant)
        key = (variant.name, hashlib.sha256(variant.diagonal.tobytes()).digest(), is_fair)
        entries = self._cache.entries
        if key not in entries or len(entries[key].eigenvalues) < self.component_count:
            entries[key] = self._embedder(attributes, variant)
        return truncate_embedding(entries[key], self.component_count)


def truncate_embedding(embedding: Embedding, component_count: int) -> Embedding:
    eigenvalues = np.r_[embedding.eigenvalues, embedding.next_eigenvalue]
    return replace(
        embedding,
        vectors=np.ascontiguousarray(embedding.vectors[:, :component_count]),
        eigenvalues=eigenvalues[:component_count],
        next_eigenvalue=float(eigenvalues[component_count]),
    )
