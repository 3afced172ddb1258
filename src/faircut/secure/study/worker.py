"""One member of a local trial: `python -m faircut.secure.study.worker STUDY KEY`.

Its data arrives on standard input and its labels leave on standard output, as plain arrays, so
that neither is written to disk. Progress goes to standard error.
"""

import io
import json
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import numpy as np

from faircut.core.errors import FaircutError
from faircut.runtime.context import RunContext
from faircut.secure.study.packets import MemberData
from faircut.secure.study.session import Facts, Session, create_endpoint
from faircut.secure.study.validation import read_study

_WAIT_SECONDS = 600


def encode_message(arrays: dict[str, np.ndarray | None]) -> bytes:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **{key: x for key, x in arrays.items() if x is not None})
    return content.tell().to_bytes(8) + content.getvalue()


def decode_message(stream: io.BufferedIOBase) -> dict[str, np.ndarray]:
    content = stream.read(int.from_bytes(stream.read(8)))
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def _write_reply(facts: Facts, labels: np.ndarray | None) -> None:
    encoded_facts = np.array(json.dumps(asdict(facts)))
    sys.stdout.buffer.write(encode_message({"facts": encoded_facts, "labels": labels}))
    sys.stdout.flush()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(study_path: str, key_path: str) -> None:
    context = RunContext(1, on_progress=lambda stage, _: print(stage, file=sys.stderr, flush=True))
    study = read_study(study_path)
    endpoint = create_endpoint(study, Path(key_path))
    data = MemberData(**decode_message(sys.stdin.buffer))  # type: ignore[arg-type]
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        Session(study, endpoint, data, _WAIT_SECONDS, _write_reply, context).run_member()
    except FaircutError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
