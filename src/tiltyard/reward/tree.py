"""The shape of an expression, which is all that printing and evaluating need to know of it."""

from collections.abc import Sequence
from typing import Any, TypeGuard

from tiltyard.core.world import Reward
from tiltyard.reward.operations import Operation


class Number:
    """A leaf that holds a number."""

    def __init__(self, constant: float) -> None:
        self.constant = constant


class Branch:
    """An operation on other rewards.

    Attributes:
        operation: What to compute.
        operands: What to compute it from.
        detail: The name of a `named` term, or the function of an `apply`.
    """

    def __init__(self, operation: Operation, operands: Sequence[Reward], detail: Any) -> None:
        self.operation, self.operands, self.detail = operation, tuple(operands), detail


def is_constant(term: object) -> TypeGuard[Number]:
    """Return whether a term is a plain `Constant`. A user's subclass of it may read the state."""
    return Number in type(term).__bases__


def flatten(root: Reward) -> list[Reward]:
    """Return each distinct object of an expression once: left to right, operands first."""
    terms: dict[int, Reward] = {}
    pending = [(root, False)]
    while pending:
        term, operands_done = pending.pop()
        if id(term) in terms:
            continue
        if operands_done or not isinstance(term, Branch):
            terms[id(term)] = term
        else:
            pending.append((term, True))
            pending.extend((operand, False) for operand in reversed(term.operands))
    return list(terms.values())
