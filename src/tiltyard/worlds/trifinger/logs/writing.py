"""Stores an environment's episode as it runs."""

from pathlib import Path
from typing import Any

import numpy as np

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.worlds.trifinger.episode import TriFingerEpisode
from tiltyard.worlds.trifinger.logs.format import (
    FIRST_LINE,
    TICKS_PER_BLOCK,
    Block,
    Header,
    action_layout,
    current_versions,
    encode_record,
)


class LogWriter:
    """Appends a block to the log for each simulated second.

    An episode writes to the file only once it has actions to store, so a wrapper that resets after
    the last step does not overwrite the finished log.
    """

    def __init__(self, path: StrPath, episode: TriFingerEpisode) -> None:
        self._path, self._episode = Path(path).expanduser().absolute(), episode
        if self._path.is_dir() or not self._path.parent.is_dir():
            raise InputError(f"log_path is {path}, but must name a file in a folder that exists")
        options = episode.options
        self._versions = current_versions(options.engine)
        capacity = -(-TICKS_PER_BLOCK // options.step_size)
        self._actions = np.empty(capacity, action_layout(options.action_type))
        self._pending = self._stored_snapshots = 0

    def add(self, action: Any, done: bool) -> None:
        """Note the checked action that the episode has just taken."""
        self._actions[self._pending] = tuple(action.values()) if type(action) is dict else action
        self._pending += 1
        if done or self._pending == len(self._actions):
            self._flush()

    def finish(self) -> None:
        """Store what is left of the episode, before the next begins."""
        if self._pending:
            self._flush()
        self._stored_snapshots = 0

    def _flush(self) -> None:
        history, stored = self._episode.history.astype("<f8", copy=False), self._stored_snapshots
        block = Block(self._actions[: self._pending].tobytes(), history[stored or 1 :].tobytes())
        self._pending, self._stored_snapshots = 0, len(history)
        with self._path.open("ab" if stored else "wb") as stream:
            if not stored:
                stream.write(FIRST_LINE + encode_record(self._header(history[0].tobytes())))
            stream.write(encode_record(block))

    def _header(self, start: bytes) -> Header:
        options, trajectory = self._episode.options, self._episode.trajectory
        return Header(
            options.engine,
            self._versions,
            options.action_type,
            options.step_size,
            trajectory,
            start,
        )
