"""Any Gymnasium or PettingZoo environment as a world."""

import copy
import importlib
import re
import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium
import msgspec

from tiltyard.core.errors import InputError, WorldLoadError, needing_extra, show
from tiltyard.core.records import fold_key
from tiltyard.core.watchdog import watchdog
from tiltyard.core.world import SEAT, Choices, ForeignWorld, Spaces, TaskInfo
from tiltyard.reward import RewardFunction
from tiltyard.worlds.foreign import episode, loading
from tiltyard.worlds.foreign.observations import MaskedObservation, plain_space
from tiltyard.worlds.foreign.task import Task, load_tasks


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A track's `[options]`. Any other key joins `kwargs`, which go to the environment."""

    id: str
    kwargs: dict[str, Any] = {}
    max_steps: Annotated[int, msgspec.Meta(ge=1)] = 100_000
    seed_bits: Annotated[int, msgspec.Meta(ge=1, le=64)] = 63
    seat_teams: list[list[str]] | None = None


class EnvReward(RewardFunction):
    """The environment's own reward."""

    def extract(self, state: episode.SeatState, done: bool = False) -> float:
        return state.reward


class _Description(NamedTuple):
    make: Callable[..., Any]
    episode_type: type[episode.ForeignEpisode]
    spaces: dict[str, Spaces]
    versions: dict[str, str]


class _EnvWorld(ForeignWorld[Options, Task]):
    version = 1
    options_type = Options
    rewards = (EnvReward,)
    _later_options = ("seat_teams",)

    def __init__(self, options: Mapping[str, Any], folder: Path) -> None:
        own = {k: v for k, v in options.items() if fold_key(k) in Options.__struct_fields__}
        super().__init__(own, folder)
        kwargs = {k: v for k, v in options.items() if k not in own} | self.options.kwargs
        self.options = msgspec.structs.replace(self.options, kwargs=kwargs)
        self._file = loading.named_file(self.options.id, folder)
        self._code = self._file and loading.Code(self._file[0])

    @abstractmethod
    def _installed_factory(self) -> Callable[..., Any]:
        """Return what makes the environment that the id names."""

    @abstractmethod
    def _inspect(self, env: Any) -> tuple[type[episode.ForeignEpisode], dict[str, Spaces]]:
        """Return the kind of an environment's episodes, and each seat's spaces."""

    @cached_property
    def _description(self) -> _Description:
        """Runs the organiser's code, so it waits until a worker needs it."""
        with watchdog, loading.explaining(f"{self.label} cannot be made", WorldLoadError):
            if self._file and self._code:
                factory = self._code.load(self._file[1])
            else:
                factory = self._installed_factory()
            make = partial(factory, **self.options.kwargs)
            episode_type, spaces = self._inspect(env := make())
            with closing(env):
                return _Description(make, episode_type, spaces, loading.versions_behind(env))

    @property
    def label(self) -> str:
        return f"the environment {self.options.id}"

    @property
    def sources(self) -> Sequence[Path]:
        return loading.sources_of(self._file[0]) if self._file else []

    @property
    def seats(self) -> tuple[str, ...]:
        return tuple(self._description.spaces)

    @property
    def teams(self) -> tuple[tuple[str, ...], ...]:
        return tuple(map(tuple, self.options.seat_teams or ())) or super().teams

    def options_with(self, choices: Choices) -> Options:
        if choices:
            raise InputError(f"{self.label} offers no choices. Remove the table from the track")
        return self.options

    def engine_versions(self, choices: Choices) -> dict[str, str]:
        return self._description.versions

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        # Copies, as a space holds a random generator.
        return Spaces(*map(copy.copy, self._description.spaces[seat]))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[Task]:
        return load_tasks(path, split)

    def generate_task(self, seed: int, task_id: str) -> Task:
        return Task(task_id)

    def describe_task(self, task: Task) -> TaskInfo:
        return TaskInfo(
            str(task.id), str(task.id if task.group in (None, "") else task.group), task.weight
        )

    def task_text(self, task: Task) -> str:
        given = {"seed": task.seed} | (task.options or {})
        return ", ".join(f"{key} = {value}" for key, value in given.items() if value is not None)

    def encode_task(self, task: Task) -> bytes:
        return msgspec.json.encode(task)

    def decode_task(self, data: bytes) -> Task:
        try:
            return msgspec.json.decode(data, type=Task)
        except (msgspec.MsgspecError, UnicodeDecodeError) as error:
            raise InputError(f"not a task: {error}") from None

    def start(
        self, task: Task, seed: int, choices: Mapping[str, Choices]
    ) -> episode.ForeignEpisode:
        make, episode_type, spaces, _ = self._description
        reset: dict[str, Any] = {"options": task.options}
        reset["seed"] = seed % 2**self.options.seed_bits if task.seed is None else task.seed
        if self._code:
            self._code.activate()
        with loading.explaining(f"{self.label} cannot begin the task {show(task.id)}"):
            try:
                return episode_type(self.label, make, spaces, reset, self.options.max_steps)
            except (ValueError, OverflowError, TypeError) as error:
                if reset["seed"] >= 2**32 and re.search("seed|too (big|large)", str(error), re.I):
                    raise InputError(
                        f"{self.label} refuses a long seed ({error}). Set seed_bits = 32, or fewer"
                    ) from None
                raise

    def default_reward(self) -> EnvReward:
        return EnvReward()


