"""Seeds derived from one master seed, so that none reveals another."""

import hashlib
import numbers
import secrets

import msgspec

from tiltyard.core.errors import InputError, show

MASTER_SEED_BITS = 128
# A random seed of 128 bits is almost never below this, and a hand-picked one almost always is.
_LEAST_HIDDEN_SEED = 2**96


def derive_seed(master: int, *labels: str | int, bits: int = 64) -> int:
    """Return a keyed hash of the labels, as an integer of the given width.

    >>> derive_seed(0, "world", "task-1", 0, bits=32)
    2874343670
    """
    key = master.to_bytes(MASTER_SEED_BITS // 8, "little")
    digest = hashlib.blake2b(msgspec.msgpack.encode(labels), key=key, digest_size=bits // 8)
    return int.from_bytes(digest.digest(), "little")


def checked_seed(seed: object) -> int | None:
    """Return the seed of an environment's `reset` as an `int` or None, or raise `InputError`."""
    if seed is None:
        return None
    if not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise InputError(f"seed is {show(seed)}, but must be a whole number of at least 0")
    return int(seed)


def secret_seed() -> int:
    """Return a master seed that cannot be guessed."""
    return secrets.randbits(MASTER_SEED_BITS)


def new_seed_line() -> str:
    """Return a line for a track file, with a new secret seed."""
    return f'seed = "0x{secret_seed():032x}"'


def master_seed(value: int | str, *, hidden: bool) -> int:
    """Check a seed, given as a number or, since TOML's integers are short, as its text."""
    try:
        seed = (
            int(value, 10 if value.isdecimal() else 0)
            if isinstance(value, str)
            else value.__index__()
        )
    except (ValueError, AttributeError):
        seed = -1
    if not 0 <= seed < 2**MASTER_SEED_BITS:
        raise InputError(f"seed is {show(value)}, but must be a whole number from 0 to 2**128 - 1")
    if hidden and seed < _LEAST_HIDDEN_SEED:
        raise InputError(
            f"the seed {seed} could be guessed, so a hidden track cannot use it. Leave it out, or "
            f"write this new one: {new_seed_line()}"
        )
    return seed
