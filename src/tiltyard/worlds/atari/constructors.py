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
        game: Its name, such as `"pong"` or `"pong_v3"`.
        reward_function: A reward or its text, of which each player gets a copy. By default,
            `OwnScore()`.
        render_mode: `"rgb_array"` makes `render` return the screen, and `"human"` shows each step
            in a window.
        rom_dir: Where the ROMs are, if not in ale-py.
        seed: The seed of the first reset, if that gives none.
        auto_rom_install_path: PettingZoo's name for `rom_dir`.
        **options: See `docs/atari.md`.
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
    """Return many games that step in one call, on actions shaped (games, players).

    Its method `per_player` gives a view with one row for each player.

    Args:
        game: Its name.
        num_envs: The number of games.
        num_threads: The most threads to use. By default, one for each core.
        autoreset_mode: One of Gymnasium's three.
        reward_function: As in `parallel_env`.
        render_mode: `"rgb_array"` makes `render` return the screens.
        rom_dir: As in `parallel_env`.
        **options: As in `parallel_env`.
    """
    settings = convert_keywords({"game": game, **options}, Options)
    return AtariVectorEnv(
        settings, num_envs, num_threads, autoreset_mode, reward_function, render_mode, rom_dir
    )


def state_names(game: str) -> tuple[str, ...]:
    """Return the name of each number in an observation of `obs_type="state"`, in order."""
    layout = convert_keywords({"game": game}, Options).dynamics().layout
    if not layout:
        raise InputError(f"named state {ONLY_KNOWN_GAMES}, and not for {game}")
    return layout.names


def multi_agent_env(game: str | Mapping[str, Any], **options: Any) -> MultiAgentAdapter:
    """Return an RLlib `MultiAgentEnv` that its default networks can learn from.

    Observations are float32 from 0 to 1, and `preprocess` is on unless it is turned off.

    Args:
        game: Its name. Or RLlib's `env_config` with `game` and the options in it, so that this
            function can be given to `register_env`.
        **options: As in `parallel_env`, and `features` as in `MultiAgentAdapter`.
    """
    from tiltyard.adapters.rllib import MultiAgentAdapter  # RLlib is optional.

    given = {**game, **options} if isinstance(game, Mapping) else {"game": game, **options}
    if "game" not in given:
        raise InputError('env_config needs a game, as in {"game": "pong"}')
    features = given.pop("features", None)
    return MultiAgentAdapter(parallel_env(**{"preprocess": True, **given}), features)
