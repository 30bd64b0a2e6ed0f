"""Atari's rewards. Combine them with the arithmetic of `tiltyard.reward`."""

from typing import Any

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.reward import RewardFunction
from tiltyard.worlds.atari.engine.layout import RAM_SIZE
from tiltyard.worlds.atari.state import State

__all__ = ["Lives", "OthersScore", "OwnScore", "RamByte", "Variable"]


class OwnScore(RewardFunction):
    """The points that this player earned in the step. This is the default, as in PettingZoo."""

    def extract(self, state: State, done: Any = False) -> float:
        return float(state.points)

    def extract_batch(self, states: State, done: Any, rows: Any) -> Any:
        return states.points


class OthersScore(RewardFunction):
    """The points that all other players earned in the step, including team-mates."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.others_points

    extract_batch = extract


class Lives(RewardFunction):
    """The player's lives. `Lives().diff()` is -1 when one is lost."""

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.lives

    extract_batch = extract


class RamByte(RewardFunction):
    """The RAM byte at an address from 0 to 127."""

    def __init__(self, address: int) -> None:
        if not hasattr(address, "__index__") or not 0 <= address < RAM_SIZE:
            raise InputError(f"address is {show(address)}, but must be from 0 to {RAM_SIZE - 1}")
        self.address = int(address)

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        return state.ram[..., self.address]

    extract_batch = extract


class Variable(RewardFunction):
    """One value of the game's named state, such as `"ball_x"`, seen from the player's own side."""

    def __init__(self, variable: str) -> None:
        if not isinstance(variable, str):
            raise InputError(f'variable is {show(variable)}, but must be text, such as "ball_x"')
        self.variable = variable

    def extract(self, state: State, done: Any = False, rows: Any = None) -> Any:
        numbers = {name: value for name, value in state.variables.items() if name != "board"}
        if self.variable not in numbers:
            raise InputError(unknown("variable", self.variable, numbers))
        return numbers[self.variable]

    extract_batch = extract


BUILT_IN = (OwnScore, OthersScore, Lives, RamByte, Variable)
