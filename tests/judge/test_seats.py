"""The contract beyond the builder: several seats, varying legal actions, long episodes."""

from pathlib import Path

import pytest
from msgspec.structs import replace

import tiltyard
from quick import verify

AUCTION = (Path(__file__).parents[1] / "plugin/auction.toml").read_text()


@pytest.fixture
def track(tmp_path):
    (tmp_path / "auction.toml").write_text(AUCTION)
    return tmp_path / "auction.toml"


def test_a_submission_plays_each_seat_on_the_same_seeds(judge, tmp_path):
    result = judge(baseline="steady")
    assert [episode.seat for episode in result.episodes] == ["north", "south"] * 3
    scores = [episode.score for episode in result.episodes]
    assert scores[::2] == scores[1::2]
    assert min(scores) > 0
    assert result.opponent.name == "miser"
    assert verify(tmp_path / "run") == result
    assert [
        each.total for each in tiltyard.rescore(tmp_path / "run", reward="Gain()").episodes
    ] == scores


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_each_seat_has_its_own_process_and_choices(judge, make_package, output, backend):
    act = "assert observation in self.observation_space and type(observation) is tuple\n"
    act += "print(self.seat, observation[1][0] > 0); return 1"
    seeing, blind = make_package(act), make_package(act, name="blind")
    (blind / "submission.toml").write_text("options.sees_prize = false")
    result = judge(package=seeing, opponent=blind, limit=1, sandbox=backend)
    log = output / result.episodes[1].log
    assert log.with_suffix(".txt").read_text() == "south True\n" * 8
    assert log.with_suffix(".north.txt").read_text() == "north False\n" * 8


def test_an_action_in_the_space_can_still_be_illegal(judge, make_package):
    (episode, _) = judge(
        package=make_package("return 10 if self.steps > 1 else 9"), limit=1
    ).episodes
    assert episode.status == "invalid_action"
    assert "the bid 10 is more than the purse" in episode.message


def test_play_goes_on_when_a_seat_fails_or_leaves(judge, make_package, tmp_path):
    undisturbed = judge(baseline="steady", limit=1).episodes
    failing = make_package("1 / 0", name="failing")
    episodes = judge(baseline="steady", opponent=failing, limit=1).episodes
    assert all(each.opponent_failure.startswith("crashed: ") for each in episodes)
    assert [replace(each, opponent_failure=None) for each in episodes] == undisturbed
    spendthrift = make_package("return min(observation[0], 10)", name="spendthrift")
    result = judge(baseline="steady", opponent=spendthrift, limit=1)
    assert [(each.status, each.steps) for each in result.episodes] == [("ok", 8)] * 2
    assert result.score < undisturbed[0].score
    assert verify(tmp_path / "run").verified


def test_failing_never_pays(judge, make_package):
    finished = judge(baseline="miser")  # Loses 8, where the forfeit is -6.
    failed = judge(package=make_package("1 / 0"))
    assert {episode.status for episode in finished.episodes} == {"ok"}
    assert finished.score == failed.score == -6


def test_an_episode_of_120000_steps(judge, track, output):
    track.write_text(f"{AUCTION}[options]\nrounds = 120_000")
    episode, _ = judge(baseline="miser", limit=1).episodes
    assert episode.steps == 120_000
    assert (output / episode.log).stat().st_size < 20_000


def test_a_large_task_is_stored_once(judge, track, output):
    track.write_text(f"{AUCTION}[options]\npadding = 1_000_000")
    result = judge(baseline="steady", limit=1, episodes=2, workers=2)
    (stored,) = (output / "tasks").iterdir()
    assert verify(output) == result
    stored.write_bytes(b"another")
    assert "the task does not have the hash" in verify(output).problems[0]
