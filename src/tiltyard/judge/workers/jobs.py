"""What a worker can be asked to do. Calling one of these functions gives a `Job` to hand out."""

import shutil
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, get_type_hints

import msgspec

from tiltyard.core import errors
from tiltyard.core.schedule import Overrides, Schedule, make_schedule
from tiltyard.core.track import Rules
from tiltyard.core.watchdog import watchdog
from tiltyard.core.world import AnyWorld, world_label
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.entrants.package import install_needs, stage_package
from tiltyard.judge.episode import playback, repeats, trial
from tiltyard.judge.episode.job import EpisodeJob, Played
from tiltyard.judge.episode.log import LogError, LogFile, Versions, current_versions
from tiltyard.judge.episode.referee import Context, Referee
from tiltyard.judge.episode.replay import Replayed, replay
from tiltyard.judge.policy.guest.wire import Decoder, encode

T = TypeVar("T")
P = ParamSpec("P")


class Job(NamedTuple, Generic[T]):
    """A call of one of the functions below, whose answer is a `T`."""

    name: str
    arguments: tuple[Any, ...]

    @property
    def kind(self) -> "_Kind":
        """How and where it is done."""
        return _KINDS[self.name]


class _Kind(NamedTuple):
    """A job's function. `is_local` jobs read the caller's files, and `replays` picks a process."""

    function: Callable[..., Any]
    is_local: bool
    replays: bool
    decode_arguments: Decoder
    decode_answer: Decoder


_KINDS: dict[str, _Kind] = {}


def _job(
    *, is_local: bool = False, replays: bool = False
) -> Callable[[Callable[Concatenate[Referee, Context, P], T]], Callable[P, Job[T]]]:
    def register(function: Any) -> Any:
        *_, answer = hints = list(get_type_hints(function).values())
        decoders = Decoder(tuple[*hints[2:-1]]), Decoder(answer)  # type: ignore[misc]
        _KINDS[function.__name__] = _Kind(function, is_local, replays, *decoders)
        return lambda *arguments: Job(function.__name__, arguments)

    return register


class WorldFacts(NamedTuple):
    """What the judge must know of a world, whose code it does not run itself.

    Attributes:
        teams: The number of each seat's team.
    """

    seats: tuple[str, ...]
    teams: dict[str, int]
    forfeit_metrics: dict[str, float]
    versions: Versions


def _world(context: Context, rules: Rules) -> AnyWorld:
    track = context.track
    return track.world if track and track.rules.names_code else rules.make_world()


@_job(is_local=True, replays=True)
def inspect(_: Referee, context: Context, rules: Rules, choices: list[Any] | None) -> WorldFacts:
    """Describe a world, with the engines of some choices or, for None, of all that are here."""
    track = context.track
    rules = track.rules if track and track.rules.names_code else rules
    world = _world(context, rules)
    if choices is None:
        choices, offered = [{}], track.choices.items() if track else ()
        for choice in ({key: value} for key, values in offered for value in values):
            with suppress(errors.MissingExtraError):
                current_versions(rules.world, world, [choice])
                choices.append(choice)
    versions = current_versions(rules.world, world, choices)
    if sorted(seat for team in world.teams for seat in team) != sorted(world.seats):
        raise errors.WorldError(
            f"the teams of {world_label(world)} are {errors.show(world.teams)}. "
            f"Put each of its seats into one: {', '.join(world.seats)}"
        )
    teams = {seat: number for number, team in enumerate(world.teams) for seat in team}
    return WorldFacts(tuple(world.seats), teams, dict(world.forfeit_metrics), versions)


@_job(is_local=True)
def load_tasks(_: Referee, context: Context, overrides: Overrides, seed: str) -> Schedule:
    """Load or generate the tasks. The master seed is in hexadecimal."""
    return make_schedule(context.known_track, overrides, int(seed, 16))


@_job(is_local=True)
def try_playing(_: Referee, context: Context, job: EpisodeJob) -> tuple[bytes, bytes]:
    """Play an episode at random twice, and return both digests."""
    first, second = (trial.run_trial(context.known_track, job).digest for _ in range(2))
    return first, second


