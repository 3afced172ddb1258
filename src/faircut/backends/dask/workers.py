"""Communication with a Dask cluster, such that a lost worker never makes a run hang."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, get_client

from faircut.core.errors import FaircutError, InputError
from faircut.runtime.context import RunContext

# In seconds.
CONNECT_TIMEOUT, NO_WORKER_TIMEOUT, PAUSE_TIMEOUT, POLL_INTERVAL = 10, 30, 120, 0.5


@dataclass(eq=False)
class _OpaquePayload:
    """Prevents Dask from searching ``value`` for tasks and futures."""

    value: Any


def connect(address: str) -> Client:
    """Return a client of the scheduler at ``address``, with the TLS options of Dask's config."""
    try:
        return Client(address, timeout=CONNECT_TIMEOUT)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler could be reached at {address}: {error}") from None


def get_current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise InputError("Start a dask.distributed.Client first, or pass one as client.") from None


def wait_for_workers(client: Client, context: RunContext) -> list[str]:
    """Return the worker addresses. If there are none, wait, since one may be restarting."""
    deadline = time.monotonic() + NO_WORKER_TIMEOUT
    while not (addresses := sorted(client.nthreads())):
        context.raise_if_cancelled()
        if time.monotonic() > deadline:
            raise FaircutError(f"The Dask cluster has had no worker for {NO_WORKER_TIMEOUT} s.")
        time.sleep(POLL_INTERVAL)
    return addresses


def submit_task(client: Client, address: str, task: Callable[..., Any], *arguments: Any) -> Future:
    """Run ``task(*arguments)`` on the worker at ``address``, or on any other if that is lost."""
    with allow_large_tasks():
        return client.submit(
            task, *arguments, workers=[address], allow_other_workers=True, pure=False
        )


def send_value(client: Client, address: str, value: Any) -> Future:
    """Store ``value`` on a worker. Unlike ``Client.scatter``, this survives the worker's loss."""
    return submit_task(client, address, _unwrap_payload, _OpaquePayload(value))


def gather_results(client: Client, futures: Sequence[Future], context: RunContext) -> list[Any]:
    """Return the results. Raise FaircutError where Dask itself would wait indefinitely."""
    last_running_time = time.monotonic()
    try:
        while True:
            context.raise_if_cancelled()
            with suppress(TimeoutError):
                for future in futures:  # distributed.wait supports only the default client
                    future.exception(timeout=POLL_INTERVAL)
                return client.gather(list(futures))
            wait_for_workers(client, context)
            statuses = [each["status"] for each in client.scheduler_info(-1)["workers"].values()]
            if "paused" not in statuses:
                last_running_time = time.monotonic()
            elif time.monotonic() > last_running_time + PAUSE_TIMEOUT:
                raise FaircutError(
                    f"Dask workers have been paused at their memory limit for {PAUSE_TIMEOUT} s. "
                    "Raise the limit, or start more workers."
                )
    except (KilledWorker, CancelledError, OSError) as error:
        raise FaircutError(
            f"A Dask task failed with {type(error).__name__}: {error} If workers were terminated, "
            "raise their memory limit, or start more workers."
        ) from None


def allow_large_tasks() -> AbstractContextManager[Any]:
    """Suppress Dask's warning about arrays inside tasks."""
    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})


def _unwrap_payload(payload: _OpaquePayload) -> Any:
    return payload.value
