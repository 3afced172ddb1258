"""The saved model format: MessagePack with a version and a checksum. Loading runs no code."""

import io
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from faircut.core.errors import InputError
from faircut.io.atomic import open_atomic_writer
from faircut.pipeline.model import Model

MAGIC = b"faircut model\n"
FORMAT_VERSION = 1


class _Envelope(msgspec.Struct):
    """Follows the magic bytes. Its fields stay the same in every format version."""

    version: int
    checksum: int
    payload: memoryview


def write_model(model: Model, path: Path) -> None:
    with open_atomic_writer(path) as file:
        file.write(encode_model(model))


def encode_model(model: Model) -> bytes:
    payload = msgspec.msgpack.encode(model, enc_hook=_encode_array)
    envelope = _Envelope(FORMAT_VERSION, zlib.crc32(payload), memoryview(payload))
    return MAGIC + msgspec.msgpack.encode(envelope)


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(
                    f"{path} is not a faircut model. Create one with faircut.save_model or "
                    "--save-model."
                )
            envelope = msgspec.msgpack.decode(file.read(), type=_Envelope)
        if envelope.version != FORMAT_VERSION:
            raise InputError(
                f"{path} has model format {envelope.version}, but this version of faircut reads "
                f"format {FORMAT_VERSION}. Upgrade faircut."
            )
        if zlib.crc32(envelope.payload) != envelope.checksum:
            raise msgspec.DecodeError("checksum mismatch")
        return msgspec.msgpack.decode(envelope.payload, type=Model, dec_hook=_decode_array)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"The model {path} is truncated or corrupt: {error}.") from None


def _encode_array(array: Any) -> memoryview:
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, allow_pickle=False)
    return buffer.getbuffer()


def _decode_array(_: type, content: Any) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
