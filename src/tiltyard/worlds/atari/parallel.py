"""The PettingZoo environment, in which all players act at once."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import (
    ActionError,
    InputError,
    ResetNeededError,
    checked_render_mode,
    needing_extra,
    show,
    unknown,
)
from tiltyard.core.files import StrPath
from tiltyard.core.seeds import checked_seed
from tiltyard.reward import BoundReward, Reward, RewardLike, bind
from tiltyard.worlds.atari.consoles import SavedGame
from tiltyard.worlds.atari.engine.layout import RAM_SIZE, Bytes
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.games import find_game
from tiltyard.worlds.atari.options import METADATA, Options
from tiltyard.worlds.atari.rewards import OwnScore
from tiltyard.worlds.atari.state import seat_info
from tiltyard.worlds.single import Info

with needing_extra("atari"):
    from pettingzoo import ParallelEnv


@dataclass(frozen=True, repr=False)
class Snapshot:
    """A game in progress, with its rewards' memory. It can be pickled, and restored many times."""

    key: object
    game: SavedGame
    rewards: dict[str, BoundReward]


class AtariParallelEnv(ParallelEnv):  # type: ignore[misc]
    """What `atari.parallel_env` returns."""

    def __init__(
        self,
        options: Options,
        reward_function: RewardLike | None,
        render_mode: str | None,
        rom_dir: StrPath | None,
        seed: int | None,
    ) -> None:
        game, dynamics = find_game(options.game), options.dynamics()
        self.metadata = METADATA | {"name": f"{game.name}_v{game.version}"}
        self.render_mode = checked_render_mode(render_mode)
        self.possible_agents = list(dynamics.seats)
        self.agents: list[str] = []
        by_seat = {seat: seat_spaces(options) for seat in dynamics.seats}
        self.observation_spaces = {seat: each.observation for seat, each in by_seat.items()}
        self.action_spaces = {seat: each.action for seat, each in by_seat.items()}
        self.state_space = spaces.Box(0, 255, (RAM_SIZE,), np.uint8)
        self._checks = {
            seat: action_checker(each.action, f"the action of {seat}")
            for seat, each in by_seat.items()
        }
        reward = OwnScore() if reward_function is None else reward_function
        self._rewards = {seat: bind(reward, "atari") for seat in dynamics.seats}
        self._episode = AtariEpisode([options] * dynamics.players, rom_dir)
        self._key = (dynamics, options.sight(), options.action_codes())
        self._first_seed = checked_seed(seed)
        self._has_begun = False

    @property
    def reward_function(self) -> Reward:
        """The first player's own copy of the reward."""
        return self._rewards[self.possible_agents[0]].function

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Bytes], dict[str, Info]]:
        episode = self._episode
        episode.restart(self._first_seed if seed is None else checked_seed(seed))
        self._first_seed, self._has_begun, self.agents = None, True, []
        for seat, reward in self._rewards.items():
            reward.before_reset(episode.state(seat))
            reward.extract(episode.state(seat))
        return self._present()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[
        dict[str, Bytes], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]
    ]:
        """Advance on each live agent's action. Those of agents that have left are ignored."""
        episode, acting = self._episode, self.agents
        episode.step(self._checked(actions))
        self.agents = []  # An error in a reward ends the episode.
        seen = episode.observe_all()
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        for seat in acting:
            state, reward = episode.state(seat), self._rewards[seat]
            done = seat not in episode.live
            truncations[seat] = truncated = done and state.truncated
            terminations[seat] = done and not truncated
            rewards[seat] = reward.extract(state, done, truncated)
            observations[seat] = seen[state.player]
            infos[seat] = seat_info(state, reward)
        self.agents = list(episode.live)
        return observations, rewards, terminations, truncations, infos

    def _checked(self, actions: Mapping[str, Any]) -> dict[str, int]:
        if not self.agents:
            raise ResetNeededError("no game is running. Call reset first")
        try:
            checked = {seat: self._checks[seat](actions[seat]) for seat in self.agents}
        except (LookupError, TypeError):
            raise ActionError(
                f"actions is {show(actions)}, but must be a dict with an action for each of "
                f"{', '.join(self.agents)}"
            ) from None
        if len(actions) != len(checked):
            for stranger in actions.keys() - self._checks.keys():
                raise ActionError(unknown("agent", stranger, self._checks))
        return checked

    def state(self) -> Bytes:
        """Return the console's RAM."""
        ram: Bytes = self._begun().state(self.possible_agents[0]).ram.copy()
        return ram

    def render(self) -> Bytes | None:
        return self._begun().picture() if self.render_mode else None

    def save(self) -> Snapshot:
        """Return the game in progress, for `restore`."""
        return Snapshot(self._key, self._begun().save(), copy.deepcopy(self._rewards))

    def restore(self, snapshot: Snapshot) -> tuple[dict[str, Bytes], dict[str, Info]]:
        """Go back to a saved game, and return the observations and infos, as `reset` does."""
        if not isinstance(snapshot, Snapshot) or snapshot.key != self._key:
            raise InputError("restore needs what save returned, for this game with these options")
        self._episode.restore(snapshot.game)
        self._rewards = copy.deepcopy(snapshot.rewards)
        self._first_seed, self._has_begun = None, True
        return self._present()

    def _present(self) -> tuple[dict[str, Bytes], dict[str, Info]]:
        episode = self._episode
        self.agents = list(episode.live)
        observations = {seat: episode.observe(seat) for seat in self.agents}
        return observations, {seat: seat_info(episode.state(seat)) for seat in self.agents}

    def _begun(self) -> AtariEpisode:
        if not self._has_begun:
            raise ResetNeededError("no game has begun. Call reset first")
        return self._episode
