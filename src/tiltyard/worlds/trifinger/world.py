"""The TriFinger as the judge sees it."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec
import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.scripted import Recording, ScriptedWorld
from tiltyard.core.world import SEAT, Choices, Episode, Reward, Spaces
from tiltyard.worlds.trifinger import rewards
from tiltyard.worlds.trifinger.actions import action_space
from tiltyard.worlds.trifinger.baselines import baselines_for
from tiltyard.worlds.trifinger.engine.rules import HORIZONTAL_RANGE, VERTICAL_RANGE
from tiltyard.worlds.trifinger.episode import TriFingerEpisode, in_millimetres, simulator_type
from tiltyard.worlds.trifinger.logs.reading import read_recording
from tiltyard.worlds.trifinger.observations import observation_space
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable.figures import EPISODE_LENGTH
from tiltyard.worlds.trifinger.simulator import WORLD_VERSION
from tiltyard.worlds.trifinger.task import Task, load_tasks
from tiltyard.worlds.trifinger.trajectories import sample_trajectory, validate_trajectory
from tiltyard.worlds.trifinger.vector import TriFingerVectorEnv


class TriFingerWorld(ScriptedWorld[Options, Task]):
    """Scores the challenge's reward. The seed matters only where the options randomise."""

    version = WORLD_VERSION
    options_type = Options
    task_type = Task
    # As if the cube were always the whole of both ranges from its goal.
    forfeit = -float(EPISODE_LENGTH)
    best_score = 0.0
    forfeit_metrics = MappingProxyType(
        {"horizontal_distance": HORIZONTAL_RANGE, "vertical_distance": VERTICAL_RANGE}
    )
    engines = simulator_type("mujoco").distributions
    tracks = Path(__file__).with_name("tracks")
    script_template = Path(__file__).with_name("template") / "evaluate_policy.py"
    rewards = rewards.BUILT_IN

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.baselines = baselines_for(self.options)

    def engines_for(self, choices: Choices) -> tuple[str, ...]:
        return simulator_type(self.options_with(choices).engine).distributions

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        action_type = self.options_with(choices).action_type
        return Spaces(observation_space(action_type), action_space(action_type))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[Task]:
        if split is not None:
            raise InputError(f"{path}: a file of trajectories has no splits. Leave out the split")
        return load_tasks(path)

    def generate_task(self, seed: int, task_id: str) -> Task:
        return Task(task_id, sample_trajectory(seed))

    def decode_task(self, data: bytes) -> Task:
        task = super().decode_task(data)
        return Task(task.id, validate_trajectory(task.trajectory))

    def task_text(self, task: Task) -> str:
        goals = (
            f"Goal from {start / 1000:g} s: {in_millimetres(at)}" for start, at in task.trajectory
        )
        return "\n".join(goals)

    def task_to_text(self, task: Task) -> str:
        return json.dumps(task.trajectory)

    def task_from_text(self, text: str) -> Task:
        return Task("trajectory", validate_trajectory(text))

    def read_recording(self, path: Path) -> Recording:
        return read_recording(path)

    def start(self, task: Task, seed: int, choices: Mapping[str, Choices]) -> TriFingerEpisode:
        episode = TriFingerEpisode(self.options_with(choices[SEAT]))
        episode.restart(task.trajectory, np.random.default_rng(seed))
        return episode

    def restart(
        self,
        previous: Any,
        task: Task,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> Episode:
        episode = previous or TriFingerEpisode(self.options_with(choices[SEAT]))
        episode.restart(task.trajectory, np.random.default_rng(seed))
        prepare(episode)
        return episode

    def _native_batch(
        self, num_envs: int, choices: Choices, **arguments: Any
    ) -> TriFingerVectorEnv | None:
        if (options := self.options_with(choices)).engine != "mujoco":
            return None
        return TriFingerVectorEnv(num_envs, **arguments, **msgspec.structs.asdict(options))

    def default_reward(self) -> Reward:
        return rewards.ChallengeReward()
