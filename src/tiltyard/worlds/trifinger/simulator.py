"""What both engines share: the episodes' records, and how an episode begins."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from tiltyard.worlds.trifinger.actions import new_commands
from tiltyard.worlds.trifinger.engine.layout import CAMERA_PERIOD, RECORD, SNAPSHOT_SIZE
from tiltyard.worlds.trifinger.engine.rules import begin_episode
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.skills import SKILLS
from tiltyard.worlds.trifinger.trajectories import Trajectory

START_SNAPSHOT = np.concatenate(
    (figures.START_JOINTS, np.zeros(figures.NUM_JOINTS), figures.START_CUBE_POSE)
)
RELEASE_CAMERA_DELAY = 90
# Rises whenever an old log would replay or score differently.
WORLD_VERSION = 1


class Simulator(ABC):
    """One or more episodes on one physics engine.

    Attributes:
        distributions: The installed packages that the physics depends on.
        records: One `Record` for each episode.
        histories: For each episode, a snapshot from every 100th millisecond.
    """

    distributions: ClassVar[tuple[str, ...]]

    def __init__(self, options: Options, count: int = 1, frames: int | None = None) -> None:
        """Keep the latest `frames` snapshots, or by default those of the whole episode."""
        self.options = options
        self.records = np.zeros(count, RECORD)
        self.records["goal_size"] = SKILLS[options.skill].size
        frames = frames or options.episode_length // CAMERA_PERIOD + 1
        self.histories = np.zeros((count, frames, SNAPSHOT_SIZE))

    def restart(self, row: int, trajectory: Trajectory, random: np.random.Generator) -> None:
        """Begin an episode, and draw whatever the options randomise."""
        options, skill = self.options, SKILLS[self.options.skill]
        self.records[row] = 0
        record = self.records[row]
        record["skill"], record["goal_size"] = skill.code, skill.size
        record["sparse"], record["episode_length"] = options.sparse, options.episode_length
        _randomise(record, options, random)
        record["snapshot"] = self.histories[row, 0] = START_SNAPSHOT
        record["seen_pose"] = figures.START_CUBE_POSE
        record["command"] = record["commands"] = new_commands(options.action_type, 1)[0]
        goals = [*(number for start, goal in trajectory for number in (start, *goal)), np.inf]
        record["goals"][: len(goals)] = goals
        begin_episode(self.records, row)
        self._restart_physics(row)

    @abstractmethod
    def _restart_physics(self, row: int) -> None:
        """Put the engine in the start state, with the record's mass and friction."""

    @abstractmethod
    def advance(self, commands: Floats) -> int:
        """Give the first episode each command in turn. Return how many it took before it ended."""

    def close(self) -> None:  # noqa: B027 (MuJoCo frees its own)
        """Free what the engine holds."""


def _randomise(record: Any, options: Options, random: np.random.Generator) -> None:
    """Old logs depend on the order of these draws, and on always making the first three."""
    delay = RELEASE_CAMERA_DELAY if options.engine == "pybullet-2.0.0" else 0
    record["camera_delay"] = random.integers(*options.camera_delay or (delay,) * 2, endpoint=True)
    record["cube_mass"] = random.uniform(*options.cube_mass or (figures.CUBE_MASS,) * 2)
    record["friction"] = random.uniform(*options.friction or (1, 1))
    if options.action_delay:
        record["action_delay"] = random.integers(*options.action_delay, endpoint=True)
    if options.camera_noise or options.joint_noise:
        record["camera_noise"] = random.uniform(*options.camera_noise or (0, 0))
        record["joint_noise"] = random.uniform(*options.joint_noise or (0, 0))
        record["noise_key"] = list(random.bytes(len(record["noise_key"])))
