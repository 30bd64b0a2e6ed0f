"""The calls that play: each asks a judge of its own for one batch of episodes."""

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
    """Play a track, score each episode by replaying its log, and write the run.

    A policy's failed episodes are results, not errors. An interrupted run is resumed.

    Args:
        output_dir: The run goes into its subfolder `output`. If it holds a set of entrants, a
            package joins them.
        track: The name of a built-in track, or a TOML file. A package with `evaluate_policy.py`
            needs none.
        package: A folder, zip or .tar.gz with `policy.py`. It runs in the sandbox.
        baseline: In place of a package, a built-in agent.
        policy: In place of a package, an object with `act`, or its class. It is trusted, and runs
            in this process without limits.
        options: The choices of a `baseline` or `policy`, as `submission.toml` has a package's.
        opponent: In a world with several seats, the baseline or package that plays the others.
        tasks: A file or folder to use in place of the track's tasks.
        split: Use only the tasks of `train`, `val` or `test`.
        limit: Use only the first so many tasks.
        episodes: The number for each task, in place of the track's.
        seed: The master seed, in place of the track's.
        workers: The number of episodes to play at once: by default one or, on Ray, one for each
            CPU. With 0 they are played in this process. It does not change the result.
        ray: The address of a Ray cluster to play on, or `local`.
        sandbox: `auto`, `bubblewrap`, `landlock`, `apptainer` or `none`.
        singularity_image: The image in which packages run.
        grants: What packages get beyond their own files.
        overwrite: Replace another run, or this one if it has finished.
        playback: Draw three episodes for the report, which takes some seconds.
        progress: Called with the number of episodes done, and their total.

    Raises:
        InputError: An argument or file is wrong, or the policy cannot start.
        JudgeError: Tiltyard or its machine failed.
    """
    request = run_request(locals())
    if overwrite:  # Even if no cluster answers.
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
    """Judge several packages on the same seeds. A broken one costs no other its run.

    Each run goes into `output_dir/NAME/output`, and `output_dir/entrants.csv` gets a row for each,
    beside those of the entrants that were judged there before.
    The other arguments are those of `evaluate`, but `overwrite` replaces only runs that differ.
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
    """Let every two entrants play the track's episodes, once in each seat, and rate them.

    `packages` are folders or zips, and `baselines` the built-in agents that join them. In place of
    a round robin, `matches_per_entrant` gives each at least so many matches. With the `table`
    `mixed`, each seat has an entrant of its own, and a cooperative game scores them with each
    other. The other arguments are those of `evaluate`.

    Matches that lie in `output_dir` are replayed and kept, so only a new entrant's are played,
    and `progress` counts only those. An entrant that cannot start is left out, and listed.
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
