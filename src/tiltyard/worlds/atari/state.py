"""The true state of one player's game, or of a batch of players, as rewards read it."""

from functools import cached_property
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.envs.single import Info
from tiltyard.worlds.atari.engine.layout import TERMINATED, TRUNCATED, Records
from tiltyard.worlds.atari.sides import ONLY_KNOWN_GAMES, Layout
from tiltyard.worlds.states import RecordState


class _SeatField:
    """An attribute that reads the engine's field of the same name, for the state's players."""

    def __init__(self, *, per_player: bool) -> None:
        self._per_player = per_player

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name.lstrip("_")

    def __get__(self, state: "State | None", owner: type) -> Any:
        if state is None:
            return self
        column, players = state._columns[self._name], state.num_players
        if state._row is None:
            return column[:, :players].ravel() if self._per_player else column.repeat(players, 0)
        game, player = divmod(state._row, players)
        if self._per_player:
            return column.item(game, player)
        return column.item(game) if column.ndim == 1 else column[game]


class State(RecordState):
    """A read-only view of a game from one seat, which changes as the game goes on.

    In a batch, each attribute has one row for each player of each game, and `states[i]` is the
    state of one row.

    Attributes:
        num_players: The number of players, 2 or 4.
        points: The points that this player earned in the last step.
        total_points: The points that this player has earned in the game so far.
        lives: The emulator's count of lives. A player is eliminated when it falls below 0.
        ram: The console's 128 bytes of RAM.
        frames: The number of frames played, not counting the no-op start.
        steps: The number of steps played.
    """

    points, total_points, lives, _status = (_SeatField(per_player=True) for _ in range(4))
    ram, frames, steps = (_SeatField(per_player=False) for _ in range(3))

    def __init__(self, records: Records, layout: Layout | None = None) -> None:
        super().__init__(records)
        self._layout = layout
        self.num_players = int(records["players"][0])

    def _count_rows(self) -> int:
        return len(self._records) * self.num_players

    @cached_property
    def player(self) -> Any:
        """The seat's index, from 0."""
        rows = np.arange(self._count_rows()) if self._row is None else self._row
        return rows % self.num_players

    @property
    def terminated(self) -> Any:
        """Whether the player has been eliminated or the game is over."""
        return self._status == TERMINATED

    @property
    def truncated(self) -> Any:
        """Whether `max_cycles` has ended the player's game."""
        return self._status == TRUNCATED

    @property
    def variables(self) -> dict[str, Any]:
        """The game's named state from this player's own side, as with `obs_type="state"`."""
        if not self._layout:
            raise InputError(f"named state {ONLY_KNOWN_GAMES}. Read the RAM instead")
        if self._row is not None:
            return self._layout.variables(self.ram, self.player)
        first, second = (self._layout.variables(self._columns["ram"].T, port) for port in (0, 1))
        pairs = {name: np.stack([first[name], second[name]], -1) for name in first}
        # The axes (..., games, players) become rows, in front.
        return {
            name: np.moveaxis(pair.reshape(*pair.shape[:-2], -1), -1, 0)
            for name, pair in pairs.items()
        }

    @property
    def others_points(self) -> Any:
        """The points that all other players earned in the last step."""
        points = self._columns["points"]
        if self._row is None:
            return points.sum(axis=1).repeat(self.num_players) - self.points
        return sum(points[self._row // self.num_players].tolist()) - self.points


def seat_info(state: State) -> Info:
    """Return a player's `info`."""
    return {"lives": state.lives, "total_points": state.total_points}
