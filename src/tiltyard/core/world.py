"""All that the judge and the environments know of a world: `World` and `Episode`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, final, get_type_hints

import gymnasium
import msgspec
import numpy as np
from numpy.typing import NDArray

from tiltyard.core.baselines import Random
from tiltyard.core.errors import InputError
from tiltyard.core.records import convert, pack, unpack
from tiltyard.core.task_files import fields_of, read_tasks

OptionsT = TypeVar("OptionsT", bound=msgspec.Struct)
TaskT = TypeVar("TaskT")

SPLITS = ("train", "val", "test")

SEAT = "agent"
"""The name of the seat in a world that has only one."""

NO_PICTURE = np.zeros((1, 1, 3), np.uint8)

Choices = Mapping[str, Any]
"""The options that a submission has set for its own seat, among those its track offers."""


class Spaces(NamedTuple):
    """What one seat sees and does."""

    observation: gymnasium.Space[Any]
    action: gymnasium.Space[Any]


class TaskInfo(NamedTuple):
    """A task's unique name, its group of related tasks, and its weight in the total."""

    id: str
    group: str
    weight: float


class Outcome(NamedTuple):
    """How one seat did. A higher score is better in every world."""

    score: float
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Panels:
    """What a report shows of one moment. An episode gives the same titles at every moment.

    Attributes:
        pictures: RGB pictures, by caption. Each keeps its size.
        texts: Plain text, by heading.
        charts: By title, each line's value just now. A value that is not finite is left out.
    """

    pictures: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    charts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


class Reward(Protocol):
    """Anything that turns a world's state into a number. See `tiltyard.reward`."""

    def before_reset(self, state: Any, /) -> None:
        """Prepare for the episode that begins in `state`."""

    def extract(self, state: Any, done: bool, /) -> float:
        """Return the reward for reaching `state`. Called at reset and after each step."""


class Policy(Protocol):
    """An agent. It may also define `reset(seed, seat)` and `observe(reward, done, info)`."""

    def act(self, observation: Any, /) -> Any:
        """Return the next action."""


@dataclass(frozen=True)
class Baseline:
    """A built-in agent: a class like a submission's `Policy`, and the choices it prefers."""

    policy: Callable[[Any, Any], Policy]
    choices: Choices = field(default_factory=dict)


class Episode(ABC):
    """One game in progress. The same task, seed and actions must always give the same states.

    A subclass defines `live`, `step`, `observe`, `digest` and `outcome`. The rest has defaults.
    """

    @property
    @abstractmethod
    def live(self) -> tuple[str, ...]:
        """The seats still playing, in the world's order. A seat that has left never returns."""

    @property
    def to_move(self) -> tuple[str, ...]:
        """The live seats that act in the next step: all of them, unless the game has turns."""
        return self.live

    def refusal(self, seat: str, action: Any) -> str | None:
        """Return why an action of the seat's action space is illegal just now, if it is."""
        return None

    def idle_action(self, seat: str) -> Any:
        """Return what `step` takes for a seat whose policy has failed. It need be in no space.

        By default, the judge takes the first legal action, or the one that is nearest to zero.
        """
        return NotImplemented

    @abstractmethod
    def step(self, actions: Mapping[str, Any]) -> None:
        """Advance on one legal action for each seat that is to move."""

    @abstractmethod
    def observe(self, seat: str) -> Any:
        """Return a new observation. Replay never asks for one, so it must change nothing."""

    def state(self, seat: str) -> Any:
        """Return the true state as the seat's reward reads it. Policies never see it.

        By default it has the episode's attributes, with the `seat`, its `score` and its `metrics`.
        """
        return SeatState(self, seat)

    def truncated(self, seat: str) -> bool:
        """Return whether a step limit, and not the rules, has ended the seat's game."""
        return False

    @abstractmethod
    def digest(self) -> bytes:
        """Return a short fingerprint of the true state."""

    @abstractmethod
    def outcome(self, seat: str) -> Outcome:
        """Return the seat's score and metrics, all finite, for the state reached."""

    def picture(self) -> NDArray[np.uint8]:
        """Return an RGB picture for people, of shape (height, width, 3). By default, one pixel."""
        return NO_PICTURE

    def panels(self, seat: str) -> Panels:
        """Return what a report shows of this moment to the seat's owner. It changes nothing."""
        charts = {"Score": {seat: self.outcome(seat).score}}
        if (picture := self.picture()) is not NO_PICTURE:
            return Panels({"Episode": picture}, charts=charts)
        return Panels(texts={"Observation": str(self.observe(seat))}, charts=charts)

    def action_name(self, seat: str, action: Any) -> str:
        """Return what the player calls an action that the seat has just taken."""
        with np.printoptions(precision=3, suppress=True, threshold=12):
            return str(action)

    def _controls(self, seat: str) -> Any:
        """Return the `Controls` with which a person plays, if the digits will not do."""
        return None

    def close(self) -> None:  # noqa: B027 (most episodes hold nothing)
        """Free what the episode holds. The judge uses it no more."""


