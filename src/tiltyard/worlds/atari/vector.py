"""Many games in one call, on threads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from tiltyard.core.files import StrPath
from tiltyard.core.world import Spaces
from tiltyard.envs.batched import BatchedEnv, Mask, masked
from tiltyard.envs.players import PerPlayerEnv
from tiltyard.envs.single import Info
from tiltyard.reward import RewardLike
from tiltyard.worlds.atari.consoles import Consoles
from tiltyard.worlds.atari.engine.batch import step_and_observe
from tiltyard.worlds.atari.engine.layout import Bytes
from tiltyard.worlds.atari.episode import seat_spaces
from tiltyard.worlds.atari.observer import Observer
from tiltyard.worlds.atari.options import METADATA, Options
from tiltyard.worlds.atari.rewards import OwnScore
from tiltyard.worlds.atari.state import State
from tiltyard.worlds.states import columns_of


class AtariVectorEnv(BatchedEnv):
    """What `atari.vector_env` returns. Its arrays begin with the axes (games, players).

    Game i equals a `parallel_env` with the seed `seed + i`. An eliminated player stays terminated,
    gets the reward 0 and has its actions ignored, until all players are done and the game restarts.

    Attributes:
        seats: The players' names.
    """

    _world = "atari"
    metadata = METADATA

    def __init__(
        self,
        options: Options,
        num_envs: int,
        num_threads: int | None,
        autoreset_mode: AutoresetMode | str,
        reward_function: RewardLike | None,
        render_mode: str | None,
        rom_dir: StrPath | None,
    ) -> None:
        dynamics, spec = options.dynamics(), options.observation_spec()
        self.seats, players = dynamics.seats, dynamics.players
        self._seat_spaces = seat_spaces(options)
        spaces = Spaces(*(batch_space(space, players) for space in self._seat_spaces))
        reward = OwnScore() if reward_function is None else reward_function
        super().__init__(
            num_envs, spaces, reward, autoreset_mode, num_threads, render_mode, players
        )
        codes = [options.action_codes(port) for port in range(players)]
        resting = [each[0] for each in codes]
        # Every step is drawn at once, so one slot of history is enough, and stays in the cache.
        self._consoles = Consoles(dynamics, num_envs, 1, resting, rom_dir, spec.max_pool)
        self._observer = Observer(spec, dynamics, num_envs, spec.frame_stack)
        self._action_codes = np.array(codes, np.int32)
        self._observations: Bytes | None = None
        self.states = State(self._consoles.records, dynamics.layout)

    def per_player(self, *, seat_major: bool = False) -> PerPlayerEnv:
        """Return a view with one row for each player, for self-play.

        Args:
            seat_major: Order the rows by seat instead of by game.
        """
        return PerPlayerEnv(self, self._seat_spaces, len(self.seats), seat_major)

    def _pictures(self) -> list[Bytes]:
        return list(map(self._consoles.picture, range(self.num_envs)))

    def _restart(self, rows: Mask, seeds: Sequence[int | None], options: Info) -> Info:
        indices = rows.nonzero()[0].tolist()
        self._threads.each(lambda row: self._consoles.restart(row, seeds[row]), indices)
        self._observer.forget(rows)
        self._observations = None
        return {}

    def _advance(self, actions: Any, rows: Mask) -> tuple[Mask, Mask]:
        # Observing in the same pass wakes the threads once, and finds the screens in their caches.
        consoles, observer, shape = self._consoles, self._observer, self._nobody.shape
        flags, out = np.empty((2, *shape), bool), np.empty((*shape, observer.size), np.uint8)
        games = (consoles.records, consoles.handles, consoles.history, self._action_codes)
        arguments = (*games, np.ascontiguousarray(actions), rows, flags, *observer.arrays, out)
        self._threads.run(step_and_observe, arguments, self.num_envs)
        self._observations = observer.finish(out)
        return flags[0], flags[1]

    def _observe(self) -> Bytes | None:
        if self._observations is None:
            self._advance(np.zeros(self._nobody.shape, np.int64), ~self._everyone)
        observations, self._observations = self._observations, None
        return observations

    def _final_info(self, rows: Mask) -> Info:
        totals = columns_of(self.states)["total_points"][:, : len(self.seats)]
        return masked({"total_points": totals * rows[:, None]}, rows)
