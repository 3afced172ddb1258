"""Long calls that run in the background, so that a reloaded page can follow them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from faircut.core.errors import CancelledError, InputError
from faircut.service.project.failures import Failure, describe_error
from faircut.web.worker import Call, Progress, Worker


@dataclass
class JobStatus:
    state: Literal["running", "finished", "failed", "cancelled"] = "running"
    stage: str = "Starting"
    fraction: float | None = None
    failure: Failure | None = None


@dataclass
class _Job:
    thread: threading.Thread
    status: JobStatus
    cancelled: threading.Event


class JobRunner:
    """Runs one job at a time, since a job uses every core."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._jobs: dict[str, _Job] = {}

    def start_job(self, call: Call, on_success: Callable[[Any], None]) -> JobStatus:
        if any(job.status.state == "running" for job in self._jobs.values()):
            raise InputError("Another run is in progress. Wait for it to finish, or cancel it.")
        status, cancelled = JobStatus(), threading.Event()

        def update_progress(progress: Progress) -> None:
            status.stage = call.directory.shorten_paths(progress.stage)
            status.fraction = progress.fraction

        def run_job() -> None:
            try:
                result = self._worker.execute_call(call, update_progress, cancelled)
                on_success(result)
                status.state = "finished"
            except CancelledError:
                status.state = "cancelled"
            except Exception as error:
                status.failure = describe_error(error)
                status.state = "failed"

        thread = threading.Thread(target=run_job, daemon=True)
        self._jobs[call.directory.path.name] = _Job(thread, status, cancelled)
        thread.start()
        return status

    def get_status(self, project_id: str) -> JobStatus | None:
        return job.status if (job := self._jobs.get(project_id)) else None

    def cancel_job(self, project_id: str) -> None:
        """Cancel the project's job, if any, and wait until it no longer writes files."""
        if job := self._jobs.get(project_id):
            job.cancelled.set()
            job.thread.join()
