"""Compares what a result claims with what its logs replay to, and with a track."""

import math
from collections.abc import Iterator

import msgspec

from tiltyard.core.errors import InputError, show
from tiltyard.core.world import AnyWorld
from tiltyard.judge.log import Header, Versions
from tiltyard.judge.replay import EpisodeResult, Replayed
from tiltyard.judge.schedule import Schedule, Slot, slots, task_hash, tasks_hash
from tiltyard.judge.track import Track
from tiltyard.judge.worker import Rejected
from tiltyard.results.folder import RESULT_FILE, REWARD_FILE, RunFolder
from tiltyard.results.records import (
    Result,
    RewardSummary,
    TaskSet,
    figures,
    reward_summary,
    track_hash,
)


class Audit:
    """Takes the replays of a run's logs in any order, and keeps little of each."""

    def __init__(self, folder: RunFolder, claimed: Result, world: AnyWorld) -> None:
        self._folder, self._claimed, self._world = folder, claimed, world
        self._episodes = list(claimed.episodes)
        self._faults: dict[int, list[str]] = {}
        self._played: dict[int, tuple[Slot, str]] = {}

    def add(self, index: int, answer: Replayed | Rejected) -> None:
        """Take the replay of one claimed episode. One that does not replay counts as a forfeit."""
        claim, rules = self._claimed.episodes[index], self._claimed.rules
        assert rules
        if isinstance(answer, Rejected):
            faults, metrics = [answer.reason], dict(self._world.forfeit_metrics)
            found = msgspec.structs.replace(claim, score=rules.forfeit, metrics=metrics)
        else:
            faults, found = list(_episode_faults(self._claimed, claim, answer)), answer.result
            self._played[index] = answer.header.slot, answer.header.task_sha256
        self._episodes[index] = found
        if faults:
            self._faults[index] = [f"{_name(claim)}: {fault}" for fault in faults]

    def result(self) -> Result:
        """Return the result that the replays give, with all that is wrong in the claimed one."""
        claimed, episodes = self._claimed, self._episodes
        assert claimed.rules
        problems = [fault for _, faults in sorted(self._faults.items()) for fault in faults]
        for name in sorted(self._folder.log_names() - {episode.log for episode in episodes}):
            problems.append(f"{name}: {RESULT_FILE} leaves this episode out")
        problems = problems or list(self._schedule_faults())
        # Claimed episodes and replayed ones differ here only by drift, which is no fault.
        due = figures(claimed.rules, claimed.episodes)._asdict()
        if not problems:
            problems += _differences("", {name: getattr(claimed, name) for name in due}, due, 1e-9)
            problems += _summary_faults(self._folder, claimed)
        found = due
        if problems or episodes != claimed.episodes:
            found = figures(claimed.rules, episodes)._asdict()
        verified = not problems and not any(episode.inexact for episode in episodes)
        return msgspec.structs.replace(
            claimed, **found, verified=verified, problems=problems, episodes=episodes
        )

    def _schedule_faults(self) -> Iterator[str]:
        """Find episodes that are missing, doubled, or on other tasks or seeds than claimed."""
        run, seats = self._claimed, self._world.seats
        assert run.rules
        assert run.tasks
        assert run.seed is not None
        played = [each for _, each in sorted(self._played.items())]
        hashes = {slot.task: sha256 for slot, sha256 in played}
        expected = run.tasks.count * run.tasks.episodes * len(seats)
        if len(played) != expected or len(hashes) != run.tasks.count:
            yield (
                f"the run has {len(played)} episodes of {len(hashes)} tasks, but should have "
                f"{expected} of {run.tasks.count}"
            )
            return
        due = (slot for task in hashes for slot in slots(task, run.tasks.episodes, seats, run.seed))
        for episode, found, slot in zip(self._episodes, played, due, strict=True):
            if found != (slot, hashes[slot.task]):
                yield f"{_name(episode)}: its task, seat or seeds are not those due here"
        yield from _differences("tasks.sha256", run.tasks.sha256, tasks_hash(hashes.values()))
        sealed = track_hash(run.rules, run.tasks, run.seed)
        yield from _differences("track_hash", run.track_hash, sealed)


def _name(episode: EpisodeResult) -> str:
    return f"{episode.log} (task {show(episode.task)})"


def _differences(name: str, claimed: object, due: object, tolerance: float = 0) -> Iterator[str]:
    if isinstance(claimed, msgspec.Struct) and isinstance(due, msgspec.Struct):
        claimed, due = msgspec.structs.asdict(claimed), msgspec.structs.asdict(due)
    if isinstance(claimed, dict) and isinstance(due, dict):
        for key in claimed | due:
            inner = f"{name}.{key}".lstrip(".")
            yield from _differences(inner, claimed.get(key), due.get(key), tolerance)
    elif claimed != due and not (tolerance and _is_close(claimed, due, tolerance)):
        yield f"{name} is given as {show(claimed)}, but should be {show(due)}"


