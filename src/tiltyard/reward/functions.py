"""The operations on rewards that are functions, rather than operators or methods."""

import inspect
from collections.abc import Callable
from functools import reduce
from typing import Any

from tiltyard.core.errors import InputError, show
from tiltyard.reward.operations import Mask
from tiltyard.reward.printing import function_name
from tiltyard.reward.terms import Constant, Expression, Operand, RewardFunction, as_reward, combine


def minimum(first: Operand, second: Operand, *more: Operand) -> Expression:
    """Return the smallest value, as Python's `min` would."""
    return reduce(lambda a, b: combine("minimum", a, b), more, combine("minimum", first, second))


def maximum(first: Operand, second: Operand, *more: Operand) -> Expression:
    """Return the largest value, as Python's `max` would."""
    return reduce(lambda a, b: combine("maximum", a, b), more, combine("maximum", first, second))


def where(condition: Operand, chosen: Operand, otherwise: Operand) -> Expression:
    """Return `chosen` if the condition is not 0, and `otherwise` if it is.

    Both branches are evaluated at every step, so that their running totals and differences stay up
    to date. An error is raised only if it occurs in the selected branch.
    """
    return combine("where", condition, chosen, otherwise)


def shaping(potential: Operand, gamma: float = 1.0) -> Expression:
    """Return the shaping term `gamma * potential(now) - potential(before)`, which is 0 at reset.

    Adding it to a reward does not change the optimal policy (Ng, Harada and Russell, 1999), if
    `gamma` is the learner's discount factor. For this to hold, the potential counts as 0 when an
    episode terminates. It keeps its value at a truncation, because learners bootstrap there.
    """
    discount = as_reward(gamma)
    if not isinstance(discount, Constant) or not 0 <= discount.constant <= 1:
        raise InputError(f"gamma is {show(gamma)}, but must be a number from 0 to 1")
    return combine("shaping", potential, discount)


def from_function(function: Callable[..., Any], *, batched: bool = False) -> RewardFunction:
    """Return a reward that calls `function(state)` or `function(state, done)`.

    Args:
        function: Returns a number. It receives `done` if its second parameter is required, or is
            named `done`.
        batched: Whether the function also accepts a batch of states, and then returns an array.
    """
    return _BatchedFunction(function) if batched else _Function(function)


class _Function(RewardFunction):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._takes_done = _takes_done(function)

    def extract(self, state: Any, done: Any = False) -> Any:
        return self.function(state, done) if self._takes_done else self.function(state)

    def __repr__(self) -> str:
        return f"from_function({function_name(self.function)})"


class _BatchedFunction(_Function):
    def extract_batch(self, states: Any, done: Mask, rows: Mask) -> Any:
        return self.extract(states, done)


def _takes_done(function: Callable[..., Any]) -> bool:
    problem = f"from_function needs a function of (state) or (state, done), not {show(function)}"
    if not callable(function):
        raise InputError(problem)
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some functions written in C have no signature.
        return False
    counts = (2, 1) if list(signature.parameters)[1:2] == ["done"] else (1, 2)
    for count in counts:
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        return count == 2
    raise InputError(problem)
