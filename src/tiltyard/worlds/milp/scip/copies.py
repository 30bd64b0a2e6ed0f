"""Copies a problem and its parameters into an empty solver, which keeps its own plugins."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tiltyard.worlds.milp.engine import choices, node
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats, Integers
from tiltyard.worlds.milp.errors import ScipError, check


def copy_original(source: int, target: int) -> None:
    """Copy the variables and constraints as they were given."""
    valid = ctypes.c_int()
    with _copying(source, target) as maps:
        check(c.SCIPcopyOrigVars(source, target, *maps, None, None, 0))
        check(c.SCIPcopyOrigConss(source, target, *maps, False, ctypes.byref(valid)))
    if not valid:
        raise ScipError("the model has constraints of a custom handler, which cannot be copied")


def copy_fixed(source: int, target: int, indices: node.Indices, values: Floats) -> Integers:
    """Copy the transformed problem with some variables fixed, and return each variable's copy.

    Constraints that cannot be copied are left out, so the source must check each solution.
    """
    fixed, values = node.variables_at(source, indices), np.ascontiguousarray(values)
    with _copying(source, target) as maps:
        check(c.SCIPcopyVars(source, target, *maps, fixed.ctypes, values.ctypes, len(fixed), True))
        check(c.SCIPcopyConss(source, target, *maps, True, False, ctypes.byref(ctypes.c_int())))
        return choices.images(source, maps[0].value)


@contextmanager
def _copying(source: int, target: int) -> Iterator[tuple[Any, Any]]:
    """Copy the parameters, and give empty maps for variables and for constraints."""
    maps = ctypes.c_void_p(), ctypes.c_void_p()
    check(c.SCIPcopyParamSettings(source, target))
    for each in maps:
        size = c.SCIPgetNOrigVars(source) + 1
        check(c.SCIPhashmapCreate(ctypes.byref(each), c.SCIPblkmem(target), size))
    try:
        yield maps
    finally:
        for each in maps:
            c.SCIPhashmapFree(ctypes.byref(each))
