"""Messages between processes: msgpack with raw array bytes, each after its length."""

import math
import os
import re
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.msgpack import Ext

_ARRAY = 1
_LAYOUT = re.compile(rb"([<>|][biuf][1248]);((?:[0-9]{1,10},){0,32})")
_LENGTH = struct.Struct("<I")
_READ_SIZE = 1 << 16
_MALFORMED = (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError)


class WireError(Exception):
    """The bytes are not a valid message."""


@lru_cache(maxsize=256)
def _layout_text(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    if dtype.kind not in "biuf":
        raise TypeError(f"an array of {dtype} is not made of numbers")
    text = f"{dtype.str};{''.join(f'{size},' for size in shape)}".encode()
    return bytes([len(text)]) + text


@lru_cache(maxsize=256)
def _layout(text: bytes) -> tuple[tuple[int, ...], np.dtype[Any], int]:
    """Return the shape, the dtype and the number of bytes."""
    match = _LAYOUT.fullmatch(text)
    if not match:
        raise ValueError("unknown kind of array")
    shape, dtype = tuple(map(int, match[2].split(b",")[:-1])), np.dtype(match[1].decode())
    return shape, dtype, math.prod(shape) * dtype.itemsize


def _encode_other(value: Any) -> Any:
    if type(value) is not np.ndarray:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Path):
            return os.fsencode(value)
        if not hasattr(value, "__array__"):
            raise TypeError(f"{type(value).__name__} is not a number, an array or a dict of them")
        value = np.asarray(value)
    return Ext(_ARRAY, _layout_text(value.dtype, value.shape) + value.tobytes())


def _decode_array(code: int, view: memoryview) -> Any:
    data = view.tobytes()  # In msgspec 0.19, slices of the view run past its end.
    if code != _ARRAY or not data:
        raise ValueError("unknown extension")
    start = data[0] + 1
    shape, dtype, size = _layout(data[1:start])
    if len(data) != start + size:
        raise ValueError("an array has the wrong number of bytes")
    return np.ndarray(shape, dtype, data, start).copy()


def _decode_path(kind: type[Path], name: bytes) -> Path:
    return kind(os.fsdecode(name))


encode = msgspec.msgpack.Encoder(enc_hook=_encode_other).encode


class Decoder:
    """Reads untrusted bytes as plain data of one type."""

    def __init__(self, shape: Any) -> None:
        hooks: dict[str, Any] = {"ext_hook": _decode_array, "dec_hook": _decode_path}
        self.unguarded = msgspec.msgpack.Decoder(shape, **hooks).decode

    def __call__(self, data: Any) -> Any:
        try:
            return self.unguarded(data)
        except _MALFORMED as error:
            raise WireError(str(error)) from None


class Channel:
    """One end of a pair of pipes. `EOFError` means that the other end has gone."""

    def __init__(self, reading: int, writing: int, incoming: Any, max_bytes: int = 2**32) -> None:
        self._reading, self._writing = reading, writing
        self._decode = Decoder(incoming).unguarded
        self._max_bytes = max_bytes
        self._unread = b""

    @classmethod
    def from_standard_streams(cls, incoming: Any) -> "Channel":
        """Take over standard input and output. From then on, printing goes to standard error."""
        channel = cls(os.dup(0), os.dup(1), incoming)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        return channel

    def send(self, message: Any) -> None:
        """Write one message."""
        body = encode(message)
        data = _LENGTH.pack(len(body)) + body
        try:
            written = os.write(self._writing, data)
            while written < len(data):
                written += os.write(self._writing, memoryview(data)[written:])
        except OSError:
            raise EOFError from None

    def receive(self) -> Any:
        """Wait for one message. Each step of a policy has two, so the usual case makes no call."""
        data = self._unread or os.read(self._reading, _READ_SIZE)
        if len(data) < 4:
            data = self._at_least(data, 4)
        (size,) = _LENGTH.unpack_from(data)
        if size > self._max_bytes:
            raise WireError(f"a message of {size:,} bytes is over the limit of {self._max_bytes:,}")
        if len(data) < (end := 4 + size):
            data = self._at_least(data, end)
        self._unread = data[end:]
        try:
            return self._decode(data[4:end])
        except _MALFORMED as error:
            raise WireError(str(error)) from None

    def _at_least(self, data: bytes, size: int) -> bytes:
        chunks, missing = [data] if data else [], size - len(data)
        while missing > 0:
            if not (chunk := os.read(self._reading, _READ_SIZE)):
                raise EOFError
            chunks.append(chunk)
            missing -= len(chunk)
        return b"".join(chunks)
