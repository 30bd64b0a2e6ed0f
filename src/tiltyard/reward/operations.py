"""The operations of the algebra: what each computes on floats and on arrays, and how it prints.

The scalar form is the definition. The array form must give the same bits.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.errors import show

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MATH_FUNCTIONS = (
    *("exp", "log", "log2", "log10", "sqrt"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)


class Notation(Enum):
    """How an operation is written."""

    INFIX = auto()
    PREFIX = auto()
    CALL = auto()
    METHOD = auto()


class Precedence(IntEnum):
    """How tightly an operation binds, as in Python."""

    COMPARISON = auto()
    OR = auto()
    XOR = auto()
    AND = auto()
    SHIFT = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    ATOM = auto()


@dataclass(frozen=True, eq=False)
class Operation:
    """One way to make a term out of others.

    Attributes:
        symbol: The operator, function or method, as written.
        notation: Where the symbol is written.
        scalar: Computes a float from floats.
        vector: Computes the same on arrays. Without it, `scalar` runs on each row.
        fails: Given the result of `vector` and its operands, marks the rows on which `scalar`
            raises. It is asked only when some result is not finite.
        precedence: How tightly an operator binds.
        is_condition: The result is always 0 or 1.
        is_recurrent: The functions take `(previous, terminal, *operands)`. `previous` is the
            first operand's last value or, if the operation accumulates, the last result.
        accumulates: See `is_recurrent`.
    """

    symbol: str
    notation: Notation
    scalar: Callable[..., float]
    vector: Callable[..., Floats] | None = None
    fails: Callable[..., Mask] | None = None
    precedence: Precedence = Precedence.ATOM
    is_condition: bool = False
    is_recurrent: bool = False
    accumulates: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _operation_named, (_KEYS[self],)


def as_float(value: Any) -> float:
    """Return a real number as a float. Anything else is a `RuntimeError`, as in Ecole."""
    if not isinstance(value, str | bytes | complex | np.complexfloating):
        try:
            return float(value)
        except TypeError:
            pass
    raise RuntimeError(f"a reward must be a real number, not {show(value)}")


def call_as_float(function: Callable[..., object], *operands: float) -> float:
    """Call a function whose result may not be a float."""
    value = function(*operands)
    return value if type(value) is float else as_float(value)


def _array_as_float(function: Callable[..., NDArray[Any]], *operands: Floats) -> Floats:
    return function(*operands).astype(np.float64)


def _whole(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    # Python rounds to an int, which has no negative zero.
    return function(values) + 0.0


def _libm(name: str, values: Floats) -> Floats:
    from tiltyard.reward.libm import elementwise  # Only batches should pay for importing Numba.

    return elementwise(name)(values)


def _zero_divisor(_result: Floats, _dividend: Floats, divisor: Floats) -> Mask:
    return np.asarray(divisor == 0)


def _not_finite(result: Floats, _operand: Floats) -> Mask:
    return ~np.isfinite(result)


def _domain_or_range(result: Floats, operand: Floats) -> Mask:
    return (np.isnan(result) & ~np.isnan(operand)) | (np.isinf(result) & np.isfinite(operand))


def _bad_power(result: Floats, base: Floats, exponent: Floats) -> Mask:
    return ~np.isfinite(result) & np.isfinite(base) & np.isfinite(exponent)


def _where(condition: float, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise


def _array_min(first: Floats, second: Floats) -> Floats:
    return np.where(second < first, second, first)  # Unlike np.minimum, treats NaN as min does.


def _array_max(first: Floats, second: Floats) -> Floats:
    return np.where(second > first, second, first)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _array_clip(value: Floats, low: Floats, high: Floats) -> Floats:
    return _array_min(_array_max(value, low), high)


def _cumsum(total: Any, _terminal: Any, value: Any) -> Any:
    return total + value


def _diff(previous: Any, _terminal: Any, value: Any) -> Any:
    return value - previous


def _shaping(previous: float, terminal: float, potential: float, gamma: float) -> float:
    return gamma * (0.0 if terminal else potential) - previous


def _array_shaping(previous: Floats, terminal: Mask, potential: Floats, gamma: Floats) -> Floats:
    if np.count_nonzero(terminal):
        potential = np.where(terminal, 0.0, potential)
    return gamma * potential - previous


def _operator(
    symbol: str,
    precedence: Precedence,
    scalar: Callable[..., float],
    vector: Callable[..., Floats] | None = None,
    fails: Callable[..., Mask] | None = None,
) -> Operation:
    notation = Notation.PREFIX if precedence is Precedence.SIGN else Notation.INFIX
    return Operation(symbol, notation, scalar, vector, fails, precedence)


def _condition(
    symbol: str,
    notation: Notation,
    scalar: Callable[..., object],
    vector: Callable[..., NDArray[Any]],
    precedence: Precedence = Precedence.ATOM,
) -> Operation:
    on_floats, on_arrays = partial(call_as_float, scalar), partial(_array_as_float, vector)
    return Operation(symbol, notation, on_floats, on_arrays, None, precedence, is_condition=True)


def _comparison(symbol: str, compare: Callable[[Any, Any], Any]) -> Operation:
    return _condition(symbol, Notation.INFIX, compare, compare, Precedence.COMPARISON)


def _rounding(symbol: str, scalar: Callable[..., int], vector: Callable[..., Floats]) -> Operation:
    on_floats, on_arrays = partial(call_as_float, scalar), partial(_whole, vector)
    return Operation(symbol, Notation.CALL, on_floats, on_arrays, _not_finite)


def _math(name: str) -> Operation:
    on_arrays = partial(_libm, name)
    return Operation(name, Notation.METHOD, getattr(math, name), on_arrays, _domain_or_range)


OPERATIONS: dict[str, Operation] = {
    "add": _operator("+", Precedence.SUM, operator.add, np.add),
    "sub": _operator("-", Precedence.SUM, operator.sub, np.subtract),
    "mul": _operator("*", Precedence.PRODUCT, operator.mul, np.multiply),
    "truediv": _operator("/", Precedence.PRODUCT, operator.truediv, np.divide, _zero_divisor),
    "floordiv": _operator(
        "//", Precedence.PRODUCT, operator.floordiv, np.floor_divide, _zero_divisor
    ),
    "mod": _operator("%", Precedence.PRODUCT, operator.mod, np.remainder, _zero_divisor),
    # np.power takes short cuts and SIMD paths. np.float_power calls the C library, as Python does.
    "pow": _operator(
        "**", Precedence.POWER, partial(call_as_float, operator.pow), np.float_power, _bad_power
    ),
    "neg": _operator("-", Precedence.SIGN, operator.neg, np.negative),
    "pos": _operator("+", Precedence.SIGN, operator.pos, np.positive),
    "abs": Operation("abs", Notation.CALL, abs, np.abs),
    "round": _rounding("round", round, np.rint),
    "trunc": _rounding("math.trunc", math.trunc, np.trunc),
    "floor": _rounding("math.floor", math.floor, np.floor),
    "ceil": _rounding("math.ceil", math.ceil, np.ceil),
    "lt": _comparison("<", operator.lt),
    "le": _comparison("<=", operator.le),
    "gt": _comparison(">", operator.gt),
    "ge": _comparison(">=", operator.ge),
    "eq": _comparison("==", operator.eq),
    "ne": _comparison("!=", operator.ne),
    "logical_and": _condition("&", Notation.INFIX, min, np.logical_and, Precedence.AND),
    "logical_or": _condition("|", Notation.INFIX, max, np.logical_or, Precedence.OR),
    "logical_xor": _condition("^", Notation.INFIX, operator.ne, np.logical_xor, Precedence.XOR),
    "logical_invert": _condition(
        "~", Notation.PREFIX, operator.not_, np.logical_not, Precedence.SIGN
    ),
    **{name: _math(name) for name in MATH_FUNCTIONS},
    "isfinite": _condition("isfinite", Notation.METHOD, math.isfinite, np.isfinite),
    "isinf": _condition("isinf", Notation.METHOD, math.isinf, np.isinf),
    "isnan": _condition("isnan", Notation.METHOD, math.isnan, np.isnan),
    "minimum": Operation("minimum", Notation.CALL, min, _array_min),
    "maximum": Operation("maximum", Notation.CALL, max, _array_max),
    "clip": Operation("clip", Notation.METHOD, _clip, _array_clip),
    "where": Operation("where", Notation.CALL, _where, np.where),
    "named": Operation("named", Notation.METHOD, operator.pos, np.positive),
    "apply": Operation("apply", Notation.METHOD, call_as_float),
    "cumsum": Operation(
        "cumsum", Notation.METHOD, _cumsum, _cumsum, is_recurrent=True, accumulates=True
    ),
    "diff": Operation("diff", Notation.METHOD, _diff, _diff, is_recurrent=True),
    "shaping": Operation("shaping", Notation.CALL, _shaping, _array_shaping, is_recurrent=True),
    # Floats support none of these. As in Ecole, they can be written but fail when evaluated.
    "and": _operator("&", Precedence.AND, operator.and_),
    "or": _operator("|", Precedence.OR, operator.or_),
    "xor": _operator("^", Precedence.XOR, operator.xor),
    "invert": _operator("~", Precedence.SIGN, operator.invert),
    "lshift": _operator("<<", Precedence.SHIFT, operator.lshift),
    "rshift": _operator(">>", Precedence.SHIFT, operator.rshift),
    "matmul": _operator("@", Precedence.PRODUCT, operator.matmul),
    "divmod": Operation("divmod", Notation.CALL, partial(call_as_float, divmod)),
    "modular_pow": Operation("pow", Notation.CALL, pow),
    "round_digits": Operation("round", Notation.CALL, partial(call_as_float, round)),
}

_KEYS = {operation: key for key, operation in OPERATIONS.items()}


def _operation_named(key: str) -> Operation:
    return OPERATIONS[key]
