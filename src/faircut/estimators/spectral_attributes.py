"""Fitted attributes that are computed on first access, as not every objective needs them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from faircut.affinity.construction import AffinityBuilder
from faircut.affinity.parameters import AffinityParameters
from faircut.backends.selection import create_backend
from faircut.core.parameters import ClusterParameters
from faircut.graph.structure import Graph, ShardedGraph
from faircut.pipeline.embedding import embed_graph
from faircut.runtime.context import RunContext
from faircut.spectral.solve import Embedding


@dataclass
class SpectralState:
    """A fit's graph and embedding, or the inputs from which to compute them."""

    parameters: ClusterParameters
    affinity: AffinityParameters
    matrix: Any
    graph: Graph | None
    embedding: Embedding | None

    def get_graph(self, n_jobs: int | None) -> Graph:
        if self.graph is None:
            if self.matrix is None:
                raise AttributeError("The graph was not stored with this estimator. Fit it again.")
            with RunContext(n_jobs) as context:
                count = self.parameters.n_clusters
                self.graph = AffinityBuilder(self.matrix, self.affinity, context).build_graph(
                    count
                )[0]
        return self.graph

    def get_embedding(self, n_jobs: int | None) -> Embedding:
        if self.embedding is None:
            graph = self.get_graph(n_jobs)
            if graph.entry_count == 0:
                raise AttributeError("A graph without edges has no spectral embedding.")
            self.embedding = embed_graph(graph, (), self.parameters, RunContext(n_jobs))
        return self.embedding

    def __getstate__(self) -> dict[str, Any]:
        # A graph on Dask workers cannot be pickled.
        is_remote = isinstance(self.graph, ShardedGraph)
        return vars(replace(self, graph=None) if is_remote else self)


class SpectralAttributesMixin:
    n_jobs: int | None
    _spectral_state: SpectralState

    @property
    def embedding_(self) -> np.ndarray:
        return self._spectral_state.get_embedding(self.n_jobs).vectors

    @property
    def eigenvalues_(self) -> np.ndarray:
        return self._spectral_state.get_embedding(self.n_jobs).eigenvalues

    @property
    def laplacian_(self) -> str:
        return self._spectral_state.get_embedding(self.n_jobs).laplacian

    @property
    def converged_(self) -> bool:
        """True if no eigensolver has run, so that checking it does not start one."""
        embedding = self._spectral_state.embedding
        return embedding is None or embedding.converged

    @property
    def affinity_matrix_(self) -> sparse.csr_array:
        graph = self._spectral_state.get_graph(self.n_jobs)
        graph = create_backend(graph, RunContext(self.n_jobs)).gather()
        return graph.to_scipy() * graph.weight_unit
