"""A view of a batch of multi-player games, with one row for each player."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import InputError
from tiltyard.core.world import Reward, Spaces

if TYPE_CHECKING:
    from tiltyard.envs.batched import BatchedEnv, Mask
    from tiltyard.envs.single import Info


class PerPlayerEnv(VectorEnv[Any, Any, Any]):
    """An ordinary `VectorEnv` for self-play. Its rows are ordered by game, or optionally by seat.

    All rows of a game end together, as autoreset requires. A player who leaves earlier gets a
    reward of 0 until then. `info["live"]` is False for the rows whose next action will be ignored.

    Attributes:
        games: The underlying batch of games.
    """

    def __init__(
        self, games: BatchedEnv, seat_spaces: Spaces, num_seats: int, seat_major: bool
    ) -> None:
        self.games, self._num_seats, self._seat_major = games, num_seats, seat_major
        self.num_envs = games.num_envs * num_seats
        self.single_observation_space, self.single_action_space = seat_spaces
        self.observation_space = batch_space(seat_spaces.observation, self.num_envs)
        self.action_space = batch_space(seat_spaces.action, self.num_envs)
        self.metadata, self.render_mode = games.metadata, games.render_mode
        self._check = action_checker(self.action_space, "actions")

    @property
    def reward_function(self) -> Reward:
        """The batch's own copy of the reward."""
        return self.games.reward_function

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When games restart."""
        return self.games.autoreset_mode

    def set_autoreset_mode(self, mode: AutoresetMode | str) -> None:
        """Change when games restart. Call `reset` afterwards."""
        self.games.set_autoreset_mode(mode)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Reset the games. Game i gets the seed `seed + i`."""
        if options and "reset_mask" in options:
            options = options | {"reset_mask": self._games_of(options["reset_mask"])}
        observations, info = self.games.reset(seed=seed, options=options)
        return self._rows(observations), self._info(info, np.ones(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Mask, Mask, Info]:
        by_game = self._by_game(self._check(actions))
        observations, rewards, terminated, truncated, info = self.games.step(by_game)
        left = terminated | truncated
        over = left.all(axis=1, keepdims=True)
        restarted = over & (self.autoreset_mode is AutoresetMode.SAME_STEP)
        flags = self._rows(terminated & over), self._rows(truncated & over)
        info = self._info(info, self._rows(~left | restarted))
        return self._rows(observations), self._rows(rewards), *flags, info

    def render(self) -> Any:
        pictures: Any = self.games.render()
        return pictures and tuple(pictures[game] for game in self._shared(np.arange(len(pictures))))

    def close_extras(self, **kwargs: Any) -> None:
        self.games.close()

    def _by_game(self, rows: NDArray[Any]) -> NDArray[Any]:
        if self._seat_major:
            return rows.reshape(self._num_seats, -1, *rows.shape[1:]).swapaxes(0, 1)
        return rows.reshape(-1, self._num_seats, *rows.shape[1:])

    def _games_of(self, mask: Any) -> Any:
        rows = np.asarray(mask)
        seats = self._by_game(rows) if rows.shape == (self.num_envs,) else None
        if seats is None or (seats != seats[:, :1]).any():
            raise InputError(
                "the players of a game can only reset together. In reset_mask, mark all of a "
                "game's rows or none"
            )
        return seats[:, 0]

    def _rows(self, values: NDArray[Any]) -> NDArray[Any]:
        ordered = values.swapaxes(0, 1) if self._seat_major else values
        return ordered.reshape(self.num_envs, *values.shape[2:])

    def _shared(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._rows(values[:, None].repeat(self._num_seats, axis=1))

    def _info(self, info: Info, live: Mask) -> Info:
        return self._spread(info) | {"live": live, "_live": np.ones_like(live)}

    def _spread(self, info: Info) -> Info:
        spread: Info = {}
        for key, values in info.items():
            if isinstance(values, dict):
                spread[key] = self._spread(values)
            elif key == "final_obs":
                by_seat = np.full((len(values), self._num_seats), None)
                for game in np.flatnonzero(info["_final_obs"]):
                    for seat, observation in enumerate(values[game]):
                        by_seat[game, seat] = observation
                spread[key] = self._rows(by_seat)
            else:
                spread[key] = self._shared(values) if values.ndim == 1 else self._rows(values)
        return spread
