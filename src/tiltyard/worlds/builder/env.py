"""The Gymnasium environment `tiltyard/Builder-v0`."""

from typing import Any, Unpack

import gymnasium

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import ResetNeededError, checked_render_mode
from tiltyard.core.records import convert
from tiltyard.core.seeds import checked_seed
from tiltyard.reward import Reward, RewardLike, bind
from tiltyard.worlds.builder.actions import action_space
from tiltyard.worlds.builder.episode import SEAT, BuilderEpisode
from tiltyard.worlds.builder.observations import observation_space
from tiltyard.worlds.builder.options import OptionArguments, Options
from tiltyard.worlds.builder.rewards import default_reward
from tiltyard.worlds.builder.sampling import Tasks, TaskSampler
from tiltyard.worlds.builder.state import State

METADATA = {"render_modes": ["rgb_array"], "render_fps": 20}


class BuilderEnv(gymnasium.Env[dict[str, Any], Any]):
    """A first-person agent builds what an Architect's dialog describes.

    Completing the task, or the end action, terminates the episode. `max_steps` truncates it. The
    info of a reset has the `task`'s id, and that of the last step has the `metrics` of `Score`.

    >>> env = gymnasium.make("tiltyard/Builder-v0", vector_state=True)
    >>> observation, info = env.reset(seed=0)
    >>> sorted(observation)
    ['agentPos', 'compass', 'dialog', 'grid', 'instruction', 'inventory', 'pov']

    Args:
        tasks: A `Task`, several, a path for `load_tasks`, or a function that makes one from a
            NumPy generator. By default, a `TaskGenerator`.
        reward_function: A reward, or its text. By default, that of the original environment.
        render_mode: `"rgb_array"` makes `render` return the agent's view, 256 pixels a side.
        **options: See `docs/builder.md`.
    """

    metadata = METADATA

    def __init__(
        self,
        tasks: Tasks = None,
        *,
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        **options: Unpack[OptionArguments],
    ) -> None:
        self._options = convert(options, Options)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space = observation_space(self._options)
        self.action_space = action_space(self._options)
        self._check = action_checker(self.action_space)
        self._sampler = TaskSampler(tasks)
        if reward_function is None:
            reward_function = default_reward(self._options)
        self._reward = bind(reward_function, "builder")
        self._episode: BuilderEpisode | None = None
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
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Begin an episode. `options={"task": ...}` picks a `Task`, an id or a position."""
        super().reset(seed=checked_seed(seed))
        wanted = self._sampler.chosen(options)
        task = self._sampler.draw(self.np_random) if wanted is None else self._sampler.find(wanted)
        if self._episode is None:
            self._episode = BuilderEpisode(self._options, task)
        else:
            self._episode.restart(task)
        self._running = False
        self._reward.before_reset(self.state)
        self._reward.extract(self.state)
        self._running = True
        return self._episode.observe(SEAT), {"task": task.id}

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None or not self._running:
            raise ResetNeededError("no episode is running. Call reset first")
        terminated, truncated = episode.advance(self._check(action))
        done = terminated or truncated
        self._running = False  # An error in the reward ends the episode.
        reward = self._reward.extract(episode.state(SEAT), done, truncated)
        self._running = not done
        info: dict[str, Any] = self._reward.terms() if self._reward.names else {}
        if done:
            info["metrics"] = episode.score()._asdict()
        return episode.observe(SEAT), reward, terminated, truncated, info

    def render(self) -> Any:
        return self._begun().picture() if self.render_mode else None

    def _begun(self) -> BuilderEpisode:
        if self._episode is None:
            raise ResetNeededError("no episode has begun. Call reset first")
        return self._episode
