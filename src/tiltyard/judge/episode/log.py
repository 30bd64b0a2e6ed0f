"""Episode logs. `docs/formats.md` gives the format.

Nothing in a log is trusted, and nothing in it is more than plain data.
"""

import io
import platform
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import zstandard

from tiltyard.core.errors import TiltyardError, needing_extra
from tiltyard.core.files import MEGABYTE
from tiltyard.core.schedule import EpisodeKey, task_hash
from tiltyard.core.track import Rules
from tiltyard.core.world import AnyWorld, Choices, installed_version
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.policy.failures import FailureStatus
from tiltyard.judge.policy.guest.wire import Decoder, WireError, encode

FORMAT = 1
MAX_FRAME_BYTES = 16 * MEGABYTE
MAX_LOG_BYTES = 1024 * MEGABYTE
MAX_STEPS_PER_RECORD = 1000
MAX_INLINE_TASK_BYTES = MEGABYTE // 4
TASKS_FOLDER = "tasks"

_MAGIC = b"TILTYARD-LOG"
_PREAMBLE = struct.Struct(f"<{len(_MAGIC)}sI")
_FRAME_PREFIX = struct.Struct("<II")


class LogError(TiltyardError):
    """A log is damaged, or does not replay as it claims."""


class Versions(msgspec.Struct, frozen=True):
    """The software and machine on which a replay is promised to be exact."""

    tiltyard: str
    world: int
    engines: dict[str, str]
    platform: str


def current_versions(name: str, world: AnyWorld, choices: Iterable[Choices]) -> Versions:
    """Return what runs the world of that name in this process, given each seat's choices."""
    with needing_extra(name):
        engines = {
            key: value for each in choices for key, value in world.engine_versions(each).items()
        }
    return Versions(installed_version("tiltyard"), world.version, engines, _platform())


@cache
def _platform() -> str:
    return "-".join(filter(None, (sys.platform, platform.machine(), *platform.libc_ver())))


class Header(msgspec.Struct, frozen=True, kw_only=True, tag="header"):
    """All that is needed to begin the episode again.

    Attributes:
        choices: Each seat's choices among the track's.
        task: The encoded task, unless it is large and so stored once for the run.
        seal: The spec's seal. Logs of Tiltyard 0.1 have neither this nor `entrants`.
        entrants: Who played each seat.
    """

    rules: Rules
    versions: Versions
    key: EpisodeKey = msgspec.field(name="slot")
    choices: dict[str, dict[str, Any]]
    task_sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}\\Z")]
    task: bytes | None = None
    seal: str | None = None
    entrants: dict[str, Entrant] = {}


class Steps(msgspec.Struct, frozen=True, tag="steps"):
    """For each step, the actions of the seats still acting. Then the state's digest."""

    actions: Annotated[list[list[Any]], msgspec.Meta(max_length=MAX_STEPS_PER_RECORD)]
    digest: bytes


class Block(msgspec.Struct, frozen=True, tag="block"):
    """The actions of many steps of a `BulkEpisode`, stacked. Then the state's digest."""

    actions: Any
    digest: bytes


class Failure(msgspec.Struct, frozen=True, tag="failure"):
    """A seat's policy has failed here."""

    seat: str
    status: FailureStatus
    message: str


class End(msgspec.Struct, frozen=True, tag="end"):
    """The episode is over, after so many steps and in this state.

    Attributes:
        drifted: The actions came from a script's log, whose own states drifted from these.
    """

    steps: int
    digest: bytes
    drifted: bool = False


Record = Header | Steps | Block | Failure | End

_decode_record = Decoder(Record)


class LogWriter:
    """Collects the records of one log."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor()
        self._stream = io.BytesIO()
        self._stream.write(_PREAMBLE.pack(_MAGIC, FORMAT))

    def write(self, record: Record) -> None:
        """Append one record as a frame."""
        frame = self._compressor.compress(encode(record))
        self._stream.write(_FRAME_PREFIX.pack(len(frame), zlib.crc32(frame)) + frame)

    def data(self) -> bytes:
        """Return the log so far."""
        return self._stream.getvalue()


class LogFile(msgspec.Struct, frozen=True):
    """A log's bytes, which can travel to any worker.

    Attributes:
        name: Its path within its run.
        stored_task: Its task, if that is not inside it.
    """

    name: str
    data: bytes
    stored_task: bytes | None = None

    def open(self) -> tuple[Header, Iterator[Record]]:
        """Return the header, and the other records as they are read."""
        if len(self.data) < _PREAMBLE.size or not self.data.startswith(_MAGIC):
            raise LogError("not a Tiltyard log")
        if (found := _PREAMBLE.unpack_from(self.data)[1]) != FORMAT:
            raise LogError(f"the log has format {found}, not {FORMAT}. Upgrade Tiltyard to read it")
        records = _read_frames(self.data)
        header = next(records, None)
        if not isinstance(header, Header):
            raise LogError("the log has no header")
        return header, records

    def task(self, header: Header) -> bytes:
        """Return the encoded task."""
        data = self.stored_task if header.task is None else header.task
        if data is None or task_hash(data) != header.task_sha256:
            raise LogError("the task does not have the hash that the log gives")
        return data


def read_log(folder: Path, name: str) -> LogFile:
    """Read the log `folder / name`, with its task if the run stores that separately."""
    log = LogFile(name, _read_regular(folder / name, "the log"))
    header, _ = log.open()
    if header.task is not None:
        return log
    stored = (folder / name).absolute().parent.parent / TASKS_FOLDER / header.task_sha256
    task = _read_regular(stored, f"its task, {TASKS_FOLDER}/{stored.name},")
    return LogFile(name, log.data, task)


def _read_frames(data: bytes) -> Iterator[Record]:
    stream, unpacked = io.BytesIO(data), 0
    stream.seek(_PREAMBLE.size)
    while prefix := stream.read(_FRAME_PREFIX.size):
        damaged = f"the log is damaged at byte {stream.tell() - len(prefix)}"
        size, checksum = _FRAME_PREFIX.unpack(prefix.ljust(_FRAME_PREFIX.size, b"\xff"))
        frame = stream.read(size) if size <= MAX_FRAME_BYTES else b""
        if len(frame) < size:
            raise LogError(f"{damaged}: it is cut short")
        if zlib.crc32(frame) != checksum:
            raise LogError(f"{damaged}: a checksum is wrong")
        try:
            if not 0 < (size := zstandard.frame_content_size(frame)) <= MAX_FRAME_BYTES:
                raise LogError(f"{damaged}: a frame may hold {MAX_FRAME_BYTES // MEGABYTE} MB")
            if (unpacked := unpacked + size) > MAX_LOG_BYTES:
                raise LogError(f"the log unpacks to more than {MAX_LOG_BYTES // MEGABYTE} MB")
            yield _decode_record(zstandard.decompress(frame))
        except (zstandard.ZstdError, WireError) as error:
            raise LogError(f"{damaged}: {error}") from None


def _read_regular(path: Path, what: str) -> bytes:
    try:
        if not path.is_file():  # Opening a named pipe would wait for ever.
            raise LogError(f"{what} is missing")
        if path.stat().st_size > MAX_LOG_BYTES:
            raise LogError(f"{what} is over the limit of {MAX_LOG_BYTES // MEGABYTE} MB")
        return path.read_bytes()
    except OSError as error:
        raise LogError(f"{what} cannot be read: {error.strerror}") from None
