"""Tracks: the TOML files that say what is played, and under which limits."""

import math
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import MEGABYTE, StrPath, blaming, read_toml, source_hash
from tiltyard.core.records import convert, fold_key, require_json
from tiltyard.core.registry import world_class, world_names
from tiltyard.core.scripted import ScriptedWorld
from tiltyard.core.seeds import MASTER_SEED_BITS
from tiltyard.core.world import AnyWorld, Choices, ForeignWorld, World, weighted_mean
from tiltyard.sandbox import Budget

MAX_EPISODES = 1_000_000
MAX_LOG_MB = 1000
# A random seed of 128 bits all but never falls below this, and a typed one all but always.
_LEAST_HIDDEN_SEED = 2**96

_Count = Annotated[int, msgspec.Meta(ge=1, le=MAX_EPISODES)]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True):
    """What a submission's process may use."""

    start_seconds: _Seconds = 60.0
    episode_seconds: _Seconds = 30.0
    memory_mb: Annotated[int, msgspec.Meta(ge=1, le=2**40)] = 4096
    processes: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 64
    scratch_mb: Annotated[int, msgspec.Meta(ge=1, le=2**40)] = 256
    output_kb: Annotated[int, msgspec.Meta(ge=0, le=2**16)] = 64
    message_kb: Annotated[int, msgspec.Meta(ge=16, le=4096)] = 1024
    log_mb: Annotated[int, msgspec.Meta(ge=1, le=MAX_LOG_MB)] = 256
    fresh_process: bool | None = None
    requirements: bool = False

    @property
    def budget(self) -> Budget:
        """The limits that the sandbox watches."""
        return Budget(self.memory_mb * MEGABYTE, self.processes, self.scratch_mb * MEGABYTE)


class _Tasks(_Table, frozen=True):
    path: str | None = None
    split: str | None = None
    count: _Count | None = None
    episodes: _Count = 1


class _TrackFile(_Table, frozen=True):
    world: str
    name: str | None = None
    description: str = ""
    hidden: bool = False
    seed: int | str | None = None
    forfeit: float | None = None
    reveal_reward: bool = False
    script: bool = False
    opponent: str | None = None
    tasks: _Tasks = _Tasks()
    options: dict[str, Any] = {}
    choices: dict[str, Annotated[list[Any], msgspec.Meta(min_length=1)]] = {}
    limits: Limits = Limits()


class Rules(msgspec.Struct, frozen=True):
    """How a track's episodes are played and scored. Logs and results hold a copy.

    Attributes:
        options: All of the world's options, so that a later change of a default changes nothing.
        code_sha256: Of the organiser's own source files, if the options name any.
    """

    track: str
    world: str
    options: dict[str, Any]
    forfeit: float
    hidden: bool
    reveal_reward: bool
    script: bool = False
    code_sha256: str | None = None

    @property
    def names_code(self) -> bool:
        """Whether the options name code to run, so that only a track can vouch for them."""
        return issubclass(world_class(self.world), ForeignWorld)

    def completed(self) -> "Rules":
        """Return these rules with the defaults of options that the world has gained since."""
        world_type: Any = world_class(self.world)
        options = convert(self.options, world_type.options_type)
        return msgspec.structs.replace(self, options=_plain(options))

    def make_world(self, track_folder: Path | None = None) -> AnyWorld:
        """Return the world. Give a folder only if these are the rules of a track file in it."""
        return _make_world(self.world, self.options, track_folder)

    def aggregator(self) -> "Aggregator":
        """Return what makes a run's score from its episodes' scores and weights."""
        if self.names_code or world_class(self.world).aggregate is World.aggregate:
            return weighted_mean
        return self.make_world().aggregate


Aggregator = Callable[[Sequence[float], Sequence[float]], float]


class TrackNeededError(InputError):
    """A log or result names code to run, and no track vouches for it."""


def _make_world(name: str, options: Choices, track_folder: Path | None) -> AnyWorld:
    world_type = world_class(name)
    if not issubclass(world_type, ForeignWorld):
        return world_type(options)
    if track_folder is None:
        raise TrackNeededError(
            f"this was played on a {name} environment, and a log never chooses code to run. "
            "Pass --track with its track file"
        )
    return world_type(options, track_folder)


@dataclass(frozen=True)
class Track:
    """A checked track file. `docs/tracks.md` describes its keys."""

    path: Path
    description: str
    rules: Rules
    world: AnyWorld
    seed: int | None
    opponent: str | None
    tasks_path: Path | None
    split: str | None
    task_count: int | None
    episodes: int
    choices: Mapping[str, list[Any]]
    limits: Limits

    @property
    def name(self) -> str:
        """The track's name."""
        return self.rules.track

    @property
    def folder(self) -> Path:
        """Where the track file lies."""
        return self.path.absolute().parent

    def choose(self, wanted: Choices) -> dict[str, Any]:
        """Return a value for each choice: the one wanted, or else the track's own."""
        return choose(self.choices, wanted)


