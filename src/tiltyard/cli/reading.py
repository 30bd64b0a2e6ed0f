"""The commands that work from stored logs and results."""

from pathlib import Path
from typing import Annotated

import typer

from tiltyard import api
from tiltyard.cli import display, options, terminal

VERIFICATION_FAILED = 1

_Run = Annotated[Path, typer.Argument(metavar="RUN_DIR", help="The output folder of a run.")]
_Runs = Annotated[
    list[Path],
    typer.Argument(
        metavar="RUN_DIR...", help="The output folders of runs, or folders that hold them."
    ),
]


def verify(
    run: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|LOG",
            help="One log, or the folder of a run, a set of entrants, a tournament, a leaderboard "
            "or a contest's archive.",
        ),
    ],
    track: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Also check that the rules, tasks and seeds are those of this track.",
        ),
    ] = None,
    track_hash: Annotated[
        str | None,
        typer.Option(
            "--hash",
            metavar="HEX",
            help="Also check the rules, tasks and seeds against this hash from `tiltyard seal`.",
        ),
    ] = None,
    trajectory: Annotated[
        str | None,
        typer.Option(
            metavar="JSON",
            help="For a log that `evaluate_policy.py` wrote: the task that the script was given, "
            "or a file that holds it.",
        ),
    ] = None,
    receipt: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="For a contest's archive: check that it lists the upload with this receipt. You "
            "can repeat this option.",
        ),
    ] = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help="Also fail if a log from another engine version or platform replays differently.",
        ),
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
    """Check stored scores by replaying their logs.

    The command computes every score and rank again from the logged actions, without running any
    submission. If a file is damaged or missing, or a figure differs, it lists the problem and exits
    with status 1.

    With `--track`, repeat any overrides that the run was given, such as `--limit`.

    Example: `tiltyard verify run --track builder`
    """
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
    reward: Annotated[
        str,
        typer.Option(metavar="EXPR", help="The reward expression, such as `F1Change() - 0.01`."),
    ],
    track: options.EnvironmentTrack = None,
    json: options.Json = False,
) -> None:
    """Compute what a run's episodes would earn under another reward.

    The command replays the logs and prints the mean total reward, with the share of each term. It
    does not change the run or its score.

    Example: `tiltyard rescore run --reward "F1Change() - 0.01 * Steps()"`
    """
    with terminal.progress_bar("Replaying") as progress:
        rescoring = api.rescore(run, reward=reward, track=track, progress=progress)
    (terminal.show_json if json else display.show_rescoring)(rescoring)


def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="The first run, or a folder of runs.")],
    second: Annotated[
        Path, typer.Argument(metavar="B", help="The second run, or a folder of runs.")
    ],
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare this metric instead of the score.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show whether one run is better than another.

    The runs must have the same tasks and seeds, because they are compared episode by episode. The
    command prints the difference between A and B with its 95% confidence interval. Either side can
    be a folder of runs, such as one run for each training seed.

    Example: `tiltyard compare new_run old_run`
    """
    comparison = api.compare(first, second, metric=metric)
    (terminal.show_json if json else display.show_comparison)(comparison)


def leaderboard(
    runs: _Runs,
    output_dir: options.OutputDir,
    track: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Rank only runs of this track.")
    ] = None,
    allow_inexact: Annotated[
        bool,
        typer.Option(
            "--allow-inexact",
            help="Also rank runs from another engine version or platform that replay differently, "
            "by the score of the replay.",
        ),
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
    """Verify runs, and rank them by score.

    The command writes `leaderboard.html`, `leaderboard.csv` and `leaderboard.json`. A run that
    fails verification is listed with the cause and gets no rank, and the command then exits with
    status 1.

    Example: `tiltyard leaderboard runs --track class.toml --output-dir board`
    """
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
    runs: _Runs,
    output_dir: options.OutputDir,
    track: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The runs' track file. A built-in track needs none."
        ),
    ] = None,
    tasks: options.Tasks = None,
    opponent: options.Opponent = None,
    workers: options.Workers = None,
    sandbox: options.SandboxName = "auto",
    json: options.Json = False,
) -> None:
    """Find submissions that act alike on the same tasks.

    The command compares the logged actions of each pair of runs, and writes `copies.html`. A match
    tells you where to look, but does not prove that anyone copied. The page shows tasks, so do not
    give it to participants.

    Example: `tiltyard copies runs --track class.toml --output-dir copies`
    """
    flags = dict(locals())
    with terminal.progress_bar("Comparing") as progress:
        found = options.call(api.copies, flags, progress=progress)
    if json:
        terminal.show_json(found)
    else:
        display.show_copies(found, output_dir)


def export(
    run: _Run,
    minari: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Write the episodes as a Minari dataset with this id."),
    ] = None,
    npz: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the episodes as NumPy arrays to this file."),
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a table with one row for each episode to this file."
        ),
    ] = None,
    track: options.EnvironmentTrack = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run's episodes as a dataset or a table.

    A dataset holds observations, actions and rewards for offline learning. Logs hold only actions,
    so the command replays them to get the rest. Give at least one of `--minari`, `--npz` and
    `--csv`.

    Example: `tiltyard export run --npz episodes.npz`
    """
    flags = dict(locals())
    with terminal.progress_bar("Replaying") as progress:
        written = options.call(api.export, flags, progress=progress)
    terminal.show_written(written)


def _fail_on(problems: list[str]) -> None:
    if problems:
        display.show_problems(problems)
        raise typer.Exit(VERIFICATION_FAILED)
