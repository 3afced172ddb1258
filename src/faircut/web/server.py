"""Assemble the application, and serve it on the loopback interface."""

import mimetypes
import os
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from faircut.core.errors import InputError
from faircut.web.api import Api
from faircut.web.responses import EXCEPTION_HANDLERS
from faircut.web.security import LOOPBACK_ADDRESS, Credentials, SecurityMiddleware
from faircut.web.storage import ProjectStore
from faircut.web.worker import Worker


def run_server(
    port: int,
    data_directory: Path,
    thread_count: int | None,
    on_ready: Callable[[Credentials], None],
) -> None:
    """Serve until SIGINT or SIGTERM. Port 0 selects a free port."""
    os.umask(0o077)  # inherited by the workers
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain
    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from None
    # Accepted sockets inherit this. Without it, each response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    credentials = Credentials(listener.getsockname()[1])
    store = ProjectStore(data_directory)
    temporary_directory = tempfile.TemporaryDirectory(prefix="tmp-", dir=store.path)
    # Two processes, so that previews and board moves are answered during a run.
    query_worker = Worker(thread_count, temporary_directory.name, runs_jobs=False)
    job_worker = Worker(thread_count, temporary_directory.name, runs_jobs=True)

    @asynccontextmanager
    async def manage_lifespan(_: Starlette) -> AsyncIterator[None]:
        query_worker.start()
        job_worker.start()
        on_ready(credentials)
        yield
        query_worker.stop()
        job_worker.stop()
        temporary_directory.cleanup()
        store.delete_unreferenced_data()

    routes = [
        Mount("/api", routes=Api(store, query_worker, job_worker).create_routes()),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(
        routes=[Mount(f"/{credentials.access_token}", routes=routes)],
        exception_handlers=EXCEPTION_HANDLERS,
        lifespan=manage_lifespan,
    )
    config = uvicorn.Config(
        SecurityMiddleware(app, credentials),
        ws="none",
        log_level="error",
        access_log=False,  # URLs contain the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])
