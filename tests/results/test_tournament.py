import random
from collections import Counter
from functools import partial

import numpy as np
import pytest

import tiltyard
from quick import verify
from tiltyard import InputError
from tiltyard.results import MatchResult
from tiltyard.results.lineups import Format, draw_lineups
from tiltyard.results.ratings import fit


def test_a_round_robin_and_a_late_entrant(make_package, auction, tmp_path, output):
    hold = partial(
        tiltyard.tournament,
        track=auction,
        output_dir=output.parent,
        limit=2,
        sandbox="none",
        workers=0,
    )
    bold = make_package("return min(2, observation[0])", name="bold")
    broken = make_package(top="1 / 0", name="broken")
    first = hold([bold, broken], baselines=["miser"])
    assert "ZeroDivisionError" in first.excluded["broken"]
    assert sorted(match.seat for match in first.matches) == ["north", "north", "south", "south"]
    assert first.win_matrix == [[None, 1], [0, None]]
    earlier = {path: path.stat().st_mtime_ns for path in output.glob("matches/*.tlog")}
    totals = set()
    second = hold(
        [bold], baselines=["miser", "steady"], progress=lambda _, total: totals.add(total)
    )
    assert (totals, len(second.matches)) == ({8}, 12)
    assert earlier == {path: path.stat().st_mtime_ns for path in earlier}
    assert [each.entrant for each in second.ratings][::2] == ["bold", "miser (baseline)"]
    assert second == hold([bold], baselines=["steady", "miser"], output_dir=tmp_path / "at once")
    for match in second.matches:
        (episode,) = verify(output / match.log, track=auction).episodes
        assert (episode.score, episode.opponent_score) == (match.score, match.opponent_score)
    with pytest.raises(InputError, match="differs in: tasks"):
        hold([bold], baselines=["miser"], limit=1)
    few = hold(baselines=["miser", "steady"], limit=12, matches_per_entrant=5, overwrite=True)
    assert len(few.matches) == len(list(output.glob("matches/*.tlog"))) == 6


def test_a_class_of_120_meets_evenly_and_a_newcomer_adds_only_its_own_pairings():
    keys = [f"{number:03}" for number in range(120)]
    pairs = Format(2, 10)
    lineups = draw_lineups(keys, pairs, 5, [])
    counts = Counter(key for lineup in lineups for key in lineup.keys)
    assert 5 == min(counts[key] for key in keys) <= max(counts.values()) <= 6
    assert len({lineup.keys for lineup in lineups}) == len(lineups)
    assert lineups == draw_lineups(keys[::-1], pairs, 5, [])
    added = set(draw_lineups([*keys, "new"], pairs, 5, lineups)) ^ set(lineups)
    assert [lineup.keys[1] for lineup in added] == ["new"] * 5
    assert len(draw_lineups(keys[:3], Format(2, 2), 99, [])) == 6


def simulate(strengths, games, source):
    def match(first, second):
        chance = 1 / (1 + 10 ** ((strengths[second] - strengths[first]) / 400))
        score = float(source.random() < chance)
        names = {"entrant": first, "opponent": second}
        return MatchResult(**names, score=score, opponent_score=0.5, seat="", task="", log="")

    return [match(a, b) for a in strengths for b in strengths if a < b for _ in range(games)]


def test_ratings_cover_true_strengths_in_any_order_of_matches():
    source = random.Random(0)
    strengths = dict(zip("abcdef", np.linspace(1300, 1700, 6), strict=True))
    covered = []
    for _ in range(100):
        matches = simulate(strengths, 10, source)
        found = fit(list(strengths), matches)
        covered += [low < strengths[name] < high for name, (_, (low, high)) in found.items()]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)
    source.shuffle(matches)
    assert fit(list(strengths)[::-1], matches) == found


def test_failing_loses_even_to_a_score_at_the_forfeit(make_package, auction, tmp_path):
    arguments = {"track": auction, "limit": 1, "sandbox": "none", "workers": 0}
    package = make_package("1 / 0")
    outcome = tiltyard.tournament([package], baselines=["miser"], output_dir=tmp_path, **arguments)
    assert {(match.score, match.opponent_score) for match in outcome.matches} == {(-6, -6)}
    last = outcome.ratings[-1]
    assert (last.entrant, last.draws, last.losses, last.failures) == ("agent", 0, 2, 2)
    assert b"ZeroDivisionError" in outcome.to_json()
