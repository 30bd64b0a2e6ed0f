"""The Gymnasium environment `tiltyard/TriFinger-v0`."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from tiltyard.core.files import StrPath
from tiltyard.core.records import convert_keywords
from tiltyard.core.world import Spaces
from tiltyard.envs.single import Info, SingleEnv
from tiltyard.reward import RewardLike
from tiltyard.worlds.trifinger.actions import action_space
from tiltyard.worlds.trifinger.episode import TriFingerEpisode
from tiltyard.worlds.trifinger.hindsight import step_rewards, stretches_of
from tiltyard.worlds.trifinger.logs.writing import LogWriter
from tiltyard.worlds.trifinger.observations import observation_space
from tiltyard.worlds.trifinger.options import OptionArguments, Options
from tiltyard.worlds.trifinger.rewards import ChallengeReward
from tiltyard.worlds.trifinger.sampling import Sampler, optional_trajectory
from tiltyard.worlds.trifinger.skills import SKILLS
from tiltyard.worlds.trifinger.state import arrays_of


def metadata_for(options: Options) -> dict[str, Any]:
    """Return metadata under which a video plays in real time."""
    return {"render_modes": ["rgb_array"], "render_fps": max(1000 // options.step_size, 1)}


class TriFingerEnv(SingleEnv[dict[str, Any], TriFingerEpisode]):
    """Three fingers carry a cube along a trajectory of goals, or perform another `skill`.

    The episode is truncated after `episode_length` milliseconds (by default 120,000), and never
    terminates. Each `info` has the `time_index` and the `trajectory`. To set the goals of a single
    episode, call `reset(options={"goal_trajectory": ...})`.

    Args:
        goal_trajectory: The goals, as `[[start, [x, y, z]], ...]` or its JSON. By default, each
            reset draws new goals.
        log_path: A file to which the episode's log is written, for the judge to replay. Each
            episode overwrites it.
        reward_function: A reward, as an object or a string. The default, `ChallengeReward()`, adds
            up to the score.
        render_mode: With `"rgb_array"`, `render` returns an image of 480 by 360 pixels.
        **options: The options that `docs/trifinger.md` lists, such as `step_size`.
    """

    _world = "trifinger"
    _reset_options = ("goal_trajectory",)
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
        self._options = settings = convert_keywords(options, Options)
        self._skill = SKILLS[settings.skill]
        self.metadata = metadata_for(settings)
        spaces = Spaces(observation_space(settings), action_space(settings.action_type))
        reward = ChallengeReward() if reward_function is None else reward_function
        super().__init__(spaces, reward, render_mode)
        self._trajectory = optional_trajectory(goal_trajectory, self._skill)
        self._sampler = Sampler(None, self._skill)
        self._episode = TriFingerEpisode(settings)
        self._log = None if log_path is None else LogWriter(log_path, self._episode)

    def _restart(self, seed: int | None, options: Info) -> Info:
        wanted = optional_trajectory(options.get("goal_trajectory"), self._skill)
        if seed is not None:
            self._sampler = Sampler(seed, self._skill)
        self._end_log()
        self._episode.restart(
            self._sampler.trajectory(wanted or self._trajectory), self._sampler.physics
        )
        return {}

    def _advance(self, action: Any) -> tuple[float, bool, bool, Info]:
        self._episode.advance(action)
        truncated = self._episode.truncated(self._seat)
        if self._log:
            self._log.add(action, truncated)
        return self._paid(False, truncated)

    def _running_info(self) -> Info:
        episode, options = self._episode, self._options
        state = episode.state(self._seat)
        info = {"time_index": state.time_index, "trajectory": episode.trajectory}
        if options.has_success:
            info["is_success"] = state.is_success
        if arrays_of(state)["is_uneven"]:
            info["stretches"] = stretches_of(state, episode.history, episode.trajectory, options)
        return info

    def compute_reward(
        self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: object = None
    ) -> Any:
        """Return the default reward of a step that ends with these goals, or of a batch of steps.

        Args:
            achieved_goal: An array of shape (..., goal size).
            desired_goal: An array of the same shape. It may differ from the step's real goal.
            info: The step's info, a batch's info, or a sequence with one info for each pair of
                goals. Without it, both goals are assumed to be constant for a whole step.
        """
        return step_rewards(self._options, achieved_goal, desired_goal, info)

    def close(self) -> None:
        with self._exclusive:
            self._end_log()
            self._episode.close()

    def _end_log(self) -> None:
        self._running = False
        if self._log:
            self._log.finish()
