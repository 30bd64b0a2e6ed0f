"""The seal covers everything that decides a score."""

from pathlib import Path

import pytest

import tiltyard
from quick import verify
from tiltyard import InputError

AUCTION = (Path(__file__).parents[1] / "plugin/auction.toml").read_text()
ENV = """
import pathlib, gymnasium
class Level(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, **_): return 0, {}
    def step(self, action):
        level = pathlib.Path(__file__).parent / "levels/one.txt"
        return 0, int(level.read_text()), True, False, {}
"""


def test_limits_choices_and_the_opponent_change_the_seal(tmp_path, make_package):
    def seal(text, **more):
        (tmp_path / "auction.toml").write_text(text)
        return tiltyard.seal(tmp_path / "auction.toml", **more)

    rival = make_package()
    seals = [seal(AUCTION), seal(AUCTION, opponent=rival)]
    (rival / "weights").write_text("1")
    seals += [seal(AUCTION, opponent=rival), seal(AUCTION.replace("miser", "steady"))]
    seals += [seal(f"limits.{limit} = 99\n{AUCTION}") for limit in ("memory_mb", "episode_seconds")]
    seals.append(seal(AUCTION.replace("true, false", "true")))
    assert len(set(seals)) == 7
    assert seal(f"# A remark\nlimits.memory_mb = 4096\n{AUCTION}") == seals[0]
    assert seal(AUCTION, opponent="steady") == seals[3]
    assert seal(AUCTION, opponent=rival.rename(tmp_path / "renamed")) == seals[2]


def test_another_opponent_is_not_the_tracks(judge, tmp_path, output):
    track = tmp_path / "auction.toml"
    track.write_text(AUCTION)
    judge(track=track, baseline="steady", opponent="steady")
    assert "pass --opponent" in verify(output, track=track).problems[0]
    assert not verify(output, track_hash=tiltyard.seal(track)).verified
    assert verify(output, track=track, opponent="steady").verified


@pytest.mark.parametrize("pattern", ["levels/*.txt", "levels", "levels\\\\one.txt", "**/*.txt"])
def test_a_tracks_files_are_sealed_and_secret(judge, make_package, tmp_path, output, pattern):
    package = make_package("print(os.listdir()); return 0")
    folder = tmp_path / "contest"
    level, track = folder / "levels/one.txt", folder / "track.toml"
    level.parent.mkdir(parents=True)
    level.write_text("7")
    (package / "copy").write_text("7")
    (folder / "env.py").write_text(ENV)
    track.write_text("world='gymnasium'\nforfeit=0\ntasks.count=1\noptions.id='env.py:Level'")
    with pytest.warns(UserWarning, match=r"reads .*one\.txt, which the seal does not cover"):
        tiltyard.seal(track)
    track.write_text(f'files = ["{pattern}"]\n{track.read_text()}')
    result = judge(track=track, package=package)
    assert (result.score, result.track_hash) == (7, tiltyard.seal(track))
    assert next(output.glob("episodes/*.txt")).read_text() == "['policy.py']\n"
    level.write_text("8")
    assert tiltyard.seal(track) != result.track_hash
    assert "rules.files_sha256 is given as" in " ".join(verify(output, track=track).problems)
    with pytest.raises(InputError, match="differs in: rules"):
        judge(track=track, package=package, overwrite=False)
    level.unlink()
    with pytest.raises(InputError, match="matches no file"):
        tiltyard.seal(track)
