"""From a request to a spec, its entrants and their plan. Runs and tournaments begin alike."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, WorldError
from tiltyard.core.files import legible
from tiltyard.core.seeds import master_seed, secret_seed
from tiltyard.core.track import Track, builtin_tracks, load_track, script_track
from tiltyard.core.world import world_label
from tiltyard.judge.entrants.entrant import Entrant, baseline_entrant
from tiltyard.judge.entrants.package import has_script
from tiltyard.judge.episode.job import episode_jobs
from tiltyard.judge.spec.run_spec import RunSpec, TaskSet
from tiltyard.judge.spec.schedule import Schedule
from tiltyard.judge.workers.jobs import Inspect, LoadTasks, Start, Trial, Unpack
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.records import FORMAT, Image, Plan, take
from tiltyard.results.store import Store
from tiltyard.sandbox import choose_sandbox, describe_python


def find_track(request: Request, packages: Sequence[Path]) -> Track:
    """Load the track that is named or, for packages that bring a script, the one for scripts."""
    if request.track is not None:
        return load_track(request.track)
    for package in packages:
        with suppress(*[InputError] * (len(packages) > 1)):  # It costs that package alone, later.
            if has_script(package):
                return load_track(script_track())
    raise InputError("pass --track. `tiltyard tracks` lists them")


def given_seed(track: Track, request: Request) -> int | None:
    """Return the master seed, unless the track is hidden and leaves it to be drawn."""
    seed = track.seed if request.seed is None else request.seed
    if seed is None:
        return None if track.rules.hidden else 0
    return master_seed(seed, hidden=track.rules.hidden)


def seed_to_play(track: Track, request: Request, earlier: Iterable[Store], batch: Batch) -> int:
    """Return the master seed. A secret one that was drawn for the earlier stores is kept."""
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

    Args:
        batch: It gets the track.
        request: Gives the overrides, the opponent and the sandbox.
        track: The request's.
        seed: The master seed.
        packages: All that are going to play, but the opponent. None may read another.
        outputs: What is going to be written, which none may read either.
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
        self.batch, self.request, self.track, self._seed = batch, request, track, seed
        batch.context = batch.context._replace(track=track)
        self.schedule: Schedule = batch.do(LoadTasks(request.overrides, hex(seed)))
        self._opponent = self._find_opponent()
        self._packages = (
            [*packages, self._opponent] if isinstance(self._opponent, Path) else packages
        )
        self._secrets = [*outputs, *track.own_files, *filter(None, [self.schedule.source])]
        if track.path not in builtin_tracks().values():  # Those are public.
            self._secrets += filter(None, (track.path, track.tasks_path))
        self._image: Image | None = None
        self._tasks = TaskSet.of(self.schedule)

    def spec(self, opponent: Entrant | None) -> RunSpec:
        """Return the spec, given what `opponent` returned."""
        return take(RunSpec, self.track, opponent=opponent, tasks=self._tasks, seed=self._seed)

    def opponent(self, *, is_to_play: bool) -> Entrant | None:
        """Return who has the other seats of a run, if anyone is named."""
        if isinstance(self._opponent, Path):
            return self.admit(self._opponent, is_to_play=is_to_play)
        if is_to_play and not self._opponent and len(self.schedule.seats) > 1:
            baselines = ", ".join(self.track.world.baselines)
            raise InputError(f"pass --opponent with a package, or one of: {baselines}")
        return self._opponent

    def prepare(self, jobs: int) -> None:
        """See that the world is sound and that the secrets stay hidden, and get workers ready."""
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
                    raise InputError(f"{secret} lies in {folder}, which a policy can read. Move it")
        self._image = _describe_image(Path(sandbox.image)) if sandbox.image else None
        batch.pool.reserve(batch, self.track.rules, jobs)

    def try_environment(self) -> None:
        """Raise `WorldError` unless an organiser's environment works, and repeats itself."""
        if not self.track.rules.names_code:
            return
        batch, label = self.batch, world_label(self.track.world)
        (job,) = episode_jobs(self.spec(None), None, self.schedule, [0], (None, None), "")
        elsewhere, unsealed = batch.do(Trial(job, is_replay=True))
        first, second = (batch.do(Trial(job, is_replay=False))[0] for _ in range(2))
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

    def admit(self, package: Path, *, is_to_play: bool = True) -> Entrant:
        """Unpack a package where every worker can reach it, without any of the other packages."""
        root = package.resolve()
        others = [other for other in self._packages if not root.is_relative_to(other.resolve())]
        secrets = [path.absolute() for path in (*self._secrets, *others)]
        entrant: Entrant = self.batch.do(Unpack(package.absolute(), secrets, is_to_play))
        if is_to_play:
            self.batch.pool.share(self.batch, entrant)
        return entrant

    def start(self, entrant: Entrant, seats: Sequence[str], package: Path | None) -> None:
        """Raise `InputError`, with the traceback, unless a policy starts in those seats."""
        try:
            self.batch.do(Start(entrant, tuple(seats)))
        except WorldError:
            raise
        except InputError as error:
            who = "the baseline " * (entrant.kind == "baseline") + entrant.name
            raise InputError(
                f"{f'the policy.py of {legible(package)}' if package else who} {error}"
            ) from None

    def start_opponent(self) -> Entrant | None:
        """Return the opponent of a run, once it has been seen to start."""
        if opponent := self.opponent(is_to_play=True):
            package = self._opponent if isinstance(self._opponent, Path) else None
            self.start(opponent, self.schedule.seats[1:], package)
        return opponent

    def dismiss(self, entrant: Entrant) -> None:
        """Free the processes and the space of an entrant that plays no more."""
        self.batch.pool.release(self.batch, entrant)
        shutil.rmtree(self.batch.context.stage(entrant).folder, ignore_errors=True)

    def plan(self, submission: Entrant | None, opponent: Entrant | None) -> Plan:
        """Return the plan of a submission's run or, without one, of a tournament."""
        playing = filter(None, (submission, opponent)) if submission else ()
        choices = [self.track.choose(each.choices) for each in playing] or [self.track.choose({})]
        sandbox = self.batch.context.sandbox
        return take(
            Plan,
            self.spec(opponent),
            format=FORMAT,
            submission=submission,
            isolation=sandbox.backend,
            image=self._image,
            grants=sandbox.grants,
            versions=self.batch.do(Inspect(self.track.rules, choices)).versions,
        )

    def is_replayed_elsewhere(self) -> bool:
        """Return whether another process has replayed the logs, and warn if none could."""
        if is_alone := bool(self.batch.own_worker and self.batch.own_worker.is_alone):
            self.batch.warn(
                f"no other process can make {world_label(self.track.world)}, so the result is not "
                'verified. Give the track an id such as "env.py:make" or "module:Name-v0"'
            )
        return not is_alone

    def _find_opponent(self) -> Entrant | Path | None:
        track, opponent = self.track, self.request.opponent
        if len(self.schedule.seats) == 1 and opponent is not None:
            raise InputError(f"the track {track.name} has one seat, and so takes no opponent")
        if len(self.schedule.seats) == 1 or not (opponent := opponent or track.opponent):
            return None
        path = Path(opponent).expanduser()
        if isinstance(opponent, str) and (opponent in track.world.baselines or not path.exists()):
            return baseline_entrant(track, opponent, {})
        return path


def _describe_image(path: Path) -> Image:
    if path.is_dir():
        return Image(path.name, None)
    with path.open("rb") as image:
        return Image(path.name, hashlib.file_digest(image, "sha256").hexdigest())
