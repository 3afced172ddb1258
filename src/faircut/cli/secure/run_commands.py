"""`faircut secure check`, `run` and `local`: the subcommands that read data."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from faircut import secure
from faircut.cli import options
from faircut.cli.flattening import flatten_options
from faircut.cli.invocation import ExitStatus, Invocation, open_invocation, print_stderr
from faircut.cli.options import define_column, define_file
from faircut.cli.secure.options import (
    FileOptions,
    KeyFile,
    ParsingOptions,
    StudyFile,
    TermOptions,
    define_option,
)
from faircut.core.errors import InputError

if TYPE_CHECKING:
    from faircut.service.secure import RunSummary


@flatten_options
def run_check_command(path: StudyFile, key: KeyFile, files: FileOptions) -> None:
    """Check your files against a study, offline, and see what you would disclose."""
    with open_invocation(False) as invocation:
        study = secure.read_study(path)
        text = secure.check(study, key, files.create_files(), context=invocation.context)
        invocation.print_result(f"{text}\n\nYour files fit the study. Nothing has been sent.", str)


@flatten_options
def run_member_command(
    path: StudyFile,
    key: KeyFile,
    files: FileOptions,
    output: options.Output = None,
    accept: Annotated[
        str | None, define_option("--accept", "FINGERPRINT", "Consent without a prompt.")
    ] = None,
    wait: Annotated[
        float, Option("--wait", min=0, metavar="SECONDS", help="How long to wait for the others.")
    ] = 600,
    stage: Annotated[
        str, define_option("--stage", "NAME", "If you do not compute: supply, and later collect.")
    ] = "whole",
    receipt: Annotated[Path | None, define_file("--receipt", help="The .json receipt.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run a study as one of its members.

    \b
    Example:
      faircut secure run study.json --key a.key --nodes roster.csv --edges ours.csv -o labels.csv
    """
    with open_invocation(as_json) as invocation:
        from faircut.service.secure import RunRequest, run_study

        request = RunRequest(
            study=path,
            key=key,
            files=files.create_files(),
            accept=accept,
            output=output,
            receipt=receipt,
            wait=wait,
            stage=stage,
        )
        _exit_with_summary(invocation, run_study(request, _request_consent, invocation.context))


def _request_consent(terms: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(
            "Consent is required. Read the terms with `faircut secure check`, and pass their "
            "fingerprint with --accept."
        )
    print_stderr(f"{terms}\n")
    question = "Has each party confirmed this fingerprint, and do you consent?"
    if not typer.confirm(question, err=True):
        raise InputError("No consent was given. Nothing has been sent.")


@flatten_options
def run_local_command(
    terms: TermOptions,
    parsing: ParsingOptions,
    edges: Annotated[
        list[Path] | None, define_file("--edges", help="One owner's edges. Repeatable.")
    ] = None,
    tables: Annotated[
        list[Path] | None, define_file("--table", help="One part of a table. Repeatable.")
    ] = None,
    split: Annotated[
        str | None, define_option("--split", "NAME", "rows or columns, if that is ambiguous.")
    ] = None,
    match_ids: Annotated[
        bool, Option("--match-ids", help="Match the files' ids privately, without a roster.")
    ] = False,
    ignore: Annotated[list[str] | None, define_column("--ignore", "A column to exclude.")] = None,
    categorical: Annotated[
        list[str] | None, define_column("--categorical", "A column of numeric category codes.")
    ] = None,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Try the protocol on this machine, which then sees everything.

    The members are member1, member2, ... in the order of the files. --labels-to also takes a file.

    \b
    Example:
      faircut secure local --edges a.csv --edges b.csv --edges c.csv --nodes nodes.csv \\
        --group gender -k 4 -o labels.csv
    """
    with open_invocation(as_json) as invocation:
        from faircut.service.secure import RunSummary

        result = secure.run_local(
            edges=edges or (),
            tables=tables or (),
            split=split,
            match_ids=match_ids,
            ignore=ignore or (),
            categorical=categorical or (),
            output=output,
            context=invocation.context,
            **parsing.to_arguments(),
            **terms.to_arguments(),
        )
        _exit_with_summary(invocation, RunSummary.from_result(result, output, None))


def _exit_with_summary(invocation: Invocation, summary: RunSummary) -> None:
    invocation.print_result(summary, _format_summary)
    if summary.run.bounds_met is False:
        raise typer.Exit(ExitStatus.CONSTRAINT_NOT_MET)
    if summary.run.converged is False:
        raise typer.Exit(ExitStatus.NOT_CONVERGED)


def _format_summary(summary: RunSummary) -> str:
    facts, lines = summary.run, ["The parties have your shares."]
    if facts.converged is not None:
        outcome = "converged after" if facts.converged else "did not converge within"
        lines = [f"The eigensolver {outcome} {facts.n_products:,} products."]
    if facts.bounds_met is not None:
        lines.append(f"The bounds were {'met' if facts.bounds_met else 'not met'}.")
    lines.append(
        f"Sent {facts.bytes_sent / 1e6:,.1f} MB in {facts.rounds:,} rounds and "
        f"{facts.seconds:,.1f} s."
    )
    if summary.output:
        lines.append(f"Wrote {summary.n_labels:,} labels to {summary.output}.")
    if summary.receipt:
        lines.append(f"The receipt is {summary.receipt}.")
    return "\n".join(lines)
