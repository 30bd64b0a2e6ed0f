"""What the generators share: seeding, and the checks of their parameters."""

import copy
import inspect
import numbers
from enum import Enum
from typing import Any, Self, TypeVar

import numpy as np

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.worlds.milp.problem import MAX_SIZE, Problem
from tiltyard.worlds.milp.randomness import RandomGenerator, spawn_random_generator
from tiltyard.worlds.milp.scip import Model

EnumT = TypeVar("EnumT", bound=Enum)

LARGEST = 10**9
"""The most that a generator's parameter may be."""


class Generator:
    """Base of frozen dataclasses whose last field is `rng`, of which they keep a copy."""

    rng: Any

    def __post_init__(self) -> None:
        if not isinstance(self.rng, RandomGenerator | None):
            raise InputError(f"rng is {show(self.rng)}, but must be a RandomGenerator")
        self._check()
        vars(self)["rng"] = spawn_random_generator() if self.rng is None else copy.copy(self.rng)

    def _check(self) -> None:
        raise NotImplementedError

    def __iter__(self) -> Self:
        return self

    def seed(self, seed: int) -> None:
        """Restart the sequence of instances from a seed."""
        self.rng.seed(seed)


class RandomFamily(Generator):
    """A generator that never ends."""

    def draw(self, random: np.random.Generator) -> Problem:
        """Internal. Return one problem as arrays, which needs no solver."""
        raise NotImplementedError

    def __next__(self) -> Model:
        return self.draw(self.rng.as_numpy()).to_model()

    @classmethod
    def generate_instance(cls, *arguments: Any, **keywords: Any) -> Model:
        """Return one model, given the constructor's arguments. `rng` is required, and advanced."""
        rng = inspect.signature(cls).bind(*arguments, **keywords).arguments.get("rng")
        if rng is None:
            raise InputError("generate_instance needs rng=RandomGenerator(seed)")
        return cls(*arguments, **keywords).draw(rng.as_numpy()).to_model()


def require_whole(name: str, value: object, low: int, high: int = LARGEST) -> None:
    """Raise `InputError` unless the value is an integer in the range."""
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{name} is {show(value)}, but must be a whole number from {low} to {high}"
        )


def require_number(name: str, value: object, low: float, high: float = LARGEST) -> None:
    """Raise `InputError` unless the value is a number in the range."""
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise InputError(f"{name} is {show(value)}, but must be a number from {low} to {high}")


def require_size(size: float) -> None:
    """Raise `InputError` if the total of variables, rows and nonzeros is over the limit."""
    if size > MAX_SIZE:
        raise InputError(
            f"an instance would have about {size:,.0f} variables, rows and nonzeros, "
            f"over the limit of {MAX_SIZE:,}. Choose smaller sizes"
        )


def member(kind: type[EnumT], name: str, value: object) -> EnumT:
    """Return the member of an enum that is given, or named in any letter case."""
    key = value.name if isinstance(value, kind) else str(value).strip().lower()
    if key not in kind.__members__:
        raise InputError(unknown(name, value, kind.__members__))
    return kind[key]
