"""What both engines share: the episodes' records, and how an episode begins."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from tiltyard.worlds.trifinger.actions import new_commands
from tiltyard.worlds.trifinger.engine.layout import CAMERA_PERIOD, RECORD, SNAPSHOT_SIZE
from tiltyard.worlds.trifinger.engine.rules import measure_distances
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.trajectories import Trajectory

START_SNAPSHOT = np.concatenate(
    (figures.START_JOINTS, np.zeros(figures.NUM_JOINTS), figures.START_CUBE_POSE)
)
RELEASE_CAMERA_DELAY = 90
# Rises whenever an old log would replay or score differently.
WORLD_VERSION = 1


class Simulator(ABC):
    """Some episodes on one engine.

    Attributes:
        distributions: The installed packages that the physics depends on.
        records: One `Record` for each episode.
        histories: For each episode, a snapshot from every 100th millisecond.
    """

    distributions: ClassVar[tuple[str, ...]]

    def __init__(self, options: Options, count: int = 1, frames: int | None = None) -> None:
        """Keep so many of the latest snapshots, or by default the whole episode's."""
        self.options = options
        self.records = np.zeros(count, RECORD)
        frames = frames or options.episode_length // CAMERA_PERIOD + 1
        self.histories = np.zeros((count, frames, SNAPSHOT_SIZE))

    def restart(self, row: int, trajectory: Trajectory, random: np.random.Generator) -> None:
        """Begin an episode, and draw whatever the options randomise."""
        options = self.options
        self.records[row] = 0
        record = self.records.view(np.recarray)[row]
        record.episode_length = options.episode_length
        delay = RELEASE_CAMERA_DELAY if options.engine == "pybullet-2.0.0" else 0
        record.camera_delay = random.integers(*options.camera_delay or (delay,) * 2, endpoint=True)
        record.cube_mass = random.uniform(*options.cube_mass or (figures.CUBE_MASS,) * 2)
        record.friction = random.uniform(*options.friction or (1, 1))
        record.snapshot = self.histories[row, 0] = START_SNAPSHOT
        record.seen_pose = figures.START_CUBE_POSE
        record.command = new_commands(options.action_type, 1)[0]
        record.goals[: len(trajectory)] = [(start, *position) for start, position in trajectory]
        record.goals[len(trajectory), 0] = np.inf
        record.goal = trajectory[0].position
        measure_distances(record)
        self._restart_physics(row)

    @abstractmethod
    def _restart_physics(self, row: int) -> None:
        """Put the engine in the start state, with the record's mass and friction."""

    @abstractmethod
    def advance(self, commands: Floats) -> int:
        """Give the first episode each command in turn. Return how many it took before it ended."""

    def close(self) -> None:  # noqa: B027 (MuJoCo frees its own)
        """Free what the engine holds."""
