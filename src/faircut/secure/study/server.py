"""Server that connects to the peer parties, receives input shares and returns output shares.

Members that are not parties are served on the listener's threads. A failure of one of them before
the start closes only that connection, so the member can retry.
"""

import contextlib
import select
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from faircut.core.errors import FaircutError
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import PARTIES
from faircut.secure.channel.faults import Fault, MemberError
from faircut.secure.channel.frames import Mesh
from faircut.secure.channel.tls import Endpoint, Listener, Purpose, connect_to_party
from faircut.secure.study.packets import Packet, get_layout, receive_packet
from faircut.secure.study.schema import Study

# A pseudorandom tag tells the parties whether their packets come from the same attempt. It is
# returned with the download, so that the member can verify what it had uploaded.
TAG_BYTES = 48
ACKNOWLEDGEMENT = np.zeros(1, dtype=np.uint8)
_UPLOAD_BY_DOWNLOAD = {
    Purpose.DOWNLOAD_INDEXES: Purpose.UPLOAD_IDS,
    Purpose.DOWNLOAD_LABELS: Purpose.UPLOAD_DATA,
}
# After a fault the server keeps listening this long, so that the other parties detect it too.
_GRACE_PERIOD_SECONDS = 3.0


class _Upload(NamedTuple):
    tag: np.ndarray
    packet: Packet
    byte_count: int


