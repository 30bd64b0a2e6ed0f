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
    typer.Option(
        metavar="N",
        parser=options.whole_number,
        help="The port to listen on. The default is any free port.",
    ),
]
_NoBrowser = Annotated[
    bool, typer.Option("--no-browser", help="Print the address without opening a browser.")
]


def view(
    context: typer.Context,
    log: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|LOG", help="One log, or a folder with runs, tournaments or leaderboards."
        ),
    ],
    output_dir: Annotated[
        Path,
        typer.Option(
            "--output-dir",
            "-o",
            metavar="DIR",
            help="The folder for a log's page and animation, or for a folder's static site.",
        ),
    ] = Path(),
    track: options.EnvironmentTrack = None,
    port: _Port = None,
    no_browser: _NoBrowser = False,
    reveal: Annotated[
        bool,
        typer.Option(
            "--reveal", help="Include the tasks and episodes of hidden tracks in a static site."
        ),
    ] = False,
    playback: Annotated[
        bool, typer.Option(help="Include the animations of episodes in a static site.")
    ] = True,
) -> None:
    """Watch episodes in the browser.

    Given a folder, the command serves the viewer on this machine until you press Ctrl-C. With
    `--output-dir`, it writes the same pages as a static site instead. Given one log, it writes a
    page that plays the episode, and a GIF if the world has pictures.

    Example: `tiltyard view run`
    """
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
            while not threading.Event().wait(1):  # On Windows, a longer wait would delay Ctrl-C.
                pass
        except SystemExit:
            return


def play(
    track: options.Track,
    output_dir: Annotated[
        Path | None,
        typer.Option(
            "--output-dir",
            "-o",
            metavar="DIR",
            help="The folder to write to. The default is a new folder, `play-N`.",
        ),
    ] = None,
    name: Annotated[
        str, typer.Option(metavar="TEXT", help="The name under which your episodes are logged.")
    ] = "person",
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
    """Play a track yourself, in the browser.

    You can play the builder, the Atari games, and any environment with at most 10 discrete actions.
    Your episodes are saved as an ordinary run, which you can view, verify and export.

    Example: `tiltyard play --track atari-pong`
    """
    unused = (path for number in range(1, 10**6) if not (path := Path(f"play-{number}")).exists())
    request = Request.of(locals() | {"output_dir": output_dir or next(unused)})
    result = people.play(
        request, name, port or 0, lambda address: _open(address, "The game", no_browser=no_browser)
    )
    display.show_result(result)
    terminal.show_command("\nWatch it", "view", str(request.output_dir))


def _open(address: str, what: str, *, no_browser: bool) -> None:
    terminal.show_text(f"{what} is at {address}\nPress Ctrl-C to stop.")
    if not no_browser:  # Opening a text-mode browser would block, so use a thread.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
