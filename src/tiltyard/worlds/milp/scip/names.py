"""Finds the file's names for the variables of the transformed problem."""

import ctypes
from typing import Any

from tiltyard.worlds.milp.engine import matrices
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
            addresses = matrices.read_names(scip, c.SCIPgetStage(scip) > Stage.Problem)
            names: Any = (ctypes.c_char_p * len(addresses)).from_buffer(addresses.data)
            self._names = tuple(name.decode(errors="replace") for name in names[:])
            self._variables = variables
        return self._names
