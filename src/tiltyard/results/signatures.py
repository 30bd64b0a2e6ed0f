"""Ed25519 signatures of JSON objects, so that a contest cannot deny its receipts and archives."""

from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from tiltyard.core.seeds import MASTER_SEED_BITS, derive_seed


class Signer:
    """A private key.

    Attributes:
        key: The public key, in hexadecimal.
    """

    def __init__(self, secret: int) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(secret.to_bytes(32, "little"))
        self.key = self._private.public_key().public_bytes_raw().hex()

    def sign(self, record: object) -> dict[str, Any]:
        """Return a record as a JSON object, with the `key` and the `signature`."""
        content = msgspec.json.decode(msgspec.json.encode(record)) | {"key": self.key}
        signed: dict[str, Any] = content | {"signature": self._private.sign(_bytes(content)).hex()}
        return signed


def is_signed(content: dict[str, Any]) -> bool:
    """Return whether an object's `signature` is that of its `key`, for all else that it holds."""
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(content["key"]))
        key.verify(bytes.fromhex(content["signature"]), _bytes(content))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return True


def phase_seed(salt: int, phase: str, key: str) -> int:
    """Return a phase's master seed. The seal covers it, and so the phase's name and the key."""
    return derive_seed(salt, "phase", phase, key, bits=MASTER_SEED_BITS)


def _bytes(content: dict[str, Any]) -> bytes:
    """Spaces, line ends and the order of the keys do not affect a signature."""
    signed = {name: each for name, each in content.items() if name != "signature"}
    return msgspec.json.encode(signed, order="sorted")
