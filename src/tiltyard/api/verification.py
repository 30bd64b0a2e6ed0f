"""From stored logs back to scores, with no participant's code."""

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
    """Replay logs, and return the record that they give. Nothing that is stored is believed.

    Whatever is damaged, missing or at odds with the logs is listed in the record's `problems`.

    Args:
        run: A log, or the `output_dir` of a run, a set of entrants, a tournament, a leaderboard
            or a contest's archive.
        track: Also check that these are the track's rules, limits, opponent, tasks and seeds.
        track_hash: Check the same against what `seal` gave, with no need of the track.
        trajectory: For the log of a submission's own script, the task that the script was given:
            its text, or a file that holds it.
        receipts: For an archive, files with the receipts of uploads that it must list.
        opponent: With `tasks`, `split`, `limit`, `episodes` and `seed`: what `evaluate` was meant
            to use in place of the track's own.
        tasks: See `opponent`.
        split: See `opponent`.
        limit: See `opponent`.
        episodes: See `opponent`.
        seed: See `opponent`.
        workers: The number of logs to replay at once, as in `evaluate`.
        ray: The address of a Ray cluster to replay on, or `local`.
        progress: Called with the number of episodes done and their total or, where there are
            several runs, with the number of runs.

    Raises:
        InputError: There is no readable record at that path, or the track is broken.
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
            raise InputError("a track's hash covers a whole run. Give the run, and not one log")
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
    """Return the hash of all that decides a score on a track, to publish before a contest.

    It covers the rules, code, files, limits, choices, opponent, tasks and seed, and reveals none
    of them. The other arguments are those that `evaluate` is going to get.
    """
    return spec_of(track, locals()).seal


def spec_of(track: StrPath, overrides: Mapping[str, Any]) -> RunSpec:
    """Return all that a seal covers."""
    request, loaded = Request.of({**overrides, "workers": 0}), load_track(track)
    if (master := given_seed(loaded, request)) is None:
        raise InputError(f"{loaded.path} holds no seed to seal. At its top, add: {new_seed_line()}")
    with judging(request) as batch:
        evaluation = Evaluation(batch, request, loaded, master)
        evaluation.try_environment()
        evaluation.find_opponent(plays=False)
        return evaluation.spec
