import csv
import json
import re

import numpy as np
import pytest

import tiltyard
from tiltyard import InputError


class Bidder:
    def __init__(self, *bids):
        self.bids = bids

    def reset(self, seed, seat):
        self.random = np.random.default_rng([seed, *self.bids])

    def act(self, observation):
        return min(self.random.choice(self.bids), observation[0])


@pytest.fixture
def run(judge, auction, tmp_path):
    def play(name, *bids, **arguments):
        return judge(track=auction, policy=Bidder(*bids), output_dir=tmp_path / name, **arguments)

    return play


def test_two_runs_are_paired_episode_by_episode(run, tmp_path):
    better, worse = run("a", 1), run("b", 0, 1)
    comparison = tiltyard.compare(tmp_path / "a", tmp_path / "b")
    gaps = np.array(
        [a.score - b.score for a, b in zip(better.episodes, worse.episodes, strict=True)]
    )
    assert comparison.difference == pytest.approx(gaps.mean())
    assert comparison.probability == pytest.approx(np.mean(gaps > 0) + np.mean(gaps == 0) / 2)
    assert 0 < comparison.interval[0] < comparison.difference < comparison.interval[1]
    assert comparison.first.interval == better.interval
    same = tiltyard.compare(tmp_path / "a", tmp_path / "a")
    assert (same.difference, same.interval, same.probability) == (0, None, 0.5)
    assert (same.significant, comparison.significant) == (False, True)


def test_training_seeds_add_their_own_uncertainty(run, tmp_path):
    scores = [run(f"ours/{n}", *bids).score for n, bids in enumerate([(1,), (0, 1), (0, 0, 1)])]
    theirs = run("theirs", 0, 1, 0, 1)
    comparison = tiltyard.compare(tmp_path / "ours", [tmp_path / "theirs"])
    assert len(comparison.first.runs) == 3
    assert comparison.difference == pytest.approx(np.mean(scores) - theirs.score)
    one = tiltyard.compare(tmp_path / "ours/1", tmp_path / "theirs")
    assert np.ptp(comparison.interval) > 2 * np.ptp(one.interval)


@pytest.mark.parametrize(
    ("departure", "message"),
    [
        ({"seed": 1}, "differ in their seed"),
        ({"limit": 2}, r"number of tasks \(12 and 2\)"),
        ({"opponent": "steady"}, r"opponent \('miser' and 'steady'\)"),
    ],
)
def test_runs_that_are_not_comparable_are_refused(run, tmp_path, departure, message):
    run("a", 1)
    run("b", 1, **departure)
    with pytest.raises(InputError, match=message):
        tiltyard.compare(tmp_path / "a", tmp_path / "b")
    run("c", 0)
    board = tiltyard.leaderboard(
        [tmp_path / name for name in "bac"], output_dir=tmp_path, workers=0
    )
    assert [(each.run, each.rank) for each in board.standings] == [("a", 1), ("c", 2), ("b", None)]
    assert board.standings[2].status == "not_comparable"
    assert re.search(message, board.standings[2].problem)


def test_a_leaderboard_ranks_ties_and_leaves_a_forgery_unranked(run, tmp_path):
    for name, bids in {
        "best": [1],
        "even": [0, 1],
        "odd": [1, 0],
        "idle": [0],
        "forged": [0],
    }.items():
        run(f"runs/{name}", *bids)
    forged = tmp_path / "runs/forged/output/result.json"
    stored = json.loads(forged.read_text())
    stored["episodes"][0]["score"] = 99
    forged.write_text(json.dumps(stored))
    board = tiltyard.leaderboard(tmp_path / "runs", output_dir=tmp_path / "board", workers=0)
    best, second, third, idle, unranked = board.standings
    assert [each.rank for each in board.standings] == [1, 2, 3, 4, None]
    assert (best.run, best.tied_with, idle.run, idle.tied_with) == ("best", [], "idle", [])
    assert (second.tied_with, third.tied_with) == ([third.run], [second.run])
    assert [each.rank_range for each in board.standings] == [(1, 1), (2, 3), (2, 3), (4, 4), None]
    assert "score is given as 99" in unranked.problem
    with (tmp_path / "board/leaderboard.csv").open(encoding="utf-8-sig", newline="") as table:
        assert [row["replay"] for row in csv.DictReader(table)] == ["verified"] * 4 + ["failed"]
    for page in (tmp_path / "board").glob("leaderboard.*"):
        assert "generated-" not in page.read_text(encoding="utf-8"), "it must name no task"
