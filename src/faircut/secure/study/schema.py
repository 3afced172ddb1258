"""The study: everything that the members agree on, and that is public among them.

The fingerprint hashes the serialized field names, so they must never change.
"""

import hashlib
import json
from typing import Any, Literal

import msgspec

from faircut.secure.channel.identity import Card
from faircut.secure.pipeline.noise import PrivacyBudget
from faircut.secure.pipeline.parameters import ProtocolParameters

FORMAT_VERSION = 2
FORMAT_2_FIELDS = ("attributes", "id_caps", "privacy", "open_unconverged")
# Increase this with any change to the messages, so that incompatible programs reject each other.
PROTOCOL_VERSION = 2


class Member(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A member's card and role.

    Attributes
    ----------
    card : Card
    edge_cap : int
        The number of edges to which it pads its input.
    row_count : int
        Its rows of a table that is split by rows.
    has_groups : bool
        Whether it supplies a protected attribute.
    labels : {"none", "own", "all"}
        The labels that it receives. "own" are those of its rows or ids.
    """

    card: Card
    edge_cap: int = msgspec.field(default=0, name="edges")
    row_count: int = msgspec.field(default=0, name="rows")
    has_groups: bool = msgspec.field(default=False, name="groups")
    labels: Literal["none", "own", "all"] = "none"

    @property
    def name(self) -> str:
        return self.card.name


class Column(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A column of a table.

    Attributes
    ----------
    name : str
    limit : float
        For numbers or dates: the maximum absolute value. Values are rounded to 2^-40 of it.
    categories : tuple of str
        If given, the column is categorical. "" is an empty cell.
    holder : str, optional
        The member that has it, if the table is split by columns.
    """

    name: str
    limit: int | float = 1e9  # an integer stays one, since 120 and 120.0 hash differently
    categories: tuple[str, ...] = ()
    holder: str | None = None


class ProtectedAttribute(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`holder` is None in a split by rows, where each holder has its own rows' groups."""

    group_count: int
    holder: str | None


class Study(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The terms of a run, as returned by :func:`draft_study` or :func:`read_study`.

    The first three members are the parties. `n_groups` and `group_names` cover all attributes.
    `id_caps` has one entry per member with private matching, and is empty otherwise.
    """

    members: tuple[Member, ...]
    n: int
    k: int
    salt: str
    roster_digest: str | None
    n_groups: int
    group_names: tuple[str, ...]
    columns: tuple[Column, ...]
    max_weight: int | float | None
    min_balance: int | float | None
    min_size: int
    open_unmet: bool
    laplacian: str
    most_products: int
    seed: int
    timeout: int | float
    version: int = 1
    attributes: tuple[ProtectedAttribute, ...] = ()
    id_caps: tuple[int, ...] = ()
    privacy: PrivacyBudget | None = None
    open_unconverged: bool = False

    @property
    def kind(self) -> Literal["graph", "rows", "columns"]:
        """Either "graph", or how a table is split."""
        if any(member.edge_cap for member in self.members):
            return "graph"
        return "rows" if any(member.row_count for member in self.members) else "columns"

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the terms. It does not depend on the file's formatting."""
        return hashlib.sha256(json.dumps(self.to_dict(), sort_keys=True).encode()).hexdigest()

    @property
    def handshake_digest(self) -> bytes:
        return hashlib.sha256(f"{PROTOCOL_VERSION} {self.fingerprint}".encode()).digest()

    @property
    def protected_attributes(self) -> tuple[ProtectedAttribute, ...]:
        """`attributes`, or the single attribute that format 1 implies."""
        if self.version > 1 or not self.n_groups:
            return self.attributes
        holder = next((member.name for member in self.members if member.has_groups), None)
        return (ProtectedAttribute(self.n_groups, None if self.kind == "rows" else holder),)

    @property
    def parameters(self) -> ProtocolParameters:
        return ProtocolParameters(
            node_count=self.n,
            cluster_count=self.k,
            edge_caps=tuple(member.edge_cap for member in self.members if member.edge_cap),
            group_counts=tuple(each.group_count for each in self.protected_attributes),
            laplacian=self.laplacian,
            min_balance=self.min_balance,
            min_size=self.min_size,
            privacy=self.privacy,
            open_unmet=self.open_unmet,
            open_unconverged=self.open_unconverged or self.version == 1,  # as format 1 states
            max_products=self.most_products,
            seed=self.seed,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the serialized fields of this study's format version."""
        omitted = ("version", *FORMAT_2_FIELDS) if self.version == 1 else ()
        return {key: x for key, x in msgspec.to_builtins(self).items() if key not in omitted}

    def get_columns(self, member: Member) -> list[Column]:
        return [each for each in self.columns if member.row_count or each.holder == member.name]

    def get_group_counts(self, member: Member) -> list[int]:
        """Return the number of groups of each attribute that `member` supplies."""
        holder = None if member.row_count else member.name
        return [each.group_count for each in self.protected_attributes if each.holder == holder]

    def get_id_cap(self, member: Member) -> int:
        return self.id_caps[self.members.index(member)] if self.id_caps else 0

    def is_supplier(self, member: Member) -> bool:
        has_data = member.edge_cap or member.has_groups or self.get_columns(member)
        return bool(has_data or self.get_id_cap(member))

    def get_label_range(self, index: int) -> slice:
        """Return the range of node indexes that is opened to a member."""
        member = self.members[index]
        if member.labels == "own" and member.row_count:
            start = sum(earlier.row_count for earlier in self.members[:index])
            return slice(start, start + member.row_count)
        return slice(0, 0 if member.labels == "none" else self.n)

    def find_outside_recipients(self, holder: Member) -> list[Member]:
        """Return the other members that receive labels of people whose data `holder` supplies."""
        visible = ("all",) if self.kind == "rows" else ("all", "own")
        return [each for each in self.members if each != holder and each.labels in visible]
