"""The commands that open a browser."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from tiltyard import api
from tiltyard.api import people
from tiltyard.api.request import Request
from tiltyard.api.viewing import serving
from tiltyard.cli import display, options, terminal
from tiltyard.core.errors import InputError

_Port = Annotated[
    int | None,
    typer.Option(metavar="N", parser=options.whole_number, help="By default, any free port."),
]
_NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]


def view(
    context: typer.Context,
    log: Annotated[Path, typer.Argument(metavar="DIR|LOG")],
    output_dir: Annotated[
        Path,
        typer.Option(
            "--output-dir",
            "-o",
            metavar="DIR",
            help="Where to write a log's page, or a static site.",
        ),
    ] = Path(),
    track: options.VouchingTrack = None,
    port: _Port = None,
    no_browser: _NoBrowser = False,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Let a static site show hidden tasks and episodes.")
    ] = False,
    playback: Annotated[bool, typer.Option(help="Let a static site play its episodes.")] = True,
) -> None:
    """Browse the episodes of a folder of runs, or write a page that plays one log."""
    flags = dict(locals())
    if not log.exists():
        raise InputError(f"{log}: no such folder or log")
    source = context.get_parameter_source("output_dir")
    if not log.is_dir() or (source and source.name != "DEFAULT"):
        with terminal.progress_bar("Writing") as progress:
            written = options.call(api.view, flags, progress=progress)
        terminal.show_written(written)
        return
    with serving(log, track, port or 0) as address:
        _open(address, "The viewer", no_browser=no_browser)
        try:
            while not threading.Event().wait(1):  # On Windows, a longer wait would hold Ctrl-C up.
                pass
        except SystemExit:
            return


def play(
    track: options.Track,
    output_dir: Annotated[
        Path | None,
        typer.Option("--output-dir", "-o", metavar="DIR", help="By default, a new one: play-N."),
    ] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="Your name in the logs.")] = "person",
    opponent: options.Opponent = None,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = 1,
    episodes: options.Episodes = 1,
    seed: options.Seed = None,
    sandbox: options.SandboxName = "auto",
    overwrite: options.Overwrite = False,
    port: _Port = None,
    no_browser: _NoBrowser = False,
) -> None:
    """Play the builder or an Atari game yourself. It is saved as an ordinary run."""
    unused = (path for number in range(1, 10**6) if not (path := Path(f"play-{number}")).exists())
    request = Request.of(locals() | {"output_dir": output_dir or next(unused)})
    result = people.play(
        request, name, port or 0, lambda address: _open(address, "The game", no_browser=no_browser)
    )
    display.show_result(result)
    terminal.show_command("\nWatch it", "view", str(request.output_dir))


def _open(address: str, what: str, *, no_browser: bool) -> None:
    terminal.show_text(f"{what} is at {address}\nPress Ctrl-C to stop.")
    if not no_browser:  # A browser in the terminal would not return.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
