from pathlib import Path

import pytest

from tiltyard.testing import WorldConformance


class TestTriFinger(WorldConformance):
    track = Path(__file__).with_name("short.toml")
    baseline = "grasp"


@pytest.mark.slow
class TestRandomisedLift(WorldConformance):
    track = Path(__file__).with_name("short-lift.toml")
    baseline = "planner"


@pytest.mark.slow
class TestReach(WorldConformance):
    track = "trifinger-reach"
    baseline = "kinematics"
