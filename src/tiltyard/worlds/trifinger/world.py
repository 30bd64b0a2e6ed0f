"""The TriFinger as the judge sees it."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.scripted import Recording, ScriptedWorld
from tiltyard.core.world import SEAT, Choices, Episode, Reward, Spaces
from tiltyard.worlds.trifinger import rewards
from tiltyard.worlds.trifinger.actions import action_space
from tiltyard.worlds.trifinger.baselines import baselines_for
from tiltyard.worlds.trifinger.engine.scoring import HORIZONTAL_RANGE, VERTICAL_RANGE
from tiltyard.worlds.trifinger.episode import TriFingerEpisode, goal_text, simulator_type
from tiltyard.worlds.trifinger.logs.reading import read_recording
from tiltyard.worlds.trifinger.observations import observation_space
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable.figures import EPISODE_LENGTH
from tiltyard.worlds.trifinger.simulator import WORLD_VERSION
from tiltyard.worlds.trifinger.skills import SKILLS
from tiltyard.worlds.trifinger.task import Task, load_tasks
from tiltyard.worlds.trifinger.trajectories import (
    checked_trajectory,
    draw_trajectory,
    goal_generator,
)
from tiltyard.worlds.trifinger.vector import TriFingerVectorEnv

_FORFEITED_ERRORS = {
    "horizontal_distance": HORIZONTAL_RANGE,
    "vertical_distance": VERTICAL_RANGE,
    "angle": math.pi,
    "reach_distance": HORIZONTAL_RANGE,
}


class TriFingerWorld(ScriptedWorld[Options, Task]):
    """The score is the total default reward. The seed matters only with randomisation."""

    version = WORLD_VERSION
    options_type = Options
    task_type = Task
    # A reward of -1 per millisecond, as if both distances were at their maximum.
    forfeit = -float(EPISODE_LENGTH)
    best_score = 0.0
    engines = simulator_type("mujoco").distributions
    tracks = Path(__file__).with_name("tracks")
    script_template = Path(__file__).with_name("template") / "evaluate_policy.py"
    rewards = rewards.BUILT_IN
    _later_options = (
        "action_delay",
        "camera_noise",
        "joint_noise",
        "skill",
        "sparse",
        "flat_observations",
    )

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.baselines = baselines_for(self.options)
        self._skill = SKILLS[self.options.skill]
        errors = {name: _FORFEITED_ERRORS[name] for name in self._skill.errors}
        success = {"success": 0.0} if self.options.has_success else {}
        self.forfeit_metrics = errors | success

    def engines_for(self, choices: Choices) -> tuple[str, ...]:
        return simulator_type(self.options_with(choices).engine).distributions

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        options = self.options_with(choices)
        for name in ("skill", "sparse"):
            if getattr(options, name) != getattr(self.options, name):
                raise InputError(
                    f"{name} decides the score, so it cannot be a choice. Set it in [options]"
                )
        return Spaces(observation_space(options), action_space(options.action_type))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[Task]:
        if split is not None:
            raise InputError(f"{path}: a file of trajectories has no splits. Leave out the split")
        return load_tasks(path, self._skill)

    def generate_task(self, seed: int, task_id: str) -> Task:
        return Task(task_id, draw_trajectory(goal_generator(seed), self._skill))

    def decode_task(self, data: bytes) -> Task:
        task = super().decode_task(data)
        return Task(task.id, checked_trajectory(task.trajectory, self._skill))

    def task_text(self, task: Task) -> str:
        goals = (f"Goal from {start / 1000:g} s: {goal_text(at)}" for start, at in task.trajectory)
        return "\n".join(goals)

    def task_to_text(self, task: Task) -> str:
        return json.dumps(task.trajectory)

    def task_from_text(self, text: str) -> Task:
        return Task("trajectory", checked_trajectory(text, self._skill))

    def read_recording(self, path: Path) -> Recording:
        return read_recording(path)

    def start(self, task: Task, seed: int, choices: Mapping[str, Choices]) -> TriFingerEpisode:
        return self.restart(None, task, seed, choices, lambda _: None)

    def restart(
        self,
        previous: Any,
        task: Task,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> TriFingerEpisode:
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
