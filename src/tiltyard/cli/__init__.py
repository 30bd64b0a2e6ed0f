"""The `tiltyard` command."""

import atexit
import gc
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from tiltyard import __version__
from tiltyard.cli import contest, playing, reading, starting, watching
from tiltyard.cli.terminal import show_text
from tiltyard.core.errors import InputError, TiltyardError

BAD_INPUT, JUDGE_FAILED = 2, 3

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start": (
        playing.demo,
        starting.init,
        playing.check,
        watching.play,
        starting.tracks,
        starting.doctor,
    ),
    "Judge": (playing.evaluate, playing.tournament, reading.verify, starting.seal),
    "Contests": (contest.serve, contest.submit),
    "Results": (
        watching.view,
        reading.compare,
        reading.leaderboard,
        reading.copies,
        reading.rescore,
        reading.export,
    ),
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.add_typer(contest.app, name="contest", rich_help_panel="Contests")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _tiltyard(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Show Tiltyard's version and exit."),
    ] = False,
) -> None:
    """Fast reinforcement-learning environments, and a judge whose scores anyone can replay.

    To see it work, run `tiltyard demo`. Each command explains itself with `--help`.

    The exit status is 0 on success, 1 if a verification fails, 2 for bad input, and 3 if Tiltyard
    or the machine fails.
    """


def _stop(number: int, _: object) -> NoReturn:
    """Exit through an exception, so that workers stop and temporary folders are removed."""
    resumes = " The same command resumes a run." * bool(
        {"evaluate", "tournament"} & set(sys.argv[1:2])
    )
    print(f"\nStopped.{resumes}", file=sys.stderr)
    sys.exit(128 + number)


def main() -> None:
    """Run the command line, and turn errors into a message and an exit status."""
    warnings.showwarning = lambda message, *_, **__: show_text(
        f"warning: {message}", "yellow", stderr=True
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    atexit.register(gc.freeze)  # Collecting Numba's objects would delay the exit by 0.3 s.
    try:
        app(prog_name="tiltyard")
    except TiltyardError as error:
        show_text(f"error: {error}", "red", stderr=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else JUDGE_FAILED)
    except Exception:
        heading = "error: Tiltyard itself has failed. Please report this."
        show_text(f"{heading}\n{traceback.format_exc()}", "red", stderr=True)
        sys.exit(JUDGE_FAILED)
