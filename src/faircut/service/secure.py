"""The jobs of `faircut secure` that combine several steps of :mod:`faircut.secure`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from faircut import io, secure
from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.secure.study.disclosure import describe_consent, describe_study
from faircut.secure.study.session import create_endpoint


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The arguments of :func:`faircut.secure.run`. Without `accept`, the user is asked."""

    study: Path
    key: Path
    files: secure.Files
    accept: str | None
    output: Path | None
    receipt: Path | None
    wait: float
    stage: str


@dataclass(frozen=True)
class RunSummary:
    """The field names are the keys of the JSON output."""

    run: secure.Facts
    n_labels: int
    output: str | None
    receipt: str | None

    @classmethod
    def from_result(cls, result: secure.Result, output: Path | None, receipt: Path | None) -> Self:
        label_count = 0 if result.labels is None else len(result.labels)
        written = str(output) if output and label_count else None
        return cls(result.facts, label_count, written, str(receipt) if receipt else None)


def create_study(
    output: Path,
    parties: Sequence[Path],
    members: Sequence[Path],
    roster: io.GraphSource,
    context: RunContext,
    **terms: Any,
) -> str:
    """Write the study with the `terms` of :func:`faircut.secure.draft_study`, and describe it."""
    io.validate_output_path(output, [*parties, *members, *roster.paths], (".json",))
    ids = io.read_graph(roster, context).ids.to_list() if roster.paths else None
    study = secure.draft_study(parties, members=members, roster=ids, **terms)
    secure.write_study(study, output)
    return describe_study(study)


def run_study(
    request: RunRequest, request_consent: Callable[[str], None], context: RunContext
) -> RunSummary:
    """Run one member, and write its receipt. `request_consent` raises if the user declines."""
    study = secure.read_study(request.study)
    index = create_endpoint(study, request.key).index
    member = study.members[index]
    if member.labels != "none" and request.stage != "supply" and not request.output:
        raise InputError(f"{member.name} receives labels. Name the output file with -o.")
    timestamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S}"
    receipt = request.receipt or Path(f"receipt-{member.name}-{timestamp}.json")
    io.validate_output_path(receipt, [request.study], (".json",))
    if request.accept is None:
        request_consent(describe_consent(study, index))
    result = secure.run(
        study,
        request.key,
        request.files,
        accept=study.fingerprint if request.accept is None else request.accept,
        output=request.output,
        receipt=receipt,
        wait=request.wait,
        stage=request.stage,
        context=context,
    )
    return RunSummary.from_result(result, request.output, receipt)
