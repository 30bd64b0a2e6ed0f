"""Evaluates an expression on many environments or players at once, in arrays."""

import contextvars
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.world import Reward
from tiltyard.reward.operations import Floats, Mask, Operation, as_float
from tiltyard.reward.program import WHERE, Program, Step, private_copy
from tiltyard.reward.terms import RewardFunction

# For each row, the slot in which an error arose, or _FINE.
_Culprits = NDArray[np.intp]
_FINE = -1

# NumPy keeps its error settings in a context, and entering one is faster than `np.errstate`.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


class _Recurrence:
    """The memory of one `cumsum`, `diff` or `shaping`, for each row."""

    def __init__(self, operation: Operation, size: int) -> None:
        self.operation = operation
        self.previous = np.zeros(size)
        self.unstarted: Mask | None = np.ones(size, bool)

    def forget(self, rows: Mask) -> None:
        self.previous[rows] = 0.0
        self.unstarted = rows.copy() if self.unstarted is None else self.unstarted | rows

    def step(self, operands: list[Floats], terminal: Mask, rows: Mask) -> Floats:
        assert self.operation.vector
        result = self.operation.vector(self.previous, terminal, *operands)
        if self.operation.accumulates:
            np.putmask(self.previous, rows, result)
            return result
        np.putmask(self.previous, rows, operands[0])
        if self.unstarted is not None:
            result[self.unstarted] = 0.0
            self.unstarted &= ~rows
            if not np.count_nonzero(self.unstarted):
                self.unstarted = None
        return result


