"""The true state of one player's game, or of a batch of players, as rewards read it."""

from functools import cached_property
from typing import Any

import numpy as np

from tiltyard.reward import BoundReward
from tiltyard.worlds.atari.engine.layout import RECORD, TERMINATED, TRUNCATED, Records


class _Field:
    """An attribute that reads the engine's field of the same name."""

    def __init__(self, *, per_player: bool) -> None:
        self._per_player = per_player

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, state: "State | None", owner: type) -> Any:
        if state is None:
            return self
        column = state.columns[self._name]
        if state.game is None:
            players = state.num_players
            return column[:, :players].ravel() if self._per_player else column.repeat(players, 0)
        if self._per_player:
            return column.item(state.game, state.player)
        return column.item(state.game) if column.ndim == 1 else column[state.game]


class State:
    """A live, read-only view of a game from one player's seat.

    In a batch each attribute has one row for each player of each game, and `states[i]` is a row.

    Attributes:
        player: The seat's port, from 0.
        num_players: 2 or 4.
        points: What the game paid this player over the last step.
        total_points: The same, over the game so far.
        lives: As the emulator counts them. A player leaves when they fall below 0.
        ram: The console's 128 bytes.
        frames: The frames played, without the no-op start.
        steps: The steps played.
    """

    points, total_points, lives = (_Field(per_player=True) for _ in range(3))
    status = _Field(per_player=True)
    ram, frames, steps = (_Field(per_player=False) for _ in range(3))

    def __init__(self, records: Records, row: int | None = None) -> None:
        self._records, self._row = records, row
        self.num_players = players = int(records["players"][0])
        self.game: int | None = None if row is None else row // players
        self.player: Any = np.tile(range(players), len(records)) if row is None else row % players

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Each of the engine's fields, for all games."""
        frozen = self._records.view()
        frozen.flags.writeable = False
        return {name: frozen[name] for name in RECORD.names or ()}

    @cached_property
    def _rows(self) -> list["State"]:
        rows = [State(self._records, row) for row in range(len(self._records) * self.num_players)]
        for state in rows:
            state.columns = self.columns
        return rows

    def __getitem__(self, row: int) -> "State":
        return self._rows[row]

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies of the views would no longer follow the records.
        return State, (self._records, self._row)

    @property
    def terminated(self) -> Any:
        """Whether the player has left, or the game is over."""
        return self.status == TERMINATED

    @property
    def truncated(self) -> Any:
        """Whether `max_cycles` has ended the player's game."""
        return self.status == TRUNCATED

    @property
    def others_points(self) -> Any:
        """What the game paid all other players together over the last step."""
        points = self.columns["points"]
        if self.game is None:
            return points.sum(axis=1).repeat(self.num_players) - self.points
        return sum(points[self.game].tolist()) - self.points


Info = dict[str, Any]


def seat_info(state: State, reward: BoundReward | None = None) -> Info:
    """Return a player's `info`, with the named terms of the reward that was just extracted."""
    info = {"lives": state.lives, "total_points": state.total_points}
    return info | reward.terms() if reward and reward.names else info
