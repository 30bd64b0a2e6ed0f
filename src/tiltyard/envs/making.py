"""Makes the environments of any track or world."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv

from tiltyard.core.errors import require_count
from tiltyard.core.world import Choices
from tiltyard.envs.opponents import Agent
from tiltyard.envs.single import InvalidAction
from tiltyard.envs.source import Source, Tasks, TrackLike
from tiltyard.envs.world_batch import WorldVectorEnv
from tiltyard.envs.world_env import METADATA, WorldEnv
from tiltyard.reward import RewardLike


def make_env(
    track: TrackLike,
    *,
    options: Choices | None = None,
    seat: str | None = None,
    opponent: Agent | Mapping[str, Agent] | None = None,
    tasks: Tasks = None,
    split: str | None = None,
    limit: int | None = None,
    seed: int | str | None = None,
    generate: bool = False,
    reward_function: RewardLike | None = None,
    invalid_action: InvalidAction = "forfeit",
    render_mode: str | None = None,
) -> gymnasium.Env[Any, Any]:
    """Return a Gymnasium environment with the spaces, tasks and rules that the judge uses.

    Each reset draws a random task and new seeds. `reset(options={"task": id})` selects a task, and
    adding `"repeat": 0` selects the seeds of the judge's first episode on it. After the last step,
    `info` contains the `score` and the `metrics`.

    Args:
        track: The name of a built-in track, the path of a track file, or that file's content as a
            dict. It may also be a `World` or a `World` class, which need not be registered.
        options: Values for the options that the track lets a submission choose.
        seat: In a multi-player game, the position that your agent plays. By default, the first.
        opponent: Who plays the other seats: a baseline's name, a policy, a policy class, or a
            function from an observation to an action. A dict gives one for each seat. By default,
            the track's opponent, or `random` if it has none.
        tasks: A file, a folder or a list of tasks to use instead of the track's.
        split: Use only the tasks of this split, as in `evaluate`.
        limit: Use at most this many tasks, as in `evaluate`.
        seed: The track's master seed, as in `evaluate`. This is not the seed of `reset`.
        generate: Generate a new task at each reset, so that the evaluation tasks stay unseen.
        reward_function: A reward expression, as an object or a string. By default, the world's.
        invalid_action: What happens on an action that is in the action space but illegal in the
            current state. `"forfeit"` ends the episode with the track's forfeit score, as the judge
            does, and the reward is minus the score lost. `"raise"` raises `ActionError`.
        render_mode: With `"rgb_array"`, `render` returns an image of the world.

    Examples:
        >>> env = make_env("builder", options={"text_form": "counts"})
        >>> env.reset(options={"task": "generated-7", "repeat": 0})[1]
        {'task': 'generated-7'}
    """
    given = {
        name: os.path.abspath(value) if isinstance(value, os.PathLike) else value  # noqa: PTH100
        for name, value in locals().items()
        if value is not None
    }
    source = Source(track, tasks, split, limit, seed, generate)
    env = WorldEnv(source, options, seat, opponent, reward_function, invalid_action, render_mode)
    env.spec = dataclasses.replace(gymnasium.spec("tiltyard/Track-v0"), kwargs=given)
    return env


make_env.metadata = METADATA  # type: ignore[attr-defined]  # Where `gymnasium.make` looks.


def make_vec(
    track: TrackLike,
    num_envs: int = 1,
    *,
    options: Choices | None = None,
    seat: str | None = None,
    opponent: Agent | Mapping[str, Agent] | None = None,
    tasks: Tasks = None,
    split: str | None = None,
    limit: int | None = None,
    seed: int | str | None = None,
    generate: bool = False,
    reward_function: RewardLike | None = None,
    invalid_action: InvalidAction = "forfeit",
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    num_threads: int | None = None,
) -> VectorEnv[Any, Any, Any]:
    """Return a vector environment that gives the same results as a `SyncVectorEnv` of `make_env`.

    It uses the world's native batch if there is one, which is much faster. `num_envs` is the number
    of environments, `autoreset_mode` is any of Gymnasium's three modes, and `num_threads` is the
    most threads to use. The other arguments are those of `make_env`.

    If an opponent keeps state, pass its class, so that each environment gets its own instance.
    """
    source = Source(track, tasks, split, limit, seed, generate)
    rows = [WorldEnv(source, options, seat, opponent, reward_function, invalid_action, render_mode)]
    native = source.world._native_batch(
        require_count("num_envs", num_envs),
        source.choices(options),
        reward_function=source.reward(reward_function),
        render_mode=render_mode,
        autoreset_mode=autoreset_mode,
        num_threads=num_threads,
    )
    if native is not None:
        native._follow(source)
        return native  # type: ignore[no-any-return]
    rows += [
        WorldEnv(source, options, seat, opponent, reward_function, invalid_action, render_mode)
        for _ in range(num_envs - 1)
    ]
    # The user's own opponent may not be safe to call from several threads.
    gains_by_threads = source.world._releases_gil and isinstance(opponent, str | None)
    default_threads = None if gains_by_threads else 1
    threads = default_threads if num_threads is None else num_threads
    return WorldVectorEnv(rows, autoreset_mode, threads)


def make_parallel(
    track: TrackLike,
    *,
    options: Choices | None = None,
    tasks: Tasks = None,
    split: str | None = None,
    limit: int | None = None,
    seed: int | str | None = None,
    generate: bool = False,
    reward_function: RewardLike | None = None,
    invalid_action: InvalidAction = "forfeit",
    render_mode: str | None = None,
) -> Any:
    """Return a PettingZoo `ParallelEnv` in which you control every seat.

    The arguments are those of `make_env`. In a turn-based game, an agent's next action is used only
    if its `info["to_move"]` is true.
    """
    from tiltyard.envs.parallel import WorldParallelEnv  # PettingZoo is optional.

    source = Source(track, tasks, split, limit, seed, generate)
    return WorldParallelEnv(source, options, reward_function, invalid_action, render_mode)
