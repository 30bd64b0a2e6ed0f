"""From stored logs back to scores, with no participant's code."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from tiltyard.api.progress import Progress, reporting
from tiltyard.api.workshop import Staffing, Workshop, open_workshop
from tiltyard.core.errors import InputError, JudgeError, show
from tiltyard.core.files import MEGABYTE, StrPath, blaming, read_text
from tiltyard.core.scripted import ScriptedWorld
from tiltyard.judge.log import LogError, read_log
from tiltyard.judge.referee import recorded_match
from tiltyard.judge.replay import Replayed, Voucher, replay
from tiltyard.judge.schedule import Schedule, Selection, make_schedule, slots
from tiltyard.judge.script import transcribe
from tiltyard.judge.track import Track, load_track, new_seed_line, script_track
from tiltyard.judge.worker import Fault, Rejected, Replay
from tiltyard.results.audit import Audit, log_track_faults, run_track_faults
from tiltyard.results.folder import RunFolder
from tiltyard.results.records import Result, TaskSet, track_hash
from tiltyard.sandbox import Sandbox


def verify(
    run: StrPath,
    *,
    track: StrPath | None = None,
    track_hash: str | None = None,
    trajectory: StrPath | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Replay a run or one log, and return the result that the replay gives.

    Whatever is damaged, missing or at odds with `result.json` is listed in its `problems`.

    Args:
        run: The `output_dir` of a run, or a log.
        track: Also check that these are the track's rules, tasks and seeds.
        track_hash: Check the same against what `seal` gave, with no need of the track.
        trajectory: For the log of a submission's own script, the task that the script was given:
            its text, or a file that holds it.
        tasks: With `split`, `limit`, `episodes` and `seed`: where the run was meant to depart from
            the track, as in `evaluate`.
        split: See `tasks`.
        limit: See `tasks`.
        episodes: See `tasks`.
        seed: See `tasks`.
        workers: The number of logs to replay at once, as in `evaluate`.
        ray: The address of a Ray cluster to replay on, or `local`.
        progress: Called with the number of episodes done, and their total.

    Raises:
        InputError: There is no readable run at that path, or the track is broken.
        JudgeError: Tiltyard or its machine failed.
    """
    selection = Selection(tasks, split, limit, episodes, seed)
    if track is None and selection != Selection():
        raise InputError("--tasks, --split, --limit, --episodes and --seed need --track")
    loaded = None if track is None else load_track(track)
    path = Path(run).expanduser()
    if path.is_file() and path.suffix.lower() != ".json":
        if track_hash is not None:
            raise InputError("a track's hash covers a whole run. Give the run, and not one log")
        if trajectory is not None:
            return _verify_recording(path, loaded or load_track(script_track()), str(trajectory))
        return _verify_log(path, loaded, selection)
    folder = RunFolder.find(path)
    if trajectory is not None:
        raise InputError("--trajectory is for one log. A run holds its own tasks")
    claimed = folder.read_result()
    faults = list(_hash_faults(claimed, track_hash))
    if loaded:
        faults += run_track_faults(claimed, loaded, _due(loaded, selection, claimed.seed))
    assert claimed.rules
    jobs, unconfined = len(claimed.episodes), Sandbox("none")
    with open_workshop(Staffing(workers, ray), jobs, claimed.rules, loaded, unconfined) as workshop:
        result = audit_run(folder, claimed, loaded, workshop, progress)
    if faults:
        return msgspec.structs.replace(result, verified=False, problems=result.problems + faults)
    return result


def audit_run(
    folder: RunFolder,
    claimed: Result,
    track: Track | None,
    workshop: Workshop,
    progress: Progress | None,
) -> Result:
    """Replay a run's logs, and return the result that they give."""
    assert claimed.rules
    world = track.world if track and claimed.rules.names_code else claimed.rules.make_world()
    audit, logs = Audit(folder, claimed, world), [episode.log for episode in claimed.episodes]
    for index, answer in reporting(_replays(folder.path, logs, workshop), len(logs), progress):
        audit.add(index, answer)
    return audit.result()