def choose(offered: Mapping[str, list[Any]], wanted: Choices) -> dict[str, Any]:
    """Return a value for each choice on offer: the one wanted, or else the first."""
    chosen = {key: values[0] for key, values in offered.items()}
    for given, value in wanted.items():
        key = fold_key(given)
        if key not in offered:
            raise InputError(unknown("choice of the track:", given, offered))
        allowed = {_folded(each): each for each in offered[key]}
        if _folded(value) not in allowed:
            raise InputError(unknown(key, value, offered[key]))
        chosen[key] = allowed[_folded(value)]
    return chosen


def _folded(value: object) -> str:
    return str(value).strip().lower()


def builtin_tracks() -> dict[str, Path]:
    """Return the file of each installed world's tracks, by name."""
    folders = filter(None, (world_class(name).tracks for name in world_names()))
    return dict(sorted((path.stem, path) for folder in folders for path in folder.glob("*.toml")))


def script_track() -> str:
    """Return the built-in track on which scripts are judged when none is named."""
    names = [name for name, path in builtin_tracks().items() if read_toml(path).get("script")]
    if len(names) != 1:
        raise InputError("pass --track. `tiltyard tracks` lists them")
    return names[0]


def load_track(track: StrPath) -> Track:
    """Read a built-in track by name, or a TOML file."""
    path = Path(track).expanduser()
    if isinstance(track, str) and re.fullmatch(r"[\w-]+", track):
        builtin = builtin_tracks()
        name = track.lower().replace("_", "-")
        if name not in builtin and not path.is_file():
            raise InputError(f"{unknown('track', track, builtin)}, or give a .toml file")
        path = builtin.get(name, path)
    with blaming(path):
        return _checked(path, convert(read_toml(path), _TrackFile))


def _checked(path: Path, file: _TrackFile) -> Track:
    world_name = _folded(file.world)
    world_class(world_name)
    with blaming("[options]"):
        require_json(file.options)
        world = _make_world(world_name, file.options, path.absolute().parent)
    if file.script and (file.hidden or not isinstance(world, ScriptedWorld)):
        cause = "a script sees its task" if file.hidden else f"no script can play {world_name}"
        raise InputError(f"{cause}. Take out {'`hidden` or ' * file.hidden}`script`")
    forfeit = world.forfeit if file.forfeit is None else file.forfeit
    if forfeit is None or not math.isfinite(forfeit):
        raise InputError("give a finite `forfeit`, the score of a failed episode")
    if file.tasks.path and file.tasks.count:
        raise InputError("[tasks] has both `path` and `count`. Keep one")
    if file.opponent and file.opponent not in world.baselines:
        raise InputError(unknown("opponent", file.opponent, world.baselines))
    options = _plain(world.options)
    sources = world.sources if isinstance(world, ForeignWorld) else ()
    fresh_process = file.hidden if file.limits.fresh_process is None else file.limits.fresh_process
    tasks_path = file.tasks.path and Path(file.tasks.path.replace("\\", "/")).expanduser()
    return Track(
        path=path,
        description=file.description,
        rules=Rules(
            file.name or path.stem,
            world_name,
            options,
            float(forfeit),
            file.hidden,
            file.reveal_reward,
            file.script,
            source_hash(sources) if sources else None,
        ),
        world=world,
        seed=None if file.seed is None else master_seed(file.seed, hidden=file.hidden),
        opponent=file.opponent,
        tasks_path=path.parent / tasks_path if tasks_path else None,
        split=file.tasks.split,
        task_count=file.tasks.count,
        episodes=file.tasks.episodes,
        choices=_checked_choices(file, world, options),
        limits=msgspec.structs.replace(file.limits, fresh_process=fresh_process),
    )


def _checked_choices(file: _TrackFile, world: AnyWorld, options: Choices) -> dict[str, list[Any]]:
    """Return each choice's values as the world spells them, with the default first."""
    choices = {}
    for given, values in file.choices.items():
        key = fold_key(given)
        with blaming("[choices]"):
            choices[key] = [_plain(world.options_with({key: value}))[key] for value in values]
            if key in map(fold_key, file.options):
                if options[key] not in choices[key]:
                    raise InputError(f"{key} lacks {show(options[key])}, which [options] gives it")
                choices[key].insert(0, choices[key].pop(choices[key].index(options[key])))
    return choices


def _plain(options: msgspec.Struct) -> dict[str, Any]:
    """Return options as they read back from a log or a result."""
    return msgspec.json.decode(msgspec.json.encode(options), type=dict[str, Any])


def new_seed_line() -> str:
    """Return a line for a track file, with a new secret seed."""
    return f'seed = "0x{secrets.randbits(MASTER_SEED_BITS):032x}"'


def master_seed(value: int | str, *, hidden: bool) -> int:
    """Check a seed, given as a number or, since TOML's integers are short, as its text."""
    try:
        seed = (
            int(value, 10 if value.isdecimal() else 0)
            if isinstance(value, str)
            else value.__index__()
        )
    except (ValueError, AttributeError):
        seed = -1
    if not 0 <= seed < 2**MASTER_SEED_BITS:
        raise InputError(f"seed is {show(value)}, but must be a whole number from 0 to 2**128 - 1")
    if hidden and seed < _LEAST_HIDDEN_SEED:
        raise InputError(
            f"the seed {seed} could be guessed, so a hidden track cannot use it. Leave it out, or "
            f"write this new one: {new_seed_line()}"
        )
    return seed
