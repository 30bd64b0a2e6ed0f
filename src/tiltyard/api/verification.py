"""Computes scores from stored logs, without running any participant's code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tiltyard.api.evaluation import Evaluation, given_seed
from tiltyard.api.expectation import Expectation
from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, require_list
from tiltyard.core.files import MEGABYTE, StrPath, blaming, legible, read_text
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.schedule import episode_key
from tiltyard.core.scripted import ScriptedWorld
from tiltyard.core.seeds import new_seed_line
from tiltyard.core.track import Track, load_track, script_track
from tiltyard.judge.episode.job import EpisodeJob
from tiltyard.judge.episode.log import LogError, LogFile, read_log
from tiltyard.judge.episode.script import transcribe
from tiltyard.judge.spec import RunSpec
from tiltyard.judge.workers.jobs import score
from tiltyard.judge.workers.pool import Batch
from tiltyard.results import Archive, Entries, Leaderboard, Result, Tournament, Verdict
from tiltyard.results.archive_audit import audit_archive
from tiltyard.results.archives import ARCHIVE_FILE
from tiltyard.results.entries import PlanCheck, audit_entrants, is_set_of_entrants, runs_in
from tiltyard.results.leaderboard import BOARD_FILE, audit_board
from tiltyard.results.records import Plan, take
from tiltyard.results.runs import audit_run, find_run, read_result
from tiltyard.results.store import RESULT_FILE, TOURNAMENT_FILE, Store
from tiltyard.results.tournament_audit import audit_tournament


def verify(
    run: StrPath,
    *,
    track: StrPath | None = None,
    track_hash: str | None = None,
    trajectory: StrPath | None = None,
    receipts: Sequence[StrPath] = (),
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Result | Verdict | Entries | Tournament | Leaderboard | Archive:
    """Replay logs, and check the stored scores against them.

    No stored figure is trusted. A file that is damaged or missing, or that disagrees with the logs,
    raises no error but is listed in the record's `problems`.

    Args:
        run: One log, or the output folder of a run, a set of entrants, a tournament, a leaderboard
            or a contest's archive.
        track: Also check that the rules, limits, opponent, tasks and seeds are this track's.
        track_hash: Check the same against a hash from `seal`, without needing the track.
        trajectory: For a log that `evaluate_policy.py` wrote, the task that the script was given,
            or a file that holds it.
        receipts: For an archive, the receipt files of uploads that it must list.
        opponent: The `opponent` that `evaluate` was given, if any.
        tasks: The `tasks` that `evaluate` was given, if any.
        split: The `split` that `evaluate` was given, if any.
        limit: The `limit` that `evaluate` was given, if any.
        episodes: The `episodes` that `evaluate` was given, if any.
        seed: The `seed` that `evaluate` was given, if any.
        workers: The number of worker processes, as in `evaluate`.
        ray: The Ray cluster for the workers: `HOST:PORT`, `auto` or `local`.
        progress: Called with the number of replayed episodes and their total. For several runs, it
            counts runs instead.

    Returns:
        The record that follows from the logs. Its type depends on what `run` is, and one log gives
        a `Verdict`.

    Raises:
        InputError: There is no readable record at that path, or the track is invalid.
        JudgeError: Tiltyard or its machine failed.
    """
    request, path = Request.of(locals()).for_audit(), Path(run).expanduser()
    root = path.parent if path.name in (ARCHIVE_FILE, "index.html") else path
    if (root / ARCHIVE_FILE).is_file() and trajectory is None:
        files = [
            Path(each).expanduser() for each in receipts and require_list("receipts", receipts)
        ]
        with judging(request) as batch:
            check = Expectation(batch, replace(request, track_hash=None)).plan_faults
            return audit_archive(root, batch, check, request.track_hash, files, progress)
    if receipts:
        raise InputError(f"--receipt is for a contest's archive, and {path} has no {ARCHIVE_FILE}")
    if path.is_file() and path.suffix.lower() != ".json":
        if track_hash is not None:
            raise InputError(
                "a track's hash covers a whole run. Give the run's folder instead of one log"
            )
        if trajectory is not None:
            return _verify_recording(path, load_track(track or script_track()), str(trajectory))
        with judging(replace(request, workers=0, ray=None)) as batch:
            return _verify_log(path, batch, Expectation(batch, request))
    if trajectory is not None:
        raise InputError("--trajectory is for one log. A run holds its own tasks")
    with judging(request) as batch:
        expectation = Expectation(batch, request)
        record = _audit_folder(path, batch, expectation.plan_faults, progress)
    return record.with_problems([], expectation.notes)


def _audit_folder(
    path: Path, batch: Batch, check: PlanCheck, progress: Progress | None
) -> Result | Entries | Tournament | Leaderboard:
    store, root = Store.at(path), path.parent if path.is_file() else path
    if store and store.has(TOURNAMENT_FILE) and not store.has(RESULT_FILE):
        return audit_tournament(store, batch, check, progress)
    has_board = (root / BOARD_FILE).is_file()
    if not store and path.name != BOARD_FILE and (is_set_of_entrants(root) or runs_in(root)):
        entries = audit_entrants(root, batch, check, progress)
        return entries.with_problems(
            audit_board(root, batch, check, None).problems if has_board else []
        )
    if has_board and not store:
        return audit_board(root, batch, check, progress)
    claimed = read_result(store := find_run(path))
    faults = list(check(take(Plan, claimed)))
    return audit_run(store, claimed, batch, Meter(progress, len(claimed.episodes))).with_problems(
        faults
    )


def _verify_log(path: Path, batch: Batch, expectation: Expectation) -> Verdict:
    try:
        replayed = batch.do(score(read_log(path.parent, path.name)))
    except LogError as error:
        hint = ". For the log of a script, pass --trajectory" * (path.suffix != ".tlog")
        return Verdict(problems=[legible(f"{path}: {error}{hint}")])
    faults = [f"{path}: {fault}" for fault in expectation.log_faults(replayed.header)]
    return Verdict.of(replayed.result, replayed.header).with_problems(faults)


def _verify_recording(path: Path, track: Track, trajectory: str) -> Verdict:
    world = track.world
    if not isinstance(world, ScriptedWorld):
        raise InputError(f"no script can play {track.name}. Leave out --trajectory")
    if path.suffix == ".tlog":
        raise InputError(f"{path} holds its own task. Leave out --trajectory")
    is_text = trajectory.lstrip().startswith(("[", "{"))
    with blaming("--trajectory" if is_text else trajectory):
        text = trajectory if is_text else read_text(Path(trajectory).expanduser(), 16 * MEGABYTE)
        task = world.task_from_text(text)
    seed = given_seed(track, Request.of({})) or 0
    key = episode_key(world.describe_task(task).id, 0, world.seats[0], world.seats, seed)
    job = EpisodeJob(None, {}, 0, key, world.encode_task(task), path.name)
    log, episode = transcribe(partial(world.read_recording, path), track, job)
    verdict = Verdict.of(episode, LogFile(path.name, log).open()[0])
    return verdict.with_problems([f"{path}: {episode.message}"] if episode.message else [])


def seal(
    track: StrPath,
    *,
    opponent: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
) -> str:
    """Compute a track's hash, to publish before a contest.

    The hash covers the rules, code, files, limits, choices, opponent, tasks and seed, but reveals
    none of them. Give the same overrides that you will give to `evaluate`.

    Args:
        track: The name of a built-in track, or the path of a track file.
        opponent: In a multi-player game, the baseline or submission that plays the other seats.
        tasks: A file or folder of tasks to use instead of the track's.
        split: Use only the tasks of this split: `train`, `val` or `test`.
        limit: Use only this many tasks, from the first.
        episodes: The number of episodes for each task, instead of the track's.
        seed: The master seed, instead of the track's.

    Returns:
        A SHA-256 hash as 64 hexadecimal digits, which `verify` takes as `track_hash`.

    Raises:
        InputError: The track is invalid, or it is hidden and has no seed.
        JudgeError: Tiltyard or its machine failed.
    """
    return spec_of(track, locals()).seal


def spec_of(track: StrPath, overrides: Mapping[str, Any]) -> RunSpec:
    """Return everything that a track's seal covers."""
    request, loaded = Request.of({**overrides, "workers": 0}), load_track(track)
    if (master := given_seed(loaded, request)) is None:
        raise InputError(f"{loaded.path} holds no seed to seal. At its top, add: {new_seed_line()}")
    with judging(request) as batch:
        evaluation = Evaluation(batch, request, loaded, master)
        evaluation.try_environment()
        evaluation.find_opponent(plays=False)
        return evaluation.spec
