"""The environment's own log: a line that names the format, a `Header`, and then `Block`s.

Each record is msgpack, after its length and its CRC-32 as little-endian 32-bit numbers.
"""

import platform
import struct
import zlib
from importlib.metadata import version
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import needing_extra
from tiltyard.core.files import MEGABYTE
from tiltyard.core.scripted import RecordingError
from tiltyard.worlds.trifinger.actions import action_space
from tiltyard.worlds.trifinger.episode import simulator_type
from tiltyard.worlds.trifinger.options import ActionType, Engine, Ticks
from tiltyard.worlds.trifinger.simulator import WORLD_VERSION
from tiltyard.worlds.trifinger.trajectories import Trajectory

FORMAT_NAME = b"TILTYARD-TRIFINGER-ACTIONS "
FIRST_LINE = FORMAT_NAME + b"1\n"
TICKS_PER_BLOCK = 1000
MAX_RECORD_BYTES = MEGABYTE

_PREFIX = struct.Struct("<II")

RecordT = TypeVar("RecordT", bound=msgspec.Struct)


class Header(msgspec.Struct, frozen=True):
    """How the episode was played, with the snapshot of its start."""

    engine: Engine
    versions: dict[str, str]
    action_type: ActionType
    step_size: Ticks
    trajectory: Trajectory
    start: bytes


class Block(msgspec.Struct, frozen=True):
    """The actions of at least a second, unless they are the last, and the snapshots they led to."""

    actions: bytes
    snapshots: bytes


def current_versions(engine: Engine) -> dict[str, str]:
    """Return the software and machine on which a replay is promised to be exact."""
    with needing_extra("trifinger" if engine == "mujoco" else "pybullet"):
        versions = {name: version(name) for name in simulator_type(engine).distributions}
    machine = " ".join((platform.system(), platform.machine(), *platform.libc_ver()))
    return versions | {"world": str(WORLD_VERSION), "platform": machine}


def action_layout(action_type: ActionType) -> np.dtype[Any]:
    """Return how an action is stored: as its array, or as its arrays in the space's order."""
    space: Any = action_space(action_type)
    if isinstance(space, spaces.Box):
        return np.dtype((space.dtype, space.shape)).newbyteorder("<")
    parts = [(key, part.dtype, part.shape) for key, part in space.items()]
    return np.dtype(parts).newbyteorder("<")


def encode_record(record: Header | Block) -> bytes:
    """Return a record as it is stored."""
    data = msgspec.msgpack.encode(record)
    return _PREFIX.pack(len(data), zlib.crc32(data)) + data


def read_record(stream: IO[bytes], kind: type[RecordT]) -> RecordT | None:
    """Return the next record, or None at the end of the file."""
    damaged = f"the log is damaged at byte {stream.tell()}"
    if not (prefix := stream.read(_PREFIX.size)):
        return None
    size, checksum = _PREFIX.unpack(prefix.ljust(_PREFIX.size, b"\0"))
    if size > MAX_RECORD_BYTES:
        raise RecordingError(f"{damaged}: a record may hold {MAX_RECORD_BYTES // MEGABYTE} MB")
    data = stream.read(size)
    if not data or zlib.crc32(data) != checksum:
        raise RecordingError(f"{damaged}: it is cut short, or a checksum is wrong")
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise RecordingError(f"{damaged}: {error}") from None
