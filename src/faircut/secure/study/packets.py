"""From a member's data to one packet of shares per party, and from packets to secrets.

A packet is a list of arrays whose shapes depend only on the study.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faircut.secure.arithmetic.party import create_shares
from faircut.secure.arithmetic.permutations import (
    Permutation,
    Route,
    get_permutation_schedule,
    is_in_pair,
)
from faircut.secure.arithmetic.values import PARTIES, Arithmetic, Secret
from faircut.secure.channel.faults import Fault
from faircut.secure.channel.frames import Mesh
from faircut.secure.channel.tls import Purpose
from faircut.secure.linalg.sparse import compute_route_length, plan_route
from faircut.secure.study.schema import Study

TABLE_MATRICES = ("numbers", "present", "indicators")


class Key(NamedTuple):
    """Identifies a summand of a matrix, or the "order" or "weights" of a route's factor."""

    name: str
    pair: int
    step: int = 0


type Packet = dict[Key, np.ndarray]


@dataclass(frozen=True)
class MemberData:
    """A member's data as integers, with one column per edge, or per id in the order of its file.

    `indexes` maps ids to node indexes. With private matching it is unknown until the `id_hashes`
    have been matched.
    """

    indexes: np.ndarray | None = None
    id_hashes: np.ndarray | None = None
    endpoints: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    numbers: np.ndarray | None = None
    present: np.ndarray | None = None
    indicators: np.ndarray | None = None


@dataclass(frozen=True)
class SharedInput:
    """A party's view of one member's upload."""

    matrices: dict[str, Secret]
    route: Route | None


def get_route_owner(sender: int) -> int | None:
    return sender if sender in PARTIES else None


def get_matrix_shapes(study: Study, sender: int, purpose: Purpose) -> dict[str, tuple[int, int]]:
    member = study.members[sender]
    id_cap = study.get_id_cap(member)
    if purpose == Purpose.UPLOAD_IDS:
        return {"id_hashes": (1, id_cap)} if id_cap else {}
    heights = {"mask": 1} if id_cap else {}
    if member.has_groups:
        heights["groups"] = sum(study.get_group_counts(member))
    if counts := [len(column.categories) for column in study.get_columns(member)]:
        heights |= zip(TABLE_MATRICES, (counts.count(0), counts.count(0), sum(counts)), strict=True)
    return {name: (height, member.row_count or study.n) for name, height in heights.items()}


def get_layout(
    study: Study, sender: int, party: int, purpose: Purpose
) -> dict[Key, tuple[tuple[int, ...], np.dtype]]:
    """Return the shape and type of each array in a packet, in the order of transmission."""
    layout: dict[Key, tuple[tuple[int, ...], np.dtype]] = {}
    if purpose == Purpose.UPLOAD_DATA and (cap := study.members[sender].edge_cap):
        shape = (compute_route_length(study.n, cap),)
        for step, pairs in enumerate(get_permutation_schedule(get_route_owner(sender))):
            for pair in (pair for pair in pairs if is_in_pair(party, pair)):
                layout[Key("order", pair, step)] = shape, np.dtype("<u4")
                if step == 1 and study.max_weight is not None:
                    layout[Key("weights", pair, step)] = shape, np.dtype("<u8")
    for name, size in get_matrix_shapes(study, sender, purpose).items():
        layout[Key(name, party)] = layout[Key(name, (party + 1) % 3)] = size, np.dtype("<u8")
    return layout


def create_packets(study: Study, sender: int, data: MemberData, purpose: Purpose) -> list[Packet]:
    """Return fresh shares for the three parties. Each gets only the arrays in its layout."""
    arrays: Packet = {}
    if purpose == Purpose.UPLOAD_DATA and data.endpoints is not None:
        assert data.indexes is not None
        cap = study.members[sender].edge_cap
        route = plan_route(data.indexes[data.endpoints], data.weights, study.n, cap)
        for step, pairs in enumerate(get_permutation_schedule(get_route_owner(sender))):
            for pair, factor in zip(pairs, route[step].factorize(len(pairs)), strict=True):
                arrays[Key("order", pair, step)] = factor.order.astype("<u4")
                if factor.weights is not None:
                    arrays[Key("weights", pair, step)] = factor.weights
    for name, shape in get_matrix_shapes(study, sender, purpose).items():
        matrix = np.zeros(shape, dtype=np.int64)
        if name == "id_hashes":
            # Padding repeats the last hash, so it adds nothing to the union.
            assert data.id_hashes is not None
            matrix[0] = np.sort(data.id_hashes).take(np.arange(shape[1]), mode="clip")
        else:
            matrix[:, data.indexes] = 1 if name == "mask" else getattr(data, name)
        for party, (summand, _) in enumerate(create_shares(matrix)):
            arrays[Key(name, party)] = summand
    return [{key: arrays[key] for key in get_layout(study, sender, x, purpose)} for x in PARTIES]


def restore_id_order(data: MemberData, sorted_indexes: np.ndarray) -> np.ndarray:
    """Convert the node indexes of the sorted, padded hashes to the order of the member's file."""
    assert data.id_hashes is not None
    return sorted_indexes[np.argsort(np.argsort(data.id_hashes))]


def send_packet(mesh: Mesh, party: int, packet: Packet) -> None:
    for array in packet.values():
        mesh.send(party, array.reshape(-1).view(np.uint8))


def receive_packet(mesh: Mesh, study: Study, sender: int, purpose: Purpose) -> Packet:
    packet = {}
    for key, (shape, dtype) in get_layout(study, sender, mesh.endpoint.index, purpose).items():
        array = mesh.receive(sender, math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)
        if key.name == "order" and not np.array_equal(np.sort(array), np.arange(len(array))):
            raise mesh.endpoint.create_error(sender, Fault.MALFORMED)
        packet[key] = array
    return packet


def decode_packets(
    arithmetic: Arithmetic,
    study: Study,
    party: int,
    packets: Mapping[int, Packet],
    purpose: Purpose,
) -> list[SharedInput]:
    """Return each member's input. A member without a packet has an empty one."""
    inputs = []
    for sender, member in enumerate(study.members):
        packet, route, owner = packets.get(sender, {}), None, get_route_owner(sender)
        if purpose == Purpose.UPLOAD_DATA and member.edge_cap:
            factors = [
                [_decode_factor(packet, pair, step) for pair in pairs]
                for step, pairs in enumerate(get_permutation_schedule(owner))
            ]
            route = Route(compute_route_length(study.n, member.edge_cap), owner, factors)
        matrices = {
            name: Secret(arithmetic, tuple(packet[Key(name, (party + i) % 3)] for i in (0, 1)), 0)
            for name in get_matrix_shapes(study, sender, purpose)
        }
        inputs.append(SharedInput(matrices, route))
    return inputs


def _decode_factor(packet: Packet, pair: int, step: int) -> Permutation | None:
    if (order := packet.get(Key("order", pair, step))) is None:
        return None
    return Permutation(order.astype(np.intp), packet.get(Key("weights", pair, step)))
