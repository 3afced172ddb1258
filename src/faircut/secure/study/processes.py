"""Run every member of a study as a process on this machine."""

import io
import json
import socket
import sys
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from faircut.core.errors import FaircutError
from faircut.runtime.context import RunContext
from faircut.secure.study.drafting import write_study
from faircut.secure.study.packets import MemberData
from faircut.secure.study.schema import Study
from faircut.secure.study.session import Facts
from faircut.secure.study.worker import decode_message, encode_message

_POLL_SECONDS = 0.1


def find_free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def run_processes(
    study: Study, data: list[MemberData], directory: Path, context: RunContext
) -> list[tuple[Facts, np.ndarray | None]]:
    """Return each member's facts and labels. `directory` holds their keys."""
    write_study(study, directory / "study.json")
    # -P prevents imports from the working directory.
    command = [sys.executable, "-P", "-m", "faircut.secure.study.worker", f"{directory}/study.json"]
    stages = ["Starting the members"]
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(2 * len(data)))
        futures: list[Future[dict[str, np.ndarray]]] = []
        for member, member_data in zip(study.members, data, strict=True):
            key_path = f"{directory}/{member.name}.key"
            process = Popen([*command, key_path], stdin=PIPE, stdout=PIPE, stderr=PIPE)
            stack.callback(process.kill)
            on_stage = None if futures else stages.append
            futures.append(
                pool.submit(_communicate, pool, process, member.name, member_data, on_stage)
            )
        pending = set(futures)
        while pending:
            context.report_progress(stages[-1])
            finished, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
    replies = [future.result() for future in futures]
    return [(Facts(**json.loads(x["facts"].item())), x.get("labels")) for x in replies]


def _communicate(
    pool: ThreadPoolExecutor,
    process: Popen[bytes],
    name: str,
    data: MemberData,
    on_stage: Callable[[str], None] | None,
) -> dict[str, np.ndarray]:
    """Send one member its data, forward its progress, and return its reply."""
    assert process.stdin and process.stdout and process.stderr  # noqa: PT018
    reply, last_line = pool.submit(process.stdout.read), ""
    with suppress(BrokenPipeError), process:
        process.stdin.write(encode_message(vars(data)))
        process.stdin.flush()
        for line in process.stderr:
            last_line = line.decode(errors="replace").strip()
            if on_stage:
                on_stage(last_line)
        process.wait()  # before closing its standard input, which would terminate it
        reply.result()
    if process.wait():
        cause = last_line if process.returncode > 0 else "It was killed."
        raise FaircutError(f"The process of {name} failed. {cause}")
    return decode_message(io.BytesIO(reply.result()))
