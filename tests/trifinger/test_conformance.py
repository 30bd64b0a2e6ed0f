from pathlib import Path

from tiltyard.testing import WorldConformance


class TestTriFinger(WorldConformance):
    track = Path(__file__).with_name("short.toml")
    baseline = "grasp"
