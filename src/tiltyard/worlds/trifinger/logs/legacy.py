"""Checks a log of the challenge's own simulator against a replay on PyBullet."""

import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.errors import show
from tiltyard.core.scripted import Recording, RecordingError
from tiltyard.core.world import SEAT, BulkEpisode
from tiltyard.worlds.trifinger.bullet_simulator import READING, BulletSimulator
from tiltyard.worlds.trifinger.engine.layout import CUBE, JOINTS
from tiltyard.worlds.trifinger.episode import TriFingerEpisode
from tiltyard.worlds.trifinger.logs import claims
from tiltyard.worlds.trifinger.logs.format import TICKS_PER_BLOCK
from tiltyard.worlds.trifinger.logs.pickles import PickleReader, Stub
from tiltyard.worlds.trifinger.portable.figures import (
    NUM_FINGERS,
    NUM_JOINTS,
    POSITION_GAINS,
    VELOCITY_GAINS,
    Floats,
)
from tiltyard.worlds.trifinger.state import arrays_of

_XZ = b"\xfd7zXZ\0"
LEGACY_SIGNATURES = (b"\x80\x03", b"\x80\x04", b"\x80\x05", _XZ)

_ENTRY = np.dtype(
    [
        *READING.descr,
        *((name, float, NUM_JOINTS) for name in ("torque", "position", "kp", "kd")),
        ("single_precision", np.uint8, (1,)),
    ]
)
_GAINS = {"kp": np.tile(POSITION_GAINS, NUM_FINGERS), "kd": np.tile(VELOCITY_GAINS, NUM_FINGERS)}

# The PyBullet versions that a log is assumed to come from. Other versions solve a finger's
# contacts differently, which first shows as an error of a few millionths of a radian.
_RECORDED_ON = {"pybullet-2021": ("3.0.8",), "pybullet-2.0.0": ("3.2.6", "3.2.7")}
_LARGEST_DRIFT = {"joints": 1e-4, "speeds": 0.1, "cube": 1e-4}


