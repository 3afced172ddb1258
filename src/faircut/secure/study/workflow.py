"""A member's entry points: check its files against a study, and run it."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from faircut import io
from faircut.core.errors import BalanceWarning, ConvergenceWarning, InputError
from faircut.core.validation import validate_choice
from faircut.partitioning.relabeling import relabel_by_size
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import PARTIES
from faircut.secure.channel.documents import encode_document
from faircut.secure.study.disclosure import describe_consent
from faircut.secure.study.files import Files, load_member_data
from faircut.secure.study.schema import Member, Study
from faircut.secure.study.session import Facts, Session, create_endpoint
from faircut.secure.study.validation import validate_study

STAGES = ("whole", "supply", "collect")


@dataclass(frozen=True)
class Result:
    """A member's result.

    Attributes
    ----------
    ids : list of str or None
    labels : ndarray or None
        One per id. None if the member receives none, or if they were withheld.
    facts : Facts
        With ``converged``, ``bounds_met``, the traffic, the rounds and the seconds.
    """

    ids: list[str] | None
    labels: np.ndarray | None
    facts: Facts


def check(
    study: Study, key: str | Path, files: Files | None = None, *, context: RunContext | None = None
) -> str:
    """Validate a member's own files against a study, offline.

    Parameters
    ----------
    study : Study
    key : path
        The member's private key, which identifies it.
    files : Files, optional
    context : RunContext, optional

    Returns
    -------
    str
        The terms, and what this member will disclose to whom.
    """
    validate_study(study)
    index = create_endpoint(study, Path(key)).index
    load_member_data(study, study.members[index], files or Files(), context or RunContext())
    return describe_consent(study, index)


def run(
    study: Study,
    key: str | Path,
    files: Files | None = None,
    *,
    accept: str,
    output: str | Path | None = None,
    receipt: str | Path | None = None,
    wait: float = 600.0,
    stage: str = "whole",
    context: RunContext | None = None,
) -> Result:
    """Run a study as one of its members.

    Parameters
    ----------
    study, key, files, context
        As for :func:`check`.
    accept : str
        The fingerprint of the study to which this member consents.
    output, receipt : path, optional
        Where to write the labels, and a record of the run without any data. Only their owner can
        read these files.
    wait : float
        The seconds to wait for the other members at each stage.
    stage : {"whole", "supply", "collect"}
        A member that is no party may upload its data and download its labels in two calls.

    Returns
    -------
    Result

    Raises
    ------
    MemberError
        If another member aborts the run. Nothing has been written then.
    """
    validate_study(study)
    validate_choice("stage", stage, STAGES)
    files, context = files or Files(), context or RunContext()
    endpoint = create_endpoint(study, Path(key))
    member, inputs = study.members[endpoint.index], [*files.paths, key]
    if accept.strip().lower() != study.fingerprint:
        raise InputError(
            "This is not the study that you accepted: its fingerprint differs. Read its terms "
            "with `faircut secure check`."
        )
    supplies = study.is_supplier(member) and stage != "collect"
    collects = member.labels != "none" and stage != "supply"
    if stage != "whole" and (endpoint.index in PARTIES or not (supplies or collects)):
        raise InputError(f"{member.name} has no separate stage {stage!r} in this study.")
    if output and not collects:
        raise InputError(f"{member.name} receives no labels in this stage, so it has no output.")
    if receipt:
        io.validate_output_path(Path(receipt), inputs, (".json",))
    needs_data = stage != "collect" or bool(member.row_count)
    ids, data = load_member_data(study, member, files, context, needs_data)
    if study.kind == "rows" and member.labels == "all":
        ids = _name_all_rows(study, member, ids)
    if output:
        validate_labels_path(Path(output), inputs, len(ids))
    results = []

    def store_result(facts: Facts, labels: np.ndarray | None) -> None:
        # Recipients must agree on the numbers, so those of a subset keep the parties' numbering.
        if labels is not None and study.roster_digest and data.indexes is not None:
            labels = relabel_by_size(labels[np.argsort(data.indexes)], study.k)[data.indexes]
        if labels is not None and output:
            io.write_labels(Path(output), ids, labels, context, private=True)
        if receipt:
            _write_receipt(Path(receipt), study, member, facts, 0 if labels is None else len(ids))
        results.append(Result(None if labels is None else ids.to_list(), labels, facts))

    Session(study, endpoint, data, wait, store_result, context).run_member(stage)
    emit_result_warnings(study, results[0].facts, context)
    return results[0]


def validate_labels_path(path: Path, inputs: list[str | Path], row_count: int) -> None:
    io.validate_output_path(path, inputs, io.TABLE_SUFFIXES)
    io.validate_row_capacity(path, row_count)


def emit_result_warnings(study: Study, facts: Facts, context: RunContext) -> None:
    def describe_outcome(is_opened: bool) -> str:
        return "The study opens the labels anyway" if is_opened else "No labels were opened"

    if facts.converged is False:
        message = (
            f"The eigensolver did not converge within {facts.n_products:,} products. "
            f"{describe_outcome(study.parameters.open_unconverged)}. It cannot converge if the "
            f"data has more than {study.k} nearly disconnected parts: then use more clusters."
        )
        context.emit_warning(ConvergenceWarning(message))
    if facts.bounds_met is False:
        margin = " with the margin for noise" if study.privacy else ""
        message = (
            f"The bounds on balance and size were not met{margin}. "
            f"{describe_outcome(study.open_unmet)}. A group may be too small for {study.k} "
            "clusters: use fewer, or a lower --min-balance."
        )
        if study.privacy:
            message += " Another run on the same people spends epsilon and delta again."
        context.emit_warning(BalanceWarning(message))


def _name_all_rows(study: Study, recipient: Member, own_ids: pl.Series) -> pl.Series:
    """Ids stay with their holders, so the rows of other members are named by number."""
    names: list[str] = []
    for member in study.members:
        numbered = (f"{member.name}:{row + 1}" for row in range(member.row_count))
        names += own_ids if member == recipient else numbered
    return pl.Series(names)


def _write_receipt(
    path: Path, study: Study, member: Member, facts: Facts, label_count: int
) -> None:
    record = {
        "study": study.fingerprint,
        "member": member.name,
        "members": [each.name for each in study.members],
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "labels_received": label_count,
        **asdict(facts),
    }
    if study.privacy:
        record |= {"epsilon": study.privacy.epsilon, "delta": study.privacy.delta}
    with io.open_atomic_writer(path, private=True) as file:
        file.write(encode_document("receipt", record))
