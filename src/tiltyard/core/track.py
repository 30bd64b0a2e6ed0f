"""Tracks: the TOML files that say what is played, and under which limits."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import MAX_TREE_FILES, StrPath, blaming, read_toml, source_hash
from tiltyard.core.records import convert, fold_key, require_json
from tiltyard.core.registry import world_class, world_names
from tiltyard.core.scripted import ScriptedWorld
from tiltyard.core.seeds import master_seed
from tiltyard.core.world import AnyWorld, Baseline, Choices, ForeignWorld, World, weighted_mean

MAX_EPISODES = 1_000_000
MAX_LOG_MB = 1000
MAX_SCORE = 1e100
"""Scores, metrics and weights stay below this, so that their sums and squares are finite."""
ENVIRONMENT_SECONDS = 60.0
DEFAULT_TASKS = 100
_MAX_WORLDS_KEPT = 64

EpisodeCount = Annotated[int, msgspec.Meta(ge=1, le=MAX_EPISODES)]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True):
    """What a submission's process may use, and how long the world may take to answer."""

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
    environment_seconds: _Seconds | None = None
    move_seconds: _Seconds | None = None
    cpus: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1


class _Tasks(_Table, frozen=True):
    path: str | None = None
    split: str | None = None
    count: EpisodeCount | None = None
    episodes: EpisodeCount = 1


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
    files: list[str] = []
    tasks: _Tasks = _Tasks()
    options: dict[str, Any] = {}
    choices: dict[str, Annotated[list[Any], msgspec.Meta(min_length=1)]] = {}
    limits: Limits = Limits()


class Rules(msgspec.Struct, frozen=True):
    """How a track's episodes are played and scored. Logs and results hold a copy.

    Attributes:
        options: All of the world's options, so that a later change of a default changes nothing.
        code_sha256: The hash of the organiser's own source files, if the options name any.
        files_sha256: The hash of the names and bytes of the track's `files`, if it has any.
    """

    track: str
    world: str
    options: dict[str, Any]
    forfeit: float
    hidden: bool
    reveal_reward: bool
    script: bool = False
    code_sha256: str | None = None
    files_sha256: str | None = None

    @property
    def names_code(self) -> bool:
        """Whether the options name code to run, which is trusted only if a track file names it."""
        return issubclass(world_class(self.world), ForeignWorld)

    @property
    def is_built_in(self) -> bool:
        """Whether all of the world's code is Tiltyard's own."""
        return world_class(self.world).__module__.startswith("tiltyard.") and not self.names_code

    @property
    def score_range(self) -> tuple[float, float]:
        """The least and the most that an episode can score."""
        return self.forfeit, max(self.forfeit, world_class(self.world).best_score)

    def completed(self) -> "Rules":
        """Return these rules with the defaults of options that the world has gained since."""
        world_type: Any = world_class(self.world)
        options = convert(self.options, world_type.options_type)
        return msgspec.structs.replace(self, options=_stored(options, world_type))

    def make_world(self, track_folder: Path | None = None) -> AnyWorld:
        """Return the world. Give a folder only if these are the rules of a track file in it."""
        if (world := _worlds.get(key := (repr(self), track_folder))) is None:
            if len(_worlds) >= _MAX_WORLDS_KEPT:
                _worlds.clear()
            world = _worlds[key] = _make_world(self.world, self.options, track_folder)
        return world

    def aggregator(self) -> "Aggregator":
        """Return what makes a run's score from its episodes' scores and weights."""
        if self.names_code or world_class(self.world).aggregate is World.aggregate:
            return weighted_mean
        return self.make_world().aggregate

    def pooled_metrics(
        self, metrics: Sequence[Mapping[str, float]], weights: Sequence[float]
    ) -> dict[str, float]:
        """Return the run's metrics that are not means over its episodes, if the world has any."""
        return {} if self.names_code else dict(self.make_world()._pooled_metrics(metrics, weights))


Aggregator = Callable[[Sequence[float], Sequence[float]], float]

# Every job asks for its world, which can be slow to make.
_worlds: dict[tuple[str, Path | None], AnyWorld] = {}


class TrackNeededError(InputError):
    """A log or result names code to run, and no track file was given to confirm it."""


