"""`faircut serve`: open the local web page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from faircut.cli import options
from faircut.cli.invocation import ExitStatus, print_stderr
from faircut.core.errors import InputError

if TYPE_CHECKING:
    from faircut.web.security import Credentials


def run_serve_command(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port. 0 selects a free one.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in the default browser.")] = True,
    data_directory: Annotated[
        Path | None,
        Option(metavar="DIRECTORY", help="Where to store projects, if not in the user's profile."),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Open a local web page that turns a spreadsheet into groups."""
    import threading
    import webbrowser

    import platformdirs

    from faircut.web.server import run_server

    data_directory = data_directory or platformdirs.user_data_path("faircut", appauthor=False)

    def announce_url(credentials: Credentials) -> None:
        print(credentials.url, flush=True)
        print_stderr(f"Projects are stored in {data_directory}. Press Ctrl-C to stop the server.")
        if browser:  # a text-mode browser blocks until it exits
            threading.Thread(
                target=webbrowser.open, args=[credentials.launch_url], daemon=True
            ).start()

    try:
        run_server(port, data_directory, jobs, announce_url)
    except (InputError, OSError) as error:
        print_stderr(f"error: {error}")
        raise Exit(ExitStatus.BAD_INPUT) from None
