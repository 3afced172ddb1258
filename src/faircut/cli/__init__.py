"""The ``faircut`` command, which parses options and prints results.

Subcommands import the library inside their functions, so that their ``--help`` stays fast.
"""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import faircut

# For each subcommand: its function or Typer application, and its line in ``faircut --help``.
SUBCOMMANDS = {
    "graph": ("cluster:run_graph_command", "Cluster a network, or form classes and teams."),
    "table": ("cluster:run_table_command", "Cluster the rows of a table."),
    "sweep": ("sweep:run_sweep_command", "Compare numbers of clusters and bounds on the balance."),
    "predict": ("predict:run_predict_command", "Assign new rows with a saved model."),
    "audit": ("audit:run_audit_command", "Check any clustering against the rules that you state."),
    "serve": ("serve:run_serve_command", "Open a local web page that does all of this."),
    "secure": ("secure:app", "Cluster several organizations' data without pooling it."),
    "generate": ("generate:run_generate_command", "Write a random network with planted clusters."),
    "demo": ("demo:run_demo_command", "Show plain beside fair clustering on a random network."),
}


class _Subcommands(Mapping[str, Any]):
    """Imports and builds a subcommand on access. Building all of them would double start-up."""

    def __getitem__(self, name: str) -> Any:
        target = pkgutil.resolve_name(f"{__name__}.{SUBCOMMANDS[name][0]}")
        parent = typer.Typer(rich_markup_mode=None)
        if isinstance(target, typer.Typer):
            parent.add_typer(target, name=name)
        else:
            parent.command(name)(target)
        return typer.main.get_group(parent).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(SUBCOMMANDS)

    def __len__(self) -> int:
        return len(SUBCOMMANDS)


class _LazyGroup(TyperGroup):
    def __init__(self, **arguments: Any) -> None:
        arguments["commands"] = _Subcommands()
        super().__init__(**arguments)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, text) for name, (_, text) in SUBCOMMANDS.items()])


app = typer.Typer(
    cls=_LazyGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    # A traceback with local variables would show the user's data.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("faircut", faircut.__version__)
        raise typer.Exit


@app.callback()
def _define_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fair clustering of networks and tables: every cluster mirrors the population."""


def main() -> None:
    """Run the command with the process's arguments."""
    app(prog_name="faircut")
