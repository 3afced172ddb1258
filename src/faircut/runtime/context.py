"""The state of one run: progress, warnings, cancellation, threads and work budgets."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from faircut.core.errors import CancelledError, FaircutWarning, InputError
from faircut.core.validation import is_integer
from faircut.runtime import blas

MAX_THREAD_COUNT = 64
_PACKAGE_DIRECTORY = f"{Path(__file__).parents[1]}{os.sep}"


class RunContext:
    """Observes and controls one run. Runs with different contexts share no state.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Number of threads. None and -1 mean all cores, and -2 all but one.
    on_progress : callable or None, default=None
        Called with a description of the current stage, and its completed fraction or None.
    on_warning : callable or None, default=None
        Called with each :class:`FaircutWarning`. By default they go to :func:`warnings.warn`.

    Attributes
    ----------
    thread_count : int
    warnings : list of FaircutWarning
        Those emitted so far. A repeated message is emitted once.
    """

    def __init__(
        self,
        n_jobs: int | None = None,
        *,
        on_progress: Callable[[str, float | None], object] | None = None,
        on_warning: Callable[[FaircutWarning], object] | None = None,
    ) -> None:
        self.thread_count = _resolve_thread_count(n_jobs)
        self.warnings: list[FaircutWarning] = []
        self._on_progress = on_progress
        self._on_warning = on_warning
        self._cancelled = threading.Event()
        # The calling thread also works. Pool threads start on demand and end with the context.
        self._pool = ThreadPoolExecutor(max(1, self.thread_count - 1), "faircut")

    def __enter__(self) -> Self:
        """Limit BLAS to one thread for the enclosed computation. Reentrant."""
        blas.acquire_thread_limit()
        return self

    def __exit__(self, *_: object) -> None:
        blas.release_thread_limit()

    def report_progress(self, stage: str, fraction: float | None = None) -> None:
        self.raise_if_cancelled()
        if self._on_progress:
            self._on_progress(stage, fraction)

    def emit_warning(self, warning: FaircutWarning) -> None:
        if str(warning) in map(str, self.warnings):
            return
        self.warnings.append(warning)
        if self._on_warning:
            self._on_warning(warning)
        else:
            warnings.warn(warning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))

    def cancel(self) -> None:
        """Make the run raise :class:`CancelledError`. May be called from any thread."""
        self._cancelled.set()

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError("The run was cancelled.")

    def create_budget(self, work_units: float) -> WorkBudget:
        """Return a budget for one task. Budgets count work, so results do not depend on load."""
        return WorkBudget(self, work_units)

    def run_chunks[Result](
        self, task: Callable[..., Result], chunks: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        """Call ``task(*chunk)`` for every chunk in parallel, and return the results in order.

        Calls may nest: the caller processes every chunk that no idle thread has taken.
        """
        results: list[Any] = [None] * len(chunks)
        pending = deque(enumerate(chunks))

        def process_pending() -> None:
            while True:
                try:
                    index, chunk = pending.popleft()
                except IndexError:
                    return
                self.raise_if_cancelled()
                results[index] = task(*chunk)

        worker_count = min(self.thread_count, len(chunks)) - 1
        futures = [self._pool.submit(process_pending) for _ in range(worker_count)]
        try:
            process_pending()
        except KeyboardInterrupt:
            self.cancel()  # stops workers inside long chunks
            raise
        finally:
            pending.clear()
            started = [future for future in futures if not future.cancel()]
            wait(started)
        for future in started:
            future.result()
        return results


@dataclass
class WorkBudget:
    """Work units that one task may spend. Not shared between threads."""

    context: RunContext
    limit: float
    spent: float = 0

    def spend(self, work_units: float) -> None:
        self.context.raise_if_cancelled()
        self.spent += work_units

    @property
    def is_exhausted(self) -> bool:
        return self.spent >= self.limit


def _resolve_thread_count(n_jobs: int | None) -> int:
    if n_jobs is None:
        n_jobs = -1
    if not is_integer(n_jobs) or n_jobs == 0:
        raise InputError(f"n_jobs must be a non-zero integer or None; got {n_jobs!r}.")
    count = n_jobs if n_jobs > 0 else (os.process_cpu_count() or 1) + 1 + n_jobs
    return max(1, min(MAX_THREAD_COUNT, int(count)))