@_job(is_local=True, replays=True)
def try_replaying(_: Referee, context: Context, job: EpisodeJob) -> trial.Trial:
    """Play it once in the process that replays."""
    return trial.run_trial(context.known_track, job)


@_job(is_local=True)
def unpack(
    _: Referee, context: Context, package: Path, secrets: list[Path], plays: bool
) -> Entrant:
    """Stage a package without the secrets. Unless it `plays`, only its hash is wanted."""
    unnamed = Path(tempfile.mkdtemp(dir=context.folder))
    try:
        entrant = stage_package(package, unnamed, context.known_track, secrets)
        stage = context.stage(entrant)
        if plays and not stage.folder.exists():  # Two entrants may have sent the same files.
            unnamed.rename(stage.folder)
        return install_needs(package, entrant, stage) if plays else entrant
    finally:
        shutil.rmtree(unnamed, ignore_errors=True)


@_job()
def start(referee: Referee, context: Context, entrant: Entrant, seats: list[str]) -> None:
    """See that a policy starts in some seats."""
    referee.start(context, entrant, seats)


@_job()
def release(referee: Referee, context: Context, entrant: Entrant | None) -> None:
    """End the policies of an entrant or, for None, of the whole batch."""
    referee.release(context.folder, entrant)


@_job()
def play(referee: Referee, context: Context, job: EpisodeJob) -> tuple[Played, Replayed | None]:
    """Play an episode. The worker then adds the replay of its log."""
    return referee.play(context, job), None


@_job(replays=True)
def score(_: Referee, context: Context, log: LogFile) -> Replayed:
    """Replay a log."""
    return replay(log, context.track)


@_job(replays=True)
def render(
    _: Referee, context: Context, log: LogFile, excerpt: playback.Excerpt
) -> playback.Playback:
    """Draw some moments of a log."""
    return playback.render(log, context.track, excerpt)


@_job(is_local=True, replays=True)
def describe(_: Referee, context: Context, rules: Rules, tasks: list[bytes]) -> list[str]:
    """Return encoded tasks in words."""
    world = _world(context, rules)
    return [
        world.task_text(world.decode_task(each))[: playback.MAX_TEXT_CHARACTERS] for each in tasks
    ]


@_job(replays=True)
def compare(
    _: Referee, context: Context, first: LogFile, second: LogFile
) -> repeats.Difference | None:
    """Find where two logs of one episode first differ."""
    return repeats.first_difference(first, second, context.known_track)


@_job(replays=True)
def checksum_actions(_: Referee, context: Context, log: LogFile) -> tuple[bytes, float]:
    """Replay a log, to compare its actions with those of many others."""
    return repeats.action_checksums(log, context.track)


def execute(referee: Referee, context: Context, job: Job[T]) -> T | errors.TiltyardError:
    """Do a job in this process, and return its answer or what went wrong."""
    watchdog.limit(context.track.environment_seconds if context.track else None)
    try:
        answer: T = job.kind.function(referee, context, *job.arguments)
    except errors.TiltyardError as error:
        return error
    except Exception:
        return errors.JudgeError(traceback.format_exc().rstrip())
    return answer


# Between processes, jobs and answers take these forms. The errors go from the most specific.
SentJob = tuple[str, msgspec.Raw]
SentAnswer = tuple[int | None, msgspec.Raw]
_ERRORS = (errors.WorldLoadError, errors.WorldError, errors.InputError, LogError, errors.JudgeError)


def read_job(sent: SentJob) -> Job[Any]:
    """Return a job that has come from another process."""
    return Job(sent[0], _KINDS[sent[0]].decode_arguments(sent[1]))


def write_answer(answer: object) -> SentAnswer:
    """Return an answer or an error, for another process."""
    if not isinstance(answer, errors.TiltyardError):
        return None, msgspec.Raw(encode(answer))
    kind = next((at for at, each in enumerate(_ERRORS) if isinstance(answer, each)), -1)
    return kind, msgspec.Raw(encode(str(answer).encode(errors="backslashreplace").decode()))


def read_answer(job: Job[Any], sent: SentAnswer) -> Any:
    """Undo `write_answer`."""
    kind, body = sent
    return (
        job.kind.decode_answer(body)
        if kind is None
        else _ERRORS[kind](msgspec.msgpack.decode(body))
    )
