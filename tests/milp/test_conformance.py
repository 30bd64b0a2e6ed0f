from pathlib import Path

from tiltyard.testing import WorldConformance

TRACKS = Path(__file__).with_name("tracks")


class TestBranching(WorldConformance):
    track = TRACKS / "branching.toml"
    baseline = "strong"


class TestPrimalSearch(WorldConformance):
    track = TRACKS / "primal.toml"
    baseline = "random"
    steps = 2


class TestConfiguring(WorldConformance):
    track = TRACKS / "config.toml"
    baseline = "random"


class TestNodeSelection(WorldConformance):
    track = TRACKS / "nodes.toml"
    baseline = "depth-first"
    steps = 10


class TestCutSelection(WorldConformance):
    track = TRACKS / "cuts.toml"
    baseline = "efficacy"


class TestNeighborhoodSearch(WorldConformance):
    track = TRACKS / "neighborhood.toml"
    baseline = "rins"
