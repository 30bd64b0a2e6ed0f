"""Reward functions, and the expressions that arithmetic makes of them."""

from __future__ import annotations

import inspect
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from tiltyard.core.errors import InputError, show
from tiltyard.core.world import Reward
from tiltyard.reward.operations import OPERATIONS, Mask, Operation
from tiltyard.reward.printing import to_text
from tiltyard.reward.single import BoundReward
from tiltyard.reward.tree import Branch, Number, flatten

Operand: TypeAlias = Reward | float

# Environments and Gymnasium's wrappers put these in `info` themselves.
RESERVED_NAMES = ("episode", "final_info", "final_obs", "live", "metrics", "task", "total_points")


def _unary(key: str) -> Callable[[RewardFunction], Expression]:
    def method(self: RewardFunction) -> Expression:
        return combine(key, self)

    return method


def _binary(key: str, *, reflected: bool = False) -> Callable[[Any, Operand], Expression]:
    def method(self: RewardFunction, other: Operand) -> Any:
        if not (_is_number(other) or _is_reward(other) or isinstance(other, type)):
            return NotImplemented
        return combine(key, other, self) if reflected else combine(key, self, other)

    return method


def _both_ways(key: str) -> tuple[Callable[[Any, Operand], Expression], ...]:
    return _binary(key), _binary(key, reflected=True)


