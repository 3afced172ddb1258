"""Decompression and decoding of input files, with limits on their expansion."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from faircut.io.errors import translate_errors

# Real tables compress by a factor of 3 to 30.
MAX_COMPRESSION_RATIO = 100
MAX_UNCHECKED_BYTES = 16 << 20
_CHUNK_BYTES = 1 << 20
_MAX_SCANNED_CHUNK_COUNT = 64
# Windows-1252 decodes almost any bytes. These patterns indicate another encoding, or a mixture.
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|[\x80-\xff]{6}|\xc3[\xa0-\xbf]")


def validate_compression(expanded_bytes: int, stored_bytes: int) -> None:
    if expanded_bytes > max(MAX_UNCHECKED_BYTES, MAX_COMPRESSION_RATIO * stored_bytes):
        raise ValueError(
            f"it expands to over {MAX_COMPRESSION_RATIO} times its size, which is the limit above "
            f"{MAX_UNCHECKED_BYTES >> 20} MiB. Save it uncompressed, for example as CSV"
        )


def validate_archive(file: Path, archive: zipfile.ZipFile) -> None:
    """Reject a zip archive before a library expands it in memory."""
    validate_compression(sum(each.file_size for each in archive.infolist()), file.stat().st_size)
    if archive.testzip():  # a member that is longer than declared fails its checksum
        raise ValueError("it is corrupt")


class _LimitedGzipFile(gzip.GzipFile):
    def readinto(self, buffer: Any) -> int:
        chunk = self.read(min(len(buffer), _CHUNK_BYTES))
        buffer[: len(chunk)] = chunk
        validate_compression(self.tell(), self.fileobj.tell())  # type: ignore[union-attr]
        return len(chunk)


@contextmanager
def open_binary(path: str) -> Iterator[BinaryIO]:
    """Open a file, decompressing it if its name ends in .gz."""
    with translate_errors(path), open(path, "rb") as file:
        is_gzip = path.lower().endswith(".gz")
        yield io.BufferedReader(_LimitedGzipFile(fileobj=file)) if is_gzip else file


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[TextIO]:
    with open_binary(path) as file:
        yield io.TextIOWrapper(file, encoding)


def detect_encoding(path: str, legacy_encoding: str | None) -> str:
    """Return UTF-8 or UTF-16 if the first non-ASCII chunk is valid, or else ``legacy_encoding``."""
    with open_binary(path) as file:
        for _ in range(_MAX_SCANNED_CHUNK_COUNT):
            sample = file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES)
            if not (sample and sample.isascii()) or b"\0" in sample:
                break
        if b"\0" not in sample and sample.isascii():
            return legacy_encoding or "utf-8"
        from charset_normalizer import from_bytes

        # Ids are not prose, so any candidate that decodes is accepted, whatever its score.
        matches = from_bytes(
            sample + file.read(len(sample) % 2 * (b"\0" in sample)),  # completes a UTF-16 newline
            cp_isolation=["utf_8", "utf_16"],
            threshold=float("inf"),
            preemptive_behaviour=False,
        )
        valid = {name for match in matches for name in match.could_be_from_charset}
        if "utf_8" in valid and b"\0" not in sample:
            return "utf-8-sig"
        if not legacy_encoding and "utf_16" not in valid:
            if b"\0" in sample:
                raise ValueError(
                    "it is not text. The name of a binary file must end in .xlsx, .parquet or .gz; "
                    "UTF-16 without a byte-order mark needs --encoding"
                )
            if _NOT_WESTERN.search(sample):
                raise UnicodeError
        return "utf-16" if "utf_16" in valid else legacy_encoding or "cp1252"
