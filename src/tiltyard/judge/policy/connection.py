"""The judge's end of a policy's process: its start, its pipes and what it prints."""

import math
from collections.abc import Sequence

from tiltyard.core.errors import JudgeError
from tiltyard.judge.policy.failures import PolicyError, limit_error
from tiltyard.judge.policy.guest import protocol
from tiltyard.judge.policy.guest.wire import Channel, WireError
from tiltyard.judge.policy.stage import GUEST_MODULE, Stage
from tiltyard.sandbox import OutputReader

_BOOT_SECONDS = 120.0
_FLUSH_SECONDS = 5.0


class GuestProcess:
    """A started guest, in which none of the submission's code has run yet.

    Attributes:
        process: The confined process.
        is_lost: It did not answer the last `flush`, and cannot be used again.
    """

    def __init__(self, stage: Stage, cores: Sequence[int]) -> None:
        first, last = list(map(str, (stage.folder, *stage.requirements))), map(str, stage.imports)
        boot = f"import sys; sys.path[:1] = {first!r}; import {GUEST_MODULE}.__main__"
        self.process = process = stage.start(
            [stage.python, "-u", "-B", "-c", boot, *last], talks=True, cores=cores
        )
        self.is_lost = False
        max_bytes = stage.limits.message_kb * 1024
        self._channel = Channel(process.stdout, process.stdin, protocol.Reply, max_bytes)
        self._output = OutputReader(
            process.stderr, protocol.END_OF_OUTPUT, stage.limits.output_kb * 1024
        )
        process.deadline = process.clock() + _BOOT_SECONDS
        try:
            self._channel.receive()
            process.find_group()
        except (EOFError, WireError):
            printed = self.close().decode(errors="replace").strip()
            cause = limit_error(process, stage.limits) or printed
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
        if self.process.is_paused:
            self.process.resume()
        self._channel.send(request)
        reply: protocol.Reply = self._channel.receive()
        self.process.deadline = math.inf
        return reply

    def flush(self) -> bytes:
        """Return what the process has printed since the last call, and pause it."""
        self._output.expect_end()
        try:
            self.ask(protocol.Flush(), self.process.clock() + _FLUSH_SECONDS)
            output = self._output.take(_FLUSH_SECONDS)
        except (EOFError, WireError):
            output = None
        self.is_lost = output is None
        self.process.pause()
        return output or b""

    def close(self) -> bytes:
        """End the process, and return what it printed last."""
        self.process.close()
        return self._output.take(_FLUSH_SECONDS) or b""
