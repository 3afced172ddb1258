"""A child process that runs `ProjectSession` methods, and stays warm between calls.

Native code cannot always be interrupted, and may crash. In a child process it can be killed,
and the server survives it.
"""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any, NamedTuple

from faircut.core.errors import CancelledError
from faircut.runtime.context import RunContext
from faircut.service.project.directory import ProjectDirectory
from faircut.service.project.failures import Failure, FailureError, describe_error

CANCEL_TIMEOUT_SECONDS = 0.7
_POLL_INTERVAL_SECONDS = 0.05


class Progress(NamedTuple):
    stage: str
    fraction: float | None


class Call(NamedTuple):
    directory: ProjectDirectory
    method: str
    arguments: tuple[Any, ...] = ()


class Worker:
    """Runs one call at a time. The process is started again whenever it has ended.

    Parameters
    ----------
    thread_count : int or None
        None means all cores.
    temporary_directory : str
        For the temporary files of the process, which it cannot delete if it is killed.
    runs_jobs : bool
        Whether the process warms up for clustering, or only for reading.
    """

    def __init__(
        self, thread_count: int | None, temporary_directory: str, *, runs_jobs: bool
    ) -> None:
        self._process_arguments = (thread_count, temporary_directory, runs_jobs)
        self._lock = threading.Lock()
        self._process: BaseProcess | None = None
        self._connection: Connection

    def start(self) -> None:
        if self._process and self._process.is_alive():
            return
        spawn = multiprocessing.get_context("spawn")
        self._connection, child_connection = spawn.Pipe()
        self._process = spawn.Process(
            target=_serve_calls, args=(child_connection, *self._process_arguments), daemon=True
        )
        self._process.start()
        child_connection.close()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()

    def execute_call(
        self,
        call: Call,
        on_progress: Callable[[Progress], None] | None = None,
        cancelled: threading.Event | None = None,
    ) -> Any:
        """Return the method's result, or raise `FailureError` or `CancelledError`."""
        with self._lock:
            self.start()
            try:
                self._connection.send(call)
                reply = self._wait_for_reply(on_progress, cancelled or threading.Event())
            except EOFError, OSError:
                self.stop()
                reply = Failure("The computation ended unexpectedly. Memory may have run out.")
        if isinstance(reply, Failure):
            raise FailureError(reply)
        return reply

    def _wait_for_reply(
        self, on_progress: Callable[[Progress], None] | None, cancelled: threading.Event
    ) -> object:
        while not cancelled.is_set():
            if self._connection.poll(_POLL_INTERVAL_SECONDS):
                reply = self._connection.recv()
                if not isinstance(reply, Progress):
                    return reply
                if on_progress:
                    on_progress(reply)
        self._cancel_call()
        raise CancelledError("The run was cancelled.")

    def _cancel_call(self) -> None:
        """Cancel cooperatively, which keeps the process warm. Replace it after a timeout."""
        self._connection.send(None)
        deadline = time.monotonic() + CANCEL_TIMEOUT_SECONDS
        while (timeout := deadline - time.monotonic()) > 0 and self._connection.poll(timeout):
            if not isinstance(self._connection.recv(), Progress):
                return
        self.stop()
        self.start()


def _serve_calls(
    connection: Connection, thread_count: int | None, temporary_directory: str, runs_jobs: bool
) -> None:
    tempfile.tempdir = temporary_directory
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    calls: SimpleQueue[tuple[Call, RunContext]] = SimpleQueue()
    send_lock = threading.Lock()

    def send_reply(reply: object) -> None:
        with send_lock:
            connection.send(reply)

    def send_progress(stage: str, fraction: float | None) -> None:
        send_reply(Progress(stage, fraction))

    def receive_calls(context: RunContext) -> None:
        with suppress(EOFError, OSError):
            while True:
                call = connection.recv()
                context.cancel()  # every message cancels the previous call; None does no more
                if call:
                    context = _create_context(thread_count, send_progress)
                    calls.put((call, context))
        os._exit(0)  # the parent has ended

    context = _create_context(thread_count, None)
    threading.Thread(target=receive_calls, args=[context], daemon=True).start()
    from faircut.service.project import session  # the parent process needs no numpy

    with suppress(Exception), context:  # a real call reports any error that concerns it
        session.warm_up(context, runs_jobs=runs_jobs)
    cache = session.ResultCache()
    while True:
        call, context = calls.get()
        try:
            with context:
                method = getattr(
                    session.ProjectSession(call.directory, cache, context), call.method
                )
                reply = method(*call.arguments)
        except Exception as error:
            reply = describe_error(error)
            reply.message = call.directory.shorten_paths(reply.message)
        send_reply(reply)


def _create_context(
    thread_count: int | None, on_progress: Callable[[str, float | None], None] | None
) -> RunContext:
    # The page shows the warnings that the context records, so they are not printed.
    return RunContext(thread_count, on_progress=on_progress, on_warning=lambda _: None)
