"""The backend of a GPU. The graph is also in host memory, for the sequential passes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from faircut.backends.cuda.algebra import CudaAlgebra, upload_rows
from faircut.backends.cuda.device import CudaDevice
from faircut.backends.device import Scratch
from faircut.backends.local import LocalBackend
from faircut.graph.adjacency import as_graph
from faircut.graph.scan import scan_rows
from faircut.graph.structure import Graph, Rows
from faircut.runtime.compilation import Kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class UploadedGraph(Graph):
    """A graph that also has a copy of ``rows`` in GPU memory."""

    device_rows: tuple

    def __reduce__(self) -> tuple:
        """Pickle as a plain Graph, which also loads on a machine without a GPU."""
        return Graph, (self.rows, self.degrees, self.weight_unit, self.names)


class CudaBackend(LocalBackend):
    device: CudaDevice

    def __init__(self, graph: Graph, device: CudaDevice) -> None:
        super().__init__(graph, device)
        self.algebra = CudaAlgebra(device)

    @cached_property
    def adjacency(self) -> tuple:
        if isinstance(self.graph, UploadedGraph):
            return self.graph.device_rows
        return upload_rows(self.graph.rows, self.device)

    def fill_rows(
        self, kernel: Kernel, inputs: tuple, outputs: tuple[np.ndarray, ...], scratch: Scratch = ()
    ) -> None:
        device_inputs, device_outputs = self.device.upload_nested((inputs, outputs))
        arguments = (*self.adjacency, *device_inputs, *device_outputs)
        self.device.run_kernel(kernel, arguments, self.graph.node_count, scratch=scratch)
        for output, device_output in zip(outputs, device_outputs, strict=True):
            device_output.get(out=output)


def load_graph(adjacency: Any, device: CudaDevice, allow_empty: bool) -> Graph:
    """Validate a graph input. A matrix is scanned on the GPU, and stays there for the fit."""
    scanned_rows, device_rows = None, ()

    def scan_on_device(rows: Rows, degrees: np.ndarray) -> np.ndarray:
        nonlocal scanned_rows, device_rows
        device_rows = ()  # releases the matrix of an earlier scan, before it was made symmetric
        scanned_rows, device_rows = rows, upload_rows(rows, device)
        device_degrees = device.allocate(len(degrees), np.float64)
        arguments = (*device_rows, device_degrees)
        (totals,) = device.run_kernel(scan_rows, arguments, len(degrees), sums=[2])
        device_degrees.get(out=degrees)
        return totals

    graph = as_graph(adjacency, device.context, allow_empty=allow_empty, scanner=scan_on_device)
    if graph.rows is not scanned_rows:
        return graph
    fields = (graph.rows, graph.degrees, graph.weight_unit, graph.names)
    return UploadedGraph(*fields, device_rows=device_rows)
