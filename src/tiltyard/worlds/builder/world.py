"""The builder as the judge sees it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.records import unpack
from tiltyard.core.world import SEAT, Choices, Episode, Reward, Spaces, TaskInfo, World
from tiltyard.worlds.builder import rewards
from tiltyard.worlds.builder.actions import action_space
from tiltyard.worlds.builder.baselines import BASELINES, baselines_for
from tiltyard.worlds.builder.blocks import micro_f1, new_episode
from tiltyard.worlds.builder.clarifying import episode as questions
from tiltyard.worlds.builder.clarifying.tasks import vague_task
from tiltyard.worlds.builder.datasets import load_questions, load_tasks
from tiltyard.worlds.builder.episode import BuilderEpisode
from tiltyard.worlds.builder.generator import TaskGenerator
from tiltyard.worlds.builder.observations import observation_space
from tiltyard.worlds.builder.options import Options
from tiltyard.worlds.builder.scoring import Score
from tiltyard.worlds.builder.task import Task, TaskRecord
from tiltyard.worlds.builder.vector import BuilderVectorEnv


class BuilderWorld(World[Options, Task]):
    """Builds with blocks from an Architect's dialog. Its physics has no randomness."""

    version = 1
    options_type = Options
    forfeit = 0.0
    best_score = 1.0
    forfeit_metrics = dict.fromkeys(Score._fields, 0.0)
    engines = ("numba",)
    tracks = Path(__file__).with_name("tracks")
    baselines = BASELINES
    rewards = rewards.BUILT_IN
    _later_options = ("flat_actions", "frame_skip", "channels_first", "question_cost")

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.baselines = baselines_for(self.options)
        self._ranks_questions = self.options.action_space == "questions"
        if self._ranks_questions:
            self.forfeit_metrics = questions.FORFEIT_METRICS

    def options_with(self, choices: Choices) -> Options:
        chosen = super().options_with(choices)
        # These decide the tasks and the metrics, which are the same for all submissions.
        kinds = {
            (each.embodied or each.action_space, each.question_cost)
            for each in (chosen, self.options)
        }
        if len(kinds) > 1:
            raise InputError(
                "a submission can choose only between walking and flying. In the track, move any "
                "other action_space, and question_cost, from [choices] to [options]"
            )
        return chosen

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        options = self.options_with(choices)
        if self._ranks_questions:
            return questions.question_spaces(options)
        return Spaces(observation_space(options), action_space(options))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[Task]:
        return (load_questions if self._ranks_questions else load_tasks)(path, split)

    def generate_task(self, seed: int, task_id: str) -> Task:
        if self._ranks_questions or self.options.question_cost is not None:
            return vague_task(seed, task_id)
        return TaskGenerator().task(seed, task_id)

    def describe_task(self, task: Task) -> TaskInfo:
        if self._ranks_questions:
            return TaskInfo(task.id, task.group, questions.weight_of(task))
        # The 2022 competition counted a recoloured cell once.
        weight = np.count_nonzero(task.start != task.target) if self.options.legacy else task.weight
        return TaskInfo(task.id, task.group, float(weight))

    def task_text(self, task: Task) -> str:
        return task.dialog

    def encode_task(self, task: Task) -> bytes:
        # Leaving out the context that the agent cannot see keeps the hashes of old tasks valid.
        seen = task.with_context() if self.options.embodied else task
        return msgspec.msgpack.encode(TaskRecord.of(seen))

    def decode_task(self, data: bytes) -> Task:
        return unpack(data, TaskRecord, "a builder task").to_task()

    def start(self, task: Task, seed: int, choices: Mapping[str, Choices]) -> Episode:
        start = questions.QuestionEpisode if self._ranks_questions else new_episode
        return start(self.options_with(choices[SEAT]), task)

    def restart(
        self,
        previous: Any,
        task: Task,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> Episode:
        if not isinstance(previous, BuilderEpisode):
            return super().restart(previous, task, seed, choices, prepare)
        previous.restart(task)
        prepare(previous)
        return previous

    def _native_batch(self, num_envs: int, choices: Choices, **arguments: Any) -> Any:
        if not self.options.embodied:
            return None
        options = msgspec.structs.asdict(self.options_with(choices))
        return BuilderVectorEnv(num_envs, **arguments, **options)

    def _pooled_metrics(
        self, metrics: Sequence[Mapping[str, float]], weights: Sequence[float]
    ) -> dict[str, float]:
        """Return the metrics that belong to a whole run, given its episodes' own."""
        if self._ranks_questions:
            return {"f1_macro": questions.macro_f1(metrics, weights)}
        return {} if self.options.embodied else {"f1_micro": micro_f1(metrics, weights)}

    def default_reward(self) -> Reward:
        return rewards.default_reward(self.options)
