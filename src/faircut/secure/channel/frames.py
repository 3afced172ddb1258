"""Frames of raw bytes between members, on one thread.

The receiver always knows the expected length, so a header never determines an allocation. Sending
never blocks: what the socket does not accept is queued, and written while waiting to receive.
"""

import select
import ssl
import struct
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.channel.faults import Fault, MemberError
from faircut.secure.channel.tls import Endpoint

# The frame type, the round (or a fault), and the payload's length (or the member at fault).
HEADER = struct.Struct("<BIQ")
DATA, HEARTBEAT, ABORT = range(3)
_TLS_RECORD_BYTES = 1 << 14
_ABORT_LINGER_SECONDS = 2.0
_MAX_POLL_SECONDS = 0.2
# A peer that sends heartbeats, because it waits for a third, gets this multiple of the timeout.
_TIMEOUT_MULTIPLIER = 3


@dataclass
class Traffic:
    """Bytes in frames, and the length of the longest chain of dependent messages."""

    bytes_sent: int = 0
    bytes_received: int = 0
    round_count: int = 0


class Mesh:
    """Connections to other members. One connection may be both `incoming` and `outgoing`.

    If its `with` block raises, it tells the peers which member is at fault.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        incoming: Mapping[int, ssl.SSLSocket],
        outgoing: Mapping[int, ssl.SSLSocket],
        context: RunContext,
    ) -> None:
        self.traffic, self.endpoint, self._context = Traffic(), endpoint, context
        self._incoming, self._outgoing = dict(incoming), dict(outgoing)
        self._queues: dict[int, deque[memoryview]] = {peer: deque() for peer in outgoing}
        self._last_heartbeat = time.monotonic()
        for connection in (*incoming.values(), *outgoing.values()):
            connection.setblocking(False)

    def send(self, peer: int, payload: np.ndarray) -> None:
        """Queue a flat byte array, which the caller must not modify afterwards."""
        header = HEADER.pack(DATA, self.traffic.round_count + 1, payload.nbytes)
        self.traffic.bytes_sent += len(header) + payload.nbytes
        if payload.nbytes < _TLS_RECORD_BYTES:
            self._enqueue(peer, memoryview(header + payload.tobytes()))
        else:
            self._enqueue(peer, memoryview(header), payload.data)

    def receive(self, peer: int, byte_count: int) -> np.ndarray:
        """Return the peer's next data frame, which must have `byte_count` bytes."""
        deadline = time.monotonic() + _TIMEOUT_MULTIPLIER * self.endpoint.timeout
        while (payload := self._read_frame(peer, byte_count)) is None:
            if time.monotonic() > deadline:
                raise self.endpoint.create_error(peer, Fault.TIMED_OUT)
        return payload

    def receive_from_all(self, byte_count: int) -> list[np.ndarray]:
        """Return one frame from each peer, with no deadline while all send heartbeats."""
        last_seen, frames = dict.fromkeys(self._incoming, time.monotonic()), {}
        while last_seen:
            self._context.raise_if_cancelled()
            peers = {self._incoming[peer]: peer for peer in last_seen}
            buffered = [connection for connection in peers if connection.pending()]
            for peer in map(peers.__getitem__, buffered or self._poll_sockets(list(peers))):
                last_seen[peer] = time.monotonic()
                if (payload := self._read_frame(peer, byte_count)) is not None:
                    frames[peer] = payload
                    del last_seen[peer]
            for peer, timestamp in last_seen.items():
                if time.monotonic() - timestamp > self.endpoint.timeout:
                    raise self.endpoint.create_error(peer, Fault.TIMED_OUT)
            self.send_heartbeat()
        return [frames[peer] for peer in sorted(frames)]

    def send_heartbeat(self) -> None:
        """Prevent the peers from timing out on this member while it waits for another."""
        if time.monotonic() - self._last_heartbeat > self.endpoint.timeout / 4:
            self._last_heartbeat = time.monotonic()
            for peer in self._queues:
                self._enqueue(peer, memoryview(HEADER.pack(HEARTBEAT, 0, 0)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        linger_seconds, draining = self.endpoint.timeout, []
        if error is not None:
            cause = (Fault.ABORTED, self.endpoint.index)
            if isinstance(error, MemberError):
                cause = (error.fault, error.member)
            for peer in self._queues:
                self._enqueue(peer, memoryview(HEADER.pack(ABORT, *cause)))
            linger_seconds = 0.5 if self._context.is_cancelled else _ABORT_LINGER_SECONDS
            # A peer that is blocked writing to this member reads the abort only afterwards.
            draining = list(self._incoming.values())
        deadline = time.monotonic() + linger_seconds
        while (draining or any(self._queues.values())) and time.monotonic() < deadline:
            self._poll_sockets(draining)
            draining = list(filter(_discard_input, draining))
        for connection in (*self._incoming.values(), *self._outgoing.values()):
            connection.close()

    def _read_frame(self, peer: int, byte_count: int) -> np.ndarray | None:
        """Return one frame's payload, or None for a heartbeat."""
        header, cards = bytearray(HEADER.size), self.endpoint.cards
        self._read_into(peer, memoryview(header))
        frame_type, number, length = HEADER.unpack(header)
        if frame_type == HEARTBEAT:
            return None
        if frame_type == ABORT and number < len(Fault) and length < len(cards):
            detail = "" if length == peer else f", {cards[peer].name} reports"
            raise self.endpoint.create_error(length, Fault(number), detail)
        if frame_type != DATA or length != byte_count:
            raise self.endpoint.create_error(peer, Fault.MALFORMED)
        payload = np.empty(byte_count, dtype=np.uint8)
        self._read_into(peer, payload.data)
        self.traffic.bytes_received += HEADER.size + byte_count
        self.traffic.round_count = max(self.traffic.round_count, number)
        return payload

    def _enqueue(self, peer: int, *buffers: memoryview) -> None:
        self._queues[peer].extend(buffers)
        self._flush_queue(peer)

    def _flush_queue(self, peer: int) -> None:
        queue, connection = self._queues[peer], self._outgoing[peer]
        try:
            while queue:
                queue[0] = queue[0][connection.send(queue[0][: 16 * _TLS_RECORD_BYTES]) :]
                if not queue[0]:
                    queue.popleft()
        except ssl.SSLWantWriteError, ssl.SSLWantReadError:
            pass
        except OSError:
            queue.clear()  # the peer may have aborted because of a third; the next read reports it

    def _read_into(self, peer: int, buffer: memoryview) -> None:
        connection, last_seen = self._incoming[peer], time.monotonic()
        while buffer:
            self._context.raise_if_cancelled()
            try:
                count = connection.recv_into(buffer[:_TLS_RECORD_BYTES])
            except ssl.SSLWantReadError, ssl.SSLWantWriteError:
                if time.monotonic() - last_seen > self.endpoint.timeout:
                    raise self.endpoint.create_error(peer, Fault.TIMED_OUT) from None
                self.send_heartbeat()
                self._poll_sockets([connection])
                continue
            except OSError:
                count = 0
            if count == 0:
                raise self.endpoint.create_error(peer, Fault.DISCONNECTED)
            buffer, last_seen = buffer[count:], time.monotonic()

    def _poll_sockets(self, readers: list[ssl.SSLSocket]) -> list[ssl.SSLSocket]:
        """Flush the writable sockets, and return the readable ones of `readers`."""
        writers = {self._outgoing[peer]: peer for peer, queue in self._queues.items() if queue}
        seconds = min(self.endpoint.timeout / 8, _MAX_POLL_SECONDS)
        readable, writable, _ = select.select(readers, list(writers), [], seconds)
        for connection in writable:
            self._flush_queue(writers[connection])
        return readable


def _discard_input(connection: ssl.SSLSocket) -> bool:
    """Discard a bounded amount of input. Return whether the connection is still open."""
    try:
        return all(connection.recv(_TLS_RECORD_BYTES) for _ in range(256))
    except ssl.SSLWantReadError, ssl.SSLWantWriteError:
        return True
    except OSError:
        return False
