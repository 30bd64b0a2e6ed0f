"""The Gymnasium environment `tiltyard/Atari-v0`: one seat, against given opponents."""

from collections.abc import Mapping
from typing import Any

import msgspec

from tiltyard.core.errors import InputError, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.match import NO_FORFEIT, Match
from tiltyard.core.records import convert_keywords
from tiltyard.core.world import Baseline
from tiltyard.envs.opponents import Agent, Opponent, agents_by_seat, baseline_of
from tiltyard.envs.seated import SeatedEnv
from tiltyard.envs.single import Info
from tiltyard.reward import RewardLike
from tiltyard.worlds.atari.baselines import baselines_for
from tiltyard.worlds.atari.engine.layout import Bytes
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.games import ACTION_NAMES
from tiltyard.worlds.atari.options import METADATA, Options
from tiltyard.worlds.atari.rewards import OwnScore
from tiltyard.worlds.atari.state import seat_info


class _Ale:
    """The part of `ale_py`'s interface that the usual Atari wrappers call."""

    def __init__(self, env: "AtariEnv") -> None:
        self._env = env

    def lives(self) -> int:
        """Count lives as `ale_py` does: including the current one, and 0 if the game has none."""
        lives = int(self._env.state.lives)
        return lives + 1 if self._env._has_lives else 0


def _baseline_options(options: Options, baseline: Baseline) -> Options:
    """Return the same game, with the observations and actions that a baseline expects."""
    unprocessed = dict.fromkeys(("max_pool", "grayscale", "screen_size", "frame_stack"))
    as_judged = dict.fromkeys(("player_marker", "full_action_space", "own_side"), False)
    return msgspec.structs.replace(options, **unprocessed, **as_judged | dict(baseline.choices))


class AtariEnv(SeatedEnv[Bytes, AtariEpisode]):
    """A Gymnasium environment for one seat, with given opponents in the other seats.

    The episode ends when the game is over or that seat's player is eliminated.

    Args:
        game: The game's name, such as `"pong"` or `"pong_v3"`.
        opponents: Who plays the other seats: the name of a baseline, a policy object or class, or
            a function from an observation to an action. A dict gives one opponent for each seat.
        seat: The seat that you play.
        reward_function: A reward, as an object or a string. The default is `OwnScore()`.
        render_mode: With `"rgb_array"`, `render` returns the screen.
        rom_dir: A folder of ROMs to use instead of those in ale-py.
        **options: The options that `docs/atari.md` lists, such as `obs_type` and `preprocess`.
    """

    _world = "atari"
    metadata = METADATA

    def __init__(
        self,
        game: str,
        opponents: Agent | Mapping[str, Agent] = "random",
        *,
        seat: str = "first_0",
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        rom_dir: StrPath | None = None,
        **options: Any,
    ) -> None:
        settings = convert_keywords({"game": game, **options}, Options)
        seats = settings.dynamics().seats
        if seat not in seats:
            raise InputError(unknown("seat", seat, seats))
        others = [each for each in seats if each != seat]
        agents, baselines = agents_by_seat(opponents, others), baselines_for(settings)
        named = {each: baseline_of(agents[each], baselines) for each in others}
        chosen = {
            each: _baseline_options(settings, found) if (found := named.get(each)) else settings
            for each in seats
        }
        spaces = {each: seat_spaces(chosen[each]) for each in seats}
        rivals = {
            each: Opponent(each, named[each] or agents[each], spaces[each], OwnScore())
            for each in others
        }
        reward = OwnScore() if reward_function is None else reward_function
        super().__init__(Match[str](spaces, NO_FORFEIT, "Atari"), seat, rivals, reward, render_mode)
        self._episode = AtariEpisode(list(chosen.values()), rom_dir)
        self._action_codes, self._has_lives = settings.action_codes(), False

    @property
    def ale(self) -> _Ale:
        """An object with `lives()`, for the Atari wrappers of Stable-Baselines3 and CleanRL."""
        return _Ale(self)

    def get_action_meanings(self) -> list[str]:
        """Return the name of each action, such as `"UPFIRE"`."""
        return [ACTION_NAMES[code] for code in self._action_codes]

    def _restart(self, seed: int | None, options: Info) -> Info:
        self._running = False
        self._episode.restart(seed)
        self._has_lives = self._episode.state(self._seat).lives > 0
        self._earnings.prepare(self._episode)
        seeds = {seat: int(self.np_random.integers(2**32)) for seat in self._opponents}
        self._enter(self._episode, seeds)
        return {}

    def _running_info(self) -> Info:
        return seat_info(self.state)
