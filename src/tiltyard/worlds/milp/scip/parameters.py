"""Checks SCIP's parameters. PySCIPOpt would truncate a wrong value, and SCIP print its refusal."""

import difflib
import math
import numbers
from typing import Any, NoReturn

import numpy as np

from tiltyard.core.errors import show
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import address_of
from tiltyard.worlds.milp.errors import ScipInputError

Value = bool | int | float | str

_BOOL, _INT, _LONGINT, _REAL, _CHAR, _STRING = range(6)
_RANGES = {
    _INT: (c.SCIPparamGetIntMin, c.SCIPparamGetIntMax),
    _LONGINT: (c.SCIPparamGetLongintMin, c.SCIPparamGetLongintMax),
    _REAL: (c.SCIPparamGetRealMin, c.SCIPparamGetRealMax),
}


def find(solver: Any, name: object) -> int:
    """Return the address of a parameter, or raise `ScipError`."""
    is_name = isinstance(name, str) and name.isprintable()
    if is_name and (parameter := c.SCIPgetParam(address_of(solver), str(name).encode())):
        return int(parameter)
    close = difflib.get_close_matches(str(name)[:200], solver.getParams(), n=1)
    hint = f"Did you mean {close[0]!r}?" if close else "Model.get_params() lists them"
    raise ScipInputError(f"unknown SCIP parameter {show(name)}. {hint}")


def checked(solver: Any, name: str, value: object) -> Value:
    """Return a value in its parameter's type, or raise `ScipError` if that would change it."""

    def refuse(requirement: str) -> NoReturn:
        raise ScipInputError(f"{name} is {show(value)}, but must be {requirement}")

    parameter = find(solver, name)
    kind = c.SCIPparamGetType(parameter)
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    if c.SCIPparamIsFixed(parameter) and value != solver.getParam(name):
        refuse(f"{solver.getParam(name)!r}, at which it is fixed")
    if kind == _STRING:
        return value if isinstance(value, str) and "\0" not in value else refuse("a string")
    if kind == _CHAR:
        letters = list((c.SCIPparamGetCharAllowedValues(parameter) or b"").decode())
        is_letter = isinstance(value, str) and len(value) == 1 and value.isascii()
        if not is_letter or (letters and value not in letters):
            refuse(f"one of {', '.join(map(repr, letters))}" if letters else "one character")
        return str(value)
    number: Any = value if isinstance(value, numbers.Real) else math.nan
    if kind == _BOOL:
        return bool(number) if number in (0, 1) else refuse("True or False")
    low, high = (limit(parameter) for limit in _RANGES[kind])
    if kind == _REAL:
        if abs(number) == math.inf:  # SCIP has a finite number for it.
            widest = high if number > 0 else low
            number = widest if abs(widest) >= c.INFINITY else number
        return float(number) if low <= number <= high else refuse(f"from {low:g} to {high:g}")
    if not low <= number <= high or number != int(number):
        refuse(f"a whole number from {low} to {high}")
    return int(number)
