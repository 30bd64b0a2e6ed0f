"""Compares what a result claims with what its logs replay to, and with a track."""

from collections.abc import Iterator, Sequence

import msgspec

from tiltyard.core.errors import InputError, show
from tiltyard.judge.replay import EpisodeResult, Replayed
from tiltyard.judge.schedule import Schedule, slots, task_hash, tasks_hash
from tiltyard.judge.track import Track
from tiltyard.judge.worker import Rejected
from tiltyard.results.folder import RESULT_FILE, REWARD_FILE, RunFolder
from tiltyard.results.records import Result, mean_metrics, reward_summary, total_score


def audit_run(folder: RunFolder, claimed: Result, answers: Sequence[Replayed | Rejected]) -> Result:
    """Return the result that the replays give, with all that is wrong in the claimed one.

    An episode whose log does not replay counts as a forfeit.
    """
    assert claimed.rules
    world = claimed.rules.make_world()
    episodes, problems = [], []
    for claim, answer in zip(claimed.episodes, answers, strict=True):
        if isinstance(answer, Rejected):
            faults = [answer.reason]
            forfeit, metrics = claimed.rules.forfeit, dict(world.forfeit_metrics)
            episodes.append(msgspec.structs.replace(claim, score=forfeit, metrics=metrics))
        else:
            faults = list(_episode_faults(claimed, claim, answer))
            episodes.append(answer.result)
        problems += [f"{_name(claim)}: {fault}" for fault in faults]
    for name in sorted(folder.log_names() - {episode.log for episode in episodes}):
        problems.append(f"{name}: {RESULT_FILE} leaves this episode out")
    replays = [answer for answer in answers if isinstance(answer, Replayed)]
    if not problems:
        problems += _schedule_faults(claimed, replays, world.seats)
    if not problems:
        # Claimed episodes and replayed ones differ here only by drift, which is no fault.
        problems += _differences("score", claimed.score, total_score(world, claimed.episodes))
        problems += _differences("metrics", claimed.metrics, mean_metrics(claimed.episodes))
        problems += _differences("interval", claimed.interval, None)
        problems += _summary_faults(folder, claimed)
    return msgspec.structs.replace(
        claimed,
        score=total_score(world, episodes),
        metrics=mean_metrics(episodes),
        verified=not problems and not any(episode.inexact for episode in episodes),
        problems=problems,
        episodes=episodes,
    )


def _name(episode: EpisodeResult) -> str:
    return f"{episode.log} (task {show(episode.task)})"


def _differences(name: str, claimed: object, replayed: object) -> Iterator[str]:
    if isinstance(claimed, msgspec.Struct) and isinstance(replayed, msgspec.Struct):
        claimed, replayed = msgspec.structs.asdict(claimed), msgspec.structs.asdict(replayed)
    if isinstance(claimed, dict) and isinstance(replayed, dict):
        for key in claimed | replayed:
            yield from _differences(
                f"{name}.{key}".lstrip("."), claimed.get(key), replayed.get(key)
            )
    elif claimed != replayed:
        yield f"{name} is given as {show(claimed)}, but should be {show(replayed)}"


def _episode_faults(run: Result, claim: EpisodeResult, replayed: Replayed) -> Iterator[str]:
    header, found = replayed.header, replayed.result
    if found.inexact:
        drifting = ("inexact", "steps", "score", "metrics")
        claim = msgspec.structs.replace(claim, **{name: getattr(found, name) for name in drifting})
    yield from _differences("", claim, found)
    yield from _differences("rules", run.rules, header.rules)
    yield from _differences("versions", run.versions, header.versions)
    for seat, choices in header.choices.items():
        entrant = run.submission if seat == header.slot.seat else run.opponent
        yield from _differences("choices", entrant and entrant.choices, choices)


def _schedule_faults(run: Result, replays: list[Replayed], seats: Sequence[str]) -> Iterator[str]:
    """Find episodes that are missing, doubled, or on other tasks or seeds than the run claims."""
    assert run.tasks
    assert run.seed is not None
    hashes = {each.header.slot.task: each.header.task_sha256 for each in replays}
    expected = run.tasks.count * run.tasks.episodes * len(seats)
    if len(replays) != expected or len(hashes) != run.tasks.count:
        yield (
            f"the run has {len(replays)} episodes of {len(hashes)} tasks, but should have "
            f"{expected} of {run.tasks.count}"
        )
        return
    due = (slot for task in hashes for slot in slots(task, run.tasks.episodes, seats, run.seed))
    for replayed, slot in zip(replays, due, strict=True):
        if replayed.header.slot != slot or replayed.header.task_sha256 != hashes[slot.task]:
            yield f"{_name(replayed.result)}: its task, seat or seeds are not those due here"
    yield from _differences("tasks.sha256", run.tasks.sha256, tasks_hash(hashes.values()))


def _summary_faults(folder: RunFolder, run: Result) -> Iterator[str]:
    try:
        summary = folder.read_reward_summary()
    except InputError as error:
        yield str(error)
    else:
        for fault in _differences("", summary, reward_summary(run.episodes)):
            yield f"{REWARD_FILE}: {fault}"


def run_track_faults(run: Result, track: Track, schedule: Schedule) -> Iterator[str]:
    """Find where a run is not the one that a track prescribes."""
    assert run.tasks
    yield from _differences("rules", run.rules and run.rules.completed(), track.rules)
    yield from _differences("limits", run.limits, track.limits)
    for entrant in filter(None, (run.submission, run.opponent)):
        yield from _choice_faults(entrant.choices, track)
    due = tasks_hash(task_hash(task.data) for task in schedule.tasks)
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
