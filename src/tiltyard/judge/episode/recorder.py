"""Advances a match and writes its log together, so that the two always agree."""

from typing import Any

import msgspec

from tiltyard.core.files import MEGABYTE
from tiltyard.core.world import BulkEpisode
from tiltyard.judge.episode import blocks
from tiltyard.judge.episode.log import (
    MAX_STEPS_PER_RECORD,
    Block,
    End,
    Failure,
    LogWriter,
    Steps,
)
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.policy.failures import FailureStatus
from tiltyard.judge.policy.guest.wire import encode

MAX_MESSAGE_CHARACTERS = 8000


class Recorder:
    """Advances a match, and writes its log.

    Args:
        match: One that has not begun.
        log_mb: The most that the log may hold. Each seat's actions get an equal share.
    """

    def __init__(self, match: LoggedMatch, log_mb: int) -> None:
        self._match, self._log_mb = match, log_mb
        self._log = LogWriter()
        self._log.write(match.header)
        self._in_blocks = isinstance(match.episode, BulkEpisode)
        self._room = dict.fromkeys(match.spaces, log_mb * MEGABYTE // len(match.spaces))
        self._steps: list[Any] = []
        self._next: list[Any] = []
        self._unwritten = 0

    def admit(self, seat: str, action: Any) -> bool:
        """Hold a legal action for the next step. If the log has no room for it, the seat fails."""
        if self._in_blocks:
            kept, size = action, blocks.size_in_bytes(action)
        else:
            kept = msgspec.Raw(encode(action))
            size = len(kept) + 1
        self._room[seat] -= size
        if self._room[seat] < 0:
            self.failure(seat, "log_too_large", f"its actions overfill log_mb = {self._log_mb}")
            return False
        self._unwritten += size
        self._next.append(kept)
        return True

    def step(self, actions: list[Any]) -> None:
        """Take one step with the actions that were admitted."""
        self._steps.append(self._next)
        self._next = []
        self._match.advance(actions)
        if len(self._steps) == MAX_STEPS_PER_RECORD or self._unwritten > MEGABYTE:
            self._flush()

    def block(self, block: Any) -> int:
        """Take the steps of a legal block, and return how many the episode had room for."""
        if taken := self._match.advance_block(block):
            self._log.write(Block(blocks.part(block, slice(taken)), self._match.episode.digest()))
        return taken

    def failure(self, seat: str, status: FailureStatus, message: str) -> None:
        """Take a seat from its policy."""
        self._flush()
        failure = Failure(seat, status, message[-MAX_MESSAGE_CHARACTERS:])
        self._log.write(failure)
        self._match.forfeit(seat, failure)

    def end(self, *, drifted: bool = False) -> bytes:
        """Return the whole log."""
        self._flush()
        self._log.write(End(self._match.steps, self._match.episode.digest(), drifted))
        return self._log.data()

    def _flush(self) -> None:
        if not self._steps:
            return
        digest = self._match.episode.digest()
        if self._in_blocks:
            self._log.write(Block(blocks.stack([action for (action,) in self._steps]), digest))
        else:
            self._log.write(Steps(self._steps, digest))
        self._steps, self._unwritten = [], 0
