"""Episode logs. `docs/formats.md` gives the format.

Nothing in a log is trusted, and nothing in it is more than plain data.
"""

import platform
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import msgspec
import zstandard

from tiltyard.core.errors import TiltyardError, needing_extra
from tiltyard.core.files import MEGABYTE
from tiltyard.core.registry import world_class
from tiltyard.judge.guest.wire import Decoder, WireError, encode
from tiltyard.judge.schedule import Slot, task_hash
from tiltyard.judge.track import Rules

FORMAT = 1
MAX_FRAME_BYTES = 16 * MEGABYTE
MAX_TASK_BYTES = 1024 * MEGABYTE
MAX_INLINE_TASK_BYTES = MEGABYTE // 4
TASKS_FOLDER = "tasks"

_MAGIC = b"TILTYARD-LOG"
_PREAMBLE = struct.Struct(f"<{len(_MAGIC)}sI")
_FRAME_PREFIX = struct.Struct("<II")

FailureStatus = Literal["timeout", "crashed", "invalid_action", "out_of_memory"]


class LogError(TiltyardError):
    """A log is damaged, or does not replay as it claims."""


class Versions(msgspec.Struct, frozen=True):
    """The software and machine on which a replay is promised to be exact."""

    tiltyard: str
    world: int
    engines: dict[str, str]
    platform: str


@cache
def current_versions(world: str) -> Versions:
    """Return what runs the world in this process."""
    world_type = world_class(world)
    with needing_extra(world):
        engines = {name: version(name) for name in world_type.engines}
    machine = "-".join(filter(None, (sys.platform, platform.machine(), *platform.libc_ver())))
    return Versions(version("tiltyard"), world_type.version, engines, machine)


class Header(msgspec.Struct, frozen=True, tag="header"):
    """All that is needed to begin the episode again.

    Attributes:
        choices: Each seat's choices among the track's.
        task: The encoded task, unless it is large and so stored once for the run.
    """

    rules: Rules
    versions: Versions
    slot: Slot
    choices: dict[str, dict[str, Any]]
    task_sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}\\Z")]
    task: bytes | None = None


class Steps(msgspec.Struct, frozen=True, tag="steps"):
    """For each step, the actions of the seats still acting. Then the state's digest."""

    actions: list[list[Any]]
    digest: bytes


class Failure(msgspec.Struct, frozen=True, tag="failure"):
    """A seat's policy has failed here."""

    seat: str
    status: FailureStatus
    message: str


class End(msgspec.Struct, frozen=True, tag="end"):
    """The episode is over, after so many steps and in this state."""

    steps: int
    digest: bytes


Record = Header | Steps | Failure | End

_decode_record = Decoder(Record)


class LogWriter:
    """Writes the records of one log."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._compressor = zstandard.ZstdCompressor()
        stream.write(_PREAMBLE.pack(_MAGIC, FORMAT))

    def write(self, record: Record) -> None:
        """Append one record as a frame."""
        frame = self._compressor.compress(encode(record))
        self._stream.write(_FRAME_PREFIX.pack(len(frame), zlib.crc32(frame)) + frame)


@contextmanager
def open_log(path: Path) -> Iterator[tuple[Header, Iterator[Record]]]:
    """Give a log's header, and its other records as they are read."""
    with _open_regular(path, "the log") as stream:
        preamble = stream.read(_PREAMBLE.size)
        if len(preamble) < _PREAMBLE.size or not preamble.startswith(_MAGIC):
            raise LogError("not a Tiltyard log")
        if (found := _PREAMBLE.unpack(preamble)[1]) != FORMAT:
            raise LogError(f"the log has format {found}, not {FORMAT}. Upgrade Tiltyard to read it")
        records = _read_frames(stream)
        header = next(records, None)
        if not isinstance(header, Header):
            raise LogError("the log has no header")
        yield header, records


def _read_frames(stream: IO[bytes]) -> Iterator[Record]:
    decompressor = zstandard.ZstdDecompressor()
    while prefix := stream.read(_FRAME_PREFIX.size):
        damaged = f"the log is damaged at byte {stream.tell() - len(prefix)}"
        size, checksum = _FRAME_PREFIX.unpack(prefix.ljust(_FRAME_PREFIX.size, b"\xff"))
        frame = stream.read(size) if size <= MAX_FRAME_BYTES else b""
        if len(frame) < size:
            raise LogError(f"{damaged}: it is cut short")
        if zlib.crc32(frame) != checksum:
            raise LogError(f"{damaged}: a checksum is wrong")
        try:
            if not 0 < zstandard.frame_content_size(frame) <= MAX_FRAME_BYTES:
                raise LogError(f"{damaged}: a frame may hold {MAX_FRAME_BYTES // MEGABYTE} MB")
            yield _decode_record(decompressor.decompress(frame))
        except (zstandard.ZstdError, WireError) as error:
            raise LogError(f"{damaged}: {error}") from None


def read_task(log: Path, header: Header) -> bytes:
    """Return a log's encoded task, from the log or from its run's store."""
    data = header.task
    if data is None:
        stored = log.absolute().parent.parent / TASKS_FOLDER / header.task_sha256
        with _open_regular(stored, f"its task, {TASKS_FOLDER}/{stored.name},") as stream:
            data = stream.read(min(stored.stat().st_size, MAX_TASK_BYTES))
    if task_hash(data) != header.task_sha256:
        raise LogError("the task does not have the hash that the log gives")
    return data


def _open_regular(path: Path, what: str) -> IO[bytes]:
    try:
        if not path.is_file():  # Opening a named pipe would wait for ever.
            raise LogError(f"{what} is missing")
        return path.open("rb")
    except OSError as error:
        raise LogError(f"{what} cannot be read: {error.strerror}") from None
