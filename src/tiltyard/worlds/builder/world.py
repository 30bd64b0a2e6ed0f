"""The builder as the judge sees it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tiltyard.core.records import unpack
from tiltyard.core.world import SEAT, Choices, Episode, Reward, Spaces, TaskInfo, World
from tiltyard.worlds.builder import rewards
from tiltyard.worlds.builder.actions import action_space
from tiltyard.worlds.builder.baselines import BASELINES
from tiltyard.worlds.builder.datasets import load_tasks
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
    _later_options = ("flat_actions", "frame_skip", "channels_first")

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        options = self.options_with(choices)
        return Spaces(observation_space(options), action_space(options))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[Task]:
        return load_tasks(path, split)

    def generate_task(self, seed: int, task_id: str) -> Task:
        return TaskGenerator().task(seed, task_id)

    def describe_task(self, task: Task) -> TaskInfo:
        # The 2022 competition counted a recoloured cell once.
        weight = np.count_nonzero(task.start != task.target) if self.options.legacy else task.weight
        return TaskInfo(task.id, task.group, float(weight))

    def task_text(self, task: Task) -> str:
        return task.dialog

    def encode_task(self, task: Task) -> bytes:
        return msgspec.msgpack.encode(TaskRecord.of(task))

    def decode_task(self, data: bytes) -> Task:
        return unpack(data, TaskRecord, "a builder task").to_task()

    def start(self, task: Task, seed: int, choices: Mapping[str, Choices]) -> BuilderEpisode:
        return BuilderEpisode(self.options_with(choices[SEAT]), task)

    def restart(
        self,
        previous: Any,
        task: Task,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> Episode:
        episode: BuilderEpisode = previous or self.start(task, seed, choices)
        episode.restart(task)
        prepare(episode)
        return episode

    def _native_batch(self, num_envs: int, choices: Choices, **arguments: Any) -> BuilderVectorEnv:
        options = msgspec.structs.asdict(self.options_with(choices))
        return BuilderVectorEnv(num_envs, **arguments, **options)

    def default_reward(self) -> Reward:
        return rewards.default_reward(self.options)
