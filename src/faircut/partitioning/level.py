"""One level of the multilevel hierarchy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from faircut.backends.base import Backend
from faircut.constraints.model import Constraints
from faircut.constraints.violations import LoadBounds
from faircut.graph.structure import Graph, as_rows
from faircut.partitioning.kernels.penalties import Rules

# The quadratic part of a penalty equals the linear part at a violation of this many nodes.
CURVATURE_NODE_COUNT = 4
SCALE_SAMPLE_SIZE = 10_000
MAX_SMALL_ENTRY_COUNT = 100_000


@dataclass(frozen=True, eq=False)
class Level:
    """A graph whose nodes may stand for sets of input nodes.

    Attributes
    ----------
    backend : Backend
    masses : ndarray of shape (node_count,)
        The sums of the input nodes' masses; see :class:`Objective`.
    constraints : Constraints or None
        None for community detection without bounds.
    """

    backend: Backend
    masses: np.ndarray
    constraints: Constraints | None

    @classmethod
    def from_backend(
        cls, backend: Backend, masses: np.ndarray, constraints: Constraints | None
    ) -> Self:
        graph = backend.graph
        if not graph.is_weighted and graph.entry_count <= MAX_SMALL_ENTRY_COUNT:
            # Coarse levels are weighted, so explicit weights halve the compilation of a first run.
            rows = as_rows(*backend.gather().rows[:2], np.ones(graph.entry_count))
            backend = backend.bind(Graph(rows, graph.degrees))
        return cls(backend, masses, constraints)

    @property
    def node_count(self) -> int:
        return len(self.masses)

    @cached_property
    def sizes(self) -> np.ndarray:
        return (
            np.ones(self.node_count) if self.constraints is None else self.constraints.loads.sizes
        )

    @cached_property
    def typical_size(self) -> float:
        """The size of the node that contains a random unit of size."""
        return float(self.sizes @ self.sizes / self.sizes.sum())

    @cached_property
    def edge_scale(self) -> float:
        """The unit of temperatures and prices: a typical node's degree / √(neighbor count)."""
        graph, step = self.backend.graph, self.node_count // SCALE_SAMPLE_SIZE + 1
        if not graph.entry_count:
            return 1.0
        degrees = graph.degrees[::step][graph.degrees[::step] > 0]
        degrees = degrees if len(degrees) else graph.degrees
        rank = 9 * (len(degrees) - 1) // 10  # outliers above this rank must not set the scale
        mean_degree = np.minimum(degrees, 2 * np.partition(degrees, rank)[rank]).mean()
        return float(mean_degree / np.sqrt(graph.entry_count / np.count_nonzero(graph.degrees)))

    @cached_property
    def is_pinned(self) -> np.ndarray:
        pins = None if self.constraints is None else self.constraints.pinned_labels
        return np.zeros(self.node_count, dtype=bool) if pins is None else pins >= 0

    @cached_property
    def rules(self) -> Rules:
        no_entries = np.zeros(0, dtype=np.int32)
        conflicts = no_entries, no_entries
        if self.constraints is None:
            bounds = LoadBounds(np.zeros((0, 2)), np.zeros((0, 4)), no_entries)
            rows, matrix = np.zeros(self.node_count, dtype=np.int32), sparse.csr_array((1, 1))
        else:
            bounds, pairs = self.constraints.bounds, self.constraints.pairs
            rows, matrix = self.constraints.loads.rows, self.constraints.loads.matrix
            if len(pairs.cannot_link):
                conflicts = _get_int32_pattern(pairs.cannot_link_adjacency)
        loads = (rows, *_get_int32_pattern(matrix), matrix.data)
        curvature = 1 / (CURVATURE_NODE_COUNT * self.typical_size)
        return Rules(bounds, self.sizes, *loads, *conflicts, curvature)

    def contract_nodes(self, coarse_ids: np.ndarray, coarse_count: int) -> Level:
        return Level(
            self.backend.bind(self.backend.contract_graph(coarse_ids, coarse_count)),
            np.bincount(coarse_ids, self.masses, coarse_count),
            None if self.constraints is None else self.constraints.contract_nodes(coarse_ids),
        )


def _get_int32_pattern(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return ``indptr`` and ``indices`` in the one type that the kernels are compiled for."""
    return matrix.indptr.astype(np.int32, copy=False), matrix.indices.astype(np.int32, copy=False)
