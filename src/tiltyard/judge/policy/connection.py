"""The judge's end of a policy's process: its start, its pipes and what it prints."""

import math
import os
import queue
import threading

from tiltyard.core.errors import JudgeError
from tiltyard.judge.policy.failures import PolicyError, overspent
from tiltyard.judge.policy.guest import protocol
from tiltyard.judge.policy.guest.wire import Channel, WireError
from tiltyard.judge.policy.stage import GUEST_MODULE, Stage

_BOOT_SECONDS = 120.0
_FLUSH_SECONDS = 5.0


class GuestProcess:
    """A started guest, in which none of the submission's code has run yet.

    Attributes:
        process: The confined process.
        is_lost: It did not answer the last `flush`, and cannot be used again.
    """

    def __init__(self, stage: Stage) -> None:
        first, last = list(map(str, (stage.folder, *stage.requirements))), map(str, stage.imports)
        boot = f"import sys; sys.path[:1] = {first!r}; import {GUEST_MODULE}.__main__"
        self.process = process = stage.start(
            [stage.python, "-u", "-B", "-c", boot, *last], talks=True
        )
        self.is_lost = False
        max_bytes = stage.limits.message_kb * 1024
        self._channel = Channel(process.stdout, process.stdin, protocol.Reply, max_bytes)
        self._output = OutputReader(process.stderr, stage.limits.output_kb * 1024)
        process.deadline = process.clock() + _BOOT_SECONDS
        try:
            self._channel.receive()
        except (EOFError, WireError):
            printed = self.close().decode(errors="replace").strip()
            cause = overspent(process, stage.limits) or printed
            if stage.requirements:
                raise PolicyError("crashed", f"its requirements break Python: {cause}") from None
            # None of the participant's code has run yet, so this is no fault of theirs.
            raise JudgeError(
                f"{stage.python} does not start under {stage.sandbox.backend}. It needs NumPy, "
                f"Gymnasium and msgspec.\n{cause}"
            ) from None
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

    def __init__(self, descriptor: int, max_bytes: int) -> None:
        self._max_bytes = max_bytes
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
        room = self._max_bytes - len(self._kept)
        self._kept += data[:room]
        self._cut += max(len(data) - room, 0)

    def _end_piece(self, last: bytes) -> None:
        self._keep(last)
        note = f"\n[{self._cut:,} more bytes were cut]\n" if self._cut else ""
        self._pieces.put(bytes(self._kept) + note.encode())
        self._kept, self._cut = bytearray(), 0
