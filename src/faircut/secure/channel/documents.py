"""JSON documents that state their kind and format version."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from faircut.core.errors import InputError


def encode_document(kind: str, fields: dict[str, Any]) -> bytes:
    """Encode `fields`, with version 1 unless they contain one."""
    document = {"format": f"faircut {kind}", "version": 1, **fields}
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()


def read_document[Schema: msgspec.Struct](
    path: Path, kind: str, versions: Sequence[int], schema: type[Schema]
) -> Schema:
    content = read_file(path)
    try:
        fields = json.loads(content)  # unlike msgspec, json also accepts UTF-16
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict) or fields.pop("format", None) != f"faircut {kind}":
        raise InputError(f"{path} is not a faircut {kind} file, or is corrupt.")
    if (version := fields.get("version")) not in versions:
        raise InputError(
            f"{path} has format version {version!r}; this faircut reads up to {versions[-1]}."
        )
    if "version" not in schema.__struct_fields__:
        del fields["version"]
    try:
        return msgspec.convert(fields, schema)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is corrupt: {ascii(str(error))[1:-1]}.") from None


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
