"""Which episodes an environment plays: those of a track, or those that a world generates."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tiltyard.core.errors import InputError, require_list, show, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.match import NO_FORFEIT
from tiltyard.core.schedule import GeneratedTasks, Overrides, episode_key, list_tasks
from tiltyard.core.seeds import master_seed, secret_seed
from tiltyard.core.track import Track, choose, load_track
from tiltyard.core.world import AnyWorld, Baseline, Choices, Outcome, World
from tiltyard.reward import Reward, RewardLike, parse

TrackLike = StrPath | Mapping[str, Any] | AnyWorld | type[AnyWorld]
Tasks = StrPath | Iterable[Any] | None

RESET_OPTIONS = ("task", "repeat")
_MAX_TASKS_KEPT = 1000


class Start(NamedTuple):
    """Everything that decides how an episode begins. Only a `repeat` sets `policy_seeds`."""

    task: Any
    task_id: str
    world_seed: int
    policy_seeds: Mapping[str, int] | None


class Source:
    """A world with its tasks and a track's settings. See `make_env` for the arguments.

    Attributes:
        name: The name of the world, if it is registered.
    """

    def __init__(
        self,
        track: TrackLike,
        tasks: Tasks,
        split: str | None,
        limit: int | None,
        seed: int | str | None,
        generate: bool,
    ) -> None:
        if isinstance(track, type) and issubclass(track, World):
            track = track({})
        self._track = None if isinstance(track, World) else load_track(track)
        self.world: AnyWorld = track if isinstance(track, World) else self._known.world
        self.name = self._track.rules.world if self._track else None
        self.opponent = (self._track.opponent if self._track else None) or "random"
        forfeit = self._track.rules.forfeit if self._track else self.world.forfeit
        metrics = self.world.forfeit_metrics
        self.forfeit = NO_FORFEIT if forfeit is None else Outcome(float(forfeit), dict(metrics))
        self._seed = self._master_seed(seed)
        if generate and (tasks, split, limit) != (None, None, None):
            raise InputError("generate=True makes new tasks. Leave out tasks, split and limit")
        self._tasks = () if generate else self._listed(tasks, split, limit)
        self._made: dict[int, tuple[Any, str]] = {}

    def choices(self, wanted: Choices | None) -> dict[str, Any]:
        """Return a seat's choices. A world without a track offers all of its options."""
        return choose(self._track.choices, wanted or {}) if self._track else dict(wanted or {})

    def choices_of(self, baseline: Baseline) -> dict[str, Any]:
        """Return the choices of a baseline."""
        return self._track.choose_for(baseline, {}) if self._track else dict(baseline.choices)

    def reward(self, given: RewardLike | None) -> RewardLike:
        """Return the learner's reward. A string may name the world's rewards."""
        reward = self.world.default_reward() if given is None else given
        return parse(reward, rewards=self.world.rewards) if isinstance(reward, str) else reward

    @property
    def told_reward(self) -> Reward | float | str:
        """The reward that the judge passes to a policy."""
        return 0.0 if self._track and not self._track.rules.reveal_reward else self.reward(None)

    def draw(self, random: np.random.Generator, wanted: object = None, repeat: Any = None) -> Start:
        """Return the start of an episode on the wanted task, or by default on a random one."""
        if wanted is not None:
            task, name = self._at(self._index(wanted))
        elif repeat is not None:
            raise InputError('the option "repeat" needs the option "task"')
        elif self._tasks:
            task, name = self._at(int(random.random() * len(self._tasks)))
        else:
            name = f"generated-{(seed := random.bit_generator.random_raw()):016x}"
            task = self.world.generate_task(seed, name)
        if not type(self.world).__module__.startswith("tiltyard."):
            # As in the judge, each episode gets a copy, which it may change.
            task = self.world.decode_task(self.world.encode_task(task))
        if repeat is None:
            return Start(task, name, random.bit_generator.random_raw(), None)
        if not isinstance(repeat, int | np.integer) or not 0 <= repeat < 2**63:
            raise InputError(f"repeat is {show(repeat)}, but must be a whole number of at least 0")
        seats = self.world.seats
        key = episode_key(name, int(repeat), seats[0], seats, self._seed)
        return Start(task, name, key.world_seed, key.policy_seeds)

    @property
    def _known(self) -> Track:
        assert self._track
        return self._track

    def _master_seed(self, given: int | str | None) -> int:
        is_hidden = bool(self._track and self._track.rules.hidden)
        if (seed := self._track.seed if given is None and self._track else given) is None:
            return secret_seed() if is_hidden else 0
        return master_seed(seed, hidden=is_hidden)

    def _listed(self, tasks: Tasks, split: str | None, limit: int | None) -> Sequence[Any]:
        path = tasks if isinstance(tasks, str | os.PathLike) else None
        overrides = Overrides.of({"tasks": path, "split": split, "limit": limit})
        if tasks is not None and path is None:
            if split:
                raise InputError("split works only with a file of tasks, not a list. Leave it out")
            return require_list("tasks", tasks)[: overrides.limit]  # type: ignore[arg-type]
        if self._track:
            return list_tasks(self._track, overrides, self._seed)
        if overrides.tasks:
            return list(self.world.load_tasks(overrides.tasks, split))[: overrides.limit]
        if split or limit:
            raise InputError(
                "split and limit need tasks to choose from. Give a track, or a file of tasks"
            )
        return ()

    def _at(self, index: int) -> tuple[Any, str]:
        if (found := self._made.get(index)) is None:
            task = self._tasks[index]
            found = task, self.world.describe_task(task).id
            if len(self._made) < _MAX_TASKS_KEPT or isinstance(self._tasks, list):
                self._made[index] = found
        return found

    @cached_property
    def _indices(self) -> dict[str, int]:
        tasks = self._tasks
        is_lazy = isinstance(tasks, GeneratedTasks)
        ids = tasks.ids if is_lazy else (self.world.describe_task(each).id for each in tasks)  # type: ignore[attr-defined]
        return {name: index for index, name in enumerate(ids)}

    def _index(self, wanted: object) -> int:
        if isinstance(wanted, int | np.integer) and 0 <= wanted < len(self._tasks):
            return int(wanted)
        if not isinstance(wanted, str) or wanted not in self._indices:
            raise InputError(unknown("task", wanted, self._indices))
        return self._indices[wanted]
