"""The Gymnasium environment `tiltyard/TriFinger-v0`."""

from typing import Any, Unpack

import gymnasium
from numpy.typing import ArrayLike

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import ResetNeededError, checked_render_mode
from tiltyard.core.files import StrPath
from tiltyard.core.records import convert
from tiltyard.core.seeds import checked_seed
from tiltyard.reward import Reward, RewardLike, bind
from tiltyard.worlds.trifinger.actions import action_space
from tiltyard.worlds.trifinger.episode import SEAT, TriFingerEpisode
from tiltyard.worlds.trifinger.logs.writing import LogWriter
from tiltyard.worlds.trifinger.observations import observation_space
from tiltyard.worlds.trifinger.options import OptionArguments, Options
from tiltyard.worlds.trifinger.rewards import ChallengeReward
from tiltyard.worlds.trifinger.sampling import Sampler, optional_trajectory, wanted_trajectory
from tiltyard.worlds.trifinger.state import State
from tiltyard.worlds.trifinger.trajectories import goal_reward

Observation = dict[str, Any]


def metadata_for(options: Options) -> dict[str, Any]:
    """Return metadata under which a video plays in real time."""
    return {"render_modes": ["rgb_array"], "render_fps": max(1000 // options.step_size, 1)}


class TriFingerEnv(gymnasium.Env[Observation, Any]):
    """Three fingers carry a cube along a trajectory of goals.

    The episode is truncated after 120,000 milliseconds, and never terminates. Each info has the
    `time_index` and the `trajectory`, and the last one has the `metrics`.

    Args:
        goal_trajectory: `[[start, [x, y, z]], ...]`, or its JSON. By default, each reset draws one.
        log_path: Where to store the episode's log for the judge, as it runs. The next episode's
            log replaces it.
        reward_function: A reward, or its text. By default, the challenge's.
        render_mode: `"rgb_array"` makes `render` return a picture of 480 by 360 pixels.
        **options: See `docs/trifinger.md`.
    """

    metadata = metadata_for(Options())

    def __init__(
        self,
        goal_trajectory: Any = None,
        *,
        log_path: StrPath | None = None,
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        **options: Unpack[OptionArguments],
    ) -> None:
        settings = convert(options, Options)
        self.metadata = metadata_for(settings)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space = observation_space(settings.action_type)
        self.action_space = action_space(settings.action_type)
        self._check = action_checker(self.action_space)
        self._trajectory = optional_trajectory(goal_trajectory)
        self._sampler = Sampler(None)
        reward = ChallengeReward() if reward_function is None else reward_function
        self._reward = bind(reward, "trifinger")
        self._episode = TriFingerEpisode(settings)
        self._log = None if log_path is None else LogWriter(log_path, self._episode)
        self._running = False

    @property
    def reward_function(self) -> Reward:
        """This environment's own copy of the reward."""
        return self._reward.function

    @property
    def state(self) -> State:
        """The true state, as the reward reads it."""
        return self._begun().state(SEAT)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode. `options={"goal_trajectory": ...}` gives this one its goals."""
        seed, wanted = checked_seed(seed), wanted_trajectory(options)
        super().reset(seed=seed)
        if seed is not None:
            self._sampler = Sampler(seed)
        episode, sampler = self._episode, self._sampler
        self._running = False
        if self._log:
            self._log.finish()
        episode.restart(sampler.trajectory(wanted or self._trajectory), sampler.physics)
        self._reward.before_reset(self.state)
        self._reward.extract(self.state)
        self._running = True
        return episode.observe(SEAT), {"time_index": 0, "trajectory": episode.trajectory}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeededError("no episode is running. Call reset first")
        episode, action = self._episode, self._check(action)
        episode.advance(action)
        self._running = False  # An error in the log or in the reward ends the episode.
        time_index = episode.time_index
        done = time_index == episode.options.episode_length
        if self._log:
            self._log.add(action, done)
        reward = self._reward.extract(episode.state(SEAT), done, done)
        self._running = not done
        info: dict[str, Any] = {"time_index": time_index, "trajectory": episode.trajectory}
        if self._reward.names:
            info |= self._reward.terms()
        if done:
            info["metrics"] = episode.outcome(SEAT).metrics
        return episode.observe(SEAT), reward, False, done, info

    def compute_reward(
        self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: object = None
    ) -> Any:
        """Return the challenge's reward for one millisecond, for one pair of goals or for many."""
        return goal_reward(achieved_goal, desired_goal)

    def render(self) -> Any:
        return self._begun().picture() if self.render_mode else None

    def close(self) -> None:
        self._running = False
        if self._log:
            self._log.finish()
        self._episode.close()

    def _begun(self) -> TriFingerEpisode:
        if not self._episode.trajectory:
            raise ResetNeededError("no episode has begun. Call reset first")
        return self._episode
