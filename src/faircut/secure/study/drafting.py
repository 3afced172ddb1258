"""Create a study from the members' cards and the parameters."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from faircut.core.errors import InputError
from faircut.core.validation import is_integer, validate_choice
from faircut.io import normalize_ids, open_atomic_writer, validate_output_path
from faircut.secure.channel.documents import encode_document
from faircut.secure.channel.identity import Card, read_card
from faircut.secure.linalg.eigensolver import CHECKPOINTS
from faircut.secure.pipeline.noise import PrivacyBudget
from faircut.secure.study.ids import compute_roster_digest
from faircut.secure.study.schema import FORMAT_VERSION, Column, Member, ProtectedAttribute, Study
from faircut.secure.study.validation import validate_study, validate_types

DEFAULT_MIN_BALANCE = 0.8
DEFAULT_MIN_SIZE = 10


def draft_study(
    parties: Sequence[Card | str | Path],
    k: int,
    *,
    members: Sequence[Card | str | Path] = (),
    roster: Sequence[str] | None = None,
    ids: Mapping[str, int] | None = None,
    max_union: int | None = None,
    edges: Mapping[str, int] | None = None,
    max_weight: float | None = None,
    rows: Mapping[str, int] | None = None,
    columns: Sequence[Column] = (),
    groups: Mapping[str, int | Sequence[int]] | None = None,
    group_names: Sequence[str] | Sequence[Sequence[str]] = (),
    labels_to: Sequence[str] = (),
    group_privacy: str = "auto",
    epsilon: float | None = None,
    delta: float | None = None,
    min_balance: float | str | None = "auto",
    min_size: int | None = None,
    open_unmet: bool = False,
    open_unconverged: bool = False,
    laplacian: str = "auto",
    most_products: int = CHECKPOINTS[-1],
    seed: int = 0,
    timeout: float = 60.0,
) -> Study:
    """Set the terms of a run.

    Parameters
    ----------
    parties : three Cards, or their paths
        The members that compute.
    k : int
        The number of clusters.
    members : Cards, or their paths
        Members that only supply data or receive labels.
    roster : sequence of str
        All ids, for a graph or a split by columns. The study contains only a salted digest.
    ids : dict
        Instead of a roster, for private matching: each member's maximum number of ids, by name.
    max_union : int, optional
        The maximum number of distinct ids over all members. By default the sum of ``ids``.
    edges : dict
        For a graph: each owner's maximum number of edges.
    max_weight : float, optional
        The maximum weight of an edge. Without it, the graph is unweighted.
    rows : dict
        For a split by rows: each holder's number of rows.
    columns : sequence of Column
        For a table.
    groups : dict
        For each holder of a protected attribute, its number of groups, or a sequence with one
        number per attribute.
    group_names : sequence of str, or one such sequence per attribute
        Instead of ``groups``, for a split by rows.
    labels_to : sequence of str
        The members that receive all labels or, with ``ids``, those of their own ids. The default
        is the holders of the groups; for a graph without groups or with ``ids``, all suppliers.
        A split by columns has a default only if exactly one member holds groups. In a split by
        rows, each holder always receives its own rows' labels.
    group_privacy : {"auto", "none"}
        "auto" enables differential privacy for the groups if a member receives the label of a
        person whose groups it does not hold, or if ``epsilon`` or ``delta`` is given.
    epsilon, delta : float, optional
        By default 1 and 1e-6.
    min_balance : float or None
        The balance to guarantee for each attribute. By default 0.8 if there are groups.
    min_size : int, optional
        The minimum cluster size. By default 10, or half of n / k if that is less.
    open_unmet, open_unconverged : bool
        Open the labels even if the bounds are not met, or if the eigensolver has not converged.
    laplacian : {"auto", "normalized", "regularized"}
    most_products : int
        The eigensolver's maximum number of matrix products.
    seed : int
        For public choices. It does not affect secret randomness.
    timeout : float
        The seconds after which an unresponsive party aborts the run.

    Returns
    -------
    Study
    """
    if len(parties) != 3:
        raise InputError(f"A study has exactly three parties; got {len(parties)}.")
    cards = [card if isinstance(card, Card) else read_card(card) for card in (*parties, *members)]
    ids, edges, rows, groups = ids or {}, edges or {}, rows or {}, groups or {}
    names = [card.name for card in cards]
    column_holders = [column.holder for column in columns if column.holder is not None]
    for name in (*ids, *edges, *rows, *groups, *labels_to, *column_holders):
        if name not in names:
            raise InputError(f"{name!r} is not a member. The members are {', '.join(names)}.")
    if (roster is not None) + bool(ids) + bool(rows) != 1:
        raise InputError("Give exactly one of --nodes (a roster), --ids and --rows.")
    if max_union is not None and not ids:
        raise InputError("--max-union requires --ids.")
    roster_ids = pl.Series([] if roster is None else list(map(str, roster)), dtype=pl.String)
    if normalize_ids(roster_ids).is_duplicated().any():
        raise InputError("The roster lists an id more than once.")

    name_lists: Any = group_names
    if len(group_names) and isinstance(group_names[0], str):
        name_lists = [group_names]
    attributes = [ProtectedAttribute(len(each), None) for each in name_lists]
    for name in names:
        attributes += [ProtectedAttribute(x, name) for x in np.ravel(groups.get(name, []))]
    if column_holders and not edges and not labels_to and len(groups) != 1:
        raise InputError(
            "A split by columns requires --labels-to: the labels can reveal the values of one "
            "holder's columns to a recipient that holds others."
        )
    recipients = labels_to or ((*edges, *groups) if ids and edges else (groups or edges))

    def create_member(card: Card) -> Member:
        name = card.name
        labels: Literal["none", "own", "all"] = "own" if name in rows else "none"
        if name in recipients:
            labels = "own" if ids else "all"
        has_groups = name in groups or bool(len(name_lists) and name in rows)
        return Member(card, edges.get(name, 0), rows.get(name, 0), has_groups, labels)

    salt = secrets.token_hex(16)
    node_count = len(roster_ids) + sum(rows.values()) + sum(ids.values())
    node_count = node_count if max_union is None else max_union
    if min_size is None:
        mean_size = node_count // k if is_integer(k) and k > 0 else 0
        min_size = max(1, min(DEFAULT_MIN_SIZE, mean_size // 2))
    default_balance = DEFAULT_MIN_BALANCE if attributes else None
    study = Study(
        members=tuple(map(create_member, cards)),
        n=node_count,
        k=k,
        salt=salt,
        roster_digest=None if roster is None else compute_roster_digest(roster_ids, salt),
        n_groups=sum(attribute.group_count for attribute in attributes),
        group_names=tuple(name for each in name_lists for name in each),
        columns=tuple(columns),
        max_weight=max_weight,
        min_balance=default_balance if min_balance == "auto" else min_balance,  # type: ignore[arg-type]
        min_size=min_size,
        open_unmet=open_unmet,
        laplacian=laplacian,
        most_products=most_products,
        seed=seed,
        timeout=timeout,
        version=FORMAT_VERSION,
        attributes=tuple(attributes),
        id_caps=tuple(ids.get(name, 0) for name in names) if ids else (),
        open_unconverged=open_unconverged,
    )
    privacy = _select_privacy(study, group_privacy, epsilon, delta)
    study = validate_types(msgspec.structs.replace(study, privacy=privacy))
    validate_study(study)
    return study


def _select_privacy(
    study: Study, group_privacy: str, epsilon: float | None, delta: float | None
) -> PrivacyBudget | None:
    validate_choice("--group-privacy", group_privacy, ("auto", "none"))
    given = {key: x for key, x in {"epsilon": epsilon, "delta": delta}.items() if x is not None}
    if group_privacy == "none":
        if given:
            raise InputError("--epsilon and --delta cannot be combined with --group-privacy none.")
        return None
    holders = [member for member in study.members if member.has_groups]
    is_exposed = any(map(study.find_outside_recipients, holders))
    return PrivacyBudget(**given) if given or is_exposed else None


def write_study(study: Study, path: str | Path) -> None:
    """Write the file of which every member needs a copy."""
    validate_output_path(Path(path), [], (".json",))
    with open_atomic_writer(Path(path)) as file:
        file.write(encode_document("study", study.to_dict()))
