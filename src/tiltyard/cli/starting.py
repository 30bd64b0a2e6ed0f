"""The commands that come before any run."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from tiltyard import api
from tiltyard.cli import display, options, terminal


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder for the new submission.")
    ],
    track: options.Track,
) -> None:
    """Create a starter submission for a track.

    The submission works as it is, so you can evaluate it at once and then edit it. The command
    never replaces an existing file.

    Example: `tiltyard init my_agent --track builder`
    """
    terminal.show_written(api.init(folder, track=track))
    terminal.show_command(
        "Judge it", "evaluate", "--package", str(folder), "--track", track, "--output-dir", "run"
    )


def tracks() -> None:
    """List the built-in tracks.

    A track says what is played and how it is scored. Pass a name from this list to `--track`.

    Example: `tiltyard tracks`
    """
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
    """Print a track's hash, to publish before a contest.

    The hash covers the rules, limits, opponent, tasks and seed, but reveals none of them. After the
    contest, anyone can pass it to `tiltyard verify --hash` to check that they did not change. Give
    the same overrides that you will give to `tiltyard evaluate`.

    Example: `tiltyard seal --track class.toml`
    """
    with redirect_stdout(sys.stderr):
        sealed = options.call(api.seal, locals())
    typer.echo(sealed)


def doctor(
    singularity_image: options.Image = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=options.whole_number,
            help="Check that this machine has enough cores for this many workers.",
        ),
    ] = None,
    track: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="In that check, give each worker as many cores as this track does.",
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Show which worlds and sandboxes work on this machine.

    The command also prints the versions in use, and says what to install for anything that does not
    work. It tests Apptainer only if you give it an image.

    Example: `tiltyard doctor --workers 4`
    """
    diagnosis = options.call(api.doctor, locals(), workers=1 if workers is None else workers)
    (terminal.show_json if json else display.show_diagnosis)(diagnosis)