class SeatState:
    """What a reward reads of an episode that has no `state` of its own."""

    def __init__(self, episode: Episode, seat: str) -> None:
        self._episode, self.seat = episode, seat

    @property
    def score(self) -> float:
        """The seat's score so far."""
        return self._episode.outcome(self.seat)[0]

    @property
    def metrics(self) -> Mapping[str, float]:
        """The seat's metrics so far."""
        return self._episode.outcome(self.seat)[1]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_episode"), name)


class BulkEpisode(Episode):
    """An episode of one seat with many cheap steps, which replay takes in blocks.

    Its action space is a `Box` or a `Dict` of them, and every action in that space is legal.
    """

    @abstractmethod
    def step_many(self, actions: Any) -> int:
        """Do as `step` does for each action, and return how many it took before the episode ended.

        Each array of `actions` has one more axis than in the space, in front.
        """


class NoOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The options of a world that has none."""


class World(ABC, Generic[OptionsT, TaskT]):
    """A family of episodes under one track's options.

    A subclass defines `spaces` and `start`. Register it in the entry-point group `tiltyard.worlds`.

    Attributes:
        version: Rises whenever an old log would replay or score differently.
        options_type: A msgspec struct of what a track's `[options]` may hold.
        task_type: A msgspec struct, dataclass or named tuple with the field `id`, and perhaps
            `group` and `weight`. Its fields are plain data, such records, or NumPy's arrays. By
            default a task is only its id, and episodes differ by their seeds.
        forfeit: The score of a failed episode, unless the track gives one.
        best_score: No episode can score more, if the world has such a bound. Intervals end there.
        forfeit_metrics: The metrics of a failed episode.
        engines: The distributions whose versions can change a replay. If they are optional, the
            extra that installs them has the world's name.
        tracks: The folder of the world's built-in track files. Without one, a world that has a
            `forfeit` gets a track of its own name, with 100 generated tasks.
        baselines: The built-in agents, by name. `random` is added to those of the class.
        rewards: The reward classes that an expression in text may name.
    """

    version: ClassVar[int] = 1
    options_type: type[OptionsT] = NoOptions  # type: ignore[assignment]
    task_type: ClassVar[Any] = str
    forfeit: float | None = None
    best_score: ClassVar[float] = math.inf
    forfeit_metrics: Mapping[str, float] = MappingProxyType({})
    engines: ClassVar[tuple[str, ...]] = ()
    tracks: ClassVar[Path | None] = None
    baselines: Mapping[str, Baseline] = MappingProxyType({"random": Baseline(Random)})
    rewards: ClassVar[tuple[type[Reward], ...]] = ()

    # Options that came after a release. At their defaults they are left out, so that seals hold.
    _later_options: ClassVar[tuple[str, ...]] = ()
    # Whether `step` spends its time outside the GIL, so that a batch gains by threads.
    _releases_gil: ClassVar[bool] = False

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if isinstance(own := vars(cls).get("baselines"), Mapping) and "random" not in own:
            cls.baselines = {**own, "random": Baseline(Random)}

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = convert(options, self.options_type)

    def options_with(self, choices: Choices) -> OptionsT:
        """Return the options as one seat has chosen them."""
        if not choices:
            return self.options
        return convert({**msgspec.structs.asdict(self.options), **choices}, self.options_type)

    def engines_for(self, choices: Choices) -> tuple[str, ...]:
        """Return the `engines` of an episode in which a seat has made these choices."""
        return self.engines

    def engine_versions(self, choices: Choices) -> dict[str, str]:
        """Return the installed version of each of those engines."""
        return {name: installed_version(name) for name in self.engines_for(choices)}

    @property
    def seats(self) -> tuple[str, ...]:
        """The names of the seats."""
        return (SEAT,)

    @property
    def teams(self) -> tuple[tuple[str, ...], ...]:
        """The seats that win or lose together. A cooperative game has one team of them all."""
        return tuple((seat,) for seat in self.seats)

    @abstractmethod
    def spaces(self, seat: str, choices: Choices) -> Spaces:
        """Return a seat's spaces. They are the same for all tasks, and so reveal none."""

    @abstractmethod
    def start(self, task: TaskT, seed: int, choices: Mapping[str, Choices]) -> Episode:
        """Begin an episode, given a 64-bit seed and each seat's choices."""

    def restart(
        self,
        previous: Episode | None,
        task: TaskT,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> Episode:
        """Do as `start` does for an environment, whose `previous` episode had the same choices.

        Override it to use that episode again, where an engine is slow to load. `prepare` attaches
        the rewards. Call it once, before any work that they should measure.
        """
        if previous is not None:
            previous.close()
        prepare(episode := self.start(task, seed, choices))
        return episode

    def generate_task(self, seed: int, task_id: str) -> TaskT:
        """Make the task that belongs to a 64-bit seed."""
        if self.task_type is not str:
            raise InputError(f"{world_label(self)} generates no tasks. Give a file of them")
        return task_id  # type: ignore[return-value]

    def load_tasks(self, path: Path, split: str | None) -> Sequence[TaskT]:
        """Read a user's tasks, or raise `InputError`.

        By default they are JSON objects with the fields of `task_type`, in a list or one on a line.
        """
        if self.task_type is str:
            raise InputError(f"{path}: this world has no task files. Use --limit and --episodes")
        hints = get_type_hints(self.task_type)
        is_tuple = issubclass(self.task_type, tuple)

        def make(entry: object, default_id: str) -> Any:
            fields = fields_of(entry, tuple(hints), default_id)
            if is_tuple:  # msgspec reads those only from lists.
                fields = self.task_type._field_defaults | fields
                return convert([fields.get(name) for name in hints], self.task_type)
            return convert(fields, self.task_type)

        return read_tasks(path, split, make, f"A task is an object with: {', '.join(hints)}")

    def describe_task(self, task: TaskT) -> TaskInfo:
        """Return a task's id, group and weight."""
        name = task if isinstance(task, str) else task.id  # type: ignore[attr-defined]
        return TaskInfo(name, getattr(task, "group", None) or name, getattr(task, "weight", 1.0))

    def task_text(self, task: TaskT) -> str:
        """Return a task in words, for people to read and search. By default, its fields."""
        return "" if isinstance(task, str) else str(task)

    def encode_task(self, task: TaskT) -> bytes:
        """Return the whole task as bytes, the same for equal tasks."""
        if not isinstance(task, self.task_type):
            kind = type(task).__name__
            raise InputError(f"a task of {world_label(self)} is a {kind}. Set task_type = {kind}")
        return pack(task)

    def decode_task(self, data: bytes) -> TaskT:
        """Undo `encode_task`, or raise `InputError`: the bytes come from untrusted logs."""
        task: TaskT = unpack(data, self.task_type, f"a task of {world_label(self)}")
        return task

    def default_reward(self) -> Reward | str:
        """Return the reward, or its text, for training and for tracks that reveal one.

        By default it is the change in the score.
        """
        return "Score().diff()"

    def _native_batch(self, num_envs: int, choices: Choices, **arguments: Any) -> Any:
        """Return a `BatchedEnv` that can follow a track, if the world has one for these choices."""
        return None

    def _pooled_metrics(
        self, metrics: Sequence[Mapping[str, float]], weights: Sequence[float]
    ) -> Mapping[str, float]:
        """Return those of a run's metrics that are no mean, given each episode's."""
        return {}

    def example_action(self) -> str:
        """Return the Python with which the policy from `tiltyard init` gives a legal action."""
        observations, actions = self.spaces(self.seats[0], {})
        keys = observations.keys() if isinstance(observations, gymnasium.spaces.Dict) else ()
        is_masked = "action_mask" in keys and isinstance(actions, gymnasium.spaces.Discrete)
        mask = 'observation["action_mask"].astype("int8")' if is_masked else ""
        return f"self.action_space.sample({mask})"

    def aggregate(self, scores: Sequence[float], weights: Sequence[float]) -> float:
        """Return a run's score from its episodes' scores and their tasks' weights."""
        return weighted_mean(scores, weights)


class ForeignWorld(World[OptionsT, TaskT]):
    """A world whose options name code to run. Only a track may make one, and never a log.

    Attributes:
        folder: That of the track, to which paths in the options are relative.
    """

    def __init__(self, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(options)
        self.folder = folder

    @property
    @abstractmethod
    def sources(self) -> Sequence[Path]:
        """The organiser's own files that it runs. No policy may read them."""

    @property
    @abstractmethod
    def label(self) -> str:
        """What to call the code in a message."""

    @final
    def aggregate(self, scores: Sequence[float], weights: Sequence[float]) -> float:
        return weighted_mean(scores, weights)


AnyWorld = World[Any, Any]

installed_version = cache(metadata.version)


def world_label(world: AnyWorld) -> str:
    """Return what to call a world in a message about its faults."""
    return world.label if isinstance(world, ForeignWorld) else f"the world {type(world).__name__}"


def weighted_mean(values: Sequence[float], weights: Sequence[float]) -> float:
    """Return a mean that does not depend on order. If all weights are 0, they count as equal."""
    if not any(weights):
        return math.fsum(values) / len(values)
    return math.fsum(v * w for v, w in zip(values, weights, strict=True)) / math.fsum(weights)
