"""From a track and a submission to a result."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from tiltyard.api.progress import Progress, reporting
from tiltyard.core.errors import InputError, JudgeError, require_count
from tiltyard.core.files import StrPath
from tiltyard.core.world import Choices, Policy
from tiltyard.judge import entrants
from tiltyard.judge.log import current_versions
from tiltyard.judge.pool import Pool
from tiltyard.judge.referee import Play, Played, PolicyFactory, Setup
from tiltyard.judge.schedule import (
    Schedule,
    Selection,
    log_name,
    make_schedule,
    slots,
    task_hash,
    tasks_hash,
)
from tiltyard.judge.track import Track, builtin_tracks, load_track
from tiltyard.results.folder import RunFolder, Timing
from tiltyard.results.records import Result, TaskSet, mean_metrics, total_score
from tiltyard.sandbox import checked_sandbox_name, choose_backend


def evaluate(
    *,
    track: StrPath,
    output_dir: StrPath,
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
    workers: int = 1,
    sandbox: str = "auto",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Play a track, score each episode by replaying its log, and write the run.

    A policy's failed episodes are results, not errors.

    Args:
        track: The name of a built-in track, or a TOML file.
        output_dir: The run goes into its subfolder `output`.
        package: A folder or zip with `policy.py`. It runs in the sandbox.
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
        workers: The number of episodes to play at once. It does not change the result.
        sandbox: `auto`, `bubblewrap`, `landlock` or `none`.
        overwrite: Replace an earlier run in that folder.
        progress: Called with the number of episodes done, and their total.

    Raises:
        InputError: An argument or file is wrong, or the policy cannot start.
        JudgeError: Tiltyard or its machine failed.
    """
    began = perf_counter()
    _check_arguments(package, baseline, policy, options, workers)
    sandbox = checked_sandbox_name(sandbox)
    loaded = load_track(track)
    folder = RunFolder(Path(output_dir).expanduser() / "output")
    if not overwrite:
        folder.refuse_occupied()
    schedule = make_schedule(loaded, Selection(tasks, split, limit, episodes, seed))
    secrets = _secrets(loaded, schedule, folder)
    total = len(schedule.tasks) * schedule.episodes * len(loaded.world.seats)
    try:
        with tempfile.TemporaryDirectory(prefix="tiltyard-", ignore_cleanup_errors=True) as staging:
            stage, factory = Path(staging).resolve(), None
            rivals = [Path(each) for each in (package, opponent) if each is not None]
            if package is not None:
                hidden = secrets + _apart_from(Path(package), rivals)
                side = entrants.package_side(loaded, package, stage / "submission", hidden)
            elif policy is not None:
                side, factory = entrants.object_side(loaded, policy, options or {})
            else:
                side = entrants.baseline_side(loaded, str(baseline), options or {})
            hidden = secrets + _apart_from(Path(opponent or ""), rivals)
            rival = entrants.opponent_side(loaded, opponent, stage / "opponent", hidden)
            backend = choose_backend(sandbox if side.stage or (rival and rival.stage) else "none")
            if backend != "none":
                entrants.refuse_exposed(secrets)
            where = str(folder.path.absolute())
            setup = Setup(loaded.rules, loaded.limits, backend, where, side, rival)
            with Pool(min(workers, total), factory) as pool:
                pool.set_up(setup)
                folder.begin(schedule.tasks)  # Only now is an earlier run given up.
                played = list(reporting(pool.map(_jobs(loaded, schedule)), total, progress))
        result = _result(loaded, schedule, setup, played)
        folder.finish(
            result, Timing(perf_counter() - began, [each.thinking_seconds for each in played])
        )
    except OSError as error:
        raise JudgeError(f"the run cannot go on: {error}") from error
    return result


def _check_arguments(
    package: object, baseline: object, policy: object, options: object, workers: int
) -> None:
    if [package, baseline, policy].count(None) != 2:
        raise InputError("give exactly one of --package and --baseline (or, in Python, policy=)")
    if require_count("workers", workers) > 1 and policy is not None:
        raise InputError(
            "a policy object runs in this process. For more workers, make it a package"
        )
    if options and package is not None:
        raise InputError("a package sets its options in submission.toml")


def _secrets(track: Track, schedule: Schedule, folder: RunFolder) -> list[Path]:
    """Return what a policy must not read. The built-in tracks are public."""
    paths = [folder.path, schedule.source]
    if track.path not in builtin_tracks().values():
        paths += [track.path, track.tasks_path]
    return list(filter(None, paths))


def _apart_from(package: Path, packages: list[Path]) -> list[Path]:
    """Return the other packages that could lie inside this one."""
    return [other for other in packages if not package.resolve().is_relative_to(other.resolve())]


def _jobs(track: Track, schedule: Schedule) -> Iterator[Play]:
    episodes = (
        (task, slot)
        for task in schedule.tasks
        for slot in slots(task.id, schedule.episodes, track.world.seats, schedule.seed)
    )
    for index, (task, slot) in enumerate(episodes):
        yield Play(slot, task.data, log_name(index, slot))


def _result(track: Track, schedule: Schedule, setup: Setup, played: list[Played]) -> Result:
    episodes = [each.result for each in played]
    return Result(
        score=total_score(track.world, episodes),
        metrics=mean_metrics(episodes),
        verified=True,
        isolation=setup.backend,
        submission=setup.submission.entrant,
        opponent=setup.opponent.entrant if setup.opponent else None,
        rules=track.rules,
        limits=track.limits,
        tasks=TaskSet(
            source=schedule.source.resolve().name if schedule.source else None,
            split=schedule.split,
            count=len(schedule.tasks),
            episodes=schedule.episodes,
            sha256=tasks_hash(task_hash(task.data) for task in schedule.tasks),
        ),
        seed=schedule.seed,
        versions=current_versions(track.rules.world),
        episodes=episodes,
    )
