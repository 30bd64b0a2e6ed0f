"""The commands that play episodes."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from tiltyard import api
from tiltyard.api.grading import evaluate_for_gradescope
from tiltyard.api.runs import run_folder
from tiltyard.cli import display, options, terminal
from tiltyard.core.errors import InputError, JudgeError


def demo(
    output_dir: Annotated[
        Path | None,
        typer.Option(
            "--output-dir",
            "-o",
            metavar="DIR",
            help="The folder to write to. The default is a new temporary folder.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Evaluate a built-in policy, to show what Tiltyard does.

    The policy builds 20 generated structures in the block builder. The command prints the score and
    writes a report. It downloads nothing.

    Example: `tiltyard demo --output-dir demo`
    """
    folder = output_dir or Path(tempfile.mkdtemp(prefix="tiltyard-demo-"))
    evaluate(
        folder, track="builder-oracle", baseline="oracle", limit=20, overwrite=overwrite, json=json
    )
    if not json:
        terminal.show_command("Write your own", "init", "my_agent", "--track", "builder")


def evaluate(
    output_dir: options.OutputDir,
    package: Annotated[
        list[Path] | None,
        typer.Option(
            "--package",
            "-p",
            metavar="DIR",
            help="The submission: a folder, zip or .tar.gz. You can list several.",
        ),
    ] = None,
    more_packages: Annotated[list[Path] | None, typer.Argument(metavar="DIR", hidden=True)] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A built-in policy to evaluate instead of a submission."),
    ] = None,
    track: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="The name of a built-in track, or a track's TOML file. A submission with "
            "`evaluate_policy.py` needs no track.",
        ),
    ] = None,
    opponent: options.Opponent = None,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    sandbox: options.SandboxName = "auto",
    singularity_image: options.Image = None,
    python: options.Python = None,
    allow_read: options.AllowRead = None,
    allow_env: options.AllowEnv = None,
    allow_gpus: options.AllowGpus = False,
    allow_network: options.AllowNetwork = False,
    playback: Annotated[
        bool, typer.Option(help="Include animations of up to three episodes in the report.")
    ] = True,
    gradescope: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Also write the grade to this file, in the format of Gradescope's `results.json`.",
        ),
    ] = None,
    grading: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="With `--gradescope`, a TOML file that says how many points a score earns.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Score a submission or a baseline on a track.

    The policy plays every episode of the track, and its actions are logged. The score comes from
    replaying those logs. The logs, the result and a report are written to `DIR/output`. With
    several submissions, each gets its own subfolder, and `DIR/entrants.csv` lists their scores.

    If the command is interrupted, run it again to resume.

    Example: `tiltyard evaluate --package my_agent --track builder --output-dir run`
    """
    flags = dict(locals())
    if more_packages and not package:
        raise InputError(f"put --package before {more_packages[0]}")
    packages = [*(package or ()), *(more_packages or ())]
    if (grading and not gradescope) or (gradescope and len(packages) > 1):
        raise InputError("--grading needs --gradescope, and --gradescope takes only one package")
    if len(packages) > 1 and baseline is None:
        _evaluate_entrants(packages, flags)
        return
    only = packages[0] if packages else None
    output_dir = run_folder(output_dir, only)
    with terminal.progress_bar("Playing") as progress:
        keywords = options.keywords_for(api.evaluate, flags, package=only, progress=progress)
        if gradescope:
            result = evaluate_for_gradescope(gradescope, grading, **keywords)
        else:
            result = api.evaluate(**keywords)
    if json:
        terminal.show_json(result)
        return
    display.show_result(result)
    display.show_first_failure(result)
    terminal.show_text(f"\nThe report is {output_dir / 'output' / 'report.html'}")
    check = ["verify", str(output_dir)]
    if result.rules.names_code:
        names = ("track", "opponent", "tasks", "split", "limit", "episodes", "seed")
        check += [f"--{name}={flags[name]}" for name in names if flags[name] is not None]
    terminal.show_command("Check the run", *check)
    track_flag = [f"--track={track}"] * result.rules.names_code
    terminal.show_command("Browse its episodes", "view", str(output_dir), *track_flag)


def _evaluate_entrants(packages: list[Path], flags: dict[str, Any]) -> None:
    with terminal.progress_bar("Playing") as progress:
        entries = options.call(api.evaluate_entrants, flags, packages=packages, progress=progress)
    if flags["json"]:
        terminal.show_json(entries)
    else:
        display.show_entries(entries)
        terminal.show_text(f"\nThe table is {flags['output_dir'] / 'entrants.csv'}")
    if failed := [entry.entrant for entry in entries if entry.status == "judge_failed"]:
        raise JudgeError(
            f"the judge failed on {', '.join(failed)}. Run the same command to try again"
        )
    if outdated := [entry.entrant for entry in entries if entry.status == "outdated"]:
        raise InputError(f"to replace the earlier runs of {', '.join(outdated)}, pass --overwrite")


def check(
    package: options.Package,
    track: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The name of a built-in track, or a track's TOML file."
        ),
    ] = None,
    opponent: options.Opponent = None,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = 5,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    sandbox: options.SandboxName = "auto",
    singularity_image: options.Image = None,
    python: options.Python = None,
    allow_read: options.AllowRead = None,
    allow_env: options.AllowEnv = None,
    allow_gpus: options.AllowGpus = False,
    allow_network: options.AllowNetwork = False,
    json: options.Json = False,
) -> None:
    """Check that a submission plays the same way twice.

    The policy plays the track's first tasks, and then plays them again in a new process and in the
    opposite order. If an episode differs, the command shows the first step that does, and exits
    with status 1. It writes no files.

    Example: `tiltyard check my_agent --track builder`
    """
    flags = dict(locals())
    with terminal.progress_bar("Playing") as progress:
        found = options.call(api.check, flags, progress=progress)
    (terminal.show_json if json else display.show_check)(found)
    raise typer.Exit(0 if found.repeats else 1)


def tournament(
    track: options.Track,
    packages: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PACKAGE...", help="The submissions: folders, zip or .tar.gz files."
        ),
    ] = None,
    output_dir: options.OutputDir = Path("tournament"),
    baseline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A built-in policy that also takes part. You can repeat this option.",
        ),
    ] = None,
    matches_per_entrant: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=options.whole_number,
            help="Give each entrant at least this many matches, instead of a full round robin.",
        ),
    ] = None,
    table: Annotated[
        str,
        typer.Option(
            metavar="pairs|mixed",
            help="How to fill the seats. With `pairs`, two entrants share all seats of a match. "
            "With `mixed`, each seat has its own entrant.",
        ),
    ] = "pairs",
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    sandbox: options.SandboxName = "auto",
    singularity_image: options.Image = None,
    python: options.Python = None,
    allow_read: options.AllowRead = None,
    allow_env: options.AllowEnv = None,
    allow_gpus: options.AllowGpus = False,
    allow_network: options.AllowNetwork = False,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Let submissions play against each other, and rate them.

    Each pair of entrants plays every episode of the track, once from each seat. The logs, the
    ratings and a page are written to `DIR/output`. If you run the command again with a new entrant,
    it plays only that entrant's matches.

    Example: `tiltyard tournament red blue --baseline scripted --track atari-pong -o cup`
    """
    flags = locals() | {"packages": packages or (), "baselines": baseline or ()}
    with terminal.progress_bar("Playing") as progress:
        progress = terminal.with_estimate(progress, "new matches")
        outcome = options.call(api.tournament, flags, progress=progress)
    if json:
        terminal.show_json(outcome)
    else:
        display.show_tournament(outcome)
        terminal.show_text(f"\nThe page is {output_dir / 'output' / 'tournament.html'}")
