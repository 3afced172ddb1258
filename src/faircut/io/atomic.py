"""Atomic replacement of output files, and validation of their paths."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from faircut.core.errors import FaircutError, InputError
from faircut.io.sources import split_sheet_path


def validate_output_path(
    path: Path, inputs: Iterable[str | Path | None], suffixes: Sequence[str]
) -> None:
    """Reject a path that is an input, is not writable, or has none of ``suffixes``."""
    target = path.resolve()
    if path.exists():
        files = [file for each in inputs if each and (file := split_sheet_path(each)[0]).exists()]
        # An input may be a directory of Parquet files.
        if any(each.samefile(file) for each in (target, *target.parents) for file in files):
            raise InputError(f"{path} is one of the input files. Choose another output file.")
        if not path.is_file():
            raise InputError(f"Cannot write {path}: it is a directory or a device, not a file.")
        if not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in one of {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {target.parent}.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the directory {target.parent} is read-only.")


@contextmanager
def open_atomic_writer(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a temporary file in the directory of ``path`` that replaces it on success.

    With ``private``, only the owner can read it, from its creation on. Otherwise a replaced file
    keeps its mode.
    """
    target = path.resolve()
    temporary = target.with_name(f".faircut-{secrets.token_hex(6)}.tmp")
    try:
        with open(
            temporary, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)
        ) as file:
            if target.exists() and not private:
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise FaircutError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        temporary.unlink(missing_ok=True)