def _make_world(name: str, options: Choices, track_folder: Path | None) -> AnyWorld:
    world_type = world_class(name)
    if not issubclass(world_type, ForeignWorld):
        return world_type(options)
    if track_folder is None:
        raise TrackNeededError(
            f"this was played on a {name} environment, and for safety Tiltyard runs no code that "
            "only a log names. Pass --track with its track file"
        )
    return world_type(options, track_folder)


class Track(msgspec.Struct, frozen=True):
    """A checked track file, as plain data. `docs/tracks.md` describes its keys.

    Loading one runs none of the organiser's code. That begins when its world's seats are asked for.

    Attributes:
        folder: The folder that holds the file.
        seed: As text, since msgpack has no integers of 128 bits.
    """

    path: Path
    folder: Path
    description: str
    rules: Rules
    seed: str | None
    opponent: str | None
    files: list[str]
    tasks_path: Path | None
    split: str | None
    task_count: int | None
    episodes: int
    choices: dict[str, list[Any]]
    limits: Limits

    @property
    def name(self) -> str:
        """The track's name."""
        return self.rules.track

    @property
    def world(self) -> AnyWorld:
        """The world, under the track's options."""
        return self.rules.make_world(self.folder)

    @property
    def own_files(self) -> list[Path]:
        """The organiser's code and data, which the seal covers and no policy may read."""
        sources = self.world.sources if isinstance(self.world, ForeignWorld) else ()
        return [*sources, *self.data_files]

    @property
    def data_files(self) -> list[Path]:
        """The files that the track's `files` matches."""
        return [self.folder / name for name in _find_files(self.folder, self.files)]

    @property
    def environment_seconds(self) -> float | None:
        """How long one call into the world may take. An installed world has no default limit."""
        default = ENVIRONMENT_SECONDS if self.rules.names_code else None
        return self.limits.environment_seconds or default

    def choose(self, wanted: Choices) -> dict[str, Any]:
        """Return a value for each choice: the one wanted, or else the track's own."""
        return choose(self.choices, wanted)

    def choose_for(self, baseline: Baseline, wanted: Choices) -> dict[str, Any]:
        """Do as `choose` does. A baseline gets what it prefers, where the track offers that."""
        preferred = baseline.choices.items()
        offered = {key: value for key, value in preferred if value in self.choices.get(key, ())}
        return self.choose({**offered, **wanted})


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


def builtin_tracks() -> dict[str, Path | dict[str, Any]]:
    """Return each installed world's tracks by name: a file, or the table of a default track."""
    tracks: dict[str, Path | dict[str, Any]] = {}
    for name in world_names():
        if (world := world_class(name)).tracks:
            tracks |= {path.stem: path for path in world.tracks.glob("*.toml")}
        elif _has_default_track(world):
            summary = (world.__doc__ or "").strip().partition("\n")[0]
            table = {"name": name, "world": name, "description": summary}
            tracks[_track_name(name)] = table | {"tasks": {"count": DEFAULT_TASKS}}
    return dict(sorted(tracks.items()))


def _has_default_track(world: type[AnyWorld]) -> bool:
    needs_options = any(each.required for each in msgspec.structs.fields(world.options_type))
    return world.forfeit is not None and not needs_options


def _track_name(text: str) -> str:
    return text.lower().replace("_", "-")


def script_track() -> str:
    """Return the built-in track on which scripts are judged when none is named."""
    files = {name: each for name, each in builtin_tracks().items() if isinstance(each, Path)}
    names = [name for name, path in files.items() if read_toml(path).get("script")]
    if len(names) != 1:
        raise InputError("pass --track. `tiltyard tracks` lists them")
    return names[0]


def load_track(track: StrPath | Mapping[str, Any]) -> Track:
    """Read a built-in track by name, a TOML file, or such a file's table."""
    if isinstance(track, str) and re.fullmatch(r"[\w-]+", track):
        builtin = builtin_tracks()
        if _track_name(track) not in builtin and not Path(track).is_file():
            raise InputError(f"{unknown('track', track, builtin)}, or give a .toml file")
        track = builtin.get(_track_name(track), track)
    if isinstance(track, Mapping):
        return _checked(Path("track"), convert(track, _TrackFile))
    if not isinstance(track, str | os.PathLike):
        raise InputError(f"track is {show(track)}, but must be a track's name or its file")
    with blaming(path := Path(track).expanduser()):
        return _checked(path, convert(read_toml(path), _TrackFile))


