"""Many builder environments in one set of arrays: what `gymnasium.make_vec` returns."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from tiltyard.core.errors import InputError
from tiltyard.core.records import convert_keywords
from tiltyard.core.world import Spaces
from tiltyard.envs.batched import BatchedEnv, Mask, by_row
from tiltyard.envs.single import Info
from tiltyard.reward import RewardLike
from tiltyard.worlds.builder.actions import DISCRETE_CONTROLS, action_space, controls_reader
from tiltyard.worlds.builder.engine.drawing import Image, draw_planes, draw_rows
from tiltyard.worlds.builder.engine.layout import Records
from tiltyard.worlds.builder.engine.readings import Copies, copy_fields
from tiltyard.worlds.builder.engine.stepping import step_rows
from tiltyard.worlds.builder.env import METADATA
from tiltyard.worlds.builder.episode import PICTURE_SHAPE, new_records
from tiltyard.worlds.builder.observations import FieldCopier, observation_space, observed_fields
from tiltyard.worlds.builder.options import OptionArguments, Options
from tiltyard.worlds.builder.rewards import default_reward
from tiltyard.worlds.builder.sampling import Tasks, TaskSampler
from tiltyard.worlds.builder.scoring import Score, score_table
from tiltyard.worlds.builder.state import State
from tiltyard.worlds.builder.task import Task
from tiltyard.worlds.builder.task_batch import CurrentTasks, Entry, Rows, begin_tasks, entry_of

# Waking a thread takes about as long as this much work, so smaller shares do not pay.
_STEPS_PER_THREAD = 1024
_BYTES_DRAWN_PER_THREAD = 16 * 64 * 64 * 3

_METRIC_KEYS = [(index, name, f"_{name}") for index, name in enumerate(Score._fields)]


class BuilderVectorEnv(BatchedEnv):
    """A batch of builders that gives the same results as a `SyncVectorEnv` of `BuilderEnv`.

    It also takes all the arguments of `BuilderEnv`. The reset option `task` is either one task for
    all environments, or a list with one for each.

    Args:
        num_envs: The number of environments.
        num_threads: The most threads to use. By default, one per core.
        autoreset_mode: Any of Gymnasium's three autoreset modes.
    """

    _world = "builder"
    _reset_options = ("task",)
    metadata = METADATA

    def __init__(
        self,
        num_envs: int = 1,
        tasks: Tasks = None,
        *,
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        **options: Unpack[OptionArguments],
    ) -> None:
        self._options = settings = convert_keywords(options, Options)
        if not settings.embodied:
            raise InputError(
                f'action_space = "{settings.action_space}" has no native batch. Pass '
                'vectorization_mode="sync", or use tiltyard.make_vec with a track'
            )
        spaces = Spaces(observation_space(settings), action_space(settings))
        reward = default_reward(settings) if reward_function is None else reward_function
        super().__init__(num_envs, spaces, reward, autoreset_mode, num_threads, render_mode)
        self._sampler = TaskSampler(tasks)
        self._read_controls = None if settings.discrete else controls_reader(settings)
        self._records = new_records(settings, num_envs)
        self._ahead = self._sampler.ahead(num_envs)
        self._copier = FieldCopier(settings, num_envs)
        # What the last step has copied from the records, until it is observed or out of date.
        self._copies: Copies | None = None
        self._tasks = CurrentTasks(self._records, settings.text_form)
        self.states = State(self._records, self._tasks)

    def _pictures(self) -> Image:
        return self._draw(draw_rows, self._records, PICTURE_SHAPE)

    def _restart(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        where = self._ended_rows if rows is self._ended else rows.nonzero()[0]
        indices = where.tolist()
        if seeds is not self._no_seeds or not self._generators:
            generators = self._row_generators(indices, seeds)
            if self._ahead:
                for row, generator in zip(indices, generators, strict=True):
                    self._ahead.follow(row, generator)
        if (wanted := options.get("task")) is not None:
            each = by_row("task", wanted, self.num_envs)
            entries = self._load(where, [self._sampler.find(each[row]) for row in indices])
        elif self._ahead:
            entries = self._ahead.begin(self._records, where)
        else:
            tasks = [self._sampler.draw(self._generators[row]) for row in indices]
            entries = self._load(where, tasks)
        self._copies = None
        return {"task": self._tasks.replace(indices, entries), "_task": rows.copy()}

    def _start(self, rows: list[int], tasks: list[Task], seeds: list[int]) -> None:
        self._tasks.replace(rows, self._load(np.array(rows, np.intp), tasks))
        self._copies = None

    def _load(self, rows: Rows, tasks: list[Task]) -> list[Entry]:
        begin_tasks(self._records, rows, tasks)
        return list(map(entry_of, tasks))

    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        ends = np.empty((2, self.num_envs), bool)
        self._copies = self._copier.new_arrays()
        if self._read_controls is None:
            controls, choices = DISCRETE_CONTROLS, actions
        else:
            controls, choices = (
                self._read_controls(actions),
                np.arange(self.num_envs, dtype=np.int64),
            )
        arrays = (self._records, controls, choices, rows, ends, self._copies)
        self._threads.run(step_rows, arrays, self.num_envs // _STEPS_PER_THREAD)
        return ends[0], ends[1]

    def _observe(self) -> dict[str, Any]:
        observation, copies, self._copies = self._tasks.observe(), self._copies, None
        if self._options.render:
            observation["pov"] = self._views(self._records)
        if copies is None:
            copy_fields(self._records, copies := self._copier.new_arrays())
        for key, position in self._copier.positions:
            observation[key] = copies[position]
        return observation

    def _final_observations(self, rows: list[int]) -> list[Any]:
        records = self._records[rows]
        batch = {key: [each[row] for row in rows] for key, each in self._tasks.observe().items()}
        if self._options.render:
            batch["pov"] = list(self._views(records))
        for key, field in observed_fields(self._options).items():
            batch[key] = list(records[field].copy())
        return [{key: part[index] for key, part in batch.items()} for index in range(len(rows))]

    def _final_info(self, rows: Mask) -> Info:
        # In a large batch most steps end some episode, and `masked` would take twice as long.
        scores, metrics = score_table(self._records, self._ended_rows), {}
        for index, name, mask_name in _METRIC_KEYS:
            metrics[name], metrics[mask_name] = scores[index], rows.copy()
        score = metrics[self._options.scored_metric].copy()
        return {"score": score, "metrics": metrics, "_score": rows.copy(), "_metrics": rows.copy()}

    def _views(self, records: Records) -> Image:
        draw = draw_planes if self._options.channels_first else draw_rows
        return self._draw(draw, records, self._options.image_shape)

    def _draw(self, draw: Callable[..., None], records: Records, shape: tuple[int, ...]) -> Image:
        images = np.empty((len(records), *shape), np.uint8)
        shares = min(images.size // _BYTES_DRAWN_PER_THREAD, len(records))
        self._threads.run(draw, (records, images), shares)
        return images
