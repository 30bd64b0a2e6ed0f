"""The jobs that a worker does beside playing episodes, and how each job is done."""

import shutil
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from tiltyard.core.errors import (
    InputError,
    JudgeError,
    MissingExtraError,
    TiltyardError,
    WorldError,
    WorldLoadError,
)
from tiltyard.core.track import Rules, Track
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.entrants.package import install_needs, stage_package
from tiltyard.judge.episode.job import EpisodeJob, Job
from tiltyard.judge.episode.log import LogError, LogFile, Versions, current_versions
from tiltyard.judge.episode.playback import Playback, render
from tiltyard.judge.episode.referee import Context, Referee
from tiltyard.judge.episode.replay import Replayed, replay
from tiltyard.judge.episode.trial import trial
from tiltyard.judge.episode.watchdog import watchdog
from tiltyard.judge.policy.guest.wire import Decoder, encode
from tiltyard.judge.spec.schedule import Overrides, Schedule, make_schedule


class WorldFacts(msgspec.Struct, frozen=True):
    """What the judge must know of a world, whose code it does not run itself."""

    seats: tuple[str, ...]
    forfeit_metrics: dict[str, float]
    versions: Versions


class Inspect(Job, frozen=True):
    """Describe a world, with the engines of some choices or, for None, of all that are here."""

    returns: ClassVar[Any] = WorldFacts
    is_local: ClassVar[bool] = True
    rules: Rules
    choices: list[dict[str, Any]] | None


class LoadTasks(Job, frozen=True):
    """Load or generate the tasks. The master seed is in hexadecimal."""

    returns: ClassVar[Any] = Schedule
    is_local: ClassVar[bool] = True
    overrides: Overrides
    seed: str


class Trial(Job, frozen=True):
    """Play an episode at random, in the process that replays or in the one that plays."""

    returns: ClassVar[Any] = tuple[bytes, list[Path]]
    is_local: ClassVar[bool] = True
    episode: EpisodeJob
    is_replay: bool


class Unpack(Job, frozen=True):
    """Stage a package without the secrets. Unless it is to play, only its hash is wanted."""

    returns: ClassVar[Any] = Entrant
    is_local: ClassVar[bool] = True
    package: Path
    secrets: list[Path]
    is_to_play: bool


class Start(Job, frozen=True):
    """See that a policy starts in some seats."""

    entrant: Entrant
    seats: tuple[str, ...]


class Release(Job, frozen=True):
    """End the policies of an entrant or, for None, of the whole batch."""

    entrant: Entrant | None


class Replay(Job, frozen=True):
    """Score a log."""

    returns: ClassVar[Any] = Replayed
    log: LogFile


class Render(Job, frozen=True):
    """Draw a log of so many steps."""

    returns: ClassVar[Any] = Playback
    log: LogFile
    steps: int


AnyJob = Inspect | LoadTasks | Trial | Unpack | Start | Release | EpisodeJob | Replay | Render


def execute(job: AnyJob, context: Context, referee: Referee) -> Any:
    """Do a job in this process. Whatever goes wrong is raised as a `TiltyardError`."""
    try:
        return _execute(job, context, referee)
    except Exception as error:
        if isinstance(job, EpisodeJob):
            referee.release(context.folder)  # Its policies were left in mid-episode.
        if isinstance(error, TiltyardError):
            raise
        raise JudgeError(traceback.format_exc().rstrip()) from error


def _execute(job: AnyJob, context: Context, referee: Referee) -> Any:
    track = context.track
    watchdog.limit(track.environment_seconds if track else None)
    if isinstance(job, Release):
        return referee.release(context.folder, job.entrant)
    if track and not isinstance(job, Trial | Unpack):
        with watchdog:
            _ = track.world.seats  # Loading an organiser's code can hang too.
    match job, track:
        case Replay() as job, _:
            return replay(job.log, track)
        case EpisodeJob() as job, Track() as track:
            return referee.play(context, track, job)
        case Render() as job, _:
            return render(job.log, track, job.steps)
        case Inspect() as job, _:
            return _inspect(job, track)
        case LoadTasks() as job, Track() as track:
            return make_schedule(track, job.overrides, int(job.seed, 16))
        case Trial() as job, Track() as track:
            return trial(track, job.episode)
        case Unpack() as job, Track() as track:
            return _unpack(job, context, track)
        case Start() as job, Track() as track:
            return referee.start(context, track, job.entrant, job.seats)
    raise JudgeError(f"{type(job).__name__} needs a track")


def _inspect(job: Inspect, track: Track | None) -> WorldFacts:
    rules = track.rules if track and track.rules.names_code else job.rules
    world = track.world if track and track.rules.names_code else rules.make_world()
    choices = [{}] if job.choices is None else job.choices
    offered = track.choices.items() if track and job.choices is None else ()
    for choice in ({key: value} for key, values in offered for value in values):
        with suppress(MissingExtraError):
            current_versions(rules.world, world, [choice])
            choices.append(choice)
    versions = current_versions(rules.world, world, choices)
    return WorldFacts(tuple(world.seats), dict(world.forfeit_metrics), versions)


def _unpack(job: Unpack, context: Context, track: Track) -> Entrant:
    unnamed = Path(tempfile.mkdtemp(dir=context.folder))
    try:
        entrant = stage_package(job.package, unnamed, track, job.secrets)
        if not job.is_to_play:
            return entrant
        stage = context.stage(entrant)
        if not stage.folder.exists():  # Two entrants may have sent the same files.
            unnamed.rename(stage.folder)
        return install_needs(job.package, entrant, stage)
    finally:
        shutil.rmtree(unnamed, ignore_errors=True)


# The most specific first.
_ERRORS = (WorldLoadError, WorldError, InputError, LogError, JudgeError)
_decoder = cache(Decoder)

Reply = tuple[int | None, msgspec.Raw]
"""The number of an error with its message, or None with an answer."""


def pack(work: Callable[[], object]) -> Reply:
    """Return what some work returns or raises, for another process."""
    try:
        return None, msgspec.Raw(encode(work()))
    except TiltyardError as error:
        kind = next((n for n, each in enumerate(_ERRORS) if isinstance(error, each)), -1)
        return kind, msgspec.Raw(encode(str(error).encode(errors="backslashreplace").decode()))


def unpack(reply: Reply, shape: Any) -> Any:
    """Return the answer in a reply, or raise its error."""
    kind, body = reply
    if kind is not None:
        raise _ERRORS[kind](_decoder(str)(body))
    return _decoder(shape)(body)
