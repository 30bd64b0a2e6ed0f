"""Keeps what a confined process prints."""

import os
import queue
import threading


class OutputReader:
    """Drains a pipe, so that printing never blocks, and cuts it into pieces at a marker."""

    def __init__(self, descriptor: int, marker: bytes, max_bytes: int) -> None:
        self._marker, self._max_bytes = marker, max_bytes
        self._pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._kept = bytearray()
        self._cut = 0
        self._expecting = False
        threading.Thread(target=self._drain, args=(os.dup(descriptor),), daemon=True).start()

    def expect_end(self) -> None:
        """Let the next marker end a piece. At other times it is just output."""
        self._expecting = True

    def take(self, seconds: float) -> bytes | None:
        """Return the next piece, or None if it does not end in time."""
        try:
            return self._pieces.get(timeout=seconds)
        except queue.Empty:
            return None

    def _drain(self, descriptor: int) -> None:
        marker, held = self._marker, b""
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
