"""The wrapper around every subcommand: progress, warnings, errors and the exit status."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import IntEnum
from typing import Any, NoReturn

import typer

from faircut.cli.terminal import escape_lines
from faircut.core.errors import FaircutError, FaircutWarning, InputError
from faircut.runtime.context import RunContext
from faircut.runtime.memory import limit_malloc_arenas

PROGRESS_INTERVAL_SECONDS = 2.0


class ExitStatus(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    CONSTRAINT_NOT_MET = 3
    NOT_CONVERGED = 4
    INTERRUPTED = 130


class Invocation:
    """One run of a subcommand. Its ``context`` prints warnings and records the current stage."""

    def __init__(self, as_json: bool, n_jobs: int | None) -> None:
        self.as_json = as_json
        self.context = RunContext(n_jobs, on_progress=self._set_stage, on_warning=_print_warning)
        self._stage = ""

    def print_result(self, result: Any, format_text: Callable[[Any], str]) -> None:
        """Print the dataclass ``result`` as JSON, or else ``format_text(result)``."""
        if self.as_json:
            warnings = list(map(str, self.context.warnings))
            print(json.dumps({**asdict(result), "warnings": warnings}, indent=2))
        else:
            # A console that cannot encode a group's name must not fail a finished run.
            encoding = sys.stdout.encoding or "utf-8"
            text = escape_lines(format_text(result))
            print(text.encode(encoding, "backslashreplace").decode(encoding))

    def print_progress_until(self, finished: threading.Event) -> None:
        """Print the stage at intervals if it has changed, so that a short run prints none."""
        start_time, printed_stage = time.monotonic(), ""
        while not finished.wait(PROGRESS_INTERVAL_SECONDS):
            if self._stage != printed_stage:
                printed_stage = self._stage
                print_stderr(f"[{time.monotonic() - start_time:4.0f} s] {printed_stage}")

    def _set_stage(self, stage: str, fraction: float | None) -> None:
        self._stage = stage if fraction is None else f"{stage} ({fraction:.0%})"


@contextmanager
def open_invocation(as_json: bool, n_jobs: int | None = None) -> Iterator[Invocation]:
    """Print progress, and convert each expected exception to a message and an exit status."""
    if n_jobs is not None and "polars" not in sys.modules:
        os.environ["POLARS_MAX_THREADS"] = str(n_jobs)  # polars reads it once, on import
    limit_malloc_arenas()
    invocation, finished = Invocation(as_json, n_jobs), threading.Event()
    threading.Thread(target=invocation.print_progress_until, args=[finished], daemon=True).start()
    try:
        yield invocation
    except InputError as error:
        _exit_with_message(f"error: {error}", ExitStatus.BAD_INPUT)
    except FaircutError as error:
        _exit_with_message(f"error: {error}", ExitStatus.FAILED)
    except MemoryError:
        _exit_with_message("error: There is not enough memory for this input.", ExitStatus.FAILED)
    except KeyboardInterrupt:
        invocation.context.cancel()
        _exit_with_message("Interrupted.", ExitStatus.INTERRUPTED)
    finally:
        finished.set()


def print_stderr(message: str) -> None:
    print(escape_lines(message), file=sys.stderr, flush=True)


def _print_warning(warning: FaircutWarning) -> None:
    print_stderr(f"warning: {warning}")


def _exit_with_message(message: str, status: ExitStatus) -> NoReturn:
    print_stderr(message)
    raise typer.Exit(status)
