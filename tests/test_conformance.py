from importlib.util import find_spec
from pathlib import Path

import pytest

from tiltyard.core.registry import world_names
from tiltyard.judge.track import load_track
from tiltyard.testing import WorldConformance

needs_atari = pytest.mark.skipif(
    not find_spec("multi_agent_ale_py"), reason="needs the extra atari"
)


class TestBuilder(WorldConformance):
    track = "builder-oracle"
    baseline = "oracle"


class TestBuilder2022(WorldConformance):
    track = "iglu-2022"
    baseline = "random"


@needs_atari
class TestPong(WorldConformance):
    track = "atari-pong"
    baseline = "scripted"


@needs_atari
class TestWarlords(WorldConformance):
    track = "atari-warlords"
    baseline = "random"


class TestAuction(WorldConformance):
    track = Path(__file__).parent / "plugin/auction.toml"


def test_every_registered_world_is_covered():
    covered = {load_track(suite.track).rules.world for suite in WorldConformance.__subclasses__()}
    assert covered == set(world_names())
