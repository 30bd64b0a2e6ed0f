"""Many builder environments in one set of arrays: what `gymnasium.make_vec` returns."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from tiltyard.core.records import convert_keywords
from tiltyard.core.text import TextBatch
from tiltyard.core.world import Spaces
from tiltyard.envs.batched import BatchedEnv, Mask, by_row, masked, outcomes
from tiltyard.envs.single import Info
from tiltyard.reward import RewardLike
from tiltyard.worlds.builder.actions import action_space, controls_reader
from tiltyard.worlds.builder.engine.drawing import Image, draw_rows
from tiltyard.worlds.builder.engine.stepping import restart, step_rows
from tiltyard.worlds.builder.env import METADATA
from tiltyard.worlds.builder.episode import PICTURE_SHAPE, new_records
from tiltyard.worlds.builder.observations import observation_space, observed_fields
from tiltyard.worlds.builder.options import OptionArguments, Options
from tiltyard.worlds.builder.rewards import default_reward
from tiltyard.worlds.builder.sampling import Tasks, TaskSampler
from tiltyard.worlds.builder.scoring import Score, score_table
from tiltyard.worlds.builder.state import State
from tiltyard.worlds.builder.task import Task
from tiltyard.worlds.states import columns_of

# Waking a thread takes about as long as this much work, so smaller shares do not pay.
_STEPS_PER_THREAD = 1024
_BYTES_DRAWN_PER_THREAD = 16 * 64 * 64 * 3


class BuilderVectorEnv(BatchedEnv):
    """Equal, step for step, to a `SyncVectorEnv` of `BuilderEnv`s, whose arguments it takes too.

    The `task` in the options of a reset is one task for all rows, or a list with one for each.

    Args:
        num_envs: The number of environments.
        num_threads: The most threads to use. By default, one for each core.
        autoreset_mode: One of Gymnasium's three.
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
        spaces = Spaces(observation_space(settings), action_space(settings))
        reward = default_reward(settings) if reward_function is None else reward_function
        super().__init__(num_envs, spaces, reward, autoreset_mode, num_threads, render_mode)
        self._sampler = TaskSampler(tasks)
        self._read_controls = controls_reader(settings)
        self._observed = observed_fields(settings)
        self._records = new_records(settings, num_envs)
        self._tasks: list[Any] = [None] * num_envs
        self._texts = {
            key: TextBatch(settings.text_form, num_envs) for key in ("dialog", "instruction")
        }
        self.states = State(self._records, self._tasks)

    def _pictures(self) -> Image:
        pictures, finish_drawing = self._start_drawing(PICTURE_SHAPE)
        finish_drawing()
        return pictures

    def _restart(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        indices = rows.nonzero()[0].tolist()
        generators = self._row_generators(indices, seeds)
        if (wanted := options.get("task")) is None:
            tasks = list(map(self._sampler.draw, generators))
        else:
            each = by_row("task", wanted, self.num_envs)
            tasks = [self._sampler.find(each[row]) for row in indices]
        self._start(indices, tasks, [])
        ids = np.empty(self.num_envs, object)
        ids[indices] = [task.id for task in tasks]
        return masked({"task": ids}, rows)

    def _start(self, rows: list[int], tasks: list[Task], seeds: list[int]) -> None:
        for row, task in zip(rows, tasks, strict=True):
            restart(self._records, row, task.start, task.target)
            self._tasks[row] = task
            self._texts["dialog"][row] = task.dialog
            self._texts["instruction"][row] = task.instruction

    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        arrays = (self._records, self._read_controls(actions), rows)
        self._threads.start(step_rows, arrays, self.num_envs // _STEPS_PER_THREAD)()
        return self.states.terminated.copy(), self.states.truncated.copy()

    def _observe(self) -> dict[str, Any]:
        observation: dict[str, Any] = {key: texts.observe() for key, texts in self._texts.items()}
        finish_drawing = None
        if self._options.render:
            observation["pov"], finish_drawing = self._start_drawing(self._options.image_shape)
        columns = columns_of(self.states)
        for key, field in self._observed.items():
            observation[key] = columns[field].copy()
        if finish_drawing:
            finish_drawing()
        return observation

    def _final_info(self, rows: Mask) -> Info:
        indices = rows.nonzero()[0]
        scores = np.zeros((len(Score._fields), self.num_envs))
        scores[:, indices] = score_table(self._records, indices).T
        metrics = dict(zip(Score._fields, scores, strict=True))
        return outcomes(metrics[self._options.scored_metric], metrics, rows)

    def _start_drawing(self, shape: tuple[int, int, int]) -> tuple[Image, Callable[[], None]]:
        images = np.empty((self.num_envs, *shape), np.uint8)
        shares = min(images.size // _BYTES_DRAWN_PER_THREAD, self.num_envs)
        return images, self._threads.start(draw_rows, (self._records, images), shares)
