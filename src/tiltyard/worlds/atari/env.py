"""The Gymnasium environment `tiltyard/Atari-v0`: one seat, against given opponents."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.records import convert
from tiltyard.core.world import Baseline, Policy
from tiltyard.reward import RewardLike
from tiltyard.worlds.atari.baselines import baselines_for
from tiltyard.worlds.atari.engine.layout import Bytes
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.options import METADATA, Options
from tiltyard.worlds.atari.rewards import OwnScore
from tiltyard.worlds.atari.state import seat_info
from tiltyard.worlds.single import Info, SingleEnv

Opponent = str | type[Policy] | Policy | Callable[[Bytes], int]


class _Rival:
    """Whoever plays one of the other seats."""

    def __init__(self, seat: str, opponent: Opponent, options: Options) -> None:
        self.options, baselines = options, baselines_for(options)
        make: Any = opponent
        if isinstance(opponent, str):
            if opponent not in baselines:
                raise InputError(unknown("opponent", opponent, baselines))
            self.options, make = (
                _as_chosen(options, baselines[opponent]),
                baselines[opponent].policy,
            )
        spaces = seat_spaces(self.options)
        self.policy: Any = make(*spaces) if isinstance(opponent, str | type) else opponent
        self.act: Any = getattr(self.policy, "act", self.policy)
        if not callable(self.act):
            raise InputError(
                f"{show(opponent)} is no opponent. Give a baseline's name, a policy or its class, "
                "or a function from an observation to an action"
            )
        self.check = action_checker(spaces.action, f"the action of the opponent {seat}")


def _as_chosen(options: Options, baseline: Baseline) -> Options:
    plain_sight = dict.fromkeys(("max_pool", "grayscale", "screen_size", "frame_stack"))
    as_judged = {"player_marker": False, "full_action_space": False, **baseline.choices}
    return msgspec.structs.replace(options, **plain_sight, **as_judged)


class AtariEnv(SingleEnv[Bytes, AtariEpisode]):
    """One player's view of a game. The episode ends when that player leaves.

    Args:
        game: Its name, such as `"pong"` or `"pong_v3"`.
        opponents: Who plays the other seats, or a dict of that by seat: a baseline's name, a
            policy as in a submission or its class, or a function from an observation to an action.
        seat: The learner's seat.
        reward_function: A reward, or its text. By default, `OwnScore()`.
        render_mode: `"rgb_array"` makes `render` return the screen.
        rom_dir: Where the ROMs are, if not in ale-py.
        **options: See `docs/atari.md`.
    """

    _world = "atari"
    metadata = METADATA

    def __init__(
        self,
        game: str,
        opponents: Opponent | Mapping[str, Opponent] = "random",
        *,
        seat: str = "first_0",
        reward_function: RewardLike | None = None,
        render_mode: str | None = None,
        rom_dir: StrPath | None = None,
        **options: Any,
    ) -> None:
        settings = convert({"game": game, **options}, Options)
        seats = settings.dynamics().seats
        if seat not in seats:
            raise InputError(unknown("seat", seat, seats))
        others = [each for each in seats if each != seat]
        by_seat = opponents if isinstance(opponents, Mapping) else dict.fromkeys(others, opponents)
        if set(by_seat) != set(others):
            raise InputError(f"opponents has {show(list(by_seat))}, but needs {', '.join(others)}")
        self._seat = seat
        self._rivals = {each: _Rival(each, by_seat[each], settings) for each in others}
        reward = OwnScore() if reward_function is None else reward_function
        super().__init__(seat_spaces(settings), reward, render_mode)
        chosen = [settings if each == seat else self._rivals[each].options for each in seats]
        self._episode = AtariEpisode(chosen, rom_dir)

    def _restart(self, seed: int | None, options: Info) -> Info:
        self._running = False
        self._episode.restart(seed)
        for seat, rival in self._rivals.items():
            if hasattr(rival.policy, "reset"):
                rival.policy.reset(int(self.np_random.integers(2**32)), seat)
        return {}

    def _advance(self, action: Any) -> tuple[bool, bool]:
        episode, actions = self._episode, {self._seat: action}
        for seat, rival in self._rivals.items():
            if seat in episode.live:
                actions[seat] = rival.check(rival.act(episode.observe(seat)))
        episode.step(actions)
        for seat, rival in self._rivals.items():
            if seat in actions and hasattr(rival.policy, "observe"):
                points = float(episode.state(seat).points)
                rival.policy.observe(points, seat not in episode.live, {})
        return self.state.terminated, self.state.truncated

    def _running_info(self) -> Info:
        return seat_info(self.state)
