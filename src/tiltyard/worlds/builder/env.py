"""The Gymnasium environment `tiltyard/Builder-v0`."""

from typing import Any, Unpack

from tiltyard.core.errors import InputError
from tiltyard.core.records import convert_keywords
from tiltyard.core.world import Spaces
from tiltyard.envs.single import Info, SingleEnv
from tiltyard.reward import RewardLike
from tiltyard.worlds.builder.actions import action_space
from tiltyard.worlds.builder.blocks import new_episode
from tiltyard.worlds.builder.clarifying.tasks import draw_vague_task
from tiltyard.worlds.builder.episode import BuilderEpisode
from tiltyard.worlds.builder.observations import observation_space
from tiltyard.worlds.builder.options import OptionArguments, Options
from tiltyard.worlds.builder.rewards import default_reward
from tiltyard.worlds.builder.sampling import Tasks, TaskSampler

METADATA = {"render_modes": ["rgb_array"], "render_fps": 20}


class BuilderEnv(SingleEnv[dict[str, Any], BuilderEpisode]):
    """A first-person agent builds what an Architect's dialog describes.

    Completing the task, or the end action, terminates the episode. `max_steps` truncates it.
    `reset(options={"task": ...})` picks a `Task`, an id or a position, and its info has the id.

    >>> import gymnasium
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

    _world = "builder"
    _reset_options = ("task",)
    metadata = METADATA

    def __init__(
        self,
        tasks: Tasks = None,
        *,
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        **options: Unpack[OptionArguments],
    ) -> None:
        self._options = settings = convert_keywords(options, Options)
        if settings.action_space == "questions":
            raise InputError('questions need labelled tasks: use tiltyard.make_env("iglu-clarify")')
        spaces = Spaces(observation_space(settings), action_space(settings))
        reward = default_reward(settings) if reward_function is None else reward_function
        super().__init__(spaces, reward, render_mode)
        asks = settings.question_cost is not None
        self._sampler = TaskSampler(draw_vague_task if tasks is None and asks else tasks)

    def _restart(self, seed: int | None, options: Info) -> Info:
        wanted = options.get("task")
        task = self._sampler.draw(self.np_random) if wanted is None else self._sampler.find(wanted)
        if self._has_begun:
            self._episode.restart(task)
        else:
            self._episode = new_episode(self._options, task)
        return {"task": task.id}

    def _advance(self, action: Any) -> tuple[float, bool, bool, Info]:
        # This is `_paid` written out, since each call costs a single step some per cent.
        episode, reward = self._episode, self._reward
        terminated, truncated = episode.advance(action)
        earned = reward.extract(episode._state, terminated or truncated, truncated)
        return earned, terminated, truncated, reward.terms() if reward.names else {}
