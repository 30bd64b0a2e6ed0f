"""Seeds derived from one master seed, so that none reveals another."""

import hashlib
import secrets

import msgspec

MASTER_SEED_BITS = 128


def derive_seed(master: int, *labels: str | int, bits: int = 64) -> int:
    """Return a keyed hash of the labels, as an integer of the given width.

    >>> derive_seed(0, "world", "task-1", 0, bits=32)
    2874343670
    """
    key = master.to_bytes(MASTER_SEED_BITS // 8, "little")
    digest = hashlib.blake2b(msgspec.msgpack.encode(labels), key=key, digest_size=bits // 8)
    return int.from_bytes(digest.digest(), "little")


def secret_seed() -> int:
    """Return a master seed that cannot be guessed."""
    return secrets.randbits(MASTER_SEED_BITS)