class GymnasiumWorld(_EnvWorld):
    """`id` is what `gymnasium.make` takes, or `file.py:factory`."""

    def _installed_factory(self) -> Callable[..., Any]:
        name = self.options.id
        if ":" not in name and name.startswith(("MiniGrid-", "BabyAI-")):
            name = f"minigrid:{name}"  # Only an import of its package registers it.
        return partial(gymnasium.make, name, disable_env_checker=True)

    def _inspect(self, env: Any) -> tuple[type[episode.ForeignEpisode], dict[str, Spaces]]:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"{self.label} is a {type(env).__name__}, not a gymnasium.Env")
        spaces = Spaces(plain_space(env.observation_space), env.action_space)
        return episode.GymnasiumEpisode, {SEAT: spaces}


class PettingZooWorld(_EnvWorld):
    """`id` is a game's module, an id of PettingZoo's registry, or `file.py:factory`."""

    engines = ("pettingzoo",)

    def _installed_factory(self) -> Callable[..., Any]:
        pettingzoo, name = _pettingzoo(), self.options.id
        if "/" in name:
            is_parallel = name.replace("_v", "-v") in pettingzoo.parallel_registry
            return partial(pettingzoo.make, "parallel" if is_parallel else "aec", name)
        module_name, _, factory = name.partition(":")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            module = importlib.import_module(module_name)
        factory = factory or ("parallel_env" if hasattr(module, "parallel_env") else "env")
        make: Callable[..., Any] = getattr(module, factory)
        return make

    def _inspect(self, env: Any) -> tuple[type[episode.ForeignEpisode], dict[str, Spaces]]:
        pettingzoo = _pettingzoo()
        if not isinstance(env, pettingzoo.ParallelEnv | pettingzoo.AECEnv):
            raise InputError(f"{self.label} is a {type(env).__name__}, not a ParallelEnv or AECEnv")
        spaces = {
            str(agent): Spaces(plain_space(env.observation_space(agent)), env.action_space(agent))
            for agent in env.possible_agents
        }
        has_turns = isinstance(env, pettingzoo.AECEnv)
        begun = env.reset(seed=0)
        infos = env.infos if has_turns else begun[1]
        is_observed = any(
            "action_mask" in getattr(each.observation, "spaces", ()) for each in spaces.values()
        )
        if not is_observed and any("action_mask" in info for info in infos.values()):
            spaces |= {
                seat: Spaces(MaskedObservation.of(observation, action), action)
                for seat, (observation, action) in spaces.items()
                if isinstance(action, gymnasium.spaces.Discrete)
            }
        return episode.TurnBasedEpisode if has_turns else episode.ParallelEpisode, spaces


def _pettingzoo() -> Any:
    with needing_extra("pettingzoo"):
        return importlib.import_module("pettingzoo")
