"""Combines the functions that compute observations, rewards and infos ("data functions")."""

import numbers
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tiltyard.core.errors import InputError, show
from tiltyard.worlds.milp.default import Default, is_default
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.typing import DataFunction

__all__ = [
    "ConstantFunction",
    "MapFunction",
    "NoneFunction",
    "TimedFunction",
    "VectorFunction",
    "parse",
]


class Stateless:
    """Base of the functions that have nothing to prepare."""

    def before_reset(self, model: Model) -> None:
        """Do nothing."""


@dataclass(eq=False)
class NoneFunction(Stateless):
    """Always returns None."""

    def extract(self, model: Model, done: bool = False) -> None:
        return None


@dataclass(eq=False)
class ConstantFunction(Stateless):
    """Always returns `data`."""

    data: Any

    def extract(self, model: Model, done: bool = False) -> Any:
        return self.data


class VectorFunction:
    """Returns a list with the result of each of its functions."""

    def __init__(self, *functions: DataFunction[Any]) -> None:
        self.functions = functions

    def before_reset(self, model: Model) -> None:
        for function in self.functions:
            function.before_reset(model)

    def extract(self, model: Model, done: bool = False) -> list[Any]:
        return [function.extract(model, done) for function in self.functions]

    def __repr__(self) -> str:
        return f"VectorFunction({', '.join(map(repr, self.functions))})"


class MapFunction:
    """Returns a dict with the result of each of its functions."""

    def __init__(self, /, **functions: DataFunction[Any]) -> None:
        self.functions = functions

    def before_reset(self, model: Model) -> None:
        for function in self.functions.values():
            function.before_reset(model)

    def extract(self, model: Model, done: bool = False) -> dict[str, Any]:
        return {key: function.extract(model, done) for key, function in self.functions.items()}

    def __repr__(self) -> str:
        return f"MapFunction({', '.join(f'{key}={f!r}' for key, f in self.functions.items())})"


@dataclass(eq=False)
class TimedFunction:
    """Returns the seconds that `func.extract` takes: CPU time, or wall-clock time if `wall`."""

    func: DataFunction[Any]
    wall: bool = False

    def before_reset(self, model: Model) -> None:
        self.func.before_reset(model)

    def extract(self, model: Model, done: bool = False) -> float:
        clock = time.perf_counter if self.wall else time.process_time
        began = clock()
        self.func.extract(model, done)
        return clock() - began


def parse(something: Any, default: Any) -> DataFunction[Any]:
    """Convert None, a number, `Default`, or a list or dict of these into a data function.

    A data function is returned unchanged. `Default`, or the string `"Default"`, selects `default`.

    >>> parse({"pair": (1, None)}, default=None)
    MapFunction(pair=VectorFunction(ConstantFunction(data=1), NoneFunction()))
    """
    if is_default(something):
        if default is None or default is Default:
            raise InputError("there is no default function here. Give one in place of Default")
        return parse(default, None)
    if something is None:
        return NoneFunction()
    if isinstance(something, type):
        raise InputError(f"{something.__name__} is a class. Call it: {something.__name__}()")
    if hasattr(something, "before_reset") and hasattr(something, "extract"):
        function: DataFunction[Any] = something
        return function
    if isinstance(something, numbers.Number):
        return ConstantFunction(something)
    if isinstance(something, tuple | list):
        return VectorFunction(*(parse(each, default) for each in something))
    if isinstance(something, Mapping) and all(isinstance(key, str) for key in something):
        return MapFunction(**{key: parse(each, default) for key, each in something.items()})
    raise InputError(
        f"{show(something)} is not a data function. Give an object with before_reset(model) and "
        "extract(model, done), a number, None, or a list or dict (with string keys) of these"
    )
