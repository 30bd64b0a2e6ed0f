"""Many robots in one call, on threads: what `gymnasium.make_vec` returns."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from tiltyard.core.errors import InputError
from tiltyard.core.records import convert_keywords
from tiltyard.core.world import Spaces
from tiltyard.envs.batched import BatchedEnv, Mask, masked, outcomes
from tiltyard.envs.single import Info
from tiltyard.reward import RewardLike
from tiltyard.worlds.states import columns_of
from tiltyard.worlds.trifinger.actions import action_space, new_commands, write_commands
from tiltyard.worlds.trifinger.engine.layout import CAMERA_PERIOD, MAX_CAMERA_DELAY
from tiltyard.worlds.trifinger.engine.stepping import step_rows
from tiltyard.worlds.trifinger.env import TriFingerEnv, metadata_for
from tiltyard.worlds.trifinger.episode import metrics_of
from tiltyard.worlds.trifinger.hindsight import stretches_of
from tiltyard.worlds.trifinger.mujoco_simulator import MujocoSimulator
from tiltyard.worlds.trifinger.observations import observation_space, observe
from tiltyard.worlds.trifinger.options import OptionArguments, Options
from tiltyard.worlds.trifinger.pictures import Image, best_picture
from tiltyard.worlds.trifinger.rewards import ChallengeReward
from tiltyard.worlds.trifinger.sampling import Sampler, optional_trajectory
from tiltyard.worlds.trifinger.skills import SKILLS
from tiltyard.worlds.trifinger.state import State
from tiltyard.worlds.trifinger.task import Task

# Waking a thread takes about as long as this many milliseconds of physics.
_TICKS_PER_THREAD = 8


class TriFingerVectorEnv(BatchedEnv):
    """A batch of robots on MuJoCo, with the same results as a `SyncVectorEnv` of `TriFingerEnv`.

    It also takes the arguments of `TriFingerEnv`, except `log_path`.

    Args:
        num_envs: The number of environments.
        num_threads: The maximum number of threads. The default is one per core.
        autoreset_mode: Any of Gymnasium's autoreset modes.
    """

    _world = "trifinger"
    _reset_options = ("goal_trajectory",)
    metadata = TriFingerEnv.metadata
    compute_reward = TriFingerEnv.compute_reward

    def __init__(
        self,
        num_envs: int = 1,
        goal_trajectory: Any = None,
        *,
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        **options: Unpack[OptionArguments],
    ) -> None:
        self._options = settings = convert_keywords(options, Options)
        if settings.engine != "mujoco":
            raise InputError(f'{settings.engine} is not batched. Pass vectorization_mode="async"')
        self.metadata = metadata_for(settings)
        self._skill = SKILLS[settings.skill]
        self._trajectory = optional_trajectory(goal_trajectory, self._skill)
        spaces = Spaces(observation_space(settings), action_space(settings.action_type))
        reward = ChallengeReward() if reward_function is None else reward_function
        super().__init__(num_envs, spaces, reward, autoreset_mode, num_threads, render_mode)
        frames = (MAX_CAMERA_DELAY + settings.step_size) // CAMERA_PERIOD + 2
        self._simulator = MujocoSimulator(settings, self.num_envs, frames)
        self._commands = new_commands(settings.action_type, self.num_envs)
        self._samplers: dict[int, Sampler] = {}
        self._trajectories = np.empty(self.num_envs, object)
        self.states = State(self._simulator.records)

    def _pictures(self) -> list[Image]:
        return [best_picture(self.states[row]) for row in range(self.num_envs)]

    def _restart(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        wanted = optional_trajectory(options.get("goal_trajectory"), self._skill)
        for row in rows.nonzero()[0].tolist():
            if seeds[row] is not None or row not in self._samplers:
                self._samplers[row] = Sampler(seeds[row], self._skill)
            sampler = self._samplers[row]
            self._trajectories[row] = trajectory = sampler.trajectory(wanted or self._trajectory)
            self._simulator.restart(row, trajectory, sampler.physics)
        return {}

    def _start(self, rows: list[int], tasks: list[Task], seeds: list[int]) -> None:
        for row, task, seed in zip(rows, tasks, seeds, strict=True):
            self._simulator.restart(row, task.trajectory, np.random.default_rng(seed))

    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        simulator, ticks = self._simulator, self._options.step_size
        write_commands(self._options.action_type, actions, self._commands)
        episodes = (simulator.records, simulator.histories, simulator.handles)
        shares = min(self.num_envs * ticks // _TICKS_PER_THREAD, self.num_envs)
        self._threads.start(step_rows, (*episodes, self._commands, ticks, rows), shares)()
        return self._nobody.copy(), self.states.time_index == self._options.episode_length

    def _observe(self) -> dict[str, Any]:
        return observe(self._options, columns_of(self.states))

    def _running_info(self, rows: Mask) -> Info:
        if self._source:  # The judge does not show a policy its future goals.
            return {}
        time_index = self.states.time_index * rows
        trajectories = np.where(rows, self._trajectories, np.empty_like(self._trajectories))
        info = masked({"time_index": time_index, "trajectory": trajectories}, rows)
        if self._options.has_success:
            info |= masked({"is_success": self.states.is_success & rows}, rows)
        if (uneven := columns_of(self.states)["is_uneven"] & rows).any():
            stretches, histories = np.empty(self.num_envs, object), self._simulator.histories
            for row in uneven.nonzero()[0].tolist():
                episode = self.states[row], histories[row], trajectories[row]
                stretches[row] = stretches_of(*episode, self._options)
            info |= masked({"stretches": stretches}, uneven)
        return info

    def _final_info(self, rows: Mask) -> Info:
        metrics = metrics_of(self._options, columns_of(self.states))
        return outcomes(self.states.total_reward, metrics, rows)