class BatchReward:
    """Evaluates a reward for a batch, whose rows are environments or players. See `bind_batch`.

    Each row gets the same values and errors as it would from its own `BoundReward`. The methods
    take a `states` object: `states[row]` must be one row's state, and each attribute of `states`
    must be an array over all rows.

    Attributes:
        function: The reward being evaluated.
        names: The names of its named terms.
    """

    def __init__(self, function: Reward, size: int) -> None:
        self.function = function
        self._size = size
        self._program = program = Program(function)
        self.names = tuple(program.names)
        self._values = [
            np.full(size, program.constants.get(slot, 0.0)) for slot in range(len(program.terms))
        ]
        # Most steps are one ufunc that cannot fail, and need only its operands and its output.
        self._tape = [
            (
                step,
                _plain_ufunc(step.operation),
                [self._values[slot] for slot in (*step.operands, step.slot)],
            )
            for step in program.steps
        ]
        self._is_plain = all(ufunc for _, ufunc, _ in self._tape)
        self._batched: dict[int, Any] = {
            slot: leaf for slot, leaf in program.leaves.items() if _is_batched(leaf)
        }
        self._resetting = [
            leaf for leaf in self._batched.values() if hasattr(leaf, "before_reset_batch")
        ]
        # A row's parts are copied together, so that objects which they share stay shared.
        scalar_parts = (
            {slot: leaf for slot, leaf in program.leaves.items() if slot not in self._batched},
            {step.slot: step.scalar for step in program.steps if not step.operation.vector},
        )
        copies = [private_copy(scalar_parts) for _ in range(size)] if any(scalar_parts) else []
        self._row_leaves = [leaves for leaves, _ in copies if leaves]
        self._row_functions = [functions for _, functions in copies]
        self._recurrences = {
            step.slot: _Recurrence(step.operation, size)
            for step in program.steps
            if step.operation.is_recurrent
        }
        self._culprits: dict[int, _Culprits] = {}
        self._errors: dict[tuple[int, int], Exception] = {}

    def before_reset(self, states: Any, rows: Mask) -> None:
        """Prepare for new episodes in the rows of the mask. Other rows keep their state."""
        for recurrence in self._recurrences.values():
            recurrence.forget(rows)
        for leaf in self._resetting:
            leaf.before_reset_batch(states, rows)
        if self._row_leaves:
            for row in np.flatnonzero(rows).tolist():
                for leaf in self._row_leaves[row].values():
                    leaf.before_reset(states[row])

    def extract(self, states: Any, done: Mask, rows: Mask, truncated: Mask | None = None) -> Floats:
        """Return a new array with the reward of each row.

        Args:
            states: The batch of states.
            done: A mask of the rows whose episode has just ended.
            rows: A mask of the rows that have just reset or stepped. Other rows, such as players
                who have left, get 0, keep their state and raise no errors.
            truncated: A mask of the rows in `done` that a step limit has ended.
        """
        if self._culprits:
            self._culprits.clear()
            self._errors.clear()
        self._extract_leaves(states, done, rows)
        if self._is_plain and not self._culprits:
            _QUIET.copy().run(self._run_ufuncs)
        else:
            terminal = done & ~truncated if self._recurrences and truncated is not None else done
            self._run_steps(terminal, rows)
        if self._culprits:
            self._raise_first_error(rows)
        if np.count_nonzero(rows) == self._size:
            return self._values[-1].copy()
        return np.where(rows, self._values[-1], 0.0)

    def terms(self, rows: Mask) -> dict[str, Floats]:
        """Return the latest values of the named terms: NaN where one failed, 0 outside `rows`."""
        terms = {}
        for name, slot in self._program.names.items():
            values = self._values[slot]
            if slot in self._culprits:
                values = np.where(self._culprits[slot] == _FINE, values, np.nan)
            terms[name] = np.where(rows, values, 0.0)
        return terms

    def _extract_leaves(self, states: Any, done: Mask, rows: Mask) -> None:
        for slot, leaf in self._batched.items():
            try:
                self._store(slot, leaf.extract_batch(states, done, rows))
            except Exception as error:
                for row in range(self._size):
                    self._fail(slot, row, error)
        if not self._row_leaves:
            return
        active = [(row, states[row], done.item(row)) for row in np.flatnonzero(rows).tolist()]
        for slot in self._row_leaves[0]:
            values = self._values[slot]
            for row, state, row_done in active:
                try:
                    value = self._row_leaves[row][slot].extract(state, row_done)
                    values[row] = value if type(value) is float else as_float(value)
                except Exception as error:
                    self._fail(slot, row, error)

    def _store(self, slot: int, result: Any) -> None:
        values, kept = np.asarray(result), self._values[slot]
        if values.shape != kept.shape or values.dtype.kind not in "fiub":
            raise RuntimeError(
                f"a batched reward must give real numbers of shape ({self._size},), "
                f"not {values.dtype} of shape {values.shape}"
            )
        kept[...] = values

    def _run_ufuncs(self) -> None:
        for _, ufunc, arrays in self._tape:
            assert ufunc
            ufunc(*arrays)

    @np.errstate(all="ignore")
    def _run_steps(self, terminal: Mask, rows: Mask) -> None:
        for step, ufunc, arrays in self._tape:
            if ufunc and not self._culprits:
                ufunc(*arrays)
                continue
            slot, operation, _, _ = step
            *operands, output = arrays
            valid = self._inherit_errors(step, rows) if self._culprits else rows
            if operation.is_recurrent:
                output[...] = self._recurrences[slot].step(operands, terminal, valid)
            elif operation.vector is None:
                output[...] = self._row_by_row(slot, operands, valid)
            else:
                output[...] = operation.vector(*operands)
                if operation.fails and not math.isfinite(output.dot(output)):
                    failed = operation.fails(output, *operands) & valid
                    self._culprits[slot] = np.where(failed, slot, self._culprits.get(slot, _FINE))

    def _row_by_row(self, slot: int, operands: list[Floats], rows: Mask) -> Floats:
        results = np.zeros(self._size)
        arguments = list(zip(*(operand.tolist() for operand in operands), strict=True))
        for row in np.flatnonzero(rows).tolist():
            try:
                results[row] = self._row_functions[row][slot](*arguments[row])
            except Exception as error:
                self._fail(slot, row, error)
        return results

    def _fail(self, slot: int, row: int, error: Exception) -> None:
        if slot not in self._culprits:
            self._culprits[slot] = np.full(self._size, _FINE)
        self._culprits[slot][row] = slot
        self._errors[slot, row] = error

    def _inherit_errors(self, step: Step, rows: Mask) -> Mask:
        """Pass on the first error among the operands needed, and return the rows without one."""
        if not any(operand in self._culprits for operand in step.operands):
            return rows
        inherited = [self._culprits.get(operand, _FINE) for operand in step.operands]
        if step.operation is WHERE:
            inherited[1:] = [np.where(self._values[step.operands[0]], *inherited[1:])]
        culprits = np.full(self._size, _FINE)
        for operand_culprits in inherited:
            culprits = np.where(culprits == _FINE, operand_culprits, culprits)
        self._culprits[step.slot] = culprits
        return np.asarray(rows & (culprits == _FINE))

    def _raise_first_error(self, rows: Mask) -> None:
        culprits = self._culprits.get(len(self._values) - 1)
        if culprits is None or not (failed := rows & (culprits != _FINE)).any():
            return
        row = int(failed.argmax())
        slot = int(culprits[row])
        if (slot, row) not in self._errors:
            # An array operation failed. Repeating it on floats gives Python's own error.
            step = next(step for step in self._program.steps if step.slot == slot)
            try:
                step.scalar(*(self._values[operand].item(row) for operand in step.operands))
            except Exception as error:
                self._errors[slot, row] = error
        raise self._program.blame(self._errors[slot, row], slot, row)


def _plain_ufunc(operation: Operation) -> np.ufunc | None:
    return (
        operation.vector if isinstance(operation.vector, np.ufunc) and not operation.fails else None
    )


def _is_batched(leaf: Reward) -> bool:
    """Return whether each method has a batch form, defined in the same class or a subclass."""

    def depth(method: str) -> float:
        classes = (cls for cls in type(leaf).__mro__ if cls is not RewardFunction)
        return next((at for at, cls in enumerate(classes) if method in vars(cls)), math.inf)

    methods = ("extract", "before_reset")
    return hasattr(leaf, "extract_batch") and all(
        depth(f"{each}_batch") <= depth(each) for each in methods
    )
