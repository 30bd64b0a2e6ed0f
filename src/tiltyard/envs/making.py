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

    Each reset draws one of the tasks, and new seeds. `reset(options={"task": id})` picks the task,
    and with `"repeat": 0` the seeds are those of the judge's first episode on it. The info of the
    last step has the `score` and `metrics`.

    >>> env = make_env("builder", options={"text_form": "counts"})
    >>> env.reset(options={"task": "generated-7", "repeat": 0})[1]
    {'task': 'generated-7'}

    Args:
        track: A built-in track's name, a track file, or its table as a dict. It may also be a
            `World` or its class, which need not be registered.
        options: Values for the track's choices, as in `submission.toml`.
        seat: The learner's seat. By default, the first.
        opponent: Who plays the other seats, or a dict of that by seat: a baseline's name, a policy
            or its class, or a function from an observation to an action. By default, the track's
            opponent, or else `random`.
        tasks: A file, a folder or a list, in place of the track's tasks.
        split: With `limit` and `seed`, chooses the tasks as in `evaluate`.
        limit: See `split`.
        seed: See `split`. It is the track's master seed, and not that of `reset`.
        generate: Make a new task at each reset, so that the judged ones stay unseen.
        reward_function: A reward, or its text. By default, the world's.
        invalid_action: What an action does that lies in the space but is illegal just now. With
            `"forfeit"` it ends the episode with the track's forfeit, as in the judge, and the
            reward is the score that is lost. With `"raise"` it raises `ActionError`.
        render_mode: `"rgb_array"` makes `render` return the world's picture.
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
    """Return a batch that is equal, step for step, to a `SyncVectorEnv` of `make_env`'s.

    It uses the world's own fast batch, where there is one. `autoreset_mode` is one of Gymnasium's
    three, and `num_threads` the most threads to use. `make_env` has the other arguments. Give an
    opponent that remembers anything as its class, so that each row gets its own.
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
    """Return a PettingZoo `ParallelEnv` with all seats. `make_env` has the arguments.

    In a game with turns, each agent's `info["to_move"]` says whether its next action counts.
    """
    from tiltyard.envs.parallel import WorldParallelEnv  # PettingZoo is optional.

    source = Source(track, tasks, split, limit, seed, generate)
    return WorldParallelEnv(source, options, reward_function, invalid_action, render_mode)
