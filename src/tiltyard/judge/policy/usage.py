"""How close a submission came to its limits."""

import msgspec

from tiltyard.core.files import MEGABYTE
from tiltyard.sandbox import Budget


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    """What was measured of the judged submission in one episode. None of it is verified.

    Attributes:
        play_seconds: Of the whole episode, before its replay.
        move_seconds: Of its slowest action. Only a package has this and the rest.
        memory_mb: With `processes` and `scratch_mb`, the most that it was seen to use.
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
