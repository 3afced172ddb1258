"""The device of CPU threads and host memory."""

from collections.abc import Callable, Sequence

import numpy as np

from faircut.backends.device import Device, Scratch, Shape, as_shape
from faircut.runtime.chunks import Chunks, split_rows
from faircut.runtime.compilation import Kernel
from faircut.runtime.memory import require_memory


class CpuDevice(Device):
    name = "cpu"
    xp = np

    def upload(self, array: np.ndarray) -> np.ndarray:
        return array

    def download(self, array: np.ndarray) -> np.ndarray:
        return array

    def require_memory(self, byte_count: float, operation: str, remedy: str) -> None:
        require_memory(byte_count, operation, remedy)

    def run_kernel(
        self,
        kernel: Kernel,
        arguments: tuple,
        row_count: int,
        work_per_row: float,
        scratch: Scratch = (),
        sums: Sequence[Shape] = (),
    ) -> list[np.ndarray]:
        chunks = split_rows(row_count, work_per_row)
        return self.run_kernel_on_chunks(kernel, arguments, chunks, scratch, sums)

    def run_kernel_on_chunks(
        self,
        kernel: Kernel,
        arguments: tuple,
        chunks: Chunks,
        scratch: Scratch = (),
        sums: Sequence[Shape] = (),
    ) -> list[np.ndarray]:
        """Like :meth:`run_kernel`, for the given row ranges."""
        partial_sums = [np.zeros((len(chunks), *as_shape(shape))) for shape in sums]

        def run_chunk(index: int) -> None:
            private = [np.zeros(*each) for each in scratch] + [each[index] for each in partial_sums]
            kernel(*arguments, *private, *chunks[index])

        self.context.run_chunks(run_chunk, [(index,) for index in range(len(chunks))])
        return [each.sum(axis=0) for each in partial_sums]

    def run_ranges[Result](
        self, task: Callable[[int, int], Result], row_count: int, work_per_row: float
    ) -> list[Result]:
        return self.context.run_chunks(task, split_rows(row_count, work_per_row))
