"""The Gymnasium environment `tiltyard/Atari-v0`: one seat, against given opponents."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import msgspec

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import InputError, ResetNeededError, checked_render_mode, show, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.records import convert
from tiltyard.core.seeds import checked_seed
from tiltyard.core.world import Baseline, Policy
from tiltyard.reward import Reward, RewardLike, bind
from tiltyard.worlds.atari.baselines import baselines_for
from tiltyard.worlds.atari.engine.layout import Bytes
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.options import METADATA, Options
from tiltyard.worlds.atari.rewards import OwnScore
from tiltyard.worlds.atari.state import Info, seat_info

Opponent = str | type[Policy] | Policy | Callable[[Bytes], int]


class _Rival:
    """Whoever plays one of the other seats."""

    def __init__(self, seat: str, opponent: Opponent, options: Options) -> None:
        self.options = options
        make: Any = opponent
        if isinstance(opponent, str):
            baselines = baselines_for(options)
            if opponent not in baselines:
                raise InputError(unknown("opponent", opponent, baselines))
            self.options, make = (
                _as_chosen(options, baselines[opponent]),
                baselines[opponent].policy,
            )
        spaces = seat_spaces(self.options)
        is_class = isinstance(make, type)
        self.policy: Any = make(*spaces) if is_class else make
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


class AtariEnv(gymnasium.Env[Bytes, Any]):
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
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space, self.action_space = seat_spaces(settings)
        self._check = action_checker(self.action_space)
        self._reward = bind(OwnScore() if reward_function is None else reward_function, "atari")
        chosen = [settings if each == seat else self._rivals[each].options for each in seats]
        self._episode = AtariEpisode(chosen, rom_dir)
        self._running = self._has_begun = False

    @property
    def reward_function(self) -> Reward:
        """This environment's own copy of the reward."""
        return self._reward.function

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        super().reset(seed=checked_seed(seed))
        self._running = False
        self._episode.restart(checked_seed(seed))
        self._has_begun = True
        for seat, rival in self._rivals.items():
            if hasattr(rival.policy, "reset"):
                rival.policy.reset(int(self.np_random.integers(2**32)), seat)
        state = self._episode.state(self._seat)
        self._reward.before_reset(state)
        self._reward.extract(state)
        self._running = True
        return self._episode.observe(self._seat), seat_info(state)

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        if not self._running:
            raise ResetNeededError("no game is running. Call reset first")
        episode, actions = self._episode, {self._seat: self._check(action)}
        for seat, rival in self._rivals.items():
            if seat in episode.live:
                actions[seat] = rival.check(rival.act(episode.observe(seat)))
        episode.step(actions)
        for seat, rival in self._rivals.items():
            if seat in actions and hasattr(rival.policy, "observe"):
                points = float(episode.state(seat).points)
                rival.policy.observe(points, seat not in episode.live, {})
        state = episode.state(self._seat)
        terminated, truncated = state.terminated, state.truncated
        self._running = False  # An error in the reward ends the episode.
        reward = self._reward.extract(state, terminated or truncated, truncated)
        self._running = not (terminated or truncated)
        observation, info = episode.observe(self._seat), seat_info(state, self._reward)
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        if not self._has_begun:
            raise ResetNeededError("no game has begun. Call reset first")
        return self._episode.picture() if self.render_mode else None
