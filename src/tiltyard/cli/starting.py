"""The commands that come before any run."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from tiltyard import api
from tiltyard.cli import display, options, terminal


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], track: options.Track) -> None:
    """Write a submission that runs."""
    terminal.show_written(api.init(folder, track=track))
    terminal.show_command(
        "Judge it", "evaluate", "--package", str(folder), "--track", track, "--output-dir", "run"
    )


def tracks() -> None:
    """List the built-in tracks."""
    terminal.show_table(api.tracks().items())


def seal(
    track: options.Track,
    opponent: options.Opponent = None,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
) -> None:
    """Print the hash of all that decides a score on a track, to publish before a contest."""
    with redirect_stdout(sys.stderr):
        sealed = options.call(api.seal, locals())
    typer.echo(sealed)


def doctor(
    singularity_image: options.Image = None,
    workers: options.Workers = None,
    track: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="For its limit on cores.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show the versions in use, which worlds and sandboxes work, and whether the workers fit."""
    diagnosis = options.call(api.doctor, locals(), workers=1 if workers is None else workers)
    (terminal.show_json if json else display.show_diagnosis)(diagnosis)
