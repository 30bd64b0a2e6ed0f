"""The PettingZoo environment, in which all players act at once."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.core.match import NO_FORFEIT, Match
from tiltyard.core.seeds import checked_seed
from tiltyard.envs.parallel import BySeat, MatchEnv
from tiltyard.envs.single import Info
from tiltyard.reward import BoundReward, RewardLike
from tiltyard.worlds.atari.consoles import SavedGame
from tiltyard.worlds.atari.display import FRAMES_PER_SECOND
from tiltyard.worlds.atari.engine.layout import RAM_SIZE, Bytes
from tiltyard.worlds.atari.episode import AtariEpisode, seat_spaces
from tiltyard.worlds.atari.games import find_game
from tiltyard.worlds.atari.options import METADATA, Options
from tiltyard.worlds.atari.rewards import OwnScore
from tiltyard.worlds.atari.state import seat_info


@dataclass(frozen=True, repr=False)
class Snapshot:
    """A saved game, including its rewards' state. It can be pickled and restored many times."""

    key: object
    game: SavedGame
    rewards: dict[str, BoundReward]


class AtariParallelEnv(MatchEnv):
    """What `atari.parallel_env` returns."""

    _world = "atari"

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
        by_seat = {seat: seat_spaces(options) for seat in dynamics.seats}
        reward = OwnScore() if reward_function is None else reward_function
        super().__init__(
            Match(by_seat, NO_FORFEIT, "Atari"),
            reward,
            render_mode,
            FRAMES_PER_SECOND / dynamics.frame_skip,
        )
        self.state_space = spaces.Box(0, 255, (RAM_SIZE,), np.uint8)
        self._episode = AtariEpisode([options] * dynamics.players, rom_dir)
        self._key = (dynamics, options.observation_spec(), options.action_codes())
        self._first_seed = checked_seed(seed)

    def state(self) -> Bytes:
        """Return the console's RAM."""
        ram: Bytes = self._begun().state(self.possible_agents[0]).ram.copy()
        return ram

    def save(self) -> Snapshot:
        """Return the game in progress, for `restore`."""
        with self._exclusive:
            self._begun()
            rewards = {seat: each.bound for seat, each in self._rewards.items()}
            return Snapshot(self._key, self._episode.save(), copy.deepcopy(rewards))

    def restore(self, snapshot: Snapshot) -> tuple[dict[str, Bytes], dict[str, Info]]:
        """Go back to a saved game, and return the observations and infos, as `reset` does."""
        if not isinstance(snapshot, Snapshot) or snapshot.key != self._key:
            raise InputError("restore needs a snapshot from save, of the same game and options")
        with self._exclusive:
            self._episode.restore(snapshot.game)
            self._match.begin(self._episode)
            for seat, bound in copy.deepcopy(snapshot.rewards).items():
                self._rewards[seat].bound = bound
                self._rewards[seat].resume(self._match)
            self._first_seed, self._has_begun = None, True
            return self._present({})

    def _restart(self, seed: int | None, options: Mapping[str, Any]) -> Info:
        self._episode.restart(self._first_seed if seed is None else seed)
        self._first_seed, self.agents = None, []
        self._match.begin(self._episode)
        self._prepare_rewards(self._episode)
        return {}

    def _observe(self, seats: list[str]) -> BySeat:
        seen = dict(zip(self.possible_agents, self._episode.observe_all(), strict=True))
        return seen if len(seats) == len(seen) else {seat: seen[seat] for seat in seats}

    def _info(self, seat: str, done: bool) -> Info:
        return seat_info(self._episode.state(seat))
