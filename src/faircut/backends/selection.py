"""Selection of the device and the backend. CuPy and Dask are imported only when they are used."""

from typing import Any

from faircut.backends.base import Backend
from faircut.backends.cpu.backend import CpuBackend
from faircut.backends.cpu.device import CpuDevice
from faircut.backends.device import Device
from faircut.core.errors import InputError
from faircut.graph.adjacency import as_graph
from faircut.graph.structure import Graph, ShardedGraph
from faircut.runtime.context import RunContext


def create_device(name: str, context: RunContext) -> Device:
    """Return the device for a value of the ``device`` parameter, or raise InputError."""
    if name == "cuda":
        from faircut.backends.cuda.device import CudaDevice

        return CudaDevice(context)
    return CpuDevice(context)


def load_graph(
    adjacency: Any, context: RunContext, device: str = "cpu", *, allow_empty: bool = False
) -> Graph:
    """Validate any supported graph input. The edges of a Dask frame stay on the workers."""
    if hasattr(adjacency, "npartitions") and hasattr(adjacency, "columns"):
        from faircut.backends.dask.build import load_sharded_graph

        return load_sharded_graph(adjacency, None, None, context)
    if device == "cuda":
        from faircut.backends.cuda import backend

        return backend.load_graph(adjacency, backend.CudaDevice(context), allow_empty)
    return as_graph(adjacency, context, allow_empty=allow_empty)


def create_backend(graph: Graph, context: RunContext, device: str = "cpu") -> Backend:
    if isinstance(graph, ShardedGraph):
        if device != "cpu":
            raise InputError(f"device must be 'cpu' for a graph on Dask workers; got {device!r}.")
        from faircut.backends.dask.backend import DaskBackend

        return DaskBackend(graph, CpuDevice(context))
    if device == "cuda":
        from faircut.backends.cuda import backend

        return backend.CudaBackend(graph, backend.CudaDevice(context))
    return CpuBackend(graph, CpuDevice(context))
