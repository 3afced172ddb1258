"""Reference-counted limit of BLAS to one thread.

A multithreaded BLAS would oversubscribe the cores and make sums depend on the thread count. The
limit is process-wide, so the last of several concurrent runs removes it.
"""

import threading
from functools import cache
from typing import Any

_lock = threading.Lock()
_limiters: list[Any] = []


def acquire_thread_limit() -> None:
    with _lock:
        _limiters.append(None if _limiters else _get_controller().limit(limits=1))


def release_thread_limit() -> None:
    with _lock:
        if (limiter := _limiters.pop()) is not None:
            limiter.restore_original_limits()


@cache
def _get_controller() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
