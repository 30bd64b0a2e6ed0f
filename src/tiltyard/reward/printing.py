"""Writes an expression as a user would: valid Python, with no needless brackets."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from tiltyard.core.world import Reward
from tiltyard.reward.operations import Notation, Precedence
from tiltyard.reward.tree import Branch, Number, flatten, is_constant

# Either finished text, or a term and the weakest precedence that needs no brackets there.
_Piece = str | tuple[Reward, int]
_ANYWHERE = 0


def to_text(root: Reward) -> str:
    """Return an expression's text. A part used twice is written once, as `(t1 := ...)`."""
    uses = Counter(
        id(operand)
        for term in flatten(root)
        if isinstance(term, Branch)
        for operand in term.operands
    )
    labels: dict[int, str] = {}
    written: list[str] = []
    pending: list[_Piece] = [(root, Precedence.ATOM if isinstance(root, Number) else _ANYWHERE)]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            written.append(piece)
            continue
        term, weakest = piece
        if not isinstance(term, Branch):
            written.append(_leaf_text(term, weakest))
        elif id(term) in labels:
            written.append(labels[id(term)])
        else:
            pieces = _pieces(term)
            if uses[id(term)] > 1:
                labels[id(term)] = f"t{len(labels) + 1}"
                pieces = [f"({labels[id(term)]} := ", *pieces, ")"]
            elif term.operation.precedence < weakest:
                pieces = ["(", *pieces, ")"]
            pending.extend(reversed(pieces))
    return "".join(written)


def function_name(function: Callable[..., Any]) -> str:
    """Return a name to print for any callable."""
    return getattr(function, "__name__", type(function).__name__)


def _leaf_text(leaf: Reward, weakest: int) -> str:
    if is_constant(leaf) and weakest < Precedence.ATOM:
        number = "-0.0" if str(leaf.constant) == "-0.0" else str(leaf.constant).removesuffix(".0")
        return f"({number})" if number.startswith("-") and weakest > Precedence.SIGN else number
    if type(leaf).__repr__ is object.__repr__:
        return f"{type(leaf).__name__}()"
    return repr(leaf)


def _pieces(term: Branch) -> list[_Piece]:
    operation, (first, *others) = term.operation, term.operands
    precedence = operation.precedence
    if operation.notation is Notation.PREFIX:
        # A sign directly before a number would read back as one number.
        return [
            operation.symbol,
            (first, Precedence.ATOM if isinstance(first, Number) else precedence),
        ]
    if operation.notation is Notation.CALL:
        return [f"{operation.symbol}(", *_arguments(term.operands), ")"]
    if operation.notation is Notation.METHOD:
        arguments = _arguments(others)
        if term.detail is not None:
            is_name = isinstance(term.detail, str)
            arguments = [repr(term.detail) if is_name else function_name(term.detail)]
        return [(first, Precedence.ATOM), f".{operation.symbol}(", *arguments, ")"]
    left: int = precedence
    right: int = precedence + 1
    if precedence is Precedence.POWER:
        # Anything weaker than an atom needs brackets here, but a plain number does not.
        left, right = precedence if isinstance(first, Number) else precedence + 1, Precedence.SIGN
    elif precedence is Precedence.COMPARISON:
        left = right
    return [(first, left), f" {operation.symbol} ", (others[0], right)]


def _arguments(operands: Iterable[Reward]) -> list[_Piece]:
    pieces: list[_Piece] = []
    for operand in operands:
        pieces += [", ", (operand, _ANYWHERE)]
    return pieces[1:]
