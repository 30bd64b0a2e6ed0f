"""The functions that play episodes. Each starts its own judge, and closes it at the end."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.api.runs import judge_entrants, judge_run, run_request
from tiltyard.api.tournaments import judge_tournament
from tiltyard.core.errors import InputError, require_count, require_list, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Progress
from tiltyard.core.world import Choices, Policy
from tiltyard.judge.entrants.entrant import PolicyFactory
from tiltyard.judge.entrants.names import distinct_names
from tiltyard.results import Entry, Result, Tournament
from tiltyard.results.store import Store
from tiltyard.results.tournaments import Table
from tiltyard.sandbox import Grants


def evaluate(
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    package: StrPath | None = None,
    baseline: str | None = None,
    policy: Policy | PolicyFactory | None = None,
    options: Choices | None = None,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    overwrite: bool = False,
    playback: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Play a policy on a track, score each episode by replaying its log, and write the run.

    Give exactly one of `package`, `baseline` and `policy`. If the policy fails in an episode, the
    result records that, and no error is raised. If `output_dir` holds an interrupted run with the
    same settings, it is resumed.

    Args:
        output_dir: The run is written to the subfolder `output`. If the folder holds a set of
            entrants, a submission joins that set.
        track: The name of a built-in track, or the path of a track file. A submission with
            `evaluate_policy.py` needs none.
        package: A submission: a folder, zip or .tar.gz with `policy.py`. It runs in the sandbox.
        baseline: The name of a built-in policy.
        policy: An object with an `act` method, or its class. It runs in this process, without a
            sandbox or limits.
        options: The values that a `baseline` or `policy` picks among the track's choices. A
            submission sets them in `submission.toml`.
        opponent: In a multi-player game, the baseline or submission that plays the other seats.
        tasks: A file or folder of tasks to use instead of the track's.
        split: Use only the tasks of this split: `train`, `val` or `test`.
        limit: Use only this many tasks, from the first.
        episodes: The number of episodes for each task, instead of the track's.
        seed: The master seed, instead of the track's.
        workers: The number of worker processes. The default is one or, on Ray, one for each CPU.
            With 0, episodes are played in this process. The number does not change the result.
        ray: The Ray cluster for the workers: `HOST:PORT`, `auto` or `local`.
        sandbox: `auto`, `bubblewrap`, `landlock`, `apptainer` or `none`.
        singularity_image: The Apptainer image in which submissions run.
        grants: What submissions may use besides their own files.
        overwrite: Replace a different run in the folder, or the same run if it has finished.
        playback: Include animations of up to three episodes in the report, which takes some
            seconds.
        progress: Called with the number of finished episodes and their total.

    Returns:
        The score, its statistics and every episode, as in `result.json`.

    Raises:
        InputError: An argument or file is wrong, or the policy cannot start.
        JudgeError: Tiltyard or its machine failed.
    """
    request = run_request(locals())
    if overwrite:  # Remove the old score first, even if the judge then cannot start.
        Store.of(request.output_dir).withdraw_reward()
    with judging(request) as batch:
        return judge_run(batch, request)


def evaluate_entrants(
    packages: Sequence[StrPath],
    *,
    output_dir: StrPath,
    track: StrPath | None = None,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    overwrite: bool = False,
    playback: bool = True,
    progress: Progress | None = None,
) -> list[Entry]:
    """Evaluate several submissions on the same seeds. A broken one does not stop the others.

    Args:
        packages: The submissions: folders, zip or .tar.gz files.
        output_dir: Each run is written to `NAME/output` in this folder. Its `entrants.csv` lists
            them, together with the entrants that were judged there before.
        track: The name of a built-in track, or the path of a track file.
        opponent: In a multi-player game, the baseline or submission that plays the other seats.
        tasks: A file or folder of tasks to use instead of the track's.
        split: Use only the tasks of this split: `train`, `val` or `test`.
        limit: Use only this many tasks, from the first.
        episodes: The number of episodes for each task, instead of the track's.
        seed: The master seed, instead of the track's.
        workers: The number of worker processes, as in `evaluate`.
        ray: The Ray cluster for the workers: `HOST:PORT`, `auto` or `local`.
        sandbox: `auto`, `bubblewrap`, `landlock`, `apptainer` or `none`.
        singularity_image: The Apptainer image in which submissions run.
        grants: What submissions may use besides their own files.
        overwrite: Replace an entrant's earlier run if its files or settings were different.
        playback: Include animations of up to three episodes in each report.
        progress: Called with the number of finished episodes and their total.

    Returns:
        An entry for each submission, with its result or the reason why it has none.

    Raises:
        InputError: An argument or the track is wrong.
        JudgeError: Tiltyard or its machine failed.
    """
    request = Request.of(locals())
    paths = [Path(each).expanduser() for each in require_list("packages", packages)]
    with judging(request) as batch:
        return judge_entrants(batch, request, paths)


def tournament(
    packages: Sequence[StrPath] = (),
    *,
    track: StrPath,
    output_dir: StrPath,
    baselines: Sequence[str] = (),
    matches_per_entrant: int | None = None,
    table: str = "pairs",
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Tournament:
    """Let entrants play against each other, and rate them.

    Each pair plays every episode of the track, once from each seat. Matches that are already in
    `output_dir` are replayed and kept, so after adding an entrant only its matches are played. An
    entrant that cannot start is left out, and listed under `excluded`.

    Args:
        packages: The submissions: folders, zip or .tar.gz files.
        track: The name of a built-in track, or the path of a track file.
        output_dir: The tournament is written to the subfolder `output`.
        baselines: The names of built-in policies that also take part.
        matches_per_entrant: Give each entrant at least this many matches, instead of a full round
            robin.
        table: With `pairs`, two entrants share all seats of a match. With `mixed`, each seat has
            its own entrant, and a cooperative game rates entrants by their scores together.
        tasks: A file or folder of tasks to use instead of the track's.
        split: Use only the tasks of this split: `train`, `val` or `test`.
        limit: Use only this many tasks, from the first.
        episodes: The number of episodes for each task, instead of the track's.
        seed: The master seed, instead of the track's.
        workers: The number of worker processes, as in `evaluate`.
        ray: The Ray cluster for the workers: `HOST:PORT`, `auto` or `local`.
        sandbox: `auto`, `bubblewrap`, `landlock`, `apptainer` or `none`.
        singularity_image: The Apptainer image in which submissions run.
        grants: What submissions may use besides their own files.
        overwrite: Replace a tournament in the folder that has different settings.
        progress: Called with the number of new matches that have finished, and their total.

    Returns:
        The ratings and every match, as in `tournament.json`.

    Raises:
        InputError: An argument is wrong, the track has one seat, or fewer than two entrants start.
        JudgeError: Tiltyard or its machine failed.
    """
    request = Request.of(locals())
    if matches_per_entrant is not None:
        matches_per_entrant = require_count("matches_per_entrant", matches_per_entrant)
    named = distinct_names(packages and require_list("packages", packages))
    baselines = baselines and require_list("baselines", baselines)
    seating: Any = str(table).strip().lower()
    if seating not in get_args(Table):
        raise InputError(unknown("table", table, get_args(Table)))
    with judging(request) as batch:
        return judge_tournament(batch, request, named, baselines, seating, matches_per_entrant)
