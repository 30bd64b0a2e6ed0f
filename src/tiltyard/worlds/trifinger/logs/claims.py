"""The checks that both kinds of log must pass, and the messages that reject a log."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.core.scripted import RecordingError
from tiltyard.core.world import BulkEpisode
from tiltyard.worlds.trifinger.actions import action_space
from tiltyard.worlds.trifinger.episode import TriFingerEpisode
from tiltyard.worlds.trifinger.options import ActionType
from tiltyard.worlds.trifinger.portable.figures import Floats

_QUANTITIES = {
    "joints": ("a joint's angle", "rad"),
    "speeds": ("a joint's speed", "rad/s"),
    "torques": ("a motor's torque", "N m"),
    "tip_forces": ("a tip's force reading", "of full scale"),
}

_space_of = cache(action_space)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a script's log."""
    try:
        if not path.is_file():  # A named pipe would never open.
            raise RecordingError("the log is missing")
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise RecordingError(f"the log cannot be read: {error.strerror}") from None


def judged(episode: BulkEpisode) -> TriFingerEpisode:
    """Return the judge's episode, which must take one action for each millisecond."""
    assert isinstance(episode, TriFingerEpisode)
    if episode.options.step_size != 1:
        raise InputError("a script chooses its own step_size. Leave it out of the track")
    return episode


def reject(step: int, cause: str) -> NoReturn:
    """Raise the error that says at which millisecond a log fails, and why."""
    raise RecordingError(f"at step {step}, {cause}")


def check_actions(action_type: ActionType, actions: Any, first_step: int) -> None:
    """Reject a block of actions, one for each millisecond, if any lies outside its space."""
    space: Any = _space_of(action_type)
    if isinstance(space, spaces.Box):
        space, actions = {action_type: space}, {action_type: actions}
    faults = []
    for key, part in space.items():
        values = actions[key]
        for row, joint in np.argwhere(~((values >= part.low) & (values <= part.high)))[:1]:
            allowed = f"from {part.low[joint]:.4g} to {part.high[joint]:.4g}"
            cause = f"the action's {key}[{joint}] is {values[row, joint]}, but must be {allowed}"
            faults.append((first_step + int(row), cause))
    if faults:
        reject(*min(faults))


def check_room(episode: TriFingerEpisode, ticks: int) -> None:
    """Reject a log that continues for `ticks` milliseconds if the episode has fewer left."""
    if episode.time_index + ticks > (length := episode.options.episode_length):
        reject(length, "the episode is over, but the log goes on")


def check_finished(episode: TriFingerEpisode) -> None:
    """Reject a log that has ended, if the episode has not."""
    if episode.live:
        length = episode.options.episode_length
        reject(episode.time_index, f"the log ends, short of the episode's {length} steps")


def first_difference(claimed: Mapping[str, Floats], found: Mapping[str, Floats]) -> int | None:
    """Return the first row in which any quantity differs. NaN differs from everything."""
    rows = np.any([(claimed[key] != found[key]).any(axis=1) for key in found], axis=0)
    return int(rows.argmax()) if rows.any() else None


def gaps_at(
    row: int, claimed: Mapping[str, Floats], found: Mapping[str, Floats]
) -> dict[str, float]:
    """Return the largest error in each quantity, with the cube's pose as `cube` and `turn`."""
    errors = {key: abs(claimed[key][row] - found[key][row]) for key in found}
    errors |= {"cube": errors["cube"][:3], "turn": errors["cube"][3:]}
    return {key: float(np.nan_to_num(each.max(), nan=np.inf)) for key, each in errors.items()}


def explain(gaps: Mapping[str, float]) -> str:
    """Say how a claimed state differs from the replay's, given `gaps_at`."""
    causes = []
    if gaps["cube"] or gaps["turn"]:
        fault = f"{1000 * gaps['cube']:.3g} mm off" if gaps["cube"] else "turned"
        causes.append(f"the cube is {fault}")
    robot = [(name, gaps[key], unit) for key, (name, unit) in _QUANTITIES.items() if gaps.get(key)]
    causes += [f"{name} is {gap:.3g} {unit} off" for name, gap, unit in robot[:1]]
    moved = "the cube" if gaps["cube"] or gaps["turn"] else "the robot"
    return (
        f"the log's state is not the replay's: {' and '.join(causes)}. "
        f"Either {moved} was moved or the physics was changed"
    )
