"""Finds the file's names for the variables of the transformed problem."""

import ctypes

from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.scip.stage import Stage

_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


class VariableNames:
    """Remembers the names for as long as the variables stay the same."""

    def __init__(self) -> None:
        self._variables = b""
        self._names: tuple[str, ...] = ()

    def of(self, scip: int) -> tuple[str, ...]:
        """Return a name for each variable of the present problem."""
        variables = ctypes.string_at(c.SCIPgetVars(scip), c.SCIPgetNVars(scip) * _POINTER_BYTES)
        if variables != self._variables:
            sources = _originals(scip) if c.SCIPgetStage(scip) > Stage.Problem else {}
            self._names = tuple(
                c.SCIPvarGetName(sources.get(each, each)).decode(errors="replace")
                for each in memoryview(variables).cast("P")
            )
            self._variables = variables
        return self._names


def _originals(scip: int) -> dict[int, int]:
    size = c.SCIPgetNOrigVars(scip) * _POINTER_BYTES
    originals = memoryview(ctypes.string_at(c.SCIPgetOrigVars(scip), size)).cast("P")
    return {c.SCIPvarGetTransVar(each): each for each in originals}