class PartyServer:
    """Listens until its `with` block ends, and waits at most `wait` seconds for each stage."""

    def __init__(self, study: Study, endpoint: Endpoint, wait: float, context: RunContext) -> None:
        self._study, self._endpoint, self._wait, self._context = study, endpoint, wait, context
        self.peers = [party for party in PARTIES if party != endpoint.index]
        self._deadline = time.monotonic() + wait
        self._poll_seconds = min(0.2, study.timeout / 8)
        self._condition = threading.Condition()  # guards all attributes below
        self._incoming: dict[int, ssl.SSLSocket] = {}
        self._outgoing: dict[int, ssl.SSLSocket] = {}
        self._accepts_parties = True
        self._peer_errors: list[MemberError] = []
        self._uploads: dict[Purpose, dict[int, _Upload]] = defaultdict(dict)
        self._committed_tags: dict[Purpose, dict[int, np.ndarray]] = {}
        self._downloads: dict[Purpose, dict[int, list[np.ndarray]]] = {}
        self._served_recipients: set[int] = set()
        self._exit_error: FaircutError | None = None
        self._connection_count = 0
        self._listener = Listener(endpoint, self._handle_connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._listener.close()
        with self._condition:
            self._exit_error = error if isinstance(error, MemberError) else FaircutError()
            if self._accepts_parties:
                for connection in (*self._incoming.values(), *self._outgoing.values()):
                    connection.close()
            self._accepts_parties = False
            self._condition.notify_all()
            self._condition.wait_for(lambda: not self._connection_count, _GRACE_PERIOD_SECONDS)

    def connect_parties(self) -> Mesh:
        """Connect to both peers. One that disconnects before all are connected may reconnect."""
        disconnected: set[int] = set()
        for peer in self.peers:
            self._start_connecting(peer)
        with self._condition:
            while not self._peer_errors:
                for peer, connection in list(self._outgoing.items()):
                    if select.select([connection], [], [], 0)[0]:  # only EOF can be readable
                        disconnected.add(peer)
                        self._outgoing.pop(peer).close()
                        self._incoming.pop(peer, connection).close()
                        self._start_connecting(peer)
                missing = sorted(set(self.peers) - (self._incoming.keys() & self._outgoing.keys()))
                if not missing:
                    self._accepts_parties = False
                    return Mesh(self._endpoint, self._incoming, self._outgoing, self._context)
                # A peer that disconnected may itself have timed out on the other.
                self._wait_for_members([x for x in missing if x not in disconnected] or missing)
            self._condition.wait_for(lambda: False, _GRACE_PERIOD_SECONDS)
            raise self._peer_errors[0]

    def gather_uploads(self, mesh: Mesh, purpose: Purpose) -> dict[int, Packet]:
        """Wait until all parties have the same upload from every member that is no party."""
        senders = [x for x in range(3, len(self._study.members)) if self._is_uploader(x, purpose)]
        traffic, uploads = replace(mesh.traffic), self._uploads[purpose]
        while True:
            with self._condition:  # no upload may be replaced between comparison and commit
                tags = np.zeros((len(senders), TAG_BYTES), dtype=np.uint8)
                for sender, upload in uploads.items():
                    tags[senders.index(sender)] = upload.tag
                for peer in self.peers:
                    mesh.send(peer, tags.reshape(-1))
                is_agreed = tags.any(axis=1)
                for peer in self.peers:
                    is_agreed &= (mesh.receive(peer, tags.size).reshape(tags.shape) == tags).all(1)
                if is_agreed.all():
                    self._committed_tags[purpose] = dict(zip(senders, tags, strict=True))
                    del self._uploads[purpose]
                    break
                self._wait_for_members([senders[index] for index in np.flatnonzero(~is_agreed)])
        traffic.bytes_received += sum(upload.byte_count for upload in uploads.values())
        mesh.traffic = traffic  # polling does not count
        return {sender: upload.packet for sender, upload in uploads.items()}

    def publish_downloads(self, purpose: Purpose, frames: dict[int, list[np.ndarray]]) -> None:
        """Offer each member its frames, and restart the deadline."""
        with self._condition:
            self._downloads[purpose], self._deadline = frames, time.monotonic() + self._wait
            self._condition.notify_all()

    def wait_for_recipients(self) -> list[int]:
        """Return the members that have not downloaded their labels by the deadline."""
        with self._condition, contextlib.suppress(MemberError):
            recipients = self._downloads[Purpose.DOWNLOAD_LABELS].keys()
            while pending := sorted(recipients - self._served_recipients):
                self._wait_for_members(pending)
        return pending

    def _wait_for_members(self, missing: list[int]) -> None:
        names = [self._study.members[member].name for member in missing]
        self._context.report_progress(f"Waiting for {', '.join(names)}")
        if time.monotonic() > self._deadline:
            detail = f", nor did {', '.join(names[1:])}" if names[1:] else ""
            raise self._endpoint.create_error(missing[0], Fault.ABSENT, detail)
        self._condition.wait(self._poll_seconds)

    def _is_uploader(self, member: int, purpose: Purpose) -> bool:
        return bool(get_layout(self._study, member, self._endpoint.index, purpose))

    def _start_connecting(self, peer: int) -> None:
        def connect_peer() -> None:
            try:
                connection = connect_to_party(
                    self._endpoint, peer, Purpose.COMPUTE, lambda: self._accepts_parties
                )
            except MemberError as error:
                with self._condition:
                    self._peer_errors.append(error)
            else:
                self._register_connection(self._outgoing, peer, connection)

        threading.Thread(target=connect_peer, daemon=True).start()

    def _register_connection(
        self, connections: dict[int, ssl.SSLSocket], peer: int, connection: ssl.SSLSocket
    ) -> None:
        with self._condition:
            if not self._accepts_parties:
                connection.close()
                return
            if peer in connections:
                connections[peer].close()
            connections[peer] = connection
            self._condition.notify_all()

    def _handle_connection(
        self, client: int, purpose: Purpose | None, connection: ssl.SSLSocket
    ) -> None:
        member = self._study.members[client]
        is_authorized = client not in PARTIES and {
            Purpose.UPLOAD_IDS: self._study.get_id_cap(member),
            Purpose.DOWNLOAD_INDEXES: self._study.get_id_cap(member),
            Purpose.UPLOAD_DATA: self._study.is_supplier(member),
            Purpose.DOWNLOAD_LABELS: member.labels != "none",
        }.get(purpose or Purpose.COMPUTE)
        if client in self.peers and purpose == Purpose.COMPUTE:
            self._register_connection(self._incoming, client, connection)
        elif is_authorized and purpose:
            handler = self._send_download if purpose in _UPLOAD_BY_DOWNLOAD else self._store_upload
            self._serve_client(client, connection, partial(handler, client, purpose))
        else:
            connection.close()
            if client in self.peers and purpose is None:
                with self._condition:
                    error = self._endpoint.create_error(client, Fault.STUDY_MISMATCH)
                    self._peer_errors.append(error)

    def _serve_client(
        self, client: int, connection: ssl.SSLSocket, handler: Callable[[Mesh], None]
    ) -> None:
        with self._condition:
            self._connection_count += 1
        try:
            mesh = Mesh(self._endpoint, {client: connection}, {client: connection}, self._context)
            with contextlib.suppress(FaircutError), mesh:
                handler(mesh)
        finally:
            with self._condition:
                self._connection_count -= 1
                self._condition.notify_all()

    def _store_upload(self, sender: int, purpose: Purpose, mesh: Mesh) -> None:
        tag = mesh.receive(sender, TAG_BYTES)
        packet = receive_packet(mesh, self._study, sender, purpose)
        with self._condition:
            if purpose not in self._committed_tags:
                self._uploads[purpose][sender] = _Upload(tag, packet, mesh.traffic.bytes_received)
                self._condition.notify_all()
            elif purpose == Purpose.UPLOAD_DATA:
                raise self._endpoint.create_error(sender, Fault.REPEATED_UPLOAD)
            # Repeated ids are ignored: the member retries its data, and checks the original tag.
        mesh.send(sender, ACKNOWLEDGEMENT)

    def _send_download(self, recipient: int, purpose: Purpose, mesh: Mesh) -> None:
        while purpose not in self._downloads:
            with self._condition:
                if self._exit_error:
                    raise self._exit_error
                self._condition.wait_for(lambda: purpose in self._downloads, self._poll_seconds)
            mesh.send_heartbeat()
        tags = self._committed_tags[_UPLOAD_BY_DOWNLOAD[purpose]]
        mesh.send(recipient, tags.get(recipient, np.zeros(TAG_BYTES, dtype=np.uint8)))
        for frame in self._downloads[purpose][recipient]:
            mesh.send(recipient, frame.view(np.uint8))
        mesh.receive_from_all(ACKNOWLEDGEMENT.size)
        if purpose == Purpose.DOWNLOAD_LABELS:
            with self._condition:
                self._served_recipients.add(recipient)
                self._condition.notify_all()
