"""The operations that all backends with a graph in host memory share."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from faircut.backends import component_kernels as search
from faircut.backends.algebra import DeviceAlgebra, SparseMatrix
from faircut.backends.base import Backend, Components
from faircut.backends.contraction import contract_graph
from faircut.graph.structure import Graph, as_rows
from faircut.runtime.compilation import Kernel

# A bottom-up step reads every node's label, so it needs a frontier of at least these sizes.
MIN_BOTTOM_UP_SIZE, MIN_BOTTOM_UP_FRACTION = 2000, 1 / 256
# Bounds the time between two checks for cancellation.
MAX_ENTRIES_PER_CALL = 4_000_000


class LocalBackend(Backend):
    algebra: DeviceAlgebra

    @cached_property
    def adjacency(self) -> SparseMatrix:
        return self.algebra.load_matrix(self.graph.rows)

    def bind(self, graph: Graph) -> Backend:
        return type(self)(graph, self.device)

    def gather(self) -> Graph:
        return self.graph

    def clip_weights(self, max_weight: float) -> Backend:
        graph = self.graph
        indptr, indices, weights = graph.rows
        if weights is None:
            return self
        clipped = np.minimum(weights, max_weight, dtype=weights.dtype)
        clipped /= max_weight
        rows, unit = as_rows(indptr, indices, clipped), graph.weight_unit * max_weight
        backend = self.bind(Graph(rows, degrees := np.empty(graph.node_count), unit, graph.names))
        degrees[:] = backend.compute_external_weights(np.arange(graph.node_count))
        return backend

    def contract_graph(self, coarse_ids: np.ndarray, coarse_count: int) -> Graph:
        return contract_graph(self.graph, coarse_ids, coarse_count, self.context)

    def require_block_memory(self, byte_count: float, operation: str, remedy: str) -> None:
        self.device.require_memory(byte_count, operation, remedy)

    def run_sequentially(
        self, kernel: Kernel, state: tuple[np.ndarray, ...], inputs: tuple
    ) -> list[Any]:
        graph, results = self.graph, []
        offsets = range(MAX_ENTRIES_PER_CALL, graph.entry_count, MAX_ENTRIES_PER_CALL)
        bounds = [0, *graph.rows[0].searchsorted(offsets).tolist(), graph.node_count]
        for start, stop in pairwise(bounds):
            self.context.raise_if_cancelled()
            results.append(kernel(*graph.rows, *state, *inputs, start, stop))
        return results

    def _find_components(self) -> Components:
        """Run direction-optimizing breadth-first search (Beamer et al., 2012).

        Small frontiers are expanded on one thread, and large ones bottom-up in parallel.
        """
        node_count = self.graph.node_count
        labels = np.full(node_count, -1, dtype=np.int32)
        queue, state = np.empty_like(labels), np.zeros(6, dtype=np.int64)
        min_size = max(MIN_BOTTOM_UP_SIZE, int(MIN_BOTTOM_UP_FRACTION * node_count))
        while state[search.TAIL] < node_count:
            self.context.raise_if_cancelled()
            if search.search_top_down(*self.graph.rows, labels, queue, state, min_size):
                frontier = np.flatnonzero(self.map_rows(search.search_bottom_up, (labels,), bool))
                head, tail = state[search.TAIL], state[search.TAIL] + len(frontier)
                labels[frontier], queue[head:tail] = state[search.COMPONENT_COUNT] - 1, frontier
                state[search.HEAD], state[search.TAIL] = head, tail
                state[search.LEVEL] += 1
        depth = int(max(state[search.LEVEL], state[search.MAX_LEVEL]))
        return Components(int(state[search.COMPONENT_COUNT]), labels, depth, queue)
