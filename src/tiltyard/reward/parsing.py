"""Parses an expression from a string. It uses a fixed grammar, and runs no Python code."""

import ast
import inspect
import math
import re
import warnings
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.registry import world_class
from tiltyard.core.world import Reward
from tiltyard.reward import functions
from tiltyard.reward.operations import MATH_FUNCTIONS, OPERATIONS, Notation, Precedence
from tiltyard.reward.outcomes import Metric, Score
from tiltyard.reward.terms import Constant, IsDone, RewardFunction, as_reward, combine

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 100

_TOKEN = re.compile(
    r"""[\s\ufeff]*(?:
        (?P<number>(?:[0-9](?:_?[0-9])*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>(?:math\.)?[A-Za-z_]\w*)
      | (?P<text>'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")
      | (?P<symbol>\*\*|//|<<|>>|[<>=!:]=|\S)
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_QUALIFIERS = ("reward", "rewards")
_LITERALS = {"True": True, "False": False, "None": None, "inf": math.inf, "nan": math.nan}
_INFIX, _PREFIX = (
    {
        operation.symbol: key
        for key, operation in OPERATIONS.items()
        if operation.notation is notation and not key.startswith("logical_")
    }
    for notation in (Notation.INFIX, Notation.PREFIX)
)
_METHODS = (*MATH_FUNCTIONS, "isfinite", "isinf", "isnan", "cumsum", "diff", "clip", "named")


def _unary(key: str, value: Any) -> Reward:
    return combine(key, value)


def _round(value: Any, digits: Any = None) -> Reward:
    return combine("round", value) if digits is None else combine("round_digits", value, digits)


def _pow(base: Any, exponent: Any, modulus: Any = None) -> Reward:
    return RewardFunction.__pow__(base, exponent, modulus)


def _divmod(dividend: Any, divisor: Any) -> Reward:
    return combine("divmod", dividend, divisor)


def _sum(terms: list[Any]) -> Reward:
    return reduce(partial(combine, "add"), terms, as_reward(0))


_FUNCTIONS: dict[str, Callable[..., Reward]] = {
    "Constant": Constant,
    "IsDone": IsDone,
    "where": functions.where,
    "minimum": functions.minimum,
    "maximum": functions.maximum,
    "shaping": functions.shaping,
    "sum": _sum,
    "abs": partial(_unary, "abs"),
    "round": _round,
    "pow": _pow,
    "divmod": _divmod,
    **{f"math.{key}": partial(_unary, key) for key in ("trunc", "floor", "ceil")},
}


def parse(
    text: str, world: str | None = None, *, rewards: Iterable[Callable[..., Reward]] = ()
) -> Reward:
    """Parse a reward expression from a string, such as one that `repr` wrote.

    Args:
        text: The expression, with at most 1,000,000 characters and 100 levels of nesting.
        world: The name of the world whose built-in rewards the text may use.
        rewards: Further reward classes that it may use.

    Raises:
        InputError: The text is not a valid expression. The message gives the position and cause.

    Examples:
        >>> parse("2 * IsDone() - (1).clip(high=0.5)")
        2 * IsDone() - Constant(1.0).clip(-inf, 0.5)
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a reward may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
    of_world: list[Callable[..., Reward]] = [
        *(world_class(world).rewards if world else ()),
        *rewards,
    ]
    classes: list[Callable[..., Reward]] = [Score, Metric, *of_world]
    hint = "" if world or of_world else ". To use a world's own rewards, give its name as `world`"
    return _Parser(text, {cls.__name__: cls for cls in classes} | _FUNCTIONS, hint).parse()


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Parser:
    """Precedence climbing. Python's own parser gives up on a sum of some thousand terms."""

    def __init__(self, text: str, callables: dict[str, Callable[..., Reward]], hint: str) -> None:
        self._text = text
        self._callables = callables
        self._unknown_name_hint = hint
        self._values: dict[str, Any] = dict(_LITERALS)
        self._depth = 0
        self._tokens = (
            _Token(kind, match[kind], match.start(kind))
            for match in _TOKEN.finditer(text)
            if (kind := match.lastgroup)
        )
        self._next = next(self._tokens)
        self._after_next = next(self._tokens, self._next)

    def parse(self) -> Reward:
        first = self._next
        value = self._expression(0)
        if self._next.kind != "end":
            self._fail(self._next, f"expected an operator, but found {show(self._next.text)}")
        reward: Reward = self._call(first, as_reward, value)
        return reward

    def _take(self) -> _Token:
        token, self._next = self._next, self._after_next
        self._after_next = next(self._tokens, self._next)
        return token

    def _accept(self, symbol: str) -> bool:
        return self._next.text == symbol and bool(self._take())

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            self._fail(self._next, f"expected {symbol!r}")

    def _fail(self, token: _Token, cause: str) -> NoReturn:
        near = self._text[max(token.start - 20, 0) : token.start + 20]
        raise InputError(f"reward, at character {token.start + 1} (near {near!r}): {cause}")

    def _expression(self, weakest: int) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self._fail(self._next, f"nested more than {MAX_DEPTH} deep")
        left = self._operand()
        compared = False
        while (key := _INFIX.get(self._next.text)) and OPERATIONS[key].precedence >= weakest:
            token, precedence = self._take(), OPERATIONS[key].precedence
            if compared and precedence is Precedence.COMPARISON:
                self._fail(token, "comparisons do not chain. Write (a < b) & (b < c)")
            compared = precedence is Precedence.COMPARISON
            right = self._expression(Precedence.SIGN if key == "pow" else precedence + 1)
            left = self._call(token, combine, key, left, right)
        self._depth -= 1
        return left

    def _operand(self) -> Any:
        if key := _PREFIX.get(self._next.text):
            token, value = self._take(), self._expression(Precedence.SIGN)
            if key == "neg" and type(value) in (int, float):
                return -value
            return self._call(token, combine, key, value)
        value = self._atom()
        while self._accept("."):
            token = self._take()
            if token.text not in _METHODS:
                self._fail(token, unknown("method", token.text, _METHODS))
            method = partial(
                getattr(RewardFunction, token.text), self._call(token, as_reward, value)
            )
            value = self._call_with_arguments(token, method)
        return value

    def _atom(self) -> Any:
        token = self._take()
        if token.kind == "number":
            return (
                int(token.text) if re.fullmatch(r"[0-9]{1,15}", token.text) else float(token.text)
            )
        if token.kind == "text":
            return self._call(token, _unquote, token.text)
        if token.kind == "name":
            return self._name(token)
        if token.text == "[":
            items = []
            while not self._accept("]"):
                items.append(self._expression(0))
                self._end_item("]")
            return items
        if token.text != "(":
            found = "the end" if token.kind == "end" else show(token.text)
            self._fail(token, f"expected a number or a reward, but found {found}")
        label = self._keyword(":=")
        value = self._expression(0)
        self._expect(")")
        if label:
            self._values[label] = value
        return value

    def _name(self, token: _Token) -> Any:
        while token.text in _QUALIFIERS and self._accept("."):
            token = self._take()
        if token.text in self._callables:
            return self._call_with_arguments(token, self._callables[token.text])
        if token.text not in self._values:
            self._fail(
                token, unknown("name", token.text, self._callables) + self._unknown_name_hint
            )
        return self._values[token.text]

    def _keyword(self, sign: str) -> str | None:
        """Take `name =` or `name :=`, if that comes next."""
        if self._next.kind != "name" or self._after_next.text != sign:
            return None
        name = self._take().text
        self._take()
        return name

    def _end_item(self, closing: str) -> None:
        if not self._accept(",") and self._next.text != closing:
            self._fail(self._next, f"expected ',' or {closing!r}")

    def _call_with_arguments(self, token: _Token, function: Callable[..., Reward]) -> Reward:
        if not self._accept("("):
            self._fail(token, f"{token.text} must be called: {token.text}()")
        positional, named = [], {}
        while not self._accept(")"):
            if keyword := self._keyword("="):
                named[keyword] = self._expression(0)
            else:
                positional.append(self._expression(0))
            self._end_item(")")
        try:
            return function(*positional, **named)
        except (TypeError, ValueError) as error:
            parameters = ", ".join(inspect.signature(function).parameters)
            is_about_arguments = isinstance(error, TypeError)
            self._fail(
                token, f"expected {token.text}({parameters})" if is_about_arguments else str(error)
            )

    def _call(self, token: _Token, function: Callable[..., Any], /, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (ValueError, SyntaxError) as error:
            self._fail(token, str(error))


def _unquote(literal: str) -> str:
    """Resolve the escapes of what the tokeniser has found to be one quoted string."""
    with warnings.catch_warnings(action="ignore"):
        return str(ast.literal_eval(literal))
