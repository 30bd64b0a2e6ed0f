"""Evaluates an expression on one environment or seat, in Python floats."""

import math
from collections.abc import Callable
from typing import Any

from tiltyard.core.world import Reward
from tiltyard.reward.operations import Operation, as_float
from tiltyard.reward.program import WHERE, Program


class _Recurrence:
    """The memory of one `cumsum`, `diff` or `shaping`."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.previous: float | None = None
        self.terminal = False

    def step(self, value: float, *others: float) -> float:
        operation = self.operation
        if self.previous is not None:
            result = operation.scalar(self.previous, self.terminal, value, *others)
        else:
            result = 0.0 + value if operation.accumulates else 0.0
        self.previous = result if operation.accumulates else value
        return result


class BoundReward:
    """Evaluates a reward for one environment, and keeps its state over an episode. See `bind`.

    An error in a term is raised only if it affects the result, since a `where` may discard it.

    Attributes:
        function: The reward being evaluated.
        names: The names of its named terms.
    """

    def __init__(self, function: Reward) -> None:
        self.function = function
        self._program = program = Program(function)
        self.names = tuple(program.names)
        self._values = [program.constants.get(slot, 0.0) for slot in range(len(program.terms))]
        self._leaves = [(slot, leaf.extract) for slot, leaf in program.leaves.items()]
        self._recurrences: list[_Recurrence] = []
        # Most steps have one or two operands, which are quicker to pass one by one.
        self._tape: list[tuple[int, Callable[..., float], int, int | None, tuple[int, ...]]] = []
        for slot, operation, operands, compute in program.steps:
            if operation.is_recurrent:
                self._recurrences.append(_Recurrence(operation))
                compute = self._recurrences[-1].step
            second = operands[1] if len(operands) > 1 else None
            self._tape.append((slot, compute, operands[0], second, operands[2:]))

    def before_reset(self, state: Any) -> None:
        """Forget the last episode, and prepare for the one that begins in `state`."""
        for recurrence in self._recurrences:
            recurrence.previous = None
        for leaf in self._program.leaves.values():
            leaf.before_reset(state)

    def extract(self, state: Any, done: bool = False, truncated: bool = False) -> float:
        """Return the reward for reaching `state`. Set `truncated` if a step limit was reached."""
        values = self._values
        errors: dict[int, Exception] = {}
        for recurrence in self._recurrences:
            recurrence.terminal = done and not truncated
        for slot, extract in self._leaves:
            try:
                value = extract(state, done)
                values[slot] = value if type(value) is float else as_float(value)
            except Exception as error:
                errors[slot] = error
        if errors:
            return self._finish_after_errors(errors, 0)
        try:
            for slot, compute, first, second, others in self._tape:
                if second is None:
                    values[slot] = compute(values[first])
                elif not others:
                    values[slot] = compute(values[first], values[second])
                else:
                    values[slot] = compute(values[first], values[second], values[others[0]])
        except Exception as error:
            errors[slot] = error
        return self._finish_after_errors(errors, slot + 1) if errors else values[-1]

    def terms(self) -> dict[str, float]:
        """Return the latest values of the named terms. One that failed is NaN."""
        return {name: self._values[slot] for name, slot in self._program.names.items()}

    def _finish_after_errors(self, errors: dict[int, Exception], first_slot: int) -> float:
        """Run the remaining steps, and trace each failed slot to the slot that caused it."""
        values = self._values
        culprits = {slot: slot for slot in errors}
        for step, (slot, compute, *_) in zip(self._program.steps, self._tape, strict=True):
            if slot < first_slot:
                continue
            needed = step.operands
            if step.operation is WHERE:
                condition, chosen, otherwise = needed
                needed = (condition, chosen if values[condition] else otherwise)
            if failed := [culprits[operand] for operand in needed if operand in culprits]:
                culprits[slot] = failed[0]
                continue
            try:
                values[slot] = compute(*(values[operand] for operand in step.operands))
            except Exception as error:
                errors[slot], culprits[slot] = error, slot
        for slot in culprits:
            values[slot] = math.nan
        culprit = culprits.get(len(values) - 1)
        if culprit is not None:
            raise self._program.blame(errors[culprit], culprit)
        return values[-1]
