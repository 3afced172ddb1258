"""`faircut secure init`, `study` and `estimate`: the subcommands that read no member's data."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from faircut import io, secure
from faircut.cli import options
from faircut.cli.flattening import flatten_options
from faircut.cli.input_options import DialectOptions
from faircut.cli.invocation import open_invocation
from faircut.cli.options import define_file
from faircut.cli.secure.options import StudyFile, TermOptions, define_option
from faircut.cli.terminal import format_table
from faircut.core.errors import InputError


def run_init_command(
    name: Annotated[str, Argument(metavar="NAME", help="Your name in studies.")],
    address: Annotated[
        str | None, define_option("--address", "HOST:PORT", "Where you listen, if you compute.")
    ] = None,
    directory: Annotated[
        Path, define_option("--folder", "DIRECTORY", "Where to write the two files.")
    ] = Path(),
) -> None:
    """Create your private key and your public card."""
    with open_invocation(False) as invocation:
        secure.create_identity(name, address, directory)
        stem = directory / name
        text = f"Keep {stem}.key to yourself.\nSend {stem}.card to whoever writes the study."
        invocation.print_result(text, str)


@flatten_options
def run_study_command(
    parties: Annotated[
        list[Path], define_option("--party", "CARD", "A member that computes. Give three.")
    ],
    terms: TermOptions,
    dialect: DialectOptions,
    output: Annotated[Path, define_file("-o", "--output", help="The .json file to write.")],
    members: Annotated[
        list[Path] | None, define_option("--member", "CARD", "One that only supplies or receives.")
    ] = None,
    nodes: Annotated[
        str | None, define_file("--nodes", help="The roster. Only its digest is stored.")
    ] = None,
    id_column: options.IdColumn = None,
    ids: Annotated[
        list[str] | None,
        define_option("--ids", "MEMBER=CAP", "Instead of a roster: a member's cap on ids."),
    ] = None,
    edges: Annotated[
        list[str] | None, define_option("--edges", "MEMBER=CAP", "A member's cap on edges.")
    ] = None,
    max_weight: Annotated[
        float | None, define_option("--max-weight", "W", "The limit, if edges have weights.")
    ] = None,
    groups: Annotated[
        list[str] | None,
        define_option("--groups", "MEMBER=N", "A member's attribute with N groups. Repeatable."),
    ] = None,
    rows: Annotated[
        list[str] | None, define_option("--rows", "MEMBER=N", "A member's rows of a table.")
    ] = None,
    group_names: Annotated[
        list[str] | None,
        define_option("--group-names", "A,B", "An attribute, in a split by rows. Repeatable."),
    ] = None,
    numbers: Annotated[
        list[str] | None, define_option("--number", "COLUMN[@MEMBER][=LIMIT]", "A numeric column.")
    ] = None,
    categories: Annotated[
        list[str] | None,
        define_option("--category", "COLUMN[@MEMBER]=A,B", "A categorical column."),
    ] = None,
) -> None:
    """Write the study file that all members will share.

    \b
    Example:
      faircut secure study --party a.card --party b.card --party c.card --nodes roster.csv \\
        --edges a=5000 --edges b=8000 --groups c=2 -k 4 -o study.json
    """
    with open_invocation(False) as invocation:
        from faircut.service.secure import create_study

        roster = io.GraphSource(
            nodes=nodes, columns=io.NodeColumns(id=id_column), options=dialect.create_options()
        )
        description = create_study(
            output,
            parties,
            members or (),
            roster,
            invocation.context,
            ids=_parse_single_counts("--ids", ids),
            edges=_parse_single_counts("--edges", edges),
            max_weight=max_weight,
            rows=_parse_single_counts("--rows", rows),
            columns=[*map(_parse_number, numbers or ()), *map(_parse_category, categories or ())],
            groups=_parse_counts("--groups", groups),
            group_names=[list(filter(None, _parse_items(text))) for text in group_names or ()],
            **terms.to_arguments(),
        )
        invocation.print_result(
            f"{description}\nSend {output} to every member. Each must check it with its own key, "
            "and then\nconfirm the fingerprint directly with each of the three parties.",
            str,
        )


def _parse_counts(option: str, entries: list[str] | None) -> dict[str, list[int]]:
    counts = defaultdict(list)
    for entry in entries or ():
        name, _, count = entry.partition("=")
        if not count.isdecimal() or len(count) > 15 or int(count) == 0:
            raise InputError(f"{option} must be MEMBER=N with a positive N; got {entry!r}.")
        counts[name].append(int(count))
    return dict(counts)


def _parse_single_counts(option: str, entries: list[str] | None) -> dict[str, int]:
    counts = _parse_counts(option, entries)
    if len(counts) < len(entries or ()):
        raise InputError(f"{option} must be given once per member; got {entries}.")
    return {name: count for name, (count,) in counts.items()}


def _parse_items(text: str) -> list[str]:
    return [item.strip() for item in next(csv.reader([text.replace("\n", " ")]), [])]


def _create_column(reference: str, **fields: Any) -> secure.Column:
    name, separator, holder = reference.rpartition("@")
    return secure.Column(
        name if separator else reference, holder=holder if separator else None, **fields
    )


def _parse_number(entry: str) -> secure.Column:
    reference, separator, limit = entry.partition("=")
    try:
        return _create_column(reference, **({"limit": float(limit)} if separator else {}))
    except ValueError:
        raise InputError(f"The limit in --number {entry!r} is not a number.") from None


def _parse_category(entry: str) -> secure.Column:
    reference, _, items = entry.partition("=")
    if not items:
        raise InputError(f"List the categories, as in --category {reference}=red,green.")
    return _create_column(reference, categories=tuple(_parse_items(items)))


@dataclass(frozen=True)
class _Estimate:
    forecasts: list[Any]


def run_estimate_command(
    path: StudyFile,
    round_trip: Annotated[float, define_option("--round-trip", "MS", "Between two parties.")] = 20,
    bandwidth: Annotated[
        float, define_option("--bandwidth", "MBIT/S", "Of each party's link.")
    ] = 100,
    as_json: options.Json = False,
) -> None:
    """Predict traffic, rounds, memory and time from the study alone."""
    with open_invocation(as_json) as invocation:
        study = secure.read_study(path)
        forecasts = secure.estimate(study, round_trip, bandwidth, context=invocation.context)
        invocation.print_result(_Estimate(forecasts), _format_estimate)


def _format_estimate(estimate: _Estimate) -> str:
    def format_costs(forecast: secure.Forecast | None) -> list[str]:
        if forecast is None:
            return []
        traffic, seconds = f"{forecast.traffic / 1e6:,.0f} MB", f"{forecast.seconds:,.0f} s"
        return [traffic, f"{forecast.rounds:,}", seconds, *format_costs(forecast.if_skewed)]

    first = estimate.forecasts[0]
    header = ["Products", "Traffic", "Rounds", "Time"]
    header += ["Traffic if skewed", "Rounds", "Time"] * bool(first.if_skewed)
    rows = [[f"{each.n_products:,}", *format_costs(each)] for each in estimate.forecasts]
    return (
        f"{format_table([header, *rows])}\n"
        "The data determines the row: distinct clusters stop at the first, and the social\n"
        "networks tested by the third. Traffic is that of all members together.\n"
        f"A party needs about {first.memory / 1e6:,.0f} MB of memory."
    )
