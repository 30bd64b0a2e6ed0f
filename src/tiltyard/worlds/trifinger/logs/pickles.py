"""Reads a legacy log's pickle as plain data, one entry at a time.

Python's own unpickler is not used, even with an allow-list. A few bytes can make it allocate
gigabytes or hash for ever, and it holds the whole log in memory. Here nothing is imported or
called: an object is a `Stub` that notes its class's name and its state.
"""

import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from tiltyard.core.errors import show
from tiltyard.core.files import MEGABYTE
from tiltyard.core.scripted import RecordingError

MAX_BYTES = 256 * MEGABYTE
# A real entry takes about 250 operations, and Python pickles lists in batches of 1,000.
_OPERATIONS_PER_ENTRY = 600
_MAX_UNSPENT_OPERATIONS = 1000 * _OPERATIONS_PER_ENTRY
_MAX_TEXT_BYTES = 255
_MAX_LASTING_OBJECTS = 100_000

_ALLOWED = {
    "numpy ndarray",
    "numpy dtype",
    "numpy.core.multiarray _reconstruct",
    "numpy._core.multiarray _reconstruct",
    "numpy.core.numeric _frombuffer",
    "numpy._core.numeric _frombuffer",
    "trifinger_simulation.action Action",
    "trifinger_simulation.observation Observation",
    "trifinger_simulation.tasks.move_cube Pose",
    "trifinger_simulation.trifinger_platform ObjectPose",
}
_DTYPES = {
    (order, code): np.dtype(order + code) for order in "<>" for code in ("f4", "f8", "i4", "i8")
}

# The opcodes of protocols 3 to 5 that these logs need. `pickletools` describes each.
_MEMOIZE, _MARK, _STOP, _APPEND, _APPENDS = b"\x94", b"(", b".", b"a", b"e"
_GET = {b"h": 1, b"j": 4}
_PUT = {b"q": 1, b"r": 4}
_SKIP = {b"\x80": 1, b"\x95": 8}
_TUPLES = {b"\x85": 1, b"\x86": 2, b"\x87": 3}
_CONSTANTS = {b"N": None, b"\x88": True, b"\x89": False, b")": ()}
_NUMBERS = {
    code: struct.Struct(layout)
    for code, layout in {b"K": "B", b"M": "<H", b"J": "<i", b"G": ">d"}.items()
}
_BYTES = {b"C": 1, b"B": 4, b"\x96": 8}
_TEXTS = {b"\x8c": 1, b"X": 4}


class Stub:
    """A placeholder for a class or, once it has `arguments`, for an instance of that class."""

    __slots__ = ("arguments", "name", "state")

    def __init__(self, name: str, arguments: object = None) -> None:
        self.name, self.arguments = name, arguments
        self.state: Any = None

    def __repr__(self) -> str:
        return self.name


