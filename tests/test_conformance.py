from pathlib import Path

from tiltyard.core.registry import world_names
from tiltyard.judge.track import load_track
from tiltyard.testing import WorldConformance


class TestBuilder(WorldConformance):
    track = "builder-oracle"
    baseline = "oracle"


class TestBuilder2022(WorldConformance):
    track = "iglu-2022"
    baseline = "random"


class TestAuction(WorldConformance):
    track = Path(__file__).parent / "plugin/auction.toml"


def test_every_registered_world_is_covered():
    covered = {load_track(suite.track).rules.world for suite in WorldConformance.__subclasses__()}
    assert covered == set(world_names())