class LegacyRecording(Recording):
    """A pickle from `store_action_log`, which may be compressed with xz.

    It names neither its goals nor its version of PyBullet.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with _reading(path) as reader:
            if not (first := list(islice(reader.entries(), 1))):
                claims.reject(0, "the log ends: it has no actions")
        is_2021 = "timestamp" in _attributes(_item(first[0], "object_pose"))
        engine = "pybullet-2021" if is_2021 else "pybullet-2.0.0"
        self.choices = {"engine": engine, "action_type": "recorded"}

    def follow(self, episode: BulkEpisode) -> Iterator[Any]:
        episode = claims.judged(episode)
        assert isinstance(episode.simulator, BulletSimulator)
        with _reading(self._path) as reader:
            entries = reader.entries()
            entries = chain(list(islice(entries, 1)), entries)
            _check_start(reader.fields, episode.history[0])
            while batch := list(islice(entries, TICKS_PER_BLOCK)):
                first = episode.time_index
                claims.check_room(episode, len(batch))
                block = np.array(list(map(_row, batch, range(first, first + len(batch)))), _ENTRY)
                yield _actions(block, first)
                self._compare(block, episode.simulator, first)
            claims.check_finished(episode)
            self._check_end(reader.fields, episode)

    def _compare(self, block: Any, simulator: BulletSimulator, first_step: int) -> None:
        found = {key: simulator.readings[key] for key in READING.names or ()}
        if self.drifted or (row := claims.first_difference(block, found)) is None:
            return
        step, gaps = first_step + row, claims.gaps_at(row, block, found)
        is_slight = all(gaps[key] <= largest for key, largest in _LARGEST_DRIFT.items())
        if not is_slight or step <= simulator.first_touch:
            claims.reject(step, claims.explain(gaps))
        if (installed := version("pybullet")) in _RECORDED_ON[simulator.options.engine]:
            claims.reject(step, f"{claims.explain(gaps)}, if the log is from PyBullet {installed}")
        self.drifted = True

    def _check_end(self, fields: dict[str, Any], episode: TriFingerEpisode) -> None:
        last, final = episode.time_index - 1, _item(fields, "final_object_pose")
        seen = arrays_of(episode.state(SEAT))["seen_pose"]
        is_same = _item(final, "t") == last and (_pose(_item(final, "pose")) == seen).all()
        if not is_same and not self.drifted:
            claims.reject(last, "the log's final pose is not the replay's: the cube was moved")


@contextmanager
def _reading(path: Path) -> Iterator[PickleReader]:
    with claims.opened(path) as stream:
        is_compressed = stream.read(len(_XZ)) == _XZ
        stream.seek(0)
        try:
            # Single bytes come several times faster through a buffer of its own.
            with io.BufferedReader(lzma.LZMAFile(stream)) if is_compressed else stream as source:
                yield PickleReader(source, "actions")
        except (lzma.LZMAError, EOFError) as error:
            raise RecordingError(f"the log cannot be decompressed: {error}") from None


def _check_start(fields: dict[str, Any], start: Floats) -> None:
    if (_numbers(_item(fields, "initial_robot_position"), NUM_JOINTS) != start[JOINTS]).any():
        claims.reject(0, "the log has another start: the robot is not in its place")
    if (pose := _pose(_item(fields, "initial_object_pose"))).tolist() != start[CUBE].tolist():
        claims.reject(0, f"the log has another start: the cube's pose is {pose.tolist()}")


def _row(entry: object, step: int) -> tuple[Any, ...]:
    """Return an entry of the log as an `_ENTRY`."""
    try:
        if (claimed := _item(entry, "t")) != step:
            raise RecordingError(f"the log has step {show(claimed)}")
        action, robot = _item(entry, "action"), _item(entry, "robot_observation")
        keys = ("torque", "position", "position_kp", "position_kd")
        torque, *others = (_numbers(_item(action, key), NUM_JOINTS) for key in keys)
        return (
            *(
                _numbers(_item(robot, key), NUM_JOINTS)
                for key in ("position", "velocity", "torque")
            ),
            _numbers(_item(robot, "tip_force"), NUM_FINGERS),
            _pose(_item(entry, "object_pose")),
            torque,
            *others,
            torque.dtype.char == "f",
        )
    except RecordingError as error:
        claims.reject(step, str(error))


def _actions(block: Any, first_step: int) -> dict[str, Any]:
    """Return a block's actions in the space of `action_type="recorded"`."""
    for key, usual in _GAINS.items():
        for row, joint in np.argwhere(~np.isnan(block[key]) & (block[key] != usual))[:1]:
            gain = f"position_{key}[{joint}] is {block[key][row, joint]}, not {usual[joint]}"
            claims.reject(first_step + row, f"the action has custom gains: {gain}")
    controlled = ~np.isnan(block["position"])
    actions = {
        "torque": block["torque"].copy(),
        "position": np.where(controlled, block["position"], 0.0),
        "position_control": controlled.astype(np.uint8),
        "single_precision": block["single_precision"].copy(),
    }
    claims.check_actions("recorded", actions, first_step)
    return actions


def _attributes(record: object) -> dict[str, Any]:
    """Return what a dict or an object holds. One with slots has the state `(None, slots)`."""
    match record.state if type(record) is Stub else record:
        case dict(items) | (None, dict(items)):
            return items
    raise RecordingError(f"the log has {show(record)} in place of a record")


def _item(record: object, key: str) -> Any:
    items = _attributes(record)
    if key not in items:
        raise RecordingError(f"the log lacks {key!r}")
    return items[key]


def _pose(record: object) -> Floats:
    position, orientation = _item(record, "position"), _item(record, "orientation")
    return np.concatenate((_numbers(position, 3), _numbers(orientation, 4)), dtype=float)


def _numbers(value: object, size: int) -> NDArray[Any]:
    match value:
        case (
            Stub(name="_reconstruct", state=(_, _, Stub(state=dtype), _, bytes(data)))
            | Stub(name="_frombuffer", arguments=(bytes(data), Stub(state=dtype), *_))
        ) if isinstance(dtype, np.dtype) and len(data) == size * dtype.itemsize:
            return np.frombuffer(data, dtype)
        case [*items] if len(items) == size and {int, float} >= set(map(type, items)):
            return np.array(items, float)
    raise RecordingError(f"the log has {show(value)} in place of {size} numbers")
