"""The interface to the processor and memory of one machine: CPU threads or a GPU.

A *portable kernel* is a :func:`~faircut.runtime.compilation.kernel` that runs on every device. Its
last two parameters are a row range, ``start`` and ``stop``. It writes only to those rows of its
outputs and to its private arrays, returns nothing, and gives the same result for any split of the
rows. :mod:`faircut.backends.cuda.translation` lists the subset of Python that it may use.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from faircut.runtime.compilation import Kernel
from faircut.runtime.context import RunContext

type DeviceArray = Any  # numpy.ndarray or cupy.ndarray
type Shape = int | tuple[int, ...]
type Scratch = Sequence[tuple[Shape, DTypeLike]]


def as_shape(shape: Shape) -> tuple[int, ...]:
    return shape if isinstance(shape, tuple) else (shape,)


class Device(ABC):
    """Stores arrays and runs kernels on them.

    Attributes
    ----------
    name : str
        The value of the ``device`` parameter that selects it.
    xp : module
        The array library, ``numpy`` or ``cupy``.
    context : RunContext
    """

    name: ClassVar[str]
    xp: ModuleType

    def __init__(self, context: RunContext) -> None:
        self.context = context

    @abstractmethod
    def upload(self, array: np.ndarray) -> DeviceArray:
        """Return ``array`` in device memory. The result may share memory with ``array``."""

    @abstractmethod
    def download(self, array: DeviceArray) -> np.ndarray:
        """Return ``array`` in host memory. The result may share memory with ``array``."""

    def allocate(self, shape: Shape, dtype: DTypeLike) -> DeviceArray:
        """Return an array of zeros."""
        return self.xp.zeros(shape, dtype)

    @abstractmethod
    def require_memory(self, byte_count: float, operation: str, remedy: str) -> None:
        """Raise InputError unless ``byte_count`` more bytes of device memory are available."""

    @abstractmethod
    def run_kernel(
        self,
        kernel: Kernel,
        arguments: tuple,
        row_count: int,
        work_per_row: float,
        scratch: Scratch = (),
        sums: Sequence[Shape] = (),
    ) -> list[np.ndarray]:
        """Run the portable ``kernel(*arguments, *scratch, *sums, start, stop)`` on all rows.

        Parameters
        ----------
        kernel : kernel
        arguments : tuple
            Device arrays, scalars, None, and tuples of these.
        row_count : int
        work_per_row : float
            The cost of a row, in units of about one nanosecond of a CPU core.
        scratch : sequence of (shape, dtype)
            Arrays that are private to each task and start as zeros.
        sums : sequence of shapes
            Like ``scratch``, of type float64.

        Returns
        -------
        list of ndarray
            Each of ``sums``, added over the tasks in a fixed order.
        """

    @abstractmethod
    def run_ranges[Result](
        self, task: Callable[[int, int], Result], row_count: int, work_per_row: float
    ) -> list[Result]:
        """Call ``task(start, stop)`` on consecutive row ranges, and return the results in order."""
