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
        typer.Option("--output-dir", "-o", help="By default, a new temporary folder."),
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Judge a built-in agent on generated tasks. Needs no download."""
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
            "--package", "-p", metavar="DIR", help="A folder, zip or .tar.gz. More may follow."
        ),
    ] = None,
    more_packages: Annotated[list[Path] | None, typer.Argument(metavar="DIR", hidden=True)] = None,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="A built-in agent.")] = None,
    track: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="A built-in track, or a TOML file. A package with evaluate_policy.py needs none.",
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
    playback: Annotated[bool, typer.Option(help="Draw three episodes for the report.")] = True,
    gradescope: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write Gradescope's results.json.")
    ] = None,
    grading: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For that: the points for a score, in TOML.")
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Play submissions on a track, and score them by replay. The same command resumes."""
    flags = dict(locals())
    if more_packages and not package:
        raise InputError(f"put --package before {more_packages[0]}")
    packages = [*(package or ()), *(more_packages or ())]
    if (grading and not gradescope) or (gradescope and len(packages) > 1):
        raise InputError("--grading needs --gradescope, which takes one package")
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
    vouching = [f"--track={track}"] * result.rules.names_code
    terminal.show_command("Browse its episodes", "view", str(output_dir), *vouching)


def _evaluate_entrants(packages: list[Path], flags: dict[str, Any]) -> None:
    with terminal.progress_bar("Playing") as progress:
        entries = options.call(api.evaluate_entrants, flags, packages=packages, progress=progress)
    if flags["json"]:
        terminal.show_json(entries)
    else:
        display.show_entries(entries)
        terminal.show_text(f"\nThe table is {flags['output_dir'] / 'entrants.csv'}")
    if failed := [entry.entrant for entry in entries if entry.status == "judge_failed"]:
        raise JudgeError(f"the judge failed on {', '.join(failed)}. The same command tries again")
    if outdated := [entry.entrant for entry in entries if entry.status == "outdated"]:
        raise InputError(f"to replace the earlier runs of {', '.join(outdated)}, pass --overwrite")


def check(
    package: Annotated[Path, typer.Argument(metavar="PACKAGE", help="A folder, zip or .tar.gz.")],
    track: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="As for evaluate.")] = None,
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
    """Play a package twice, to see that its score repeats. Exits with 1 if the plays differ."""
    flags = dict(locals())
    with terminal.progress_bar("Playing") as progress:
        found = options.call(api.check, flags, progress=progress)
    (terminal.show_json if json else display.show_check)(found)
    raise typer.Exit(0 if found.repeats else 1)


def tournament(
    track: options.Track,
    packages: Annotated[list[Path] | None, typer.Argument(metavar="PACKAGE...")] = None,
    output_dir: options.OutputDir = Path("tournament"),
    baseline: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A built-in entrant. Can be repeated.")
    ] = None,
    matches_per_entrant: Annotated[
        int | None,
        typer.Option(metavar="N", parser=options.whole_number, help="In place of a round robin."),
    ] = None,
    table: Annotated[
        str,
        typer.Option(
            metavar="pairs|mixed", help="With mixed, each seat has an entrant of its own."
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
    """Let entrants play each other, with seats swapped, and rate them."""
    flags = locals() | {"packages": packages or (), "baselines": baseline or ()}
    with terminal.progress_bar("Playing") as progress:
        progress = terminal.with_estimate(progress, "new matches")
        outcome = options.call(api.tournament, flags, progress=progress)
    if json:
        terminal.show_json(outcome)
    else:
        display.show_tournament(outcome)
        terminal.show_text(f"\nThe page is {output_dir / 'output' / 'tournament.html'}")
