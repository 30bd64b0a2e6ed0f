"""What should have been played, by a track or by its published hash."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tiltyard.api.evaluation import Evaluation, given_seed
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, show
from tiltyard.core.schedule import episode_key, task_hash
from tiltyard.core.track import Track, load_track
from tiltyard.judge.episode.log import Header
from tiltyard.judge.spec import NOT_IN_FIRST_SEAL, RunSpec
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.audit import choice_faults, differences
from tiltyard.results.records import Plan


class Expectation:
    """Checks plans and logs against a request's track and hash, if it has any.

    Attributes:
        notes: What those leave unchecked.
    """

    def __init__(self, batch: Batch, request: Request) -> None:
        self._batch, self._request = batch, request
        self._track = None if request.track is None else load_track(request.track)
        self._by_seed: dict[tuple[Path, int], Evaluation] = {}
        self.notes: list[str] = []
        batch.context = batch.context._replace(track=self._track)
        if self._track and given_seed(self._track, request) is not None:
            self._due(self._track, None)  # A fault of the track is never taken for one of a run.

    def plan_faults(self, plan: Plan) -> Iterator[str]:
        """Find where a plan is not the one that was due."""
        if (published := self._request.track_hash) == plan.first_seal:
            self.notes.append(f"this hash is of Tiltyard 0.1, and leaves out {NOT_IN_FIRST_SEAL}")
        elif published not in (None, plan.track_hash):
            yield "its rules, limits, opponent, tasks or seed are not those of the published hash"
        yield from self._faults(
            lambda track: _spec_faults(plan, self._due(track, plan.seed).spec), plan.format == 1
        )

    def log_faults(self, header: Header) -> Iterator[str]:
        """Find where a single log is not one of the episodes that the track prescribes."""
        yield from self._faults(lambda track: self._log_faults(header, track), not header.seal)

    def _faults(self, find: Callable[[Track], Iterator[str]], is_old: bool) -> list[str]:
        """What Tiltyard 0.1 played may also follow a built-in track as that release had it."""
        if not (track := self._track) or not (faults := list(find(track))):
            return []
        earlier = track.folder / "earlier" / track.path.name
        has_changed = track.folder == track.world.tracks and earlier.is_file()
        if is_old and has_changed and not any(find(load_track(earlier))):
            self.notes.append(
                f"it was played under the rules that {track.name} had in Tiltyard 0.1"
            )
            return []
        return faults

    def _log_faults(self, header: Header, track: Track) -> Iterator[str]:
        due, key = self._due(track, None), header.key
        yield from differences("rules", header.rules.completed(), due.spec.rules)
        for choices in header.choices.values():
            yield from choice_faults(choices, due.spec.choices)
        tasks = {(task.id, task_hash(task.data)) for task in due.schedule.tasks}
        seeded = episode_key(key.task, key.repeat, key.seat, due.schedule.seats, due.spec.seed)
        if (key.task, header.task_sha256) not in tasks:
            yield f"the task {show(key.task)} is not the track's. Was it given with --tasks?"
        elif key != seeded or not 0 <= key.repeat < due.schedule.episodes:
            yield "the episode's seeds are not the track's. Was it run with --seed or --episodes?"

    def _due(self, track: Track, run_seed: int | None) -> Evaluation:
        if (seed := given_seed(track, self._request)) is None:
            # Such a track draws a new seed for each run, so only the run knows it.
            if (seed := run_seed) is None:
                raise InputError(f"the hidden track {track.name} holds no seed. Pass --seed")
            self.notes.append(f"{track.path} holds no seed, so the run's own is not checked")
        if (key := (track.path, seed)) not in self._by_seed:
            self._by_seed[key] = Evaluation(self._batch, self._request, track, seed)
            self._by_seed[key].find_opponent(plays=False)
        return self._by_seed[key]


def _spec_faults(plan: Plan, due: RunSpec) -> Iterator[str]:
    """Find where a stored plan is not the spec that a track prescribes."""
    yield from differences("rules", plan.rules.completed(), due.rules)
    yield from differences("limits", plan.limits, due.limits)
    yield from differences("choices", plan.choices, due.choices) if plan.choices is not None else ()
    if plan.seed != due.seed:
        yield "the run's seed is not the track's. If that is intended, pass --seed"
    if plan.tasks.episodes != due.tasks.episodes:
        yield (
            f"the run has {plan.tasks.episodes} episodes for each task, not {due.tasks.episodes}. "
            "If that is intended, pass --episodes"
        )
    if plan.tasks.sha256 != due.tasks.sha256:
        yield (
            f"the run's {plan.tasks.count} tasks ({plan.tasks.source or 'generated'}) are not the "
            f"track's {due.tasks.count}. If that is intended, pass the run's --tasks, --split "
            "and --limit"
        )
    elif bool(plan.tasks.source) != bool(due.tasks.source) or plan.tasks.split != due.tasks.split:
        yield "tasks.source or tasks.split misnames the tasks"
    played = plan.opponent if plan.submission else None  # A tournament has no use for one.
    if played and due.opponent and played.identity() != due.opponent.identity():
        yield (
            f"the run's opponent is {show(played.name)}, not the track's "
            f"{show(due.opponent.name)}. If that is intended, pass --opponent"
        )