def _replays(
    folder: Path, logs: Sequence[str], workshop: Workshop
) -> Iterator[tuple[int, Replayed | Rejected]]:
    unreadable = []

    def jobs() -> Iterator[tuple[int, Replay]]:
        for index, name in enumerate(logs):
            try:
                yield index, Replay(read_log(folder, name), workshop.voucher)
            except LogError as error:
                unreadable.append((index, Rejected(str(error))))

    for index, answer in workshop.pool.run(jobs()):
        if isinstance(answer, Fault):
            raise JudgeError(f"{folder / logs[index]} could not be replayed: {answer.message}")
        yield index, answer
    yield from unreadable


def _hash_faults(run: Result, published: str | None) -> Iterator[str]:
    if published is None:
        return
    published = published.strip().lower()
    if len(published) != 64 or published.strip("0123456789abcdef"):
        raise InputError(f"the hash is {show(published)}. Give the 64 digits of `tiltyard seal`")
    if run.track_hash != published:
        yield "the run's rules, tasks or seed are not those of the published hash"


def _due(track: Track, selection: Selection, run_seed: int | None) -> Schedule:
    if track.rules.hidden and track.seed is None and selection.seed is None:
        # Such a track draws a new seed for each run, so only the run knows it.
        if run_seed is None:
            raise InputError(f"the hidden track {track.name} holds no seed. Pass the run's --seed")
        warnings.warn(f"{track.path} holds no seed, so the run's own is not checked", stacklevel=1)
        selection = msgspec.structs.replace(selection, seed=run_seed)
    return make_schedule(track, selection)


def _verify_log(path: Path, track: Track | None, selection: Selection) -> Result:
    try:
        replayed = replay(read_log(path.parent, path.name), Voucher.of(track))
    except LogError as error:
        problem = f"{path}: {error}"
        if path.suffix != ".tlog":
            problem += ". For the log of a script, pass --trajectory"
        return Result(score=0.0, metrics={}, verified=False, problems=[problem], episodes=[])
    faults = log_track_faults(replayed, track, _due(track, selection, None)) if track else ()
    return _single(replayed, [f"{path}: {fault}" for fault in faults])


def _verify_recording(path: Path, track: Track, trajectory: str) -> Result:
    world = track.world
    if not isinstance(world, ScriptedWorld):
        raise InputError(f"no script can play {track.name}. Leave out --trajectory")
    if path.suffix == ".tlog":
        raise InputError(f"{path} holds its own task. Leave out --trajectory")
    is_text = trajectory.lstrip().startswith(("[", "{"))
    with blaming("--trajectory" if is_text else trajectory):
        text = trajectory if is_text else read_text(Path(trajectory).expanduser(), 16 * MEGABYTE)
        task = world.task_from_text(text)
    slot = next(slots(world.describe_task(task).id, 1, world.seats, track.seed or 0))
    data, offered = world.encode_task(task), dict(track.choices)
    begin = partial(recorded_match, track.rules, offered, world, slot, data)
    _, replayed = transcribe(partial(world.read_recording, path), begin, path.name)
    refusal = replayed.result.message
    return _single(replayed, [f"{path}: {refusal}"] if refusal else [])


def _single(replayed: Replayed, problems: list[str]) -> Result:
    return Result(
        score=replayed.result.score,
        metrics=replayed.result.metrics,
        verified=not problems and not replayed.result.inexact,
        problems=problems,
        rules=replayed.header.rules,
        versions=replayed.header.versions,
        episodes=[replayed.result],
    )


def seal(
    track: StrPath,
    *,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
) -> str:
    """Return the hash of a track's rules, tasks and seed, to publish before a contest.

    It reveals none of them. The other arguments are those that `evaluate` is going to get.
    """
    loaded = load_track(track)
    if loaded.rules.hidden and loaded.seed is None and seed is None:
        raise InputError(f"{loaded.path} holds no seed to seal. At its top, add: {new_seed_line()}")
    schedule = make_schedule(loaded, Selection(tasks, split, limit, episodes, seed))
    return track_hash(loaded.rules, TaskSet.of(schedule), schedule.seed)
