"""The work that several fits of one feature matrix can share."""

import numpy as np

from faircut.affinity.construction import AffinityBuilder, AffinityState
from faircut.affinity.parameters import AffinityParameters
from faircut.affinity.space import Matrix
from faircut.core.parameters import ClusterParameters
from faircut.graph.structure import Graph
from faircut.partitioning.embeddings import EmbeddingCache
from faircut.pipeline.objective_selection import Selection, select_objective
from faircut.runtime.context import RunContext


class FeatureRows:
    """A finite matrix, with its neighbor search and its selected objectives memoized.

    Given ``max_cluster_count``, fits with the same graph and attributes also share embeddings.

    Attributes
    ----------
    coordinates : ndarray of shape (row_count, dimension)
        The rows as they are clustered: see :class:`~faircut.affinity.space.FeatureSpace`.
    """

    def __init__(
        self,
        matrix: Matrix,
        affinity: AffinityParameters,
        context: RunContext,
        max_cluster_count: int | None = None,
    ) -> None:
        with context:
            self.builder = AffinityBuilder(matrix, affinity, context)
        self.coordinates, self._max_cluster_count = self.builder.coordinates, max_cluster_count
        self._selections: dict[tuple[int, bool], Selection] = {}
        self._degrees = np.empty(0)
        self._cache: EmbeddingCache | None = None

    def select_objective(self, cluster_count: int, has_size_limits: bool) -> Selection:
        if (key := (cluster_count, has_size_limits)) not in self._selections:
            self.builder.context.report_progress("Selecting the objective")
            self._selections[key] = select_objective(self.coordinates, *key, self.builder.context)
        return self._selections[key]

    def build_graph(
        self, parameters: ClusterParameters, is_density_weighted: bool
    ) -> tuple[Graph, AffinityState, EmbeddingCache | None]:
        graph, state = self.builder.build_graph(
            parameters.n_clusters, is_density_weighted, parameters.device
        )
        # The cluster count can add edges between components, which invalidates the embeddings.
        if self._max_cluster_count and not np.array_equal(graph.degrees, self._degrees):
            self._degrees, self._cache = graph.degrees, EmbeddingCache(self._max_cluster_count)
        return graph, state, self._cache
