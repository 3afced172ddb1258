"""The device of an NVIDIA GPU."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from faircut.backends.cuda.translation import translate_kernel
from faircut.backends.cuda.values import describe_argument, flatten_argument
from faircut.backends.device import Device, DeviceArray, Scratch, Shape, as_shape
from faircut.core.errors import InputError
from faircut.runtime.compilation import Kernel
from faircut.runtime.context import RunContext

THREADS_PER_BLOCK = 128
# Limits on the threads that have private arrays. They do not depend on the GPU model or its free
# memory, so neither do the sums.
MAX_PRIVATE_THREAD_COUNT, MAX_PRIVATE_BYTES = 2**17, 2**29
# The work of one range in `run_ranges`, which bounds the size of its temporary arrays.
MAX_RANGE_WORK = 2**25


class CudaDevice(Device):
    name = "cuda"

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        try:
            import cupy
        except ImportError as error:
            raise InputError(
                f"device='cuda' requires CuPy, which could not be imported ({error}). In faircut's "
                "source directory, run pip install \".[cuda]\", or use device='cpu'."
            ) from None
        self.xp = cupy
        try:
            cupy.cuda.runtime.getDeviceCount()
        except RuntimeError as error:
            raise InputError(
                f"device='cuda' requires an NVIDIA GPU and its driver, but CUDA reports: {error}. "
                "Use device='cpu'."
            ) from None

    def upload(self, array: np.ndarray) -> DeviceArray:
        with self._report_memory_errors():
            result = self.xp.empty(array.shape, array.dtype)
        # cupy.asarray would first copy the array to a pinned host buffer of the same size.
        result.set(np.ascontiguousarray(array))
        return result

    def upload_nested(self, value: Any) -> Any:
        """Return ``value`` with each host array in it, at any depth of tuples, uploaded."""
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(self.upload_nested, value))
        return self.upload(value) if isinstance(value, np.ndarray) else value

    def download(self, array: DeviceArray) -> np.ndarray:
        return array.get()

    def allocate(self, shape: Shape, dtype: DTypeLike) -> DeviceArray:
        with self._report_memory_errors():
            return super().allocate(shape, dtype)

    def require_memory(self, byte_count: float, operation: str, remedy: str) -> None:
        free_bytes = self.xp.cuda.runtime.memGetInfo()[0]
        available = free_bytes + self.xp.get_default_memory_pool().free_bytes()
        if byte_count > available:
            raise InputError(
                f"{operation} needs about {byte_count / 1e9:,.1f} GB more GPU memory, but "
                f"{available / 1e9:,.1f} GB is available. {remedy} Or use device='cpu'."
            )

    def run_kernel(
        self,
        kernel: Kernel,
        arguments: tuple,
        row_count: int,
        work_per_row: float = 0,
        scratch: Scratch = (),
        sums: Sequence[Shape] = (),
    ) -> list[np.ndarray]:
        self.context.raise_if_cancelled()
        layouts = [(as_shape(shape), np.dtype(dtype)) for shape, dtype in scratch]
        layouts += [(as_shape(shape), np.dtype(np.float64)) for shape in sums]
        thread_count = row_count
        if private_bytes := sum(math.prod(shape) * dtype.itemsize for shape, dtype in layouts):
            thread_count = min(
                row_count, MAX_PRIVATE_THREAD_COUNT, MAX_PRIVATE_BYTES // private_bytes
            )
        thread_count = max(1, thread_count)
        private = tuple(self.allocate((thread_count, *shape), dtype) for shape, dtype in layouts)

        source = translate_kernel(kernel, describe_argument(arguments), describe_argument(private))
        self.xp.RawKernel(source, kernel.__name__)(
            (-(-thread_count // THREADS_PER_BLOCK),),
            (THREADS_PER_BLOCK,),
            tuple(flatten_argument((arguments, private, row_count, thread_count))),
        )
        # A queue of unfinished kernels would delay a cancellation.
        self.xp.cuda.get_current_stream().synchronize()
        return [array.sum(axis=0).get() for array in private[len(scratch) :]]

    def run_ranges[Result](
        self, task: Callable[[int, int], Result], row_count: int, work_per_row: float
    ) -> list[Result]:
        step, results = max(1, int(MAX_RANGE_WORK / max(work_per_row, 1))), []
        with self._report_memory_errors():
            for start in range(0, row_count, step):
                self.context.raise_if_cancelled()
                results.append(task(start, min(start + step, row_count)))
        return results

    @contextmanager
    def _report_memory_errors(self) -> Iterator[None]:
        try:
            yield
        except self.xp.cuda.memory.OutOfMemoryError as error:
            raise InputError(f"The GPU has too little memory: {error} Use device='cpu'.") from None
