"""Turns a request into a spec, entrants and a plan: the common start of runs and tournaments."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, PackageError, WorldError
from tiltyard.core.files import legible
from tiltyard.core.progress import Meter
from tiltyard.core.seeds import master_seed, secret_seed
from tiltyard.core.track import Track, load_track, script_track
from tiltyard.core.world import world_label
from tiltyard.judge.entrants.entrant import Entrant, baseline_entrant
from tiltyard.judge.entrants.package import has_script
from tiltyard.judge.episode.job import episode_jobs
from tiltyard.judge.spec import RunSpec, TaskSet
from tiltyard.judge.workers import jobs
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.records import FORMAT, Image, Plan, take
from tiltyard.results.store import Store
from tiltyard.sandbox import choose_sandbox, describe_python


def find_track(request: Request, packages: Sequence[Path]) -> Track:
    """Load the named track or, if a submission brings a script, the built-in track for scripts."""
    if request.track is not None:
        return load_track(request.track)
    for package in packages:
        with suppress(*[InputError] * (len(packages) > 1)):  # A broken one is reported later.
            if has_script(package):
                return load_track(script_track())
    raise InputError("pass --track. `tiltyard tracks` lists them")


def given_seed(track: Track, request: Request) -> int | None:
    """Return the master seed, or None for a hidden track that has no seed."""
    seed = track.seed if request.seed is None else request.seed
    if seed is None:
        return None if track.rules.hidden else 0
    return master_seed(seed, hidden=track.rules.hidden)


def seed_to_play(track: Track, request: Request, earlier: Iterable[Store], batch: Batch) -> int:
    """Return the master seed. If an earlier run in the folder drew a secret one, reuse that."""
    if (seed := given_seed(track, request)) is not None:
        return seed
    for plan in filter(None, map(Store.stored_plan, earlier)):
        if plan.rules == track.rules:
            return plan.seed
    batch.warn(
        f"{track.path} is hidden and has no `seed`, so each output folder gets its own. To compare "
        "submissions from several, give the track a seed"
    )
    return secret_seed()


class Evaluation:
    """One track's episodes on a batch of workers.

    No submission may read the other `packages`, or the `outputs` that are going to be written.

    Attributes:
        spec: What decides the score. It has no opponent until `find_opponent` is called.
        meter: Counts the finished episodes.
    """

    def __init__(
        self,
        batch: Batch,
        request: Request,
        track: Track,
        seed: int,
        packages: Sequence[Path] = (),
        outputs: Sequence[Path] = (),
    ) -> None:
        self.batch, self.request, self.track, self.meter = batch, request, track, Meter(None, 0)
        batch.context = batch.context._replace(track=track)
        self.schedule = batch.do(jobs.load_tasks(request.overrides, hex(seed)))
        self.spec = take(RunSpec, track, opponent=None, tasks=TaskSet.of(self.schedule), seed=seed)
        self._opponent = self._named_opponent()
        self._packages = [each for each in (*packages, self._opponent) if isinstance(each, Path)]
        self._secrets = [*outputs, *track.own_files, *filter(None, [self.schedule.source])]
        if track.folder != track.world.tracks:  # A world's own tracks are public.
            self._secrets += filter(Path.exists, filter(None, (track.path, track.tasks_path)))
        self._image: Image | None = None

    def find_opponent(self, *, plays: bool) -> None:
        """Add the opponent to the spec. If it `plays`, also check that it starts."""
        named, seats = self._opponent, self.schedule.seats
        opponent = self.admit(named, plays=plays) if isinstance(named, Path) else named
        if plays and opponent:
            self.start(opponent, seats[1:], named)
        elif plays and len(seats) > 1:
            baselines = ", ".join(self.track.world.baselines)
            raise InputError(
                "this game has several seats, so pass --opponent with a package, or one of: "
                f"{baselines}"
            )
        self.spec = replace(self.spec, opponent=opponent)

    def prepare(self, episodes: int) -> None:
        """Check that the world works and that no policy can read a secret, and start workers."""
        batch, request = self.batch, self.request
        sandbox = choose_sandbox(
            request.sandbox, request.singularity_image, request.grants, needed=bool(self._packages)
        )
        batch.context = batch.context._replace(sandbox=sandbox)
        self.try_environment()
        if sandbox.backend != "none":
            python = [] if sandbox.image else describe_python(sandbox.grants.python).readable
            readable = [path.resolve() for path in (*python, *map(Path, sandbox.grants.read))]
            rivals = self._packages if len(self._packages) > 1 else ()
            for secret in (*self._secrets, *rivals, batch.context.folder):
                for folder in filter(secret.resolve().is_relative_to, readable):
                    raise InputError(
                        f"{secret} is inside {folder}, which a policy can read. Move it"
                    )
        self._image = _describe_image(Path(sandbox.image)) if sandbox.image else None
        if warning := batch.pool.crowding(
            self.track.limits.cpus if self._packages else 1, episodes
        ):
            batch.warn(warning)
        batch.pool.reserve(batch, self.track.rules, episodes)

    def try_environment(self) -> None:
        """Raise `WorldError` unless an organiser's environment works and is deterministic."""
        if not self.track.rules.names_code:
            return
        batch, label = self.batch, world_label(self.track.world)
        (job,) = episode_jobs(self.spec, None, self.schedule, [0], (None, None), "")
        elsewhere, unsealed = batch.do(jobs.try_replaying(job))
        first, second = batch.do(jobs.try_playing(job))
        if first != second or first != elsewhere:
            where = "when played again" if first != second else "in another process"
            raise WorldError(
                f"{label} is not deterministic: one seed and the same actions give other "
                f"observations or rewards {where}. Draw all of its randomness from the seed of "
                "reset"
            )
        if unsealed:
            batch.warn(
                f"{label} reads {unsealed[0]}, which the seal does not cover. "
                "List it under `files` in the track"
            )

    def admit(self, package: Path, *, plays: bool = True) -> Entrant:
        """Unpack a package where every worker can reach it, without any of the other packages."""
        root = package.resolve()
        others = [other for other in self._packages if not root.is_relative_to(other.resolve())]
        secrets = [path.absolute() for path in (*self._secrets, *others)]
        with _blaming_the_package():
            entrant = self.batch.do(jobs.unpack(package.absolute(), secrets, plays))
        if plays:
            self.batch.pool.share(self.batch, entrant)
        return entrant

    def start(self, entrant: Entrant, seats: Sequence[str], source: object) -> None:
        """Raise `InputError`, with the traceback, unless a policy starts in those seats."""
        who = "the baseline " * (entrant.kind == "baseline") + entrant.name
        who = f"the policy.py of {legible(source)}" if isinstance(source, Path) else who
        try:
            with _blaming_the_package():
                self.batch.do(jobs.start(entrant, list(seats)))
        except InputError as error:
            error.args = (f"{who} {error}",)
            raise

    def dismiss(self, entrant: Entrant) -> None:
        """Free the processes and disk space of an entrant that has finished playing."""
        if not self.spec.opponent or self.spec.opponent.sha256 != entrant.sha256:
            self.batch.pool.release(self.batch, entrant)
            shutil.rmtree(self.batch.context.stage(entrant).folder, ignore_errors=True)

    def plan(self, submission: Entrant | None) -> Plan:
        """Return the plan of a submission's run or, without one, of a tournament."""
        playing = filter(None, (submission, self.spec.opponent)) if submission else ()
        choices = [self.track.choose(each.choices) for each in playing] or [self.track.choose({})]
        versions = self.batch.do(jobs.inspect(self.track.rules, choices)).versions
        sandbox = self.batch.context.sandbox
        where = {"isolation": sandbox.backend, "image": self._image, "grants": sandbox.grants}
        return take(
            Plan, self.spec, format=FORMAT, submission=submission, versions=versions, **where
        )

    def is_replayed_elsewhere(self) -> bool:
        """Return whether another process has replayed the logs, and warn if none could."""
        if is_alone := bool(self.batch.own_worker and self.batch.own_worker.is_alone):
            self.batch.warn(
                f"no other process can make {world_label(self.track.world)}, so the result is not "
                'verified. Give the track an id such as "env.py:make" or "module:Name-v0"'
            )
        return not is_alone

    def _named_opponent(self) -> Entrant | Path | None:
        track, opponent = self.track, self.request.opponent
        if len(self.schedule.seats) == 1 and opponent is not None:
            raise InputError(f"the track {track.name} has one seat, and so takes no opponent")
        if len(self.schedule.seats) == 1 or not (opponent := opponent or track.opponent):
            return None
        path = Path(opponent).expanduser()
        if isinstance(opponent, str) and (opponent in track.world.baselines or not path.exists()):
            return baseline_entrant(track, opponent, {})
        return path


@contextmanager
def _blaming_the_package() -> Iterator[None]:
    try:
        yield
    except WorldError:
        raise
    except InputError as error:
        raise PackageError(str(error)) from None


def _describe_image(path: Path) -> Image:
    if path.is_dir():
        return Image(path.name, None)
    with path.open("rb") as image:
        return Image(path.name, hashlib.file_digest(image, "sha256").hexdigest())
