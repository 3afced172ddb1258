"""One member's role in a run, from its encoded data to its labels."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faircut.core.errors import FaircutWarning, InputError
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.replicated import ReplicatedArithmetic
from faircut.secure.arithmetic.values import PARTIES, Secret
from faircut.secure.channel.faults import Fault
from faircut.secure.channel.frames import Mesh, Traffic
from faircut.secure.channel.identity import read_certificate
from faircut.secure.channel.tls import Endpoint, Purpose
from faircut.secure.study.client import MemberClient, receive_output
from faircut.secure.study.computation import cluster_inputs, match_inputs
from faircut.secure.study.packets import (
    MemberData,
    Packet,
    SharedInput,
    create_packets,
    decode_packets,
    receive_packet,
    restore_id_order,
    send_packet,
)
from faircut.secure.study.schema import Study
from faircut.secure.study.server import ACKNOWLEDGEMENT, PartyServer

# converged, the product count, bounds met (−1 if untested), and whether labels follow.
_STATUS_SIZE = 4


@dataclass(frozen=True)
class Facts:
    """One member's run statistics, without any data. Fields not revealed to it are None."""

    converged: bool | None = None
    n_products: int | None = None
    bounds_met: bool | None = None
    bytes_sent: int = 0
    bytes_received: int = 0
    rounds: int = 0
    seconds: float = 0.0


def create_endpoint(study: Study, key_path: Path) -> Endpoint:
    """Identify the member to which a key belongs."""
    cards, certificate = [member.card for member in study.members], read_certificate(key_path)
    for index, card in enumerate(cards):
        if card.certificate == certificate:
            return Endpoint(cards, index, key_path, study.handshake_digest, study.timeout)
    names = ", ".join(card.name for card in cards)
    raise InputError(f"{key_path} is not the key of any member of this study: {names}.")


