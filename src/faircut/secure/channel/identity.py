"""A member's private key, and the public card by which the other members authenticate it."""

import datetime
import hashlib
import os
import re
import secrets
from functools import partial
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from faircut.core.errors import InputError
from faircut.secure.channel.documents import encode_document, read_document, read_file
from faircut.secure.channel.names import validate_name

_KEY_HEADER = b"faircut key, format 1. Keep this file to yourself.\n"
_PEM = serialization.Encoding.PEM


class Card(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A member's public identity.

    Attributes
    ----------
    name : str
    address : str or None
        ``HOST:PORT``, where the member listens if it is one of the three computing parties.
    certificate : str
        Self-signed, in PEM format.
    """

    name: str
    address: str | None
    certificate: str

    def __post_init__(self) -> None:
        validate_name(self.name)
        if self.address is not None:
            parse_address(self.address)
        try:
            canonical = x509.load_pem_x509_certificate(self.certificate.encode()).public_bytes(_PEM)
        except ValueError:
            canonical = None
        if canonical is None or canonical.decode() != self.certificate:
            raise InputError(f"The certificate of {self.name} is corrupt.")


def parse_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([A-Za-z0-9.-]+)):([0-9]{1,5})", address)
    if not match or not 0 < int(match[3]) < 65536:
        raise InputError(f"address must be HOST:PORT or [IPV6]:PORT; got {address!r}.")
    host = match[1] or match[2]
    if not host.strip("0.:"):
        raise InputError(f"address must be one that others connect to; {address} is a wildcard.")
    return host, int(match[3])


def create_identity(name: str, address: str | None = None, folder: str | Path = ".") -> Card:
    """Write a new private key to NAME.key and its public card to NAME.card.

    Parameters
    ----------
    name : str
        How studies and messages refer to the member.
    address : str, optional
        ``HOST:PORT``. Only the three computing parties need one.
    folder : path
        The output directory.

    Returns
    -------
    Card
    """
    key = Ed25519PrivateKey.generate()
    # Any client sees the certificate, so it does not contain the name.
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, secrets.token_hex(16))])
    validity = datetime.datetime(2000, 1, 1), datetime.datetime(9999, 12, 31)
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), x509.random_serial_number(), *validity
    )
    builder = builder.add_extension(x509.BasicConstraints(False, None), critical=True)
    certificate = builder.sign(key, None).public_bytes(_PEM)
    card = Card(name, address, certificate.decode())

    key_path, card_path = Path(folder, f"{name}.key"), Path(folder, f"{name}.card")
    for path in (key_path, card_path):
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and is never overwritten. Choose another name.")
    try:
        with open(key_path, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(_KEY_HEADER + _serialize_key(key) + certificate)
        with card_path.open("xb") as file:
            file.write(encode_document("card", msgspec.to_builtins(card)))
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return card


def read_card(path: str | Path) -> Card:
    """Read a card that :func:`create_identity` wrote."""
    return read_document(Path(path), "card", [1], Card)


def read_certificate(key_path: Path) -> str:
    """Validate a key file, and return its certificate."""
    content = read_file(key_path)
    if not content.startswith(_KEY_HEADER):
        raise InputError(f"{key_path} is not a faircut key of format 1.")
    if os.name == "posix" and key_path.stat().st_mode & 0o077:
        raise InputError(f"{key_path} is accessible to other users. Run: chmod 600 {key_path}")
    try:
        certificate = x509.load_pem_x509_certificate(content)
        key = serialization.load_pem_private_key(content, None)
        if key.public_key() == certificate.public_key():
            return certificate.public_bytes(_PEM).decode()
    except ValueError, TypeError, UnsupportedAlgorithm:
        pass
    raise InputError(f"{key_path} is corrupt.")


def derive_mac_key(key_path: Path) -> bytes:
    """Return a secret that only this member can compute, and recompute in a later process."""
    key = serialization.load_pem_private_key(read_file(key_path), None)
    return hashlib.sha256(b"faircut tag" + _serialize_key(key)).digest()


def _serialize_key(key: PrivateKeyTypes) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