def _checked(path: Path, file: _TrackFile) -> Track:
    world_name = _folded(file.world)
    world_class(world_name)
    folder = path.absolute().parent
    with blaming("[options]"):
        require_json(file.options)
        world = _make_world(world_name, file.options, folder)
    if file.script and (file.hidden or not isinstance(world, ScriptedWorld)):
        cause = (
            "a script sees its task, so its track cannot be hidden"
            if file.hidden
            else f"no script can play {world_name}"
        )
        raise InputError(f"{cause}. Remove {'`hidden` or ' * file.hidden}`script`")
    forfeit = world.forfeit if file.forfeit is None else file.forfeit
    if forfeit is None or not abs(forfeit) <= MAX_SCORE:
        raise InputError(
            f"give a finite `forfeit`, the score of a failed episode, within ±{MAX_SCORE:g}"
        )
    if file.tasks.path and file.tasks.count:
        raise InputError("[tasks] has both `path` and `count`. Keep one")
    if file.opponent and file.opponent not in world.baselines:
        raise InputError(unknown("opponent", file.opponent, world.baselines))
    sources = world.sources if isinstance(world, ForeignWorld) else ()
    fresh_process = file.hidden if file.limits.fresh_process is None else file.limits.fresh_process
    tasks_path = file.tasks.path and Path(file.tasks.path.replace("\\", "/")).expanduser()
    return Track(
        path=path.absolute(),
        folder=folder,
        description=file.description,
        rules=Rules(
            file.name or path.stem,
            world_name,
            _stored(world.options, type(world)),
            float(forfeit),
            file.hidden,
            file.reveal_reward,
            file.script,
            source_hash(sources) if sources else None,
            _files_hash(folder, file.files) if file.files else None,
        ),
        seed=None if file.seed is None else hex(master_seed(file.seed, hidden=file.hidden)),
        opponent=file.opponent,
        files=file.files,
        tasks_path=folder / tasks_path if tasks_path else None,
        split=file.tasks.split,
        task_count=file.tasks.count,
        episodes=file.tasks.episodes,
        choices=_checked_choices(file, world, _plain(world.options)),
        limits=msgspec.structs.replace(file.limits, fresh_process=fresh_process),
    )


def _find_files(folder: Path, patterns: list[str]) -> list[str]:
    """Return the names of the files that match. A folder includes all its files."""
    names = set()
    for pattern in patterns:
        plain = pattern.replace("\\", "/")
        if (folder / plain).exists():
            plain = glob.escape(plain) + "/**" * (folder / plain).is_dir()
        found = glob.glob(plain, root_dir=folder, recursive=True)  # noqa: PTH207 (it takes ..)
        files = [Path(name) for name in found if (folder / name).is_file()]
        if not files:
            raise InputError(f"files has {show(pattern)}, which matches no file in {folder}")
        names |= {file.as_posix() for file in files if "__pycache__" not in file.parts}
        if len(names) > MAX_TREE_FILES:
            raise InputError(f"files matches more than {MAX_TREE_FILES:,} files")
    return sorted(names)


def _files_hash(folder: Path, patterns: list[str]) -> str:
    total = hashlib.sha256()
    for name in _find_files(folder, patterns):
        with blaming(name), (folder / name).open("rb") as file:
            total.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _checked_choices(file: _TrackFile, world: AnyWorld, options: Choices) -> dict[str, list[Any]]:
    """Return each choice's values as the world spells them, with the default first."""
    choices = {}
    for given, values in file.choices.items():
        key = fold_key(given)
        with blaming("[choices]"):
            choices[key] = [_plain(world.options_with({key: value}))[key] for value in values]
            if key in map(fold_key, file.options):
                if options[key] not in choices[key]:
                    raise InputError(
                        f"{key} lacks {show(options[key])}, which [options] gives it. Add that "
                        "value to the choices"
                    )
                choices[key].insert(0, choices[key].pop(choices[key].index(options[key])))
    return choices


def _stored(options: msgspec.Struct, world: type[AnyWorld]) -> dict[str, Any]:
    """Return options as rules hold them."""
    fields = msgspec.structs.fields(options)
    unset = {each.name for each in fields if getattr(options, each.name) == each.default}
    omitted = unset.intersection(world._later_options)
    return {key: value for key, value in _plain(options).items() if key not in omitted}


def _plain(options: msgspec.Struct) -> dict[str, Any]:
    """Return options as they read back from a log or a result."""
    return msgspec.json.decode(msgspec.json.encode(options), type=dict[str, Any])
