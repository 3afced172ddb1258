"""A trial on one machine: every member is a process on loopback, with a temporary key."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from faircut import io
from faircut.core.errors import FaircutWarning, InputError
from faircut.partitioning.relabeling import relabel_by_size
from faircut.runtime.context import RunContext
from faircut.secure.channel.identity import create_identity
from faircut.secure.study.drafting import draft_study
from faircut.secure.study.files import Files, encode_dataset
from faircut.secure.study.local_inputs import LocalInputs, read_graph_inputs, read_table_inputs
from faircut.secure.study.packets import MemberData
from faircut.secure.study.processes import find_free_addresses, run_processes
from faircut.secure.study.schema import Study
from faircut.secure.study.workflow import Result, emit_result_warnings, validate_labels_path

_NO_PRIVACY_MESSAGE = (
    "This is a trial: one machine reads all the files and runs all three parties, so it sees "
    "everything. Privacy needs three separate hosts."
)


def run_local(
    k: int,
    *,
    edges: Sequence[str | Path] = (),
    nodes: str | Path | None = None,
    tables: Sequence[str | Path] = (),
    split: str | None = None,
    group: str | Sequence[str] | None = None,
    id_column: str | None = None,
    edge_columns: io.EdgeColumns | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    output: str | Path | None = None,
    labels_to: Sequence[str | Path] = (),
    match_ids: bool = False,
    options: io.ReadOptions | None = None,
    context: RunContext | None = None,
    **settings: Any,
) -> Result:
    """Run the protocol with one member per file. This machine sees everything.

    The members are named member1, member2, … in the order of ``edges`` or ``tables``. For a graph,
    member3 holds the groups.

    Parameters
    ----------
    k : int
    edges, nodes : paths, and a path
        For a graph: each owner's edge list, and the roster.
    tables : paths
        For a table: each holder's part.
    split : {"rows", "columns"}, optional
        By default, tables with the same columns are split by rows, and others by columns.
    group, id_column, edge_columns, missing, options
        As in :class:`Files`.
    ignore, categorical : sequence of str
        Columns of the tables to exclude, or to treat as categories.
    output : path, optional
        Where to write the labels.
    labels_to : sequence of str
        As for :func:`draft_study`. A member may also be given by the path of its file.
    match_ids : bool
        Match the files' ids privately. ``nodes`` is then optional, and holds member3's ids.
    context : RunContext, optional
    **settings
        The parameters of :func:`draft_study` from ``group_privacy`` on, and ``max_union``.

    Returns
    -------
    Result
        With the labels that any member received. Its facts count the traffic of all members.
    """
    if bool(edges) == bool(tables) or (nodes and tables) or (edges and not (nodes or match_ids)):
        raise InputError("Give either --edges and --nodes, or --table.")
    if edges and (split or ignore or categorical or missing):
        raise InputError("--split, --ignore, --categorical and --missing apply only to tables.")
    context, paths = context or RunContext(), [*edges, *tables]
    names = [f"member{index + 1}" for index in range(max(3, len(paths)))]
    template = Files(
        nodes=nodes,
        group=group,
        id_column=id_column,
        edge_columns=edge_columns or io.EdgeColumns(),
        missing=missing,
        options=options or io.ReadOptions(),
    )
    if edges:
        inputs = read_graph_inputs(names, edges, template, match_ids, context)
    else:
        inputs = read_table_inputs(names, tables, template, split, ignore, categorical, context)
    if match_ids:
        caps = {name: len(dataset.ids) for name, (_, dataset) in inputs.members.items()}
        inputs.terms.update(roster=None, ids=caps)
    if output:
        validate_labels_path(Path(output), [*paths, *template.paths], len(inputs.ids))

    names_by_path = dict(zip(map(Path, paths), names, strict=False))
    recipients = [names_by_path.get(Path(name), str(name)) for name in labels_to]
    # The directory is private to this user, and holds only the keys and the study.
    with tempfile.TemporaryDirectory(prefix="faircut-") as directory:
        addresses = dict(zip(names, find_free_addresses(3), strict=False))
        cards = [create_identity(name, addresses.get(name), directory) for name in names]
        terms = inputs.terms | settings
        study = draft_study(cards[:3], k, members=cards[3:], labels_to=recipients, **terms)
        data = [
            encode_dataset(study, member, *inputs.members[member.name], context)
            if member.name in inputs.members
            else MemberData()
            for member in study.members
        ]
        context.emit_warning(FaircutWarning(_NO_PRIVACY_MESSAGE))
        results = run_processes(study, data, Path(directory), context)

    all_facts = [facts for facts, _ in results]
    traffic = sum(facts.bytes_sent for facts in all_facts)
    facts = replace(
        all_facts[0],
        bytes_sent=traffic,
        bytes_received=traffic,
        rounds=max(facts.rounds for facts in all_facts),
        seconds=max(facts.seconds for facts in all_facts[:3]),
    )
    emit_result_warnings(study, facts, context)
    received = {index: labels for index, (_, labels) in enumerate(results) if labels is not None}
    if not received:
        return Result(None, None, facts)
    ids, labels = _merge_labels(study, inputs, received)
    labels = relabel_by_size(labels, k)
    if output:
        io.write_labels(Path(output), ids, labels, context, private=True)
    return Result(ids.to_list(), labels, facts)


def _merge_labels(
    study: Study, inputs: LocalInputs, received: dict[int, np.ndarray]
) -> tuple[pl.Series, np.ndarray]:
    if study.kind == "rows":
        complete = (labels for labels in received.values() if len(labels) == study.n)
        return inputs.ids, next(complete, np.concatenate(list(received.values())))
    ids = pl.concat([inputs.members[study.members[index].name][1].ids for index in received])
    labels_by_id = dict(
        zip(io.normalize_ids(ids), np.concatenate([*received.values()]), strict=True)
    )
    labels = np.array([labels_by_id.get(key, -1) for key in io.normalize_ids(inputs.ids)])
    return inputs.ids.filter(pl.Series(labels) >= 0), labels[labels >= 0]
