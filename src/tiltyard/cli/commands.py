"""Thin commands over the API."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from tiltyard import __version__, api
from tiltyard.cli import display

VERIFICATION_FAILED = 1

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _count(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a whole number") from None


Track = Annotated[str, typer.Option(metavar="NAME|FILE", help="A built-in track, or a TOML file.")]
Tasks = Annotated[Path | None, typer.Option(help="Tasks to use in place of the track's.")]
Split = Annotated[str | None, typer.Option(help="Use only the tasks of train, val or test.")]
Limit = Annotated[
    int | None, typer.Option(metavar="TASKS", parser=_count, help="Use only the first tasks.")
]
Episodes = Annotated[
    int | None, typer.Option(metavar="PER_TASK", parser=_count, help="Episodes for each task.")
]
Seed = Annotated[str | None, typer.Option(metavar="N", help="The master seed.")]
Workers = Annotated[int, typer.Option(metavar="N", parser=_count, help="Episodes to run at once.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _tiltyard(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Fast reinforcement-learning environments, and a judge whose scores anyone can replay."""


@app.command()
def demo(
    output_dir: Annotated[
        Path | None,
        typer.Option(help="Where to write the run. By default, a new temporary folder."),
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Judge a built-in agent on generated tasks. Needs no download."""
    folder = output_dir or Path(tempfile.mkdtemp(prefix="tiltyard-demo-"))
    evaluate("builder-oracle", folder, baseline="oracle", limit=20, overwrite=overwrite, json=json)
    if not json:
        display.show_next_steps(("init", "my_agent", "--track", "builder"), title="Write your own")


@app.command()
def evaluate(
    track: Track,
    output_dir: Annotated[Path, typer.Option("--output-dir", "-o", help="Where to write the run.")],
    package: Annotated[
        Path | None, typer.Option("--package", "-p", help="A folder or zip with policy.py.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="A built-in agent.")] = None,
    opponent: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="Who plays the other seats, if any.")
    ] = None,
    tasks: Tasks = None,
    split: Split = None,
    limit: Limit = None,
    episodes: Episodes = None,
    seed: Seed = None,
    workers: Workers = 1,
    sandbox: Annotated[
        str, typer.Option(metavar="auto|bubblewrap|landlock|none", help="How to confine packages.")
    ] = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Play a submission on a track, and score it by replay."""
    with display.progress_bar("Playing") as progress:
        result = api.evaluate(
            track=track,
            output_dir=output_dir,
            package=package,
            baseline=baseline,
            opponent=opponent,
            tasks=tasks,
            split=split,
            limit=limit,
            episodes=episodes,
            seed=seed,
            workers=workers,
            sandbox=sandbox,
            overwrite=overwrite,
            progress=progress,
        )
    if json:
        typer.echo(result.to_json(), nl=False)
        return
    display.show_result(result)
    display.show_first_failure(result)
    display.show_next_steps(("verify", str(output_dir)), title="Check the run")


@app.command()
def verify(
    run: Annotated[Path, typer.Argument(metavar="RUN_DIR|LOG")],
    track: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Also check against this track.")
    ] = None,
    tasks: Tasks = None,
    split: Split = None,
    limit: Limit = None,
    episodes: Episodes = None,
    seed: Seed = None,
    workers: Workers = 1,
    json: Json = False,
) -> None:
    """Replay a run or a log, and check every score. Exits with 1 if anything is wrong."""
    with display.progress_bar("Replaying") as progress:
        result = api.verify(
            run,
            track=track,
            tasks=tasks,
            split=split,
            limit=limit,
            episodes=episodes,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    if json:
        typer.echo(result.to_json(), nl=False)
    elif not result.problems:
        display.show_result(result)
        display.show_scope(result, against_track=track is not None)
    if result.problems:
        display.show_problems(result.problems)
        raise typer.Exit(VERIFICATION_FAILED)


@app.command()
def rescore(
    run: Annotated[Path, typer.Argument(metavar="RUN_DIR")],
    reward: Annotated[str, typer.Option(metavar="EXPR", help='As in "F1Change() - 0.01".')],
    json: Json = False,
) -> None:
    """Replay a run under another reward. Its score stays as it is."""
    with display.progress_bar("Replaying") as progress:
        rescoring = api.rescore(run, reward=reward, progress=progress)
    if json:
        typer.echo(rescoring.to_json(), nl=False)
    else:
        display.show_rescoring(rescoring)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], track: Track) -> None:
    """Write a submission that runs."""
    display.show_text(f"Wrote {' and '.join(map(str, api.init(folder, track=track)))}.")
    command = ("evaluate", "--package", str(folder), "--track", track, "--output-dir", "run")
    display.show_next_steps(command, title="Judge it")


@app.command()
def tracks() -> None:
    """List the built-in tracks."""
    display.show_table(api.tracks().items())
