"""The decorator for numba kernels.

Kernels are serial and release the GIL; :meth:`RunContext.run_chunks` runs them in parallel.
numba's ``parallel=True`` is not used: its results depend on the thread count, and its fallback
threading layer aborts the process when two threads enter it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

type Kernel = Callable[..., Any]


class _RecoveringCache(FunctionCache):
    """Treats a corrupt or unwritable cache file as a cache miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # The base method also imports all of numba's implementations (0.25 s), which only
            # compilation needs.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling corrupt bytes can raise any exception type
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def kernel(function: Kernel) -> Kernel:
    """Compile a function that allocates no arrays, and cache its machine code on disk."""
    return _compile(function, has_python_wrapper=True)


def inner_kernel(function: Kernel) -> Kernel:
    """Compile a kernel that only other kernels call. It compiles faster; Python cannot call it."""
    return _compile(function, has_python_wrapper=False)


def _compile(function: Kernel, has_python_wrapper: bool) -> Kernel:
    # Without reference counting (_nrt), kernels compile faster and calls between them are cheap.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc", "nsz"},
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": not has_python_wrapper,
        "_nrt": False,
    }
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # raised if no cache directory is writable
        dispatcher._cache = _RecoveringCache(function)
    return dispatcher