class RewardFunction:
    """The base class of rewards, which gives them arithmetic. Subclasses define `extract`.

    In a batch, each environment gets a copy of the reward, and the copies are called one by one.
    For speed, a subclass may also define `extract_batch(states, done, rows)`, and, if it defines
    `before_reset`, `before_reset_batch(states, rows)`. One copy then serves the whole batch. The
    attributes of `states` are arrays, and `rows` is a boolean mask of the rows to handle.

    As in Ecole, functions of `math` such as `exp`, `log`, `sqrt`, `tanh` and `isnan` are methods.

    Attributes:
        is_condition: Whether the value is always 0 or 1, so that it works with `& | ^ ~`.
    """

    is_condition = False

    def before_reset(self, state: Any) -> None:
        """Prepare for the episode that begins in `state`."""

    def extract(self, state: Any, done: bool = False) -> float:
        """Return the reward for reaching `state`. Called at reset and after each step."""
        raise NotImplementedError(f"{type(self).__name__} must define extract(state, done)")

    def __repr__(self) -> str:
        """Return the constructor's call, with those arguments that are kept as attributes."""
        arguments = [
            f"{name}={vars(self)[name]!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if name in vars(self) and repr(vars(self)[name]) != repr(parameter.default)
        ]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __bool__(self) -> bool:
        raise TypeError(
            f"{show(self)} has no truth value before an episode runs. Use reward.where, "
            "reward.minimum or reward.maximum, and join conditions with & | ~"
        )

    def apply(self, function: Callable[[float], Any]) -> Expression:
        """Return `float(function(value))`. In a batch, it is called on each row."""
        if not callable(function):
            raise InputError(f"apply needs a function, not {show(function)}")
        return Expression(OPERATIONS["apply"], (self,), function)

    def cumsum(self) -> Expression:
        """Return the running total over the episode, including the value at reset."""
        return combine("cumsum", self)

    def diff(self) -> Expression:
        """Return the change since the previous step. It is 0 at reset."""
        return combine("diff", self)

    def clip(self, low: Operand | None = None, high: Operand | None = None) -> Expression:
        """Return `min(max(value, low), high)`. Either bound may be left out."""
        low = as_reward(-math.inf if low is None else low)
        high = as_reward(math.inf if high is None else high)
        if type(low) is Constant and type(high) is Constant and low.constant > high.constant:
            raise InputError(f"clip needs low <= high, but got {low.constant} and {high.constant}")
        return combine("clip", self, low, high)

    def named(self, name: str) -> Expression:
        """Return the same value, and report it after each step as `info[name]`."""
        if not isinstance(name, str) or name[:1] in ("", "_") or name in RESERVED_NAMES:
            raise InputError(
                f"a term cannot be named {show(name)}. Give a string that does not begin with _ "
                f"and is not one of: {', '.join(RESERVED_NAMES)}"
            )
        return Expression(OPERATIONS["named"], (self,), name)

    exp, log, log2, log10 = _unary("exp"), _unary("log"), _unary("log2"), _unary("log10")
    sqrt, sin, cos, tan = _unary("sqrt"), _unary("sin"), _unary("cos"), _unary("tan")
    asin, acos, atan = _unary("asin"), _unary("acos"), _unary("atan")
    sinh, cosh, tanh = _unary("sinh"), _unary("cosh"), _unary("tanh")
    asinh, acosh, atanh = _unary("asinh"), _unary("acosh"), _unary("atanh")
    isfinite, isinf, isnan = _unary("isfinite"), _unary("isinf"), _unary("isnan")

    __neg__, __pos__, __abs__ = _unary("neg"), _unary("pos"), _unary("abs")
    __trunc__, __floor__, __ceil__ = _unary("trunc"), _unary("floor"), _unary("ceil")
    __invert__ = _unary("invert")
    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __truediv__, __rtruediv__ = _both_ways("truediv")
    __floordiv__, __rfloordiv__ = _both_ways("floordiv")
    __mod__, __rmod__ = _both_ways("mod")
    __divmod__, __rdivmod__ = _both_ways("divmod")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __lshift__, __rlshift__ = _both_ways("lshift")
    __rshift__, __rrshift__ = _both_ways("rshift")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __rpow__ = _binary("pow", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __hash__ = object.__hash__
    # Makes NumPy's scalars leave `np.float64(2) * reward` to the reflected operator.
    __array_ufunc__ = None

    def __eq__(self, other: object) -> Any:
        return combine("eq", self, other) if _is_operand(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return combine("ne", self, other) if _is_operand(other) else NotImplemented

    def __pow__(self, exponent: Operand, modulus: Operand | None = None) -> Expression:
        if modulus is None:
            return combine("pow", self, exponent)
        return combine("modular_pow", self, exponent, modulus)

    def __round__(self, digits: Operand | None = None) -> Expression:
        return combine("round", self) if digits is None else combine("round_digits", self, digits)


class Constant(Number, RewardFunction):
    """The same number at every step. Numbers in an expression become constants."""

    def __init__(self, constant: float = 0.0) -> None:
        if not _is_number(constant):
            raise InputError(f"Constant needs a number, not {show(constant)}")
        super().__init__(float(constant))

    def extract(self, state: Any, done: bool = False) -> float:
        return self.constant

    def __repr__(self) -> str:
        return f"Constant({self.constant!r})"


class IsDone(RewardFunction):
    """1 on the step that ends the episode, for whatever reason, and 0 before."""

    is_condition = True

    def extract(self, state: Any, done: bool = False) -> float:
        return 1.0 if done else 0.0

    def extract_batch(self, states: Any, done: Mask, rows: Mask) -> Mask:
        return done


class Expression(Branch, RewardFunction):
    """A reward that is computed from other rewards.

    Nothing here recurses, since a sum of 5,000 terms is a tree 5,000 deep.
    """

    def __init__(self, operation: Operation, operands: Sequence[Reward], detail: Any = None):
        super().__init__(operation, operands, detail)
        is_alias = operation is OPERATIONS["named"] and getattr(operands[0], "is_condition", False)
        self.is_condition = operation.is_condition or is_alias
        self._bound: BoundReward | None = None

    def before_reset(self, state: Any) -> None:
        self._direct().before_reset(state)

    def extract(self, state: Any, done: bool = False) -> float:
        return (self._bound or self._direct()).extract(state, done)

    def _direct(self) -> BoundReward:
        """Return the evaluator for use outside an environment, which shares the user's objects."""
        if self._bound is None:
            self._bound = BoundReward(self)
        return self._bound

    def __repr__(self) -> str:
        return to_text(self)

    def __bool__(self) -> bool:
        # Containers compare their items with ==, so between rewards it has to mean identity.
        is_equality = self.operation.symbol in ("==", "!=")
        if not is_equality or any(type(operand) is Constant for operand in self.operands):
            return super().__bool__()
        return (self.operands[0] is self.operands[1]) == (self.operation.symbol == "==")

    def __reduce__(self) -> tuple[Any, ...]:
        terms = flatten(self)
        slots = {id(term): slot for slot, term in enumerate(terms)}
        rows = [
            (term.operation, [slots[id(operand)] for operand in term.operands], term.detail)
            if isinstance(term, Expression)
            else (None, [], term)
            for term in terms
        ]
        return _unflatten, (rows,)


def _unflatten(rows: list[tuple[Operation | None, list[int], Any]]) -> Reward:
    terms: list[Reward] = []
    for operation, slots, detail in rows:
        operands = [terms[slot] for slot in slots]
        terms.append(Expression(operation, operands, detail) if operation else detail)
    return terms[-1]


def combine(key: str, *operands: object) -> Expression:
    """Return the expression that applies an operation to rewards and numbers."""
    terms = [as_reward(operand) for operand in operands]
    if f"logical_{key}" in OPERATIONS and all(
        getattr(term, "is_condition", False) for term in terms
    ):
        key = f"logical_{key}"
    return Expression(OPERATIONS[key], terms)


def as_reward(value: object) -> Reward:
    """Return a reward as it is, and a number as a constant."""
    if _is_number(value):
        return Constant(value)
    if _is_reward(value):
        return value
    if isinstance(value, type):
        raise InputError(f"{value.__name__} is a class. Call it: {value.__name__}()")
    if callable(value):
        raise InputError(f"{show(value)} is not a reward. Wrap it in reward.from_function")
    raise InputError(
        f"{show(value)} is not a reward. Give a number, or an object with the methods "
        "before_reset(state) and extract(state, done)"
    )


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, numbers.Real | np.bool_)


def _is_reward(value: object) -> TypeGuard[Reward]:
    has_methods = hasattr(value, "before_reset") and hasattr(value, "extract")
    return has_methods and not isinstance(value, type)


def _is_operand(value: object) -> bool:
    return _is_number(value) or _is_reward(value)
