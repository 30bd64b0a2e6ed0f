"""The judge's end of a policy's process: its start, its pipes and what it prints."""

import math
import os
import queue
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

from tiltyard.core.errors import JudgeError
from tiltyard.core.files import MEGABYTE
from tiltyard.judge.guest import protocol
from tiltyard.judge.guest.wire import Channel, WireError
from tiltyard.judge.submission import GUEST_MODULE, PACKAGE_FOLDER
from tiltyard.judge.track import Limits
from tiltyard.sandbox import Backend, ConfinedProcess, Confinement, runtime_paths

MAX_ACTION_BYTES = 4 * MEGABYTE
MAX_OUTPUT_BYTES = MEGABYTE // 16
_BOOT_SECONDS = 120.0
_FLUSH_SECONDS = 5.0


def import_folders() -> list[Path]:
    """Return where the guest's dependencies lie, and Tiltyard, which a policy may use."""
    specs = map(find_spec, ("numpy", "gymnasium", "msgspec", "tiltyard"))
    return list({Path(spec.origin).parents[1]: None for spec in specs if spec and spec.origin})


class GuestProcess:
    """A started guest, in which none of the submission's code has run yet.

    Attributes:
        process: The confined process.
        is_lost: It did not answer the last `flush`, and cannot be used again.
    """

    def __init__(self, stage: Path, backend: Backend, limits: Limits) -> None:
        folders = import_folders()
        boot = f"import sys; sys.path[0] = {str(stage)!r}; import {GUEST_MODULE}.__main__"
        command = [sys.executable, "-u", "-B", "-c", boot, *map(str, folders)]
        confinement = Confinement([*runtime_paths(), *folders, stage], stage / PACKAGE_FOLDER)
        self.process = process = ConfinedProcess(
            backend, command, confinement, limits.memory_mb * MEGABYTE
        )
        self.is_lost = False
        self._channel = Channel(process.stdout, process.stdin, protocol.Reply, MAX_ACTION_BYTES)
        self._output = OutputReader(process.stderr)
        process.deadline = process.clock() + _BOOT_SECONDS
        try:
            self._channel.receive()
        except (EOFError, WireError):
            # None of the participant's code has run yet, so this is no fault of theirs.
            printed = self.close().decode(errors="replace")
            if process.exceeded == "memory":
                printed = f"memory_mb = {limits.memory_mb} is too little for Python itself"
            raise JudgeError(f"Python does not start under {backend}: {printed}") from None
        except BaseException:
            self.close()
            raise

    def ask(self, request: protocol.Request, deadline: float) -> protocol.Reply:
        """Return the reply. `EOFError` if the process dies or, at the deadline, is killed."""
        self.process.deadline = deadline
        self._channel.send(request)
        reply: protocol.Reply = self._channel.receive()
        self.process.deadline = math.inf
        return reply

    def flush(self) -> bytes:
        """Return what the process has printed since the last call."""
        self._output.expect_end()
        try:
            self.ask(protocol.Flush(), self.process.clock() + _FLUSH_SECONDS)
            output = self._output.take(_FLUSH_SECONDS)
        except (EOFError, WireError):
            output = None
        self.is_lost = output is None
        return output or b""

    def close(self) -> bytes:
        """End the process, and return what it printed last."""
        self.process.close()
        return self._output.take(_FLUSH_SECONDS) or b""


class OutputReader:
    """Drains a pipe, so that printing never blocks, and cuts it into one piece per episode."""

    def __init__(self, descriptor: int) -> None:
        self._pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._kept = bytearray()
        self._cut = 0
        self._expecting = False
        threading.Thread(target=self._drain, args=(os.dup(descriptor),), daemon=True).start()

    def expect_end(self) -> None:
        """Let the next `END_OF_OUTPUT` end a piece. At other times it is just output."""
        self._expecting = True

    def take(self, seconds: float) -> bytes | None:
        """Return the next piece, or None if it does not end in time."""
        try:
            return self._pieces.get(timeout=seconds)
        except queue.Empty:
            return None

    def _drain(self, descriptor: int) -> None:
        marker, held = protocol.END_OF_OUTPUT, b""
        while chunk := os.read(descriptor, 1 << 16):
            held += chunk
            if self._expecting and marker in held:
                last, _, held = held.partition(marker)
                self._expecting = False
                self._end_piece(last)
            self._keep(held[: -len(marker)])  # The rest could be the start of a marker.
            held = held[-len(marker) :]
        os.close(descriptor)
        self._end_piece(held)

    def _keep(self, data: bytes) -> None:
        room = MAX_OUTPUT_BYTES - len(self._kept)
        self._kept += data[:room]
        self._cut += max(len(data) - room, 0)

    def _end_piece(self, last: bytes) -> None:
        self._keep(last)
        note = f"\n[{self._cut:,} more bytes were cut]\n" if self._cut else ""
        self._pieces.put(bytes(self._kept) + note.encode())
        self._kept, self._cut = bytearray(), 0
