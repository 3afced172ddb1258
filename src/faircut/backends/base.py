"""The interface between algorithms and the hardware that stores a graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from faircut.backends import component_kernels
from faircut.backends.algebra import BlockAlgebra, SparseMatrix
from faircut.backends.device import Device, Scratch
from faircut.core.parameters import SOLVERS
from faircut.graph import kernels
from faircut.graph.structure import Graph
from faircut.runtime.compilation import Kernel


@dataclass(frozen=True)
class Components:
    """The connected components of a graph, numbered in the order of their lowest nodes.

    Attributes
    ----------
    count : int
    labels : ndarray of shape (node_count,)
    depth : int
        The depth of a breadth-first search, between half the diameter and the diameter. 0 if the
        backend uses another method.
    order : ndarray of shape (node_count,) or None
        The nodes in the order of that search.
    """

    count: int
    labels: np.ndarray
    depth: int = 0
    order: np.ndarray | None = None


class Backend(ABC):
    """Executes operations on one graph. A backend supplies operations, never an algorithm.

    Attributes
    ----------
    graph : Graph
    context : RunContext
    device : Device
        The device of this process, for work that does not read edges.
    algebra : BlockAlgebra
        The operations on node arrays.
    eigen_solvers : tuple of str
        The supported values of ``eigen_solver``.
    """

    algebra: BlockAlgebra
    eigen_solvers: ClassVar[tuple[str, ...]] = SOLVERS

    def __init__(self, graph: Graph, device: Device) -> None:
        self.graph, self.device, self.context = graph, device, device.context

    @property
    @abstractmethod
    def adjacency(self) -> SparseMatrix:
        """The graph's matrix, as an operand of ``algebra``."""

    @cached_property
    def components(self) -> Components:
        return self._find_components()

    def _find_components(self) -> Components:
        return self.find_cluster_components(np.zeros(self.graph.node_count, np.int32))

    @abstractmethod
    def bind(self, graph: Graph) -> Backend:
        """Return a backend on the same device for ``graph``, such as a contracted one."""

    @abstractmethod
    def gather(self) -> Graph:
        """Return the graph with its rows in this process."""

    @abstractmethod
    def clip_weights(self, max_weight: float) -> Backend:
        """Return a backend for the graph with weights ``min(weight, max_weight) / max_weight``."""

    @abstractmethod
    def contract_graph(self, coarse_ids: np.ndarray, coarse_count: int) -> Graph:
        """Merge the nodes that share a coarse id, summing parallel edges and dropping self-loops.

        The columns of the result are in any order. Access its rows through :meth:`bind`.
        """

    @abstractmethod
    def require_block_memory(self, byte_count: float, operation: str, remedy: str) -> None:
        """Raise InputError unless node arrays of ``byte_count`` more bytes can be stored."""

    @abstractmethod
    def fill_rows(
        self, kernel: Kernel, inputs: tuple, outputs: tuple[np.ndarray, ...], scratch: Scratch = ()
    ) -> None:
        """Run the portable ``kernel(*rows, *inputs, *outputs, *scratch, start, stop)`` in parallel.

        Parameters
        ----------
        kernel : kernel
            See :mod:`faircut.backends.device`.
        inputs : tuple
            Host arrays, scalars, None, and tuples of these. The kernel must not modify them.
        outputs : tuple of ndarray
            Host arrays with one row per node, updated in place.
        scratch : sequence of (shape, dtype)
            Arrays that are private to each task and start as zeros.
        """

    @abstractmethod
    def run_sequentially(
        self, kernel: Kernel, state: tuple[np.ndarray, ...], inputs: tuple
    ) -> list[Any]:
        """Run ``kernel(*rows, *state, *inputs, start, stop)`` on consecutive ranges, on a CPU.

        The kernel may modify ``state`` and read only the rows of its range. Return its results.
        """

    def map_rows(
        self, kernel: Kernel, inputs: tuple, dtype: DTypeLike, shape: tuple[int, ...] = ()
    ) -> np.ndarray:
        """Call :meth:`fill_rows` with one new output of shape (node_count, *shape); return it."""
        out = np.zeros((self.graph.node_count, *shape), dtype)
        self.fill_rows(kernel, inputs, (out,))
        return out

    def compute_max_edge_weights(self) -> np.ndarray:
        """Return the maximum weight of each node's edges."""
        return self.map_rows(kernels.compute_max_edge_weights, (), np.float64)

    def compute_external_weights(self, labels: np.ndarray) -> np.ndarray:
        """Return the weight of each node's edges to other clusters."""
        inputs = (np.array(labels, np.int32),)
        return self.map_rows(kernels.compute_external_weights, inputs, np.float64)

    def count_internal_neighbors(self, labels: np.ndarray) -> np.ndarray:
        """Return the number of each node's neighbors in its own cluster."""
        inputs = (np.array(labels, np.int32),)
        return self.map_rows(kernels.count_internal_neighbors, inputs, np.int32)

    def compute_cluster_connectivity(
        self, nodes: np.ndarray, labels: np.ndarray, cluster_count: int
    ) -> np.ndarray:
        """Return edge weights from ``nodes`` to each cluster, shape (len(nodes), cluster_count)."""
        connectivity = np.zeros((len(nodes), cluster_count))
        inputs = (nodes.astype(np.int64), np.array(labels, np.int32))
        self.run_sequentially(kernels.add_cluster_connectivity, (connectivity,), inputs)
        return connectivity

    def compute_cluster_cuts(
        self, labels: np.ndarray, cluster_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each cluster's cut and volume."""
        return (
            np.bincount(labels, self.compute_external_weights(labels), cluster_count),
            np.bincount(labels, self.graph.degrees, cluster_count),
        )

    def find_cluster_components(self, labels: np.ndarray) -> Components:
        """Return the components of the graph without its edges between clusters.

        This is Borůvka's algorithm: each parallel pass at least halves the number of open sets.
        """
        nodes = np.arange(self.graph.node_count, dtype=np.int32)
        inputs = (np.array(labels, np.int32), roots := nodes.copy())
        neighbors = nodes.copy()
        while True:
            self.fill_rows(component_kernels.find_foreign_neighbors, inputs, (neighbors,))
            if not component_kernels.merge_trees(roots, neighbors):
                break
        numbers = np.cumsum(roots == nodes, dtype=np.int32)
        return Components(int(numbers[-1]), numbers[roots] - 1)

    def count_cluster_components(self, labels: np.ndarray, cluster_count: int) -> np.ndarray:
        """Return the number of connected components within each cluster."""
        components = self.find_cluster_components(labels)
        clusters = np.empty(components.count, np.intp)
        clusters[components.labels] = labels
        return np.bincount(clusters, minlength=cluster_count)
