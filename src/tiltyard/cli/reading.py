"""The commands that work from stored logs and results."""

from pathlib import Path
from typing import Annotated

import typer

from tiltyard import api
from tiltyard.cli import display, options, terminal

VERIFICATION_FAILED = 1

_Run = Annotated[Path, typer.Argument(metavar="RUN_DIR")]


def verify(
    run: Annotated[Path, typer.Argument(metavar="DIR|LOG")],
    track: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Also check against this track.")
    ] = None,
    track_hash: Annotated[
        str | None,
        typer.Option("--hash", metavar="HEX", help="Also check against a track's published hash."),
    ] = None,
    trajectory: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="For a script's log: its task, or a file with it."),
    ] = None,
    receipt: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="For a contest's archive: an upload that it must list."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail if a log from elsewhere drifts in replay.")
    ] = False,
    opponent: options.Opponent = None,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    json: options.Json = False,
) -> None:
    """Replay a log, or all logs behind a folder's scores. Exits with 1 if anything is wrong."""
    flags = dict(locals())
    with terminal.progress_bar("Replaying") as progress:
        record = options.call(api.verify, flags, receipts=receipt or (), progress=progress)
    if strict and not record.verified and not record.problems:
        record = record.with_problems(["logs drifted in replay, which --strict does not allow"])
    if json:
        terminal.show_json(record)
    elif not record.problems:
        display.show_audited(record, against_track=bool(track or track_hash or trajectory))
    _fail_on(record.problems)


def rescore(
    run: _Run,
    reward: Annotated[str, typer.Option(metavar="EXPR", help='As in "F1Change() - 0.01".')],
    track: options.VouchingTrack = None,
    json: options.Json = False,
) -> None:
    """Replay a run under another reward. Its score stays as it is."""
    with terminal.progress_bar("Replaying") as progress:
        rescoring = api.rescore(run, reward=reward, track=track, progress=progress)
    (terminal.show_json if json else display.show_rescoring)(rescoring)


def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="A run, or a folder of runs.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="The same.")],
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare a metric, and not the score.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Pair two runs, or two sets of runs, and show how much better A does than B."""
    comparison = api.compare(first, second, metric=metric)
    (terminal.show_json if json else display.show_comparison)(comparison)


def leaderboard(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN_DIR...")],
    output_dir: options.OutputDir,
    track: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Rank only runs of this track.")
    ] = None,
    allow_inexact: Annotated[
        bool, typer.Option("--allow-inexact", help="Rank a run that drifts, by its replay's score.")
    ] = False,
    opponent: options.Opponent = None,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    json: options.Json = False,
) -> None:
    """Verify and rank runs. Exits with 1 if one of them gets no rank."""
    flags = dict(locals())
    with terminal.progress_bar("Verifying") as progress:
        board = options.call(api.leaderboard, flags, progress=progress)
    if json:
        terminal.show_json(board)
    else:
        display.show_leaderboard(board)
        display.show_notes(board)
        terminal.show_text(f"\nThe page is {output_dir / 'leaderboard.html'}")
    _fail_on([f"{each.run}: {each.problem}" for each in board.standings if each.problem])


def copies(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN_DIR...")],
    output_dir: options.OutputDir,
    track: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Their track, unless it is built in.")
    ] = None,
    tasks: options.Tasks = None,
    opponent: options.Opponent = None,
    workers: options.Workers = None,
    sandbox: options.SandboxName = "auto",
    json: options.Json = False,
) -> None:
    """Find the entrants that act alike on the same tasks. It is a hint, and no verdict."""
    flags = dict(locals())
    with terminal.progress_bar("Comparing") as progress:
        found = options.call(api.copies, flags, progress=progress)
    if json:
        terminal.show_json(found)
    else:
        display.show_copies(found, output_dir)


def export(
    run: _Run,
    minari: Annotated[str | None, typer.Option(metavar="ID", help="A new Minari dataset.")] = None,
    npz: Annotated[Path | None, typer.Option(metavar="FILE", help="The same as arrays.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="The episode table.")] = None,
    track: options.VouchingTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run as offline data. Observations are rebuilt by replay."""
    flags = dict(locals())
    with terminal.progress_bar("Replaying") as progress:
        written = options.call(api.export, flags, progress=progress)
    terminal.show_written(written)


def _fail_on(problems: list[str]) -> None:
    if problems:
        display.show_problems(problems)
        raise typer.Exit(VERIFICATION_FAILED)
