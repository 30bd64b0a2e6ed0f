"""How close a submission came to its limits."""

import msgspec

from tiltyard.core.files import MEGABYTE
from tiltyard.sandbox import Budget


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the judged submission used in one episode. These figures are measured, not verified.

    Attributes:
        thinking_seconds: The time that its policy took.
        play_seconds: The time of the whole episode, without its replay.
        move_seconds: The time of its slowest action. This and the rest exist only for a submission.
        memory_mb: Its peak memory.
        processes: Its peak number of processes.
        scratch_mb: The peak size of its scratch files.
    """

    thinking_seconds: float
    play_seconds: float = 0.0
    move_seconds: float | None = None
    memory_mb: float | None = None
    processes: int | None = None
    scratch_mb: float | None = None

    @classmethod
    def of(cls, thinking_seconds: float, move_seconds: float | None, peak: Budget) -> "Usage":
        """Describe a confined process. A very short one may never have been measured."""
        if not peak.memory_bytes:
            return cls(thinking_seconds, move_seconds=move_seconds)
        memory, scratch = (
            round(size / MEGABYTE, 1) for size in (peak.memory_bytes, peak.scratch_bytes)
        )
        return cls(thinking_seconds, 0.0, move_seconds, memory, peak.processes, scratch)
