"""The backend of CPU threads."""

import numpy as np

from faircut.backends.cpu.algebra import CpuAlgebra
from faircut.backends.cpu.device import CpuDevice
from faircut.backends.device import Scratch
from faircut.backends.local import LocalBackend
from faircut.graph.structure import Graph
from faircut.runtime.compilation import Kernel


class CpuBackend(LocalBackend):
    device: CpuDevice

    def __init__(self, graph: Graph, device: CpuDevice) -> None:
        super().__init__(graph, device)
        self.algebra = CpuAlgebra(device)

    def fill_rows(
        self, kernel: Kernel, inputs: tuple, outputs: tuple[np.ndarray, ...], scratch: Scratch = ()
    ) -> None:
        arguments = (*self.graph.rows, *inputs, *outputs)
        self.device.run_kernel_on_chunks(kernel, arguments, self.adjacency.chunks, scratch)
