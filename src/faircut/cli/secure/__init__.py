"""`faircut secure`: cluster data that is distributed among several organizations."""

import typer

from faircut.cli.secure import run_commands, setup_commands

app = typer.Typer(
    help="Cluster several organizations' data without pooling it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command("init")(setup_commands.run_init_command)
app.command("study")(setup_commands.run_study_command)
app.command("check")(run_commands.run_check_command)
app.command("run")(run_commands.run_member_command)
app.command("estimate")(setup_commands.run_estimate_command)
app.command("local")(run_commands.run_local_command)
