"""Extracts an environment's functions so that each object runs once for each transition."""

from typing import Any

from tiltyard.reward import BoundReward, Constant
from tiltyard.reward.terms import Expression
from tiltyard.reward.tree import flatten
from tiltyard.worlds.milp.data import MapFunction, TimedFunction, VectorFunction
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.typing import DataFunction

_PENDING: Any = object()


class _Once:
    """Stands in for a function wherever it is used, and remembers its latest value."""

    def __init__(self, function: DataFunction[Any]) -> None:
        self.function = function
        self.is_prepared = False
        self.value = _PENDING

    def before_reset(self, model: Model) -> None:
        if not self.is_prepared:
            self.is_prepared = True
            self.function.before_reset(model)

    def extract(self, model: Model, done: bool) -> Any:
        if self.value is _PENDING:
            self.value = self.function.extract(model, done)
        return self.value

    def __repr__(self) -> str:
        return repr(self.function)


class _Arithmetic:
    """An expression with the memory of one episode."""

    def __init__(self, expression: Expression) -> None:
        self.bound = BoundReward(expression)

    def before_reset(self, model: Model) -> None:
        self.bound.before_reset(model)

    def extract(self, model: Model, done: bool) -> float:
        return self.bound.extract(model, done, truncated=done and not model.is_solved)


class Extraction:
    """The three functions of one episode. The user's objects are called, and not copied."""

    def __init__(
        self,
        reward: DataFunction[Any],
        observation: DataFunction[Any],
        information: DataFunction[Any],
    ) -> None:
        self._shared: dict[int, _Once] = {}
        self._named: list[BoundReward] = []
        self._functions = [self._share(each) for each in (reward, observation, information)]

    def before_reset(self, model: Model) -> None:
        """Prepare each function."""
        for function in self._functions:
            function.before_reset(model)

    def extract(self, model: Model, done: bool) -> tuple[Any, Any, Any]:
        """Return the reward, the observation unless `done`, and the information."""
        try:
            reward = self._functions[0].extract(model, done)
            observation = None if done else self._functions[1].extract(model, done)
            information = self._functions[2].extract(model, done)
        finally:
            for once in self._shared.values():
                once.value = _PENDING
        if self._named and isinstance(information, dict):
            for bound in self._named:
                information = bound.terms() | information
        return reward, observation, information

    def _share(self, function: Any) -> Any:
        if type(function) is VectorFunction:
            return VectorFunction(*map(self._share, function.functions))
        if type(function) is MapFunction:
            return MapFunction(**{key: self._share(f) for key, f in function.functions.items()})
        if type(function) is TimedFunction:
            return TimedFunction(self._share(function.func), function.wall)
        if id(function) not in self._shared:
            is_expression = isinstance(function, Expression)
            self._shared[id(function)] = _Once(self._bind(function) if is_expression else function)
        return self._shared[id(function)]

    def _bind(self, expression: Expression) -> _Arithmetic:
        rebuilt: dict[int, Any] = {}
        for term in flatten(expression):
            if isinstance(term, Expression):
                operands = [rebuilt[id(operand)] for operand in term.operands]
                rebuilt[id(term)] = Expression(term.operation, operands, term.detail)
            else:
                rebuilt[id(term)] = term if type(term) is Constant else self._share(term)
        arithmetic = _Arithmetic(rebuilt[id(expression)])
        if arithmetic.bound.names:
            self._named.append(arithmetic.bound)
        return arithmetic
