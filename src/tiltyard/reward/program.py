"""Lays an expression out as a flat list of steps, for the two evaluators."""

import copy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from tiltyard.core.errors import InputError
from tiltyard.core.world import Reward
from tiltyard.reward.operations import OPERATIONS, Operation
from tiltyard.reward.printing import to_text
from tiltyard.reward.tree import Branch, flatten, is_constant

T = TypeVar("T")

WHERE = OPERATIONS["where"]
_MAX_TERM_CHARACTERS = 200


class Step(NamedTuple):
    """Computes the value of one slot from those of earlier slots."""

    slot: int
    operation: Operation
    operands: tuple[int, ...]
    scalar: Callable[..., float]


class Program:
    """An expression in which each distinct object has one slot, and so is extracted once.

    Attributes:
        terms: The object in each slot. The last is the whole expression.
        constants: The value of each slot that never changes.
        leaves: The rewards that read the state, by slot.
        steps: How to fill the other slots, in order.
        names: The slot of each named term.
    """

    def __init__(self, root: Reward) -> None:
        self.terms = flatten(root)
        self.constants: dict[int, float] = {}
        self.leaves: dict[int, Reward] = {}
        self.steps: list[Step] = []
        self.names: dict[str, int] = {}
        slots = {id(term): slot for slot, term in enumerate(self.terms)}
        for slot, term in enumerate(self.terms):
            if is_constant(term):
                self.constants[slot] = term.constant
            elif isinstance(term, Branch):
                self._add_step(slot, term, tuple(slots[id(each)] for each in term.operands))
            else:
                self.leaves[slot] = term

    def __reduce__(self) -> tuple[type["Program"], tuple[Reward]]:
        # Pickling each term by itself would take quadratic time.
        return Program, (self.terms[-1],)

    def _add_step(self, slot: int, term: Branch, operands: tuple[int, ...]) -> None:
        scalar = term.operation.scalar
        if term.operation is OPERATIONS["apply"]:
            scalar = partial(scalar, term.detail)
        elif (
            term.operation is OPERATIONS["named"]
            and self.names.setdefault(term.detail, slot) != slot
        ):
            raise InputError(f"two terms are named {term.detail!r}. Give each its own name")
        self.steps.append(Step(slot, term.operation, operands, scalar))

    def blame(self, error: Exception, slot: int, row: int | None = None) -> Exception:
        """Return the error, of the same type, naming the term in which it arose."""
        text = to_text(self.terms[slot])
        if len(text) > _MAX_TERM_CHARACTERS:
            text = f"{text[: _MAX_TERM_CHARACTERS // 2]} ... {text[-_MAX_TERM_CHARACTERS // 2 :]}"
        place = f"in the reward term `{text}`" + ("" if row is None else f", in row {row}")
        if type(error) in (ZeroDivisionError, OverflowError, ValueError, TypeError, RuntimeError):
            error.args = (f"{error.args[-1] if error.args else 'error'} {place}",)
        else:  # Other errors' arguments may mean something to whoever catches them.
            error.add_note(place)
        return error


def private_copy(reward: T) -> T:
    """Return a copy that shares no state with the original."""
    try:
        return copy.deepcopy(reward)
    except TypeError as error:
        raise InputError(
            f"each environment needs its own copy of the reward, which cannot be copied: {error}. "
            "Open files and locks in before_reset, or define __deepcopy__"
        ) from None