class Session:
    """Runs one member. `on_result` gets its facts and its labels, in the order of its file."""

    def __init__(
        self,
        study: Study,
        endpoint: Endpoint,
        data: MemberData,
        wait_timeout: float,
        on_result: Callable[[Facts, np.ndarray | None], None],
        context: RunContext,
    ) -> None:
        self._study, self._endpoint, self._data, self._wait_timeout = (
            study,
            endpoint,
            data,
            wait_timeout,
        )
        self._on_result, self._context, self._index = on_result, context, endpoint.index
        self._start_time = time.monotonic()

    def run_member(self, stage: str = "whole") -> None:
        with self._context:  # BLAS threads would only spin on the small public matrices
            if self._index in PARTIES:
                self._run_party()
            else:
                self._run_client(stage)

    def _run_party(self) -> None:
        study, context, order = self._study, self._context, None
        purpose = Purpose.UPLOAD_IDS if study.id_caps else Purpose.UPLOAD_DATA
        packets = self._create_packets(purpose)
        with PartyServer(study, self._endpoint, self._wait_timeout, context) as server:
            with server.connect_parties() as mesh:
                uploads = server.gather_uploads(mesh, purpose)
                self._start_time = time.monotonic()
                arithmetic = ReplicatedArithmetic(self._index, mesh)
                inputs = self._exchange_inputs(arithmetic, mesh, packets, uploads, purpose)
                if study.id_caps:
                    if (matching := match_inputs(study, inputs, context)) is None:
                        raise self._endpoint.create_error(self._index, Fault.UNION_OVERFLOW)
                    indexes, order = matching
                    own_indexes, frames = self._open_outputs(arithmetic, indexes, "indexes")
                    server.publish_downloads(Purpose.DOWNLOAD_INDEXES, frames)
                    if own_indexes is not None:
                        self._set_indexes(own_indexes)
                    purpose = Purpose.UPLOAD_DATA
                    packets = self._create_packets(purpose)
                    uploads = server.gather_uploads(mesh, purpose)
                    inputs = self._exchange_inputs(arithmetic, mesh, packets, uploads, purpose)
                del packets, uploads

                outcome, outputs = cluster_inputs(arithmetic, study, inputs, order, context)
                labels, frames = self._open_outputs(arithmetic, outputs, "labels")
                # A barrier: no member writes its output unless all parties have finished.
                for peer in server.peers:
                    mesh.send(peer, ACKNOWLEDGEMENT)
                for peer in server.peers:
                    mesh.receive(peer, ACKNOWLEDGEMENT.size)
            bounds_met = -1 if outcome.bounds_met is None else outcome.bounds_met
            fields = [outcome.converged, outcome.product_count, bounds_met, bool(outputs)]
            status = np.array(fields, "<i8")
            recipients = [i for i, x in enumerate(study.members) if i > 2 and x.labels != "none"]
            downloads = {index: [status, *frames.get(index, ())] for index in recipients}
            server.publish_downloads(Purpose.DOWNLOAD_LABELS, downloads)
            try:
                self._report_result(mesh.traffic, status, labels)
            finally:
                for index in server.wait_for_recipients():
                    message = f"{study.members[index].name} did not collect its labels in time."
                    context.emit_warning(FaircutWarning(message))

    def _run_client(self, stage: str) -> None:
        study, member = self._study, self._study.members[self._index]
        client = MemberClient(
            self._endpoint, self._digest_input(), self._wait_timeout, self._context
        )
        if id_cap := study.get_id_cap(member):
            if stage != "collect":
                client.upload_packets(Purpose.UPLOAD_IDS, self._create_packets(Purpose.UPLOAD_IDS))
            with client.open_download(Purpose.DOWNLOAD_INDEXES) as mesh:
                self._set_indexes(receive_output(mesh, id_cap, study.n))
        if study.is_supplier(member) and stage != "collect":
            client.upload_packets(Purpose.UPLOAD_DATA, self._create_packets(Purpose.UPLOAD_DATA))
        if member.labels == "none" or stage == "supply":
            self._report_result(client.traffic, None, None)
            return
        with client.open_download(Purpose.DOWNLOAD_LABELS) as mesh:
            status, *_ = [mesh.receive(party, 8 * _STATUS_SIZE).view("<i8") for party in PARTIES]
            span = study.get_label_range(self._index)
            labels = receive_output(mesh, span.stop - span.start, study.k) if status[-1] else None
            self._report_result(client.traffic, status, labels)

    def _create_packets(self, purpose: Purpose) -> list[Packet]:
        return create_packets(self._study, self._index, self._data, purpose)

    def _set_indexes(self, sorted_indexes: np.ndarray) -> None:
        self._data = replace(self._data, indexes=restore_id_order(self._data, sorted_indexes))

    def _digest_input(self) -> bytes:
        """Return the digest of the ids or rows that outputs refer to. A roster needs none."""
        if self._data.id_hashes is None:
            return b""
        if self._study.id_caps:
            return hashlib.sha256(np.sort(self._data.id_hashes).tobytes()).digest()
        arrays = [array for array in vars(self._data).values() if array is not None]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()

    def _exchange_inputs(
        self,
        arithmetic: ReplicatedArithmetic,
        mesh: Mesh,
        packets: list[Packet],
        uploads: Mapping[int, Packet],
        purpose: Purpose,
    ) -> list[SharedInput]:
        self._context.report_progress("Exchanging shares")
        peers = [party for party in PARTIES if party != self._index]
        for peer in peers:
            send_packet(mesh, peer, packets[peer])
        received = {peer: receive_packet(mesh, self._study, peer, purpose) for peer in peers}
        received |= {self._index: packets[self._index], **uploads}
        return decode_packets(arithmetic, self._study, self._index, received, purpose)

    def _open_outputs(
        self, arithmetic: ReplicatedArithmetic, outputs: Mapping[int, Secret], name: str
    ) -> tuple[np.ndarray | None, dict[int, list[np.ndarray]]]:
        """Return this party's output, and its summands for the members that are no parties."""
        own_output, frames = None, {}
        for recipient, output in outputs.items():
            if recipient not in PARTIES:
                frames[recipient] = [arithmetic.export_summand(output, name)]
            elif (opened := arithmetic.open_secret(output, name, [recipient])) is not None:
                own_output = opened
        return own_output, frames

    def _report_result(
        self, traffic: Traffic, status: np.ndarray | None, labels: np.ndarray | None
    ) -> None:
        seconds = round(time.monotonic() - self._start_time, 3)
        facts = Facts(
            bytes_sent=traffic.bytes_sent,
            bytes_received=traffic.bytes_received,
            rounds=traffic.round_count,
            seconds=seconds,
        )
        if status is not None:
            converged, product_count, bounds_met, _ = status.tolist()
            is_met = None if bounds_met < 0 else bool(bounds_met)
            facts = replace(
                facts, converged=bool(converged), n_products=product_count, bounds_met=is_met
            )
        if labels is not None and self._study.kind != "rows":
            labels = labels[self._data.indexes]
        self._on_result(facts, labels)
