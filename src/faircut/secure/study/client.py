"""Client with which a member that is no party uploads shares and downloads its outputs."""

import contextlib
import hmac
import secrets
import time
from collections.abc import Iterator

import numpy as np

from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import PARTIES
from faircut.secure.channel.faults import Fault
from faircut.secure.channel.frames import Mesh, Traffic
from faircut.secure.channel.identity import derive_mac_key
from faircut.secure.channel.tls import Endpoint, Purpose, connect_to_party
from faircut.secure.study.packets import Packet, send_packet
from faircut.secure.study.server import ACKNOWLEDGEMENT, TAG_BYTES

_NONCE_BYTES = 16


class MemberClient:
    """`input_digest` identifies the input that downloads refer to. If empty, any input is valid."""

    def __init__(
        self, endpoint: Endpoint, input_digest: bytes, wait: float, context: RunContext
    ) -> None:
        self._endpoint, self._input_digest = endpoint, input_digest
        self._wait, self._context = wait, context
        self.traffic = Traffic()

    def upload_packets(self, purpose: Purpose, packets: list[Packet]) -> None:
        tag = np.frombuffer(self._compute_tag(secrets.token_bytes(_NONCE_BYTES)), dtype=np.uint8)
        with self._connect_parties(purpose) as mesh:
            self._context.report_progress("Sending shares")
            for party, packet in enumerate(packets):
                mesh.send(party, tag)
                send_packet(mesh, party, packet)
            mesh.receive_from_all(ACKNOWLEDGEMENT.size)

    @contextlib.contextmanager
    def open_download(self, purpose: Purpose) -> Iterator[Mesh]:
        """Wait for an output. The parties keep it until the `with` block has succeeded."""
        with self._connect_parties(purpose) as mesh:
            self._context.report_progress("Waiting for the parties to compute")
            tag = mesh.receive_from_all(TAG_BYTES)[0].tobytes()
            if self._input_digest and tag != self._compute_tag(tag[:_NONCE_BYTES]):
                raise InputError(
                    "These are not the ids or rows that you supplied, so the labels would be "
                    "attached to the wrong rows. Use the files as they were."
                )
            yield mesh
            for party in PARTIES:
                mesh.send(party, ACKNOWLEDGEMENT)

    def _compute_tag(self, nonce: bytes) -> bytes:
        # Keyed, so that the parties cannot test a guess of the input.
        key = derive_mac_key(self._endpoint.key_path)
        return nonce + hmac.digest(key, nonce + self._input_digest, "sha256")

    @contextlib.contextmanager
    def _connect_parties(self, purpose: Purpose) -> Iterator[Mesh]:
        endpoint, deadline = self._endpoint, time.monotonic() + self._wait

        def should_retry() -> bool:
            self._context.raise_if_cancelled()
            return time.monotonic() < deadline

        # A party times out on an idle client, so reconnect if the last one was slow to accept.
        while True:
            with contextlib.ExitStack() as stack:
                connections, timestamps = {}, []
                for party in PARTIES:
                    self._context.report_progress(f"Waiting for {endpoint.cards[party].name}")
                    connection = connect_to_party(endpoint, party, purpose, should_retry)
                    connections[party] = stack.enter_context(connection)
                    timestamps.append(time.monotonic())
                if timestamps[-1] - timestamps[0] < endpoint.timeout / 2 or not should_retry():
                    with Mesh(endpoint, connections, connections, self._context) as mesh:
                        mesh.traffic = self.traffic
                        yield mesh
                    return


def receive_output(mesh: Mesh, size: int, limit: int) -> np.ndarray:
    """Reconstruct `size` integers in [0, limit) from the parties' summands."""
    summands = [mesh.receive(party, 8 * size) for party in PARTIES]
    integers = np.stack(summands).view("<i8").sum(axis=0)
    if integers.min() < 0 or integers.max() >= limit:
        raise mesh.endpoint.create_error(0, Fault.MALFORMED, ", or another party did")
    return integers
