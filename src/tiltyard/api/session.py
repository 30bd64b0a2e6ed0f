"""What `evaluate` and `tournament` share: admitting entrants, and getting episodes played."""

import hashlib
import itertools
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from tiltyard.api.workshop import Staffing, Workshop, open_workshop
from tiltyard.core.errors import InputError, JudgeError
from tiltyard.core.files import StrPath
from tiltyard.core.world import ForeignWorld
from tiltyard.judge import entrants
from tiltyard.judge.determinism import require_deterministic
from tiltyard.judge.log import LogError, current_versions, read_log
from tiltyard.judge.referee import Setup, Side
from tiltyard.judge.replay import Replayed
from tiltyard.judge.schedule import Fixture, Schedule, Selection, make_schedule, task_hash
from tiltyard.judge.stage import Stage
from tiltyard.judge.submission import has_script
from tiltyard.judge.track import Track, load_track, script_track
from tiltyard.judge.worker import Fault, Play, Replay, Start, Trial
from tiltyard.results.records import Image, Plan, TaskSet
from tiltyard.results.store import Store
from tiltyard.sandbox import Sandbox

# So many faults in a row mean that the machine is broken, and not an episode.
MAX_FAULTS_IN_A_ROW = 10


class Order(NamedTuple):
    """An episode that is due, with the path of its log in the store."""

    setup: Setup
    fixture: Fixture
    log: str


class Session:
    """One track's episodes, and the workers that play them.

    Attributes:
        secrets: The files and folders that no submission may read.
    """

    def __init__(
        self,
        track: Track,
        schedule: Schedule,
        sandbox: Sandbox,
        workshop: Workshop,
        secrets: Sequence[Path],
    ) -> None:
        self.track, self.schedule, self.sandbox = track, schedule, sandbox
        self.workshop, self.secrets = workshop, secrets
        self._stage_names = (f"stage-{number}" for number in itertools.count())
        self._plan = Plan(
            isolation=sandbox.backend,
            image=_describe_image(Path(sandbox.image)) if sandbox.image else None,
            grants=sandbox.grants,
            submission=None,
            opponent=None,
            rules=track.rules,
            limits=track.limits,
            tasks=TaskSet.of(schedule),
            seed=schedule.seed,
            versions=current_versions(track.rules.world, track.world, [track.choose({})]),
        )

    def admit(self, package: Path, packages: Iterable[Path]) -> Side:
        """Stage a package where every worker can reach it, without any of the other packages."""
        root = package.resolve()
        others = [other for other in packages if not root.is_relative_to(other.resolve())]
        stage = Stage(
            self.workshop.depot / next(self._stage_names), self.sandbox, self.track.limits
        )
        try:
            side = entrants.package_side(self.track, package, stage, [*self.secrets, *others])
        except InputError:
            shutil.rmtree(stage.folder, ignore_errors=True)
            raise
        self.workshop.pool.share(stage.folder.name)
        return side

    def dismiss(self, side: Side) -> None:
        """Free the space of a package that plays no more."""
        shutil.rmtree(self.workshop.depot / str(side.stage), ignore_errors=True)

    def pair(self, submission: Side, opponent: Side | None) -> Setup:
        """Return the setup of a pairing."""
        track, voucher = self.track, self.workshop.voucher
        offered = dict(track.choices)
        return Setup(
            track.rules, track.limits, offered, voucher, self.sandbox, submission, opponent
        )

    def start(self, setup: Setup) -> None:
        """Raise `InputError`, with the traceback, unless both policies start."""
        self.workshop.pool.do(Start(setup))

    def plan(self, setup: Setup | None = None) -> Plan:
        """Return the plan of a pairing's run or, without one, of a tournament."""
        if not setup:
            return self._plan
        sides = [side.entrant for side in (setup.submission, setup.opponent) if side]
        choices = [self.track.choose(each.choices) for each in sides]
        return msgspec.structs.replace(
            self._plan,
            submission=sides[0],
            opponent=sides[1] if setup.opponent else None,
            versions=current_versions(self.track.rules.world, self.track.world, choices),
        )

    def collect(
        self, store: Store, orders: Callable[[], Iterable[Order]]
    ) -> Iterator[tuple[Order, Replayed | Fault]]:
        """Yield each episode's replay: of its stored log if that is sound, or of a new one."""
        pool, kept = self.workshop.pool, set()
        for order, answer in pool.run(self._stored(store, orders())):
            if isinstance(answer, Replayed) and _is_due(order.fixture, answer):
                kept.add(order.log)
                yield order, answer
        due = (order for order in orders() if order.log not in kept)
        faults = 0
        for order, answer in pool.run((order, _play(order)) for order in due):
            faults = faults + 1 if isinstance(answer, Fault) else 0
            if faults >= MAX_FAULTS_IN_A_ROW:
                raise JudgeError(f"{faults} episodes in a row failed on our side: {answer.message}")
            if not faults:
                store.save(order.log, answer)
            yield order, answer if faults else answer.replayed

    def _stored(self, store: Store, orders: Iterable[Order]) -> Iterator[tuple[Order, Replay]]:
        present = store.log_names()
        for order in filter(lambda order: order.log in present, orders if present else ()):
            try:
                yield order, Replay(read_log(store.path, order.log), self.workshop.voucher)
            except LogError:
                continue


def _play(order: Order) -> Play:
    return Play(order.setup, order.fixture.slot, order.fixture.task.data, order.log)


def _is_due(fixture: Fixture, replayed: Replayed) -> bool:
    header = replayed.header
    return (header.slot, header.task_sha256) == (fixture.slot, task_hash(fixture.task.data))


def _describe_image(path: Path) -> Image:
    if path.is_dir():
        return Image(path.name, None)
    with path.open("rb") as image:
        return Image(path.name, hashlib.file_digest(image, "sha256").hexdigest())


def schedule_for(track: Track, selection: Selection, earlier: Iterable[Store]) -> Schedule:
    """Return the schedule. A secret seed that was drawn for the earlier logs is kept."""
    if track.rules.hidden and track.seed is None and selection.seed is None:
        plans = filter(None, (store.stored_plan() for store in earlier))
        seed = next((plan.seed for plan in plans if plan.rules == track.rules), None)
        selection = msgspec.structs.replace(selection, seed=seed)
    return make_schedule(track, selection)


@contextmanager
def open_session(
    track: Track,
    schedule: Schedule,
    sandbox: Sandbox,
    staffing: Staffing,
    *,
    outputs: Sequence[Path],
    packages: Sequence[Path],
    pairings: int = 1,
) -> Iterator[Session]:
    """Check that the secrets stay hidden and that the world repeats itself, and start workers."""
    jobs = schedule.size(track.world.seats) * pairings
    with open_workshop(staffing, jobs, track.rules, track, sandbox) as workshop:
        if isinstance(track.world, ForeignWorld):
            assert workshop.voucher
            trial = Trial(workshop.voucher, schedule.tasks[0].data)
            require_deterministic(track.world, trial.task, lambda: workshop.pool.do(trial))
        secrets = [*outputs, *entrants.track_secrets(track, schedule.source)]
        rivals = packages if len(packages) > 1 else ()
        entrants.refuse_exposed([*secrets, *rivals, workshop.depot], sandbox)
        yield Session(track, schedule, sandbox, workshop, secrets)


def find_track(track: StrPath | None, packages: Sequence[Path]) -> Track:
    """Load the track that is named or, for packages that bring a script, the one for scripts."""
    if track is None and not any(map(has_script, packages)):
        raise InputError("pass --track. `tiltyard tracks` lists them")
    return load_track(script_track() if track is None else track)
