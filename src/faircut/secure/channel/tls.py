"""Mutual TLS 1.3 between members, each pinned to the certificate on its card.

After the handshake the client states its purpose, and both sides send the digest of their study.
"""

import contextlib
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from faircut.core.errors import FaircutError
from faircut.secure.channel.faults import Fault, MemberError
from faircut.secure.channel.identity import Card, parse_address

_HANDSHAKE_TIMEOUT_SECONDS = 10
_MAX_PENDING_HANDSHAKES = 128


class Purpose(IntEnum):
    COMPUTE = 0
    UPLOAD_DATA = 1
    DOWNLOAD_LABELS = 2
    UPLOAD_IDS = 3
    DOWNLOAD_INDEXES = 4


@dataclass(frozen=True)
class Endpoint:
    """One member's view of the network: all cards, its own index and key, and the study."""

    cards: Sequence[Card]
    index: int
    key_path: Path
    study_digest: bytes
    timeout: float

    def create_error(self, member: int, fault: Fault, detail: str = "") -> MemberError:
        return MemberError(member, self.cards[member].name, fault, detail)

    def create_ssl_context(self, protocol: ssl._SSLMethod, peers: Sequence[Card]) -> ssl.SSLContext:
        ssl_context = ssl.SSLContext(protocol)
        ssl_context.minimum_version = ssl.TLSVersion.TLSv1_3
        ssl_context.check_hostname, ssl_context.verify_mode = False, ssl.CERT_REQUIRED
        ssl_context.load_cert_chain(self.key_path)
        ssl_context.load_verify_locations(cadata="".join(card.certificate for card in peers))
        return ssl_context

    def identify_peer(self, connection: ssl.SSLSocket) -> int | None:
        """Return the member whose certificate equals the peer's, byte for byte."""
        presented = connection.getpeercert(binary_form=True)
        pinned = [ssl.PEM_cert_to_DER_cert(card.certificate) for card in self.cards]
        return pinned.index(presented) if presented in pinned else None


def connect_to_party(
    endpoint: Endpoint, party: int, purpose: Purpose, should_retry: Callable[[], bool]
) -> ssl.SSLSocket:
    """Connect to a party, and retry with backoff while it is not listening."""
    card, digest, delay = endpoint.cards[party], endpoint.study_digest, 0.01
    assert card.address is not None
    ssl_context = endpoint.create_ssl_context(ssl.PROTOCOL_TLS_CLIENT, [card])
    while True:
        try:
            with contextlib.ExitStack() as cleanup:
                raw = socket.create_connection(
                    parse_address(card.address), _HANDSHAKE_TIMEOUT_SECONDS
                )
                connection = cleanup.enter_context(_wrap_socket(ssl_context, raw, False))
                connection.do_handshake()
                if endpoint.identify_peer(connection) != party:
                    raise endpoint.create_error(party, Fault.WRONG_CERTIFICATE)
                connection.sendall(bytes([purpose]) + digest)
                if _read_exactly(connection, len(digest)) != digest:
                    raise endpoint.create_error(party, Fault.STUDY_MISMATCH)
                cleanup.pop_all()
                return connection
        except ssl.SSLCertVerificationError:
            raise endpoint.create_error(party, Fault.WRONG_CERTIFICATE) from None
        except OSError as error:
            if "ALERT" in (getattr(error, "reason", None) or ""):
                raise endpoint.create_error(party, Fault.CERTIFICATE_REJECTED) from None
            if not should_retry():
                detail = f" ({card.address}: {error.strerror or error})"
                raise endpoint.create_error(party, Fault.ABSENT, detail) from None
        time.sleep(delay := min(1.3 * delay, 0.5))


class Listener:
    """Listens only on this party's address, with one thread per connection.

    A client that is no member is disconnected. A member is passed to `handle_connection`, with
    the purpose None if its study differs.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        handle_connection: Callable[[int, Purpose | None, ssl.SSLSocket], None],
    ) -> None:
        self._endpoint, self._handle_connection = endpoint, handle_connection
        self._ssl_context = endpoint.create_ssl_context(ssl.PROTOCOL_TLS_SERVER, endpoint.cards)
        self._ssl_context.num_tickets = 0
        self._unauthenticated: list[ssl.SSLSocket] = []
        self._lock = threading.Lock()
        self._socket = _create_server_socket(endpoint.cards[endpoint.index])
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # interrupts the blocking accept
        self._socket.close()

    def _accept_connections(self) -> None:
        while self._socket.fileno() >= 0:
            try:
                connection = _wrap_socket(self._ssl_context, self._socket.accept()[0], True)
            except OSError:
                time.sleep(0.01)
                continue
            with self._lock:
                self._unauthenticated.append(connection)
                # Evict the oldest, so that idle clients cannot exhaust the limit.
                if len(self._unauthenticated) > _MAX_PENDING_HANDSHAKES:
                    with contextlib.suppress(OSError):
                        socket.socket.shutdown(self._unauthenticated.pop(0), socket.SHUT_RDWR)
            threading.Thread(
                target=self._authenticate_client, args=[connection], daemon=True
            ).start()

    def _authenticate_client(self, connection: ssl.SSLSocket) -> None:
        digest, member, purpose = self._endpoint.study_digest, None, None
        try:
            connection.do_handshake()
            if (member := self._endpoint.identify_peer(connection)) is not None:
                request = _read_exactly(connection, 1 + len(digest))
                connection.sendall(digest)
                purpose = Purpose(request[0]) if request[1:] == digest else None
        except OSError, ValueError:
            member = None
        with self._lock:
            if connection in self._unauthenticated:
                self._unauthenticated.remove(connection)
        if member is None:
            connection.close()
        else:
            self._handle_connection(member, purpose, connection)


def _create_server_socket(card: Card) -> socket.socket:
    assert card.address is not None
    try:
        candidates = socket.getaddrinfo(*parse_address(card.address), type=socket.SOCK_STREAM)
        family, *_, address = candidates[0]
        if ipaddress.ip_address(address[0]).is_unspecified:
            raise OSError("the name resolves to the wildcard address")
        return socket.create_server(address, family=family, backlog=_MAX_PENDING_HANDSHAKES)
    except OSError as error:
        raise FaircutError(
            f"Cannot listen on {card.address}, the address of {card.name} in the study: "
            f"{error.strerror or error}."
        ) from None


def _wrap_socket(ssl_context: ssl.SSLContext, raw: socket.socket, is_server: bool) -> ssl.SSLSocket:
    with raw:  # the wrapper takes ownership of the file descriptor
        raw.settimeout(_HANDSHAKE_TIMEOUT_SECONDS)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return ssl_context.wrap_socket(raw, is_server, do_handshake_on_connect=False)


def _read_exactly(connection: ssl.SSLSocket, size: int) -> bytes:
    content = b""
    while len(content) < size:
        if not (chunk := connection.recv(size - len(content))):
            raise ConnectionError("the connection was closed")
        content += chunk
    return content
