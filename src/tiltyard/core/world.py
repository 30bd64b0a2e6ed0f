"""The contract: all that the judge and the environments know of a world."""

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
    """The spaces of one seat.

    Attributes:
        observation: The space of what the seat observes.
        action: The space of its actions.
    """

    observation: gymnasium.Space[Any]
    action: gymnasium.Space[Any]


class TaskInfo(NamedTuple):
    """What the judge needs to know about a task.

    Attributes:
        id: A name that is unique among a run's tasks.
        group: A name that related tasks share. Confidence intervals treat a group as one sample.
        weight: How much the task counts in a run's score.
    """

    id: str
    group: str
    weight: float


class Outcome(NamedTuple):
    """How one seat did in an episode.

    Attributes:
        score: The episode's score. Higher is better in every world.
        metrics: Other figures about the episode, by name.
    """

    score: float
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Panels:
    """What the viewer shows of one step. An episode must give the same titles at every step.

    Attributes:
        pictures: RGB pictures, by caption. Each must keep its size.
        texts: Plain text, by heading.
        charts: For each chart's title, the current value of each of its lines. A value that is not
            finite is left out.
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
    """The code that acts.

    It may also define `reset(seed, seat)` and `observe(reward, done, info)`.
    """

    def act(self, observation: Any, /) -> Any:
        """Return the next action."""


@dataclass(frozen=True)
class Baseline:
    """A built-in policy.

    Attributes:
        policy: A class like a submission's `Policy`. It is called with the observation space and
            the action space.
        choices: The options that it prefers. It gets each one that the track offers.
    """

    policy: Callable[[Any, Any], Policy]
    choices: Choices = field(default_factory=dict)


class Episode(ABC):
    """One game in progress. The same task, seed and actions must always give the same states.

    A subclass defines `live`, `step`, `observe`, `digest` and `outcome`. All other members have
    defaults. A *seat* is the name of a player's position.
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
        """Check whether an action is legal in the current state. By default, all actions are.

        Args:
            seat: The seat that is to move.
            action: An action that is known to be in the seat's action space.

        Returns:
            The reason why the action is illegal, or None if it is legal.
        """
        return None

    def idle_action(self, seat: str) -> Any:
        """Return the action that `step` gets for a seat whose policy has failed.

        It does not have to be in the action space. By default, the judge takes the first legal
        action, or the one that is nearest to zero.
        """
        return NotImplemented

    @abstractmethod
    def step(self, actions: Mapping[str, Any]) -> None:
        """Advance the game by one step.

        Args:
            actions: A legal action for each seat in `to_move`, by the seat's name.
        """

    @abstractmethod
    def observe(self, seat: str) -> Any:
        """Return a new observation for a seat. It must not change the state: replay skips it."""

    def state(self, seat: str) -> Any:
        """Return the true state, which the seat's reward reads. Policies never see it.

        By default, it has the episode's attributes, and also `seat`, `score` and `metrics`.
        """
        return SeatState(self, seat)

    def truncated(self, seat: str) -> bool:
        """Return whether the seat's game was ended by a step limit rather than by the rules."""
        return False

    @abstractmethod
    def digest(self) -> bytes:
        """Return a short fingerprint of the true state, which a replay compares with the log's."""

    @abstractmethod
    def outcome(self, seat: str) -> Outcome:
        """Return the seat's score and metrics so far. They must all be finite."""

    def picture(self) -> NDArray[np.uint8]:
        """Return an RGB picture for people, of shape (height, width, 3). By default, one pixel."""
        return NO_PICTURE

    def panels(self, seat: str) -> Panels:
        """Return what the viewer shows of this step for a seat. It must not change the state."""
        charts = {"Score": {seat: self.outcome(seat).score}}
        if (picture := self.picture()) is not NO_PICTURE:
            return Panels({"Episode": picture}, charts=charts)
        return Panels(texts={"Observation": str(self.observe(seat))}, charts=charts)

    def action_name(self, seat: str, action: Any) -> str:
        """Return the viewer's label for an action that the seat has just taken."""
        with np.printoptions(precision=3, suppress=True, threshold=12):
            return str(action)

    def _controls(self, seat: str) -> Any:
        """Return the `Controls` with which a person plays. By default, digits choose actions."""
        return None

    def close(self) -> None:  # noqa: B027 (most episodes hold nothing)
        """Free the episode's resources. The judge does not use it afterwards."""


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
    """A single-seat episode with many cheap steps, which a replay takes in blocks for speed.

    Its action space is a `Box` or a `Dict` of them, and every action in that space is legal.
    """

    @abstractmethod
    def step_many(self, actions: Any) -> int:
        """Take one step for each action, until the actions or the episode end.

        Args:
            actions: Stacked actions. Each array has one more leading axis than in the space.

        Returns:
            The number of steps taken.
        """


class NoOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The options of a world that has none."""


class World(ABC, Generic[OptionsT, TaskT]):
    """A family of environments, with its rules and scoring.

    A subclass defines `spaces` and `start`. Register it in the entry-point group `tiltyard.worlds`.

    Args:
        options: The `[options]` table of a track, which is checked against `options_type`.

    Attributes:
        version: Raise it whenever an old log would replay or score differently.
        options_type: A msgspec struct that lists what a track's `[options]` may hold.
        task_type: A msgspec struct, dataclass or named tuple with the field `id`, and optionally
            `group` and `weight`. Its fields hold plain data, other such records or NumPy arrays. By
            default, a task is only its id, and episodes differ by their seeds.
        forfeit: The score of a failed episode, unless the track sets another.
        best_score: The highest possible score, if there is one. No confidence interval exceeds it.
        forfeit_metrics: The metrics of a failed episode.
        engines: The installed distributions whose versions can change a replay. If they are
            optional, the extra that installs them must have the world's name.
        tracks: The folder of the world's built-in track files. Without one, a world that has a
            `forfeit` gets a track of its own name, with 100 generated tasks.
        baselines: The built-in policies, by name. `random` is always added.
        rewards: The reward classes that a reward expression in a string may name.

    Raises:
        InputError: An option is unknown, or its value is wrong.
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

    # Options added after a release. Left out at their defaults, so that old seals stay valid.
    _later_options: ClassVar[tuple[str, ...]] = ()
    # Whether `step` spends its time outside the GIL, so that threads speed up a batch.
    _releases_gil: ClassVar[bool] = False

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if isinstance(own := vars(cls).get("baselines"), Mapping) and "random" not in own:
            cls.baselines = {**own, "random": Baseline(Random)}

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = convert(options, self.options_type)

    def options_with(self, choices: Choices) -> OptionsT:
        """Return the track's options with one seat's choices applied."""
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
        """Return a seat's spaces. They must be the same for all tasks, so that they reveal none.

        Args:
            seat: One of `seats`.
            choices: The options that the seat's policy has chosen, among those the track offers.
        """

    @abstractmethod
    def start(self, task: TaskT, seed: int, choices: Mapping[str, Choices]) -> Episode:
        """Begin an episode.

        Args:
            task: The task to play, of the type `task_type`.
            seed: A 64-bit seed, from which the episode must take all its randomness.
            choices: The options that each seat has chosen, by the seat's name.

        Returns:
            The new episode, before its first step.
        """

    def restart(
        self,
        previous: Episode | None,
        task: TaskT,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> Episode:
        """Begin an environment's next episode. By default, close the last one and call `start`.

        Override this to reuse the previous episode if the engine is slow to load.

        Args:
            previous: The environment's last episode, if any. It had the same choices.
            task: The task to play.
            seed: A 64-bit seed.
            choices: The options that each seat has chosen, by the seat's name.
            prepare: Attaches the rewards to an episode. Call it once, before any work that they
                should measure.

        Returns:
            The new episode, which may be the same object as `previous`.
        """
        if previous is not None:
            previous.close()
        prepare(episode := self.start(task, seed, choices))
        return episode

    def generate_task(self, seed: int, task_id: str) -> TaskT:
        """Generate a task. The same arguments must always give the same task.

        Args:
            seed: A 64-bit seed.
            task_id: The id that the task must have.

        Raises:
            InputError: The world has a `task_type`, but does not override this method.
        """
        if self.task_type is not str:
            raise InputError(f"{world_label(self)} generates no tasks. Give a file of them")
        return task_id  # type: ignore[return-value]

    def load_tasks(self, path: Path, split: str | None) -> Sequence[TaskT]:
        """Read tasks from a user's file.

        By default, the file holds JSON objects with the fields of `task_type`, either in a list or
        one on each line.

        Args:
            path: The file or folder of tasks.
            split: If given, only the tasks of this split are returned.

        Raises:
            InputError: The file cannot be read, or holds an invalid task.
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
        """Describe a task for people to read and search. By default, this lists its fields."""
        return "" if isinstance(task, str) else str(task)

    def encode_task(self, task: TaskT) -> bytes:
        """Return the whole task as bytes. Equal tasks must give equal bytes."""
        if not isinstance(task, self.task_type):
            kind = type(task).__name__
            raise InputError(
                f"a task of {world_label(self)} is a {kind}, which is not its task_type. Set "
                f"task_type = {kind}"
            )
        return pack(task)

    def decode_task(self, data: bytes) -> TaskT:
        """Return the task that `encode_task` has encoded.

        Args:
            data: The bytes, which come from a log and so cannot be trusted.

        Raises:
            InputError: The bytes are not a valid task.
        """
        task: TaskT = unpack(data, self.task_type, f"a task of {world_label(self)}")
        return task

    def default_reward(self) -> Reward | str:
        """Return the reward for training, and for tracks that reveal the reward to policies.

        It can be a reward function, or an expression in a string. By default, it is the change in
        the score.
        """
        return "Score().diff()"

    def _native_batch(self, num_envs: int, choices: Choices, **arguments: Any) -> Any:
        """Return a `BatchedEnv` that can follow a track, if the world has one for these choices."""
        return None

    def _pooled_metrics(
        self, metrics: Sequence[Mapping[str, float]], weights: Sequence[float]
    ) -> Mapping[str, float]:
        """Compute the metrics of a run that are not means of its episodes' metrics."""
        return {}

    def example_action(self) -> str:
        """Return the Python expression for a legal action that `tiltyard init` writes."""
        observations, actions = self.spaces(self.seats[0], {})
        keys = observations.keys() if isinstance(observations, gymnasium.spaces.Dict) else ()
        is_masked = "action_mask" in keys and isinstance(actions, gymnasium.spaces.Discrete)
        mask = 'observation["action_mask"].astype("int8")' if is_masked else ""
        return f"self.action_space.sample({mask})"

    def aggregate(self, scores: Sequence[float], weights: Sequence[float]) -> float:
        """Return a run's score from its episodes' scores and their tasks' weights."""
        return weighted_mean(scores, weights)


class ForeignWorld(World[OptionsT, TaskT]):
    """A world whose options name code to run. For safety, only a track may make one, never a log.

    Attributes:
        folder: The track's folder, to which paths in the options are relative.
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
