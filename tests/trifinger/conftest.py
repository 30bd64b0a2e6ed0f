import json
import os
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from tiltyard.worlds.trifinger.world import TriFingerWorld


@pytest.fixture(autouse=True, scope="session")
def mujoco():
    return pytest.importorskip("mujoco", reason="needs the extra trifinger")


@pytest.fixture(scope="session")
def reference(shared):
    return shared / "reference/trifinger"


@pytest.fixture(scope="session")
def challenge_python():
    if not (python := os.environ.get("TRIFINGER_SIMULATION_PYTHON")):
        pytest.skip("needs $TRIFINGER_SIMULATION_PYTHON, with trifinger-simulation and colcon-ros")
    pytest.importorskip("pybullet", reason="needs the extra pybullet")
    return Path(python).absolute()


class Replay(NamedTuple):
    score: float
    choices: dict
    drifted: bool


@pytest.fixture(scope="session")
def replay():
    """Follow a script's log as the judge does."""

    def follow(path, trajectory, episode_length):
        world = TriFingerWorld({"episode_length": episode_length})
        recording, task = world.read_recording(path), world.task_from_text(json.dumps(trajectory))
        with closing(world.start(task, 0, {"agent": recording.choices})) as episode:
            for block in recording.follow(episode):
                episode.step_many(block)
            return Replay(episode.outcome("agent").score, recording.choices, recording.drifted)

    return follow