def _is_close(claimed: object, due: object, tolerance: float) -> bool:
    """Allow for sums that another machine rounds in another order."""
    if isinstance(claimed, tuple) and isinstance(due, tuple):
        return all(_is_close(*pair, tolerance) for pair in zip(claimed, due, strict=True))
    if isinstance(claimed, float) and isinstance(due, float):
        return math.isclose(claimed, due, rel_tol=tolerance, abs_tol=tolerance**2)
    return False


def _episode_faults(run: Result, claim: EpisodeResult, replayed: Replayed) -> Iterator[str]:
    header, found = replayed.header, replayed.result
    if found.inexact:
        drifting = ("inexact", "steps", "score", "metrics", "opponent_score")
        claim = msgspec.structs.replace(claim, **{name: getattr(found, name) for name in drifting})
    if claim != found:
        yield from _differences("", claim, found)
    if run.rules != header.rules:
        yield from _differences("rules", run.rules, header.rules)
    assert run.submission
    assert run.versions
    if run.submission.kind == "script" and header.rules.script:
        yield from _script_faults(run.submission.choices, run.versions, header, found)
        return
    if run.versions != header.versions:
        yield from _differences("versions", run.versions, header.versions)
    for seat, choices in header.choices.items():
        entrant = run.submission if seat == header.slot.seat else run.opponent
        yield from _differences("choices", entrant and entrant.choices, choices)


def _script_faults(
    choices: dict[str, object], versions: Versions, header: Header, found: EpisodeResult
) -> Iterator[str]:
    """Find engines and choices of a script's finished episode that its run does not name."""
    if found.status != "ok":
        return
    engines = {name: versions.engines.get(name) or "none" for name in header.versions.engines}
    named = msgspec.structs.replace(versions, engines=engines)
    yield from _differences("versions", named, header.versions)
    for key, value in header.choices[found.seat].items():
        if not (isinstance(listed := choices.get(key), list) and value in listed):
            yield from _differences(f"choices.{key}", listed, value)


def _summary_faults(folder: RunFolder, run: Result) -> Iterator[str]:
    if not (folder.path / REWARD_FILE).exists():
        return
    try:
        summary = folder.read(REWARD_FILE, RewardSummary)
    except InputError as error:
        yield str(error)
    else:
        for fault in _differences("", summary, reward_summary(run.episodes)):
            yield f"{REWARD_FILE}: {fault}"


def rule_faults(run: Result, track: Track) -> Iterator[str]:
    """Find where a run's rules, limits or choices are not a track's."""
    yield from _differences("rules", run.rules and run.rules.completed(), track.rules)
    yield from _differences("limits", run.limits, track.limits)
    for entrant in filter(None, (run.submission, run.opponent)):
        if entrant.kind != "script" or not track.rules.script:
            yield from _choice_faults(entrant.choices, track)
            continue
        for key, used in entrant.choices.items():
            for value in used if isinstance(used, list) else [used]:
                yield from _choice_faults(track.choose({}) | {key: value}, track)


def run_track_faults(run: Result, track: Track, schedule: Schedule) -> Iterator[str]:
    """Find where a run is not the one that a track prescribes."""
    assert run.tasks
    yield from rule_faults(run, track)
    due = TaskSet.of(schedule).sha256
    if run.seed != schedule.seed:
        yield "the run's seed is not the track's. If that is intended, pass --seed"
    if run.tasks.episodes != schedule.episodes:
        yield (
            f"the run has {run.tasks.episodes} episodes for each task, not {schedule.episodes}. "
            "If that is intended, pass --episodes"
        )
    if run.tasks.sha256 != due:
        yield (
            f"the run's {run.tasks.count} tasks ({run.tasks.source or 'generated'}) are not the "
            f"track's {len(schedule.tasks)}. If that is intended, pass the run's --tasks, --split "
            "and --limit"
        )
    elif bool(run.tasks.source) != bool(schedule.source) or run.tasks.split != schedule.split:
        yield "tasks.source or tasks.split misnames the tasks"


def log_track_faults(replayed: Replayed, track: Track, schedule: Schedule) -> Iterator[str]:
    """Find where a single log is not one of the episodes that a track prescribes."""
    header = replayed.header
    yield from _differences("rules", header.rules.completed(), track.rules)
    for choices in header.choices.values():
        yield from _choice_faults(choices, track)
    tasks = {(task.id, task_hash(task.data)) for task in schedule.tasks}
    if (header.slot.task, header.task_sha256) not in tasks:
        yield f"the task {show(header.slot.task)} is not the track's. Was it given with --tasks?"
    elif header.slot not in slots(
        header.slot.task, schedule.episodes, track.world.seats, schedule.seed
    ):
        yield "the episode's seeds are not the track's. Was it run with --seed or --episodes?"


def _choice_faults(choices: dict[str, object], track: Track) -> Iterator[str]:
    try:
        yield from _differences("choices", choices, track.choose(choices))
    except InputError as error:
        yield str(error)
