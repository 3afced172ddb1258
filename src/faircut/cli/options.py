"""Options that several subcommands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from faircut.cli.parsers import parse_balance, reject_empty_text


def define_column(name: str, help: str) -> Any:
    return Option(name, metavar="COLUMN", callback=reject_empty_text, help=help)


def define_file(*names: str, help: str) -> Any:
    return Option(*names, metavar="FILE", callback=reject_empty_text, help=help)


def define_count(name: str, help: str, minimum: int = 1) -> Any:
    return Option(name, min=minimum, metavar="N", help=help)


def define_choice(name: str, choices: Sequence[str], help: str) -> Any:
    return Option(name, metavar="NAME", help=f"{help}: {', '.join(choices[:-1])} or {choices[-1]}.")


def define_balance(help: str) -> Any:
    return Option("--min-balance", parser=parse_balance, metavar="B", help=help)


Clusters = Annotated[
    int, Option("-k", "--clusters", min=1, metavar="K", help="The number of clusters.")
]
Output = Annotated[
    Path | None, define_file("-o", "--output", help="The labels: .csv, .tsv, .xlsx or .parquet.")
]
AppendColumns = Annotated[
    bool, Option("--append-columns", help="Write the input's own columns beside the labels.")
]
Report = Annotated[str | None, define_file("--report", help="Write a report, as one .html file.")]
Groups = Annotated[
    list[str] | None, define_column("--group", "A protected attribute. Repeat for several.")
]
IdColumn = Annotated[str | None, define_column("--id", "The ids, if not in the column 'id'.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row names the columns, if unclear."),
]
Seed = Annotated[int, define_count("--seed", "The random seed.", minimum=0)]
Jobs = Annotated[int | None, define_count("--jobs", "The number of threads. By default all cores.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]


@dataclass(frozen=True, kw_only=True)
class EdgeOptions:
    """The fields of ``io.EdgeColumns`` for an edge list."""

    source: Annotated[str | None, define_column("--source", "The source of each edge.")] = None
    target: Annotated[str | None, define_column("--target", "The target of each edge.")] = None
    weight: Annotated[
        str | None, define_column("--weight", "The edge weights. By default 'weight'.")
    ] = None
    unweighted: Annotated[bool, Option("--unweighted", help="Give every edge weight 1.")] = False
    header: Header = None
