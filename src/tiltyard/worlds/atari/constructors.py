"""The four ways to make an Atari environment. `docs/atari.md` lists their common options."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from tiltyard.core.errors import InputError, needing_extra
from tiltyard.core.files import StrPath
from tiltyard.core.records import convert_keywords
from tiltyard.reward import RewardLike
from tiltyard.worlds.atari.env import AtariEnv
from tiltyard.worlds.atari.options import Options
from tiltyard.worlds.atari.sides import ONLY_KNOWN_GAMES
from tiltyard.worlds.atari.vector import AtariVectorEnv

if TYPE_CHECKING:
    from tiltyard.adapters.rllib import MultiAgentAdapter
    from tiltyard.worlds.atari.parallel import AtariParallelEnv

single_agent_env = AtariEnv


def parallel_env(
    game: str,
    *,
    reward_function: RewardLike | None = None,
    render_mode: str | None = None,
    rom_dir: StrPath | None = None,
    seed: int | None = None,
    auto_rom_install_path: StrPath | None = None,
    **options: Any,
) -> AtariParallelEnv:
    """Return a PettingZoo `ParallelEnv`, with PettingZoo's options, defaults and agent names.

    Args:
        game: The game's name, such as `"pong"` or `"pong_v3"`.
        reward_function: A reward, as an object or a string. Each player gets its own copy. The
            default is `OwnScore()`.
        render_mode: With `"rgb_array"`, `render` returns the screen. With `"human"`, each step is
            shown in a window.
        rom_dir: A folder of ROMs to use instead of those in ale-py.
        seed: The seed for the first `reset`, if that call does not pass one.
        auto_rom_install_path: PettingZoo's name for `rom_dir`.
        **options: The options that `docs/atari.md` lists, such as `obs_type` and `preprocess`.
    """
    with needing_extra("atari"):
        import_module("pettingzoo")
    from tiltyard.worlds.atari.parallel import AtariParallelEnv

    settings = convert_keywords({"game": game, **options}, Options)
    folder = rom_dir or auto_rom_install_path
    return AtariParallelEnv(settings, reward_function, render_mode, folder, seed)


def vector_env(
    game: str,
    num_envs: int = 1,
    *,
    num_threads: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    reward_function: RewardLike | None = None,
    render_mode: str | None = None,
    rom_dir: StrPath | None = None,
    **options: Any,
) -> AtariVectorEnv:
    """Return a batch of games that step in one call. Actions have the shape (games, players).

    For self-play, its method `per_player` returns a `VectorEnv` with one row for each player.

    Args:
        game: The game's name, such as `"pong"` or `"pong_v3"`.
        num_envs: The number of games.
        num_threads: The maximum number of threads. The default is one per core.
        autoreset_mode: Any of Gymnasium's autoreset modes.
        reward_function: As in `parallel_env`.
        render_mode: With `"rgb_array"`, `render` returns the screen of each game.
        rom_dir: As in `parallel_env`.
        **options: As in `parallel_env`.
    """
    settings = convert_keywords({"game": game, **options}, Options)
    return AtariVectorEnv(
        settings, num_envs, num_threads, autoreset_mode, reward_function, render_mode, rom_dir
    )


def state_names(game: str) -> tuple[str, ...]:
    """Return the names of the values in an observation with `obs_type="state"`, in order."""
    layout = convert_keywords({"game": game}, Options).dynamics().layout
    if not layout:
        raise InputError(f"{game} has no named state, which {ONLY_KNOWN_GAMES}")
    return layout.names


def multi_agent_env(game: str | Mapping[str, Any], **options: Any) -> MultiAgentAdapter:
    """Return an RLlib `MultiAgentEnv` that works with RLlib's default networks.

    Observations are float32 from 0 to 1, and `preprocess` defaults to `True`.

    Args:
        game: The game's name. It can also be RLlib's `env_config` dict, with `game` and the
            options in it, so that you can pass this function to `register_env`.
        **options: The arguments of `parallel_env`, and `features` as in `MultiAgentAdapter`.
    """
    from tiltyard.adapters.rllib import MultiAgentAdapter  # RLlib is optional.

    given = {**game, **options} if isinstance(game, Mapping) else {"game": game, **options}
    if "game" not in given:
        raise InputError('env_config needs a game, as in {"game": "pong"}')
    features = given.pop("features", None)
    return MultiAgentAdapter(parallel_env(**{"preprocess": True, **given}), features)
