"""Ecole's random generator, and the global seed from which environments get theirs."""

import copy
import itertools
import numbers
import secrets
from typing import Self

import numpy as np

from tiltyard.core.errors import InputError, show

_WORD = 2**32


class RandomGenerator:
    """The 32-bit Mersenne Twister, with the same numbers for a seed as C++'s `mt19937`.

    >>> RandomGenerator()()
    3499211612
    """

    min_seed = 0
    max_seed = 2**64 - 1

    def __init__(self, value: int = 5489) -> None:
        self._bits = np.random.MT19937(0)
        self.seed(value)

    def seed(self, value: int = 5489) -> None:
        """Restart the sequence from a seed, of which only the low 32 bits are used."""
        self._bits.state = np.random.RandomState(_checked(value) % _WORD).get_state(legacy=False)  # type: ignore[assignment]

    def discard(self, n: int) -> None:
        """Skip the next `n` numbers."""
        self._bits.random_raw(n, output=False)

    def __call__(self) -> int:
        return int(self._bits.random_raw())

    def below(self, bound: int) -> int:
        """Internal. Draw uniformly from `range(bound)`, by Lemire's method, as Ecole does."""
        while (product := self() * bound) % _WORD < _WORD % bound:
            pass
        return product // _WORD

    def as_numpy(self) -> np.random.Generator:
        """Internal. Return a NumPy generator whose draws advance this one."""
        return np.random.Generator(self._bits)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RandomGenerator):
            return NotImplemented
        mine, theirs = self._bits.state["state"], other._bits.state["state"]
        return mine["pos"] == theirs["pos"] and np.array_equal(mine["key"], theirs["key"])

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


def _checked(value: int) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= value <= RandomGenerator.max_seed:
        raise InputError(f"seed is {show(value)}, but must be a whole number from 0 to 2**64 - 1")
    return int(value)


_global_seed: int | None = None
_spawned = itertools.count()


def seed(val: int) -> None:
    """Seed the environments and instance generators that are made from now on."""
    global _global_seed, _spawned
    _global_seed, _spawned = _checked(val), itertools.count()


def spawn_random_generator() -> RandomGenerator:
    """Return a new generator, derived from the global seed if `seed` has set one."""
    entropy = secrets.randbits(128) if _global_seed is None else _global_seed
    generator = RandomGenerator()
    generator._bits = np.random.MT19937(np.random.SeedSequence(entropy, spawn_key=[next(_spawned)]))
    return generator
