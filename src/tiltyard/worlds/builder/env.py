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
    """The environment `tiltyard/Builder-v0`, in which an agent builds what a dialog describes.

    An episode terminates when the task is complete or the agent takes the end action, and is
    truncated after `max_steps`. `reset(options={"task": ...})` selects a task, given as a `Task`,
    an id or an index. After a reset, `info["task"]` is the task's id.

    Args:
        tasks: A `Task`, a list of them, a path for `load_tasks`, or a function that makes a task
            from a NumPy random generator. By default, a `TaskGenerator`.
        reward_function: A reward expression, as an object or a string. By default, the reward of
            the original IGLU environment.
        render_mode: With `"rgb_array"`, `render` returns the agent's view at 256 x 256 pixels.
        **options: The options listed on the manual's page "The builder".

    Examples:
        >>> import gymnasium
        >>> env = gymnasium.make("tiltyard/Builder-v0", vector_state=True)
        >>> observation, info = env.reset(seed=0)
        >>> sorted(observation)
        ['agentPos', 'compass', 'dialog', 'grid', 'instruction', 'inventory', 'pov']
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
            raise InputError(
                'this environment does not support action_space = "questions". Use '
                'tiltyard.make_env("iglu-clarify")'
            )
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
        # This is `_paid` written out, since each call slows a step by a few per cent.
        episode, reward = self._episode, self._reward
        terminated, truncated = episode.advance(action)
        earned = reward.extract(episode._state, terminated or truncated, truncated)
        return earned, terminated, truncated, reward.terms() if reward.names else {}
