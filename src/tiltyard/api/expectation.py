"""Checks that what was played matches a track or its published hash."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tiltyard.api.evaluation import Evaluation, given_seed
from tiltyard.api.replays import load_if_given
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
        notes: What that track and hash leave unchecked.
    """

    def __init__(self, batch: Batch, request: Request) -> None:
        self._batch, self._request = batch, request
        self._track = load_if_given(request.track)
        self._by_seed: dict[tuple[Path, int], Evaluation] = {}
        self.notes: list[str] = []
        batch.context = batch.context._replace(track=self._track)
        if self._track and given_seed(self._track, request) is not None:
            # A broken track must fail here, and not be blamed on a run.
            self._expected(self._track, None)

    def plan_faults(self, plan: Plan) -> Iterator[str]:
        """Yield each way in which a plan differs from the track or the hash."""
        if (published := self._request.track_hash) == plan.first_seal:
            self.notes.append(f"this hash is from Tiltyard 0.1, and leaves out {NOT_IN_FIRST_SEAL}")
        elif published not in (None, plan.track_hash):
            yield "its rules, limits, opponent, tasks or seed are not those of the published hash"
        yield from self._faults(
            lambda track: _spec_faults(plan, self._expected(track, plan.seed).spec),
            plan.format == 1,
        )

    def log_faults(self, header: Header) -> Iterator[str]:
        """Yield each way in which a single log differs from the track's episodes."""
        yield from self._faults(lambda track: self._log_faults(header, track), not header.seal)

    def _faults(self, find: Callable[[Track], Iterator[str]], is_old: bool) -> list[str]:
        """Return what `find` finds. A run of Tiltyard 0.1 may also match that release's track."""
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
        expected, key = self._expected(track, None), header.key
        yield from differences("rules", header.rules.completed(), expected.spec.rules)
        for choices in header.choices.values():
            yield from choice_faults(choices, expected.spec.choices)
        tasks = {(task.id, task_hash(task.data)) for task in expected.schedule.tasks}
        seeded = episode_key(
            key.task, key.repeat, key.seat, expected.schedule.seats, expected.spec.seed
        )
        if (key.task, header.task_sha256) not in tasks:
            yield f"the task {show(key.task)} is not the track's. Was it given with --tasks?"
        elif key != seeded or not 0 <= key.repeat < expected.schedule.episodes:
            yield "the episode's seeds are not the track's. Was it run with --seed or --episodes?"

    def _expected(self, track: Track, run_seed: int | None) -> Evaluation:
        if (seed := given_seed(track, self._request)) is None:
            # Such a track draws a new seed for each run, so only the run knows it.
            if (seed := run_seed) is None:
                raise InputError(f"the hidden track {track.name} holds no seed. Pass --seed")
            self.notes.append(f"{track.path} holds no seed, so the run's own is not checked")
        if (key := (track.path, seed)) not in self._by_seed:
            self._by_seed[key] = Evaluation(self._batch, self._request, track, seed)
            self._by_seed[key].find_opponent(plays=False)
        return self._by_seed[key]


def _spec_faults(plan: Plan, expected: RunSpec) -> Iterator[str]:
    """Yield each way in which a stored plan differs from the spec that a track prescribes."""
    yield from differences("rules", plan.rules.completed(), expected.rules)
    yield from differences("limits", plan.limits, expected.limits)
    if plan.choices is not None:
        yield from differences("choices", plan.choices, expected.choices)
    if plan.seed != expected.seed:
        yield "the run's seed is not the track's. If that is intended, pass --seed"
    if plan.tasks.episodes != expected.tasks.episodes:
        yield (
            f"the run has {plan.tasks.episodes} episodes for each task, not "
            f"{expected.tasks.episodes}. If that is intended, pass --episodes"
        )
    if plan.tasks.sha256 != expected.tasks.sha256:
        yield (
            f"the run's {plan.tasks.count} tasks ({plan.tasks.source or 'generated'}) are not the "
            f"track's {expected.tasks.count}. If that is intended, pass the run's --tasks, --split "
            "and --limit"
        )
    elif (
        bool(plan.tasks.source) != bool(expected.tasks.source)
        or plan.tasks.split != expected.tasks.split
    ):
        yield "tasks.source or tasks.split misnames the tasks"
    played = plan.opponent if plan.submission else None  # A tournament has no use for one.
    if played and expected.opponent and played.identity() != expected.opponent.identity():
        yield (
            f"the run's opponent is {show(played.name)}, not the track's "
            f"{show(expected.opponent.name)}. If that is intended, pass --opponent"
        )
