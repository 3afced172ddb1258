"""The backend for a graph on Dask workers."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from faircut.backends.base import Backend
from faircut.backends.cpu.backend import CpuBackend
from faircut.backends.cpu.device import CpuDevice
from faircut.backends.dask import shuffle, tasks, workers
from faircut.backends.dask.algebra import DaskAlgebra, DistributedArray
from faircut.backends.device import Scratch
from faircut.graph.structure import Graph, ShardedGraph, as_rows
from faircut.runtime.compilation import Kernel
from faircut.runtime.memory import require_memory

# A coarse graph with at most this many entries is moved to the client.
MAX_GATHERED_ENTRY_COUNT = 20_000_000


class DaskBackend(Backend):
    graph: ShardedGraph
    device: CpuDevice
    # The other solvers need the whole matrix in one process.
    eigen_solvers = ("auto", "chebyshev")

    def __init__(self, graph: ShardedGraph, device: CpuDevice) -> None:
        super().__init__(graph, device)
        self.algebra = DaskAlgebra(graph, self.context)
        self._client, self._first_address = graph.client, next(iter(graph.shards_by_worker))
        self._shards = [shard for shards in graph.shards_by_worker.values() for shard in shards]

    @property
    def adjacency(self) -> DistributedArray:
        return DistributedArray(list(self.graph.shards_by_worker.values()))

    def bind(self, graph: Graph) -> Backend:
        if isinstance(graph, ShardedGraph):
            return DaskBackend(graph, self.device)
        return CpuBackend(graph, self.device)

    def gather(self) -> Graph:
        return self._local_graph

    @cached_property
    def _local_graph(self) -> Graph:
        graph = self.graph
        require_memory(
            graph.entry_count * (24 if graph.is_weighted else 8),
            f"Copying {graph.edge_count:,} edges from the Dask workers",
            "Use a client machine with more memory.",
        )
        shards = workers.gather_results(self._client, self._shards, self.context)
        row_lengths = np.concatenate([np.diff(shard.indptr) for shard in shards])
        rows = as_rows(
            np.r_[0, np.cumsum(row_lengths)],
            np.concatenate([shard.indices for shard in shards]),
            np.concatenate([each.get_weights() for each in shards]) if graph.is_weighted else None,
        )
        return Graph(rows, graph.degrees, graph.weight_unit, graph.names)

    def clip_weights(self, max_weight: float) -> Backend:
        graph = shuffle.assemble_graph(
            self._client, self._shards, self.graph.weight_unit, max_weight, self.context
        )
        return self.bind(replace(graph, names=self.graph.names))

    def contract_graph(self, coarse_ids: np.ndarray, coarse_count: int) -> Graph:
        client, context = self._client, self.context
        ids = self._send(np.array(coarse_ids, np.int32))
        node_loads = np.bincount(coarse_ids, minlength=coarse_count) * (
            self.graph.entry_count / self.graph.node_count
        )
        arguments = [(shard, ids) for shard in self._shards]
        shards = shuffle.shuffle_edges(
            client, tasks.read_coarse_edges, arguments, node_loads, context
        )
        graph = shuffle.assemble_graph(client, shards, self.graph.weight_unit, None, context)
        return graph if graph.entry_count > MAX_GATHERED_ENTRY_COUNT else self.bind(graph).gather()

    def require_block_memory(self, byte_count: float, operation: str, remedy: str) -> None:
        """Do nothing: the workers enforce their own limits, which `gather_results` reports."""

    def fill_rows(
        self, kernel: Kernel, inputs: tuple, outputs: tuple[np.ndarray, ...], scratch: Scratch = ()
    ) -> None:
        graph, client, sent_inputs = self.graph, self._client, self._send(inputs)
        ranges = [slice(start, stop) for start, stop in pairwise(graph.row_bounds)]
        futures = []
        for (address, shards), rows in zip(graph.shards_by_worker.items(), ranges, strict=True):
            parts = workers.send_value(client, address, [output[rows] for output in outputs])
            arguments = (_get_qualified_name(kernel), sent_inputs, parts, scratch, graph.node_count)
            futures.append(
                workers.submit_task(client, address, tasks.fill_rows, shards, *arguments)
            )
        results = workers.gather_results(client, futures, self.context)
        for rows, result in zip(ranges, results, strict=True):
            for output, part in zip(outputs, result, strict=True):
                output[rows] = part

    def run_sequentially(
        self, kernel: Kernel, state: tuple[np.ndarray, ...], inputs: tuple
    ) -> list[Any]:
        sent_inputs, progress = self._send(inputs), self._send((state, []))
        for address, shards in self.graph.shards_by_worker.items():
            arguments = (_get_qualified_name(kernel), sent_inputs, progress, self.graph.node_count)
            progress = workers.submit_task(
                self._client, address, tasks.advance_state, shards, *arguments
            )
        ((new_state, results),) = workers.gather_results(self._client, [progress], self.context)
        for array, new_array in zip(state, new_state, strict=True):
            array[...] = new_array
        return results

    def _send(self, value: Any) -> Any:
        return workers.send_value(self._client, self._first_address, value)


def _get_qualified_name(kernel: Kernel) -> str:
    """Return the name by which a worker imports ``kernel``. A pickled kernel would recompile."""
    return f"{kernel.__module__}:{kernel.__name__}"
