from importlib.util import find_spec
from pathlib import Path

import pytest

from tiltyard.core.registry import world_names
from tiltyard.core.track import load_track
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

    def test_a_log_replays_in_a_fresh_process(self, tmp_path):
        # Two scripted players keep the game going until the limit, so a shorter limit will do.
        rules = load_track(self.track).path.read_text().replace("54_000", "3000")
        self.track = tmp_path / "short.toml"
        self.track.write_text(rules)
        super().test_a_log_replays_in_a_fresh_process(tmp_path / "run")


@needs_atari
class TestWarlords(WorldConformance):
    track = "atari-warlords"
    baseline = "random"


class TestAuction(WorldConformance):
    track = Path(__file__).parent / "plugin/auction.toml"


class TestRace(WorldConformance):
    track = Path(__file__).parent / "plugin/race.toml"


class TestGymnasium(WorldConformance):
    track = Path(__file__).parent / "foreign/cartpole.toml"


class TestPettingZoo(WorldConformance):
    track = Path(__file__).parent / "foreign/connect-four.toml"


SUITES = [each for name, each in list(globals().items()) if name.startswith("Test")]


def test_every_registered_world_is_covered():
    tests = Path(__file__).parent
    covered = {load_track(suite.track).rules.world for suite in SUITES}
    covered |= {path.parent.name for path in tests.glob("*/test_conformance.py")}
    assert covered == set(world_names())
