"""Options that several secure subcommands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faircut import io
from faircut.cli import options
from faircut.cli.input_options import DialectOptions
from faircut.cli.options import define_count, define_file
from faircut.cli.parsers import parse_balance
from faircut.service.requests import DEFAULT_SEED

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
KeyFile = Annotated[Path, define_file("--key", help="Your private key.")]


def define_option(name: str, metavar: str, help: str) -> Any:
    return Option(name, metavar=metavar, help=help)


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    """Parameters of ``draft_study`` that `study` and `local` share."""

    k: options.Clusters
    labels_to: Annotated[
        list[str] | None,
        define_option("--labels-to", "MEMBER", "A recipient of the labels. Repeatable."),
    ] = None
    max_union: Annotated[
        int | None, define_count("--max-union", "With private matching: a cap on distinct ids.")
    ] = None
    group_privacy: Annotated[
        str,
        define_option(
            "--group-privacy",
            "NAME",
            "auto: differential privacy if a recipient does not hold the groups. Or none.",
        ),
    ] = "auto"
    epsilon: Annotated[
        float | None, define_option("--epsilon", "E", "The privacy loss. By default 1.")
    ] = None
    delta: Annotated[
        float | None, define_option("--delta", "D", "Its failure probability. By default 1e-6.")
    ] = None
    min_balance: Annotated[
        Any,
        Option(
            "--min-balance",
            parser=lambda text: text if text == "auto" else parse_balance(text),
            metavar="B",
            help="The balance to guarantee, or 'none'. By default 0.8 if there are groups.",
            show_default=False,
        ),
    ] = "auto"
    min_size: Annotated[
        int | None, define_count("--min-size", "The minimum cluster size. By default 10.")
    ] = None
    open_unmet: Annotated[
        bool, Option("--open-unmet", help="Open the labels even if the bounds are not met.")
    ] = False
    open_unconverged: Annotated[
        bool, Option("--open-unconverged", help="Open the labels even without convergence.")
    ] = False
    laplacian: Annotated[
        str, define_option("--laplacian", "NAME", "auto, normalized or regularized.")
    ] = "auto"
    most_products: Annotated[
        int | None, define_count("--max-products", "The eigensolver's limit on matrix products.")
    ] = None
    seed: Annotated[
        int, define_count("--seed", "For public choices, never for shares or noise.", minimum=0)
    ] = DEFAULT_SEED
    timeout: Annotated[
        float | None,
        define_option("--timeout", "SECONDS", "For an unresponsive party. By default 60."),
    ] = None

    def to_arguments(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {"min_balance": self.min_balance}


@dataclass(frozen=True, kw_only=True)
class ParsingOptions:
    """How to read a member's files."""

    nodes: Annotated[
        Path | None, define_file("--nodes", help="The roster or, with private matching, own ids.")
    ] = None
    groups: options.Groups = None
    id_column: options.IdColumn = None
    edge_columns: options.EdgeOptions
    missing: Annotated[
        list[str] | None, define_option("--missing", "TEXT", "A marker of a missing number.")
    ] = None
    dialect: DialectOptions

    def to_arguments(self) -> dict[str, Any]:
        """Return the arguments that ``Files`` and ``run_local`` share."""
        return {
            "nodes": self.nodes,
            "group": self.groups,
            "id_column": self.id_column,
            "edge_columns": io.EdgeColumns(**vars(self.edge_columns)),
            "missing": self.missing or (),
            "options": self.dialect.create_options(),
        }


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """A member's own data."""

    edges: Annotated[Path | None, define_file("--edges", help="Your edges.")] = None
    table: Annotated[Path | None, define_file("--table", help="Your rows or columns.")] = None
    parsing: ParsingOptions

    def create_files(self) -> Any:
        from faircut.secure import Files

        return Files(edges=self.edges, table=self.table, **self.parsing.to_arguments())