class PickleReader:
    """Reads a pickled dict, one of whose values is a long list.

    Attributes:
        fields: The dict's items that come before the list. Once that has ended, all of them.
    """

    def __init__(self, stream: IO[bytes], list_key: str) -> None:
        self._stream, self._list_key = stream, list_key
        self._stack: list[Any] = []
        self._marked: list[list[Any]] = []
        self._recent: dict[int, Any] = {}
        self._lasting: dict[int, Any] = {}
        self._memoized = 0
        self._long_list: list[Any] | None = None
        self.fields: dict[str, Any] = {}

    def entries(self) -> Iterator[Any]:
        """Yield the list's items, without keeping them."""
        operations = _MAX_UNSPENT_OPERATIONS
        while True:
            try:
                batch, operations = self._run(operations)
            except (LookupError, TypeError, ValueError, struct.error):
                raise self._damaged("it is cut short, or is no pickle of a log") from None
            if batch is None:
                return
            if self._stream.tell() > MAX_BYTES:
                raise RecordingError(f"the log is larger than {MAX_BYTES // MEGABYTE} MB")
            self._forget()
            operations += len(batch) * _OPERATIONS_PER_ENTRY
            operations = min(operations, _MAX_UNSPENT_OPERATIONS)
            yield from batch

    def _run(self, operations: int) -> tuple[list[Any] | None, int]:
        """Return the list's next items, or None at the end, and the operations left."""
        read, recent = self._stream.read, self._recent
        for left in reversed(range(operations)):
            code, stack = read(1), self._stack
            if code == _MEMOIZE:
                recent[self._memoized] = stack[-1]
                self._memoized += 1
            elif code in _GET:
                key = int.from_bytes(read(_GET[code]), "little")
                stack.append(recent[key] if key in recent else self._lasting[key])
            elif code in _NUMBERS:
                stack += _NUMBERS[code].unpack(read(_NUMBERS[code].size))
            elif code in _TUPLES:
                stack[-_TUPLES[code] :] = [tuple(stack[-_TUPLES[code] :])]
            elif code in _CONSTANTS:
                stack.append(_CONSTANTS[code])
            elif code == _MARK:
                self._marked.append(stack)
                self._stack = []
            elif code in (_APPEND, _APPENDS):
                items = [stack.pop()] if code == _APPEND else self._since_mark()
                if self._is_long_list():
                    return items, left
                list.extend(self._stack[-1], items)
            elif code == _STOP:
                self.fields = dict.copy(stack.pop())
                return None, left
            else:
                self._construct(code, stack)
        raise self._damaged("it holds far more than a log does")

    def _construct(self, code: bytes, stack: list[Any]) -> None:
        if code in _BYTES:
            stack.append(self._counted(_BYTES[code]))
        elif code == b"t":
            items = tuple(self._since_mark())
            self._stack.append(items)
        elif code in (b"R", b"\x81"):
            stack[-2:] = [Stub(_stub(stack[-2]).name, stack[-1])]
        elif code == b"b":
            _set_state(_stub(stack[-2]), stack.pop())
        elif code in (b"}", b"]"):
            stack.append({} if code == b"}" else [])
        elif code in (b"s", b"u"):
            pairs = self._since_mark() if code == b"u" else [stack.pop(-2), stack.pop()]
            dict.update(self._stack[-1], _as_dict(pairs))
        elif code in _TEXTS:
            stack.append(self._counted(_TEXTS[code]).decode())
        elif code in _PUT:
            self._recent[int.from_bytes(self._stream.read(_PUT[code]), "little")] = stack[-1]
        elif code in _SKIP:
            self._stream.read(_SKIP[code])
        elif code == b"\x93":
            stack[-2:] = [_allowed_class(stack[-2], stack[-1])]
        elif code == b"c":
            lines = (self._stream.readline(_MAX_TEXT_BYTES).decode().strip() for _ in range(2))
            stack.append(_allowed_class(*lines))
        else:
            raise ValueError(code)

    def _since_mark(self) -> list[Any]:
        items, self._stack = self._stack, self._marked.pop()
        return items

    def _counted(self, length_bytes: int) -> bytes:
        size = int.from_bytes(self._stream.read(length_bytes), "little")
        if size > _MAX_TEXT_BYTES:
            raise self._damaged(f"it holds a value of {size} bytes, which no log does")
        return self._stream.read(size)

    def _is_long_list(self) -> bool:
        stack = self._stack
        if self._long_list is None and len(self._marked) == 1 and stack[-2] == self._list_key:
            self._long_list, self.fields = stack[-1], _as_dict(stack[:-2])
        return stack[-1] is self._long_list

    def _forget(self) -> None:
        """Keep only what later entries can share with earlier ones, and what cannot grow."""
        is_first = not self._lasting
        for key, value in self._recent.items():
            if type(value) is Stub:
                is_class, is_whole = value.arguments is None, value.state is not None
                lasts = is_class or (is_whole and (is_first or value.name == "dtype"))
            else:
                lasts = type(value) is str or (type(value) is bytes and len(value) <= 1)
            if lasts:
                self._lasting[key] = value
        self._recent.clear()
        if not 0 < len(self._lasting) <= _MAX_LASTING_OBJECTS:
            raise self._damaged("it is no pickle of a log")

    def _damaged(self, cause: str) -> RecordingError:
        return RecordingError(f"the log is damaged at byte {self._stream.tell()}: {cause}")


def _allowed_class(module: object, name: object) -> Stub:
    if type(module) is not str or type(name) is not str:
        raise TypeError
    if f"{module} {name}" not in _ALLOWED:
        raise RecordingError(
            f"the log names {show(f'{module}.{name}')}, but may hold only the simulator's records"
        )
    return Stub(name)


def _stub(value: object) -> Stub:
    if type(value) is not Stub:
        raise TypeError
    return value


def _set_state(stub: Stub, state: Any) -> None:
    if stub.arguments is None or stub.state is not None:
        raise TypeError
    if stub.name == "dtype":
        match stub.arguments, state:
            case (str(code), *_), (_, str(order), *_) if (order, code) in _DTYPES:
                stub.arguments, state = (), _DTYPES[order, code]
            case _:
                raise RecordingError("the log has an array that is not of 32 or 64-bit numbers")
    stub.state = state


def _as_dict(pairs: list[Any]) -> dict[str, Any]:
    if any(type(key) is not str for key in pairs[::2]):
        raise TypeError
    return dict(zip(pairs[::2], pairs[1::2], strict=True))
