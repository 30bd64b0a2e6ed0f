"""Checks a script's log against the judge's replay."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np

from tiltyard.core.errors import show
from tiltyard.core.scripted import Recording, RecordingError
from tiltyard.core.world import BulkEpisode
from tiltyard.worlds.trifinger.engine.layout import (
    CAMERA_PERIOD,
    CUBE,
    JOINTS,
    SNAPSHOT_SIZE,
    SPEEDS,
)
from tiltyard.worlds.trifinger.episode import TriFingerEpisode
from tiltyard.worlds.trifinger.logs import claims
from tiltyard.worlds.trifinger.logs.format import (
    FIRST_LINE,
    FORMAT_NAME,
    TICKS_PER_BLOCK,
    Block,
    Header,
    action_layout,
    current_versions,
    read_record,
)
from tiltyard.worlds.trifinger.logs.legacy import LEGACY_SIGNATURES, LegacyRecording
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.trajectories import Goal

# In m. From the same state, engine versions differ by less than this within one camera frame.
_LARGEST_DRIFT = 0.005


def read_recording(path: Path) -> Recording:
    """Open a log of either kind."""
    with claims.opened(path) as stream:
        first_line = stream.read(len(FIRST_LINE))
        if first_line == FIRST_LINE:
            if not (header := read_record(stream, Header)):
                raise RecordingError("the log is cut short before its header")
            return OwnRecording(path, header, stream.tell())
    if first_line.startswith(LEGACY_SIGNATURES):
        return LegacyRecording(path)
    if first_line.startswith(FORMAT_NAME):
        raise RecordingError("the log has another version of the format. Upgrade Tiltyard")
    raise RecordingError(
        f"the log {f'begins with {show(first_line)}' if first_line else 'is empty'}. Store it with "
        "the environment's log_path, or with the challenge simulator's store_action_log"
    )


class OwnRecording(Recording):
    """A log that `TriFingerEnv` has stored."""

    def __init__(self, path: Path, header: Header, first_block: int) -> None:
        self._path, self._header, self._first_block = path, header, first_block
        self._layout = action_layout(header.action_type)
        self.choices = {"engine": header.engine, "action_type": header.action_type}

    def follow(self, episode: BulkEpisode) -> Iterator[Any]:
        episode = claims.judged(episode)
        self._check_start(episode)
        with claims.opened(self._path) as stream:
            stream.seek(self._first_block)
            while block := self._next_block(stream, episode.time_index):
                first_frame, began = len(episode.history), episode.time_index
                yield from self._actions(block, episode)
                self._compare(block.snapshots, episode.history[first_frame:], first_frame)
                if episode.time_index - began < TICKS_PER_BLOCK and episode.live:
                    break
        claims.check_finished(episode)

    def _next_block(self, stream: IO[bytes], step: int) -> Block | None:
        try:
            return read_record(stream, Block)
        except RecordingError as error:
            claims.reject(step, str(error))

    def _check_start(self, episode: TriFingerEpisode) -> None:
        for claimed, due in zip_longest(self._header.trajectory, episode.trajectory):
            if claimed != due:
                step = min(goal.start for goal in (due, claimed) if goal)
                goals = [_goal_text(goal) if goal else "none" for goal in (claimed, due)]
                raise RecordingError(
                    f"at step {step:.15g}, the log has another goal: {goals[0]}, not {goals[1]}"
                )
        if self._header.start != episode.history[0].astype("<f8").tobytes():
            claims.reject(0, "the log has another start: the robot or the cube is not in its place")

    def _actions(self, block: Block, episode: TriFingerEpisode) -> Iterator[Any]:
        """Yield the block's action for each millisecond."""
        if not block.actions or len(block.actions) % self._layout.itemsize:
            claims.reject(episode.time_index, "the log is damaged: a block has no whole actions")
        stored, step_size = np.frombuffer(block.actions, self._layout), self._header.step_size
        # Only the last action may be cut short by the episode's end.
        claims.check_room(episode, (len(stored) - 1) * step_size + 1)
        ticks = min(len(stored) * step_size, episode.options.episode_length - episode.time_index)
        for first in range(0, ticks, TICKS_PER_BLOCK):
            rows = stored[np.arange(first, min(first + TICKS_PER_BLOCK, ticks)) // step_size]
            keys = self._layout.names
            actions = {key: rows[key].copy() for key in keys} if keys else rows
            claims.check_actions(self._header.action_type, actions, episode.time_index)
            yield actions

    def _compare(self, data: bytes, history: Floats, first_frame: int) -> None:
        if len(data) != history.nbytes:
            frames = min(len(data) // (SNAPSHOT_SIZE * history.itemsize), len(history))
            step = (first_frame + frames) * CAMERA_PERIOD
            claims.reject(step, "the log's states do not match its actions: it is short or damaged")
        if self.drifted:
            return
        claimed = _by_quantity(np.frombuffer(data, "<f8").reshape(-1, SNAPSHOT_SIZE))
        found = _by_quantity(history)
        if (row := claims.first_difference(claimed, found)) is None:
            return
        gaps = claims.gaps_at(row, claimed, found)
        same_engine = self._header.versions == current_versions(self._header.engine)
        if same_engine or gaps["cube"] > _LARGEST_DRIFT:
            step = (first_frame + row) * CAMERA_PERIOD
            claims.reject(step, f"{claims.explain(gaps)} since step {step - CAMERA_PERIOD}")
        self.drifted = True


def _goal_text(goal: Goal) -> str:
    return f"{list(goal.position)} from step {goal.start:.15g}"


def _by_quantity(snapshots: Floats) -> dict[str, Floats]:
    parts = {"joints": JOINTS, "speeds": SPEEDS, "cube": CUBE}
    return {name: snapshots[:, part] for name, part in parts.items()}
