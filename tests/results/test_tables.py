"""Mixed tables: free-for-all, in teams, and cooperative."""

import random
import runpy
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
import race_world
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from browsing import column
from forging import edit_json
from quick import verify
from tiltyard import InputError
from tiltyard.results import MatchResult, SeatResult
from tiltyard.results.ladders import Skills
from tiltyard.results.lineups import Format, draw_lineups, round_robin
from tiltyard.results.matches import outcome_for
from tiltyard.results.ratings import cooperation, fit


@pytest.fixture
def hold(tmp_path):
    def run(teams, *actions, table="mixed"):
        (track := tmp_path / "race.toml").write_text(race_world.track(*teams, count=1))
        usual = {"track": track, "workers": 0, "output_dir": tmp_path / "run"}
        return tiltyard.tournament(baselines=list(map(str, actions)), table=table, **usual)

    return run


def action(rating):
    return int(rating.entrant.split()[0])


def match(*seats):
    """Each seat is an entrant, its team, its score and perhaps its failure."""
    names = ("entrant", "team", "score", "failure")
    seats = [
        SeatResult(seat=str(at), **dict(zip(names, each, strict=False)))
        for at, each in enumerate(seats)
    ]
    unused = {"entrant": "", "opponent": "", "seat": "", "score": 0, "opponent_score": 0}
    return MatchResult(task="task", log="", seats=seats, **unused)


def test_four_entrants_take_every_seat_and_are_rated_by_place(hold, output, visit, tmp_path):
    outcome = hold("abcd", 9, 5, 1, 10)
    seated = Counter((each.entrant, each.seat) for m in outcome.matches for each in m.seats)
    assert (len(seated), set(seated.values())) == (16, {1})
    record = [(action(each), each.wins, each.losses, each.failures) for each in outcome.ratings]
    assert record == [(9, 12, 0, 0), (5, 8, 4, 0), (1, 4, 8, 0), (10, 0, 12, 4)]
    assert verify(output) == outcome

    page = visit(tiltyard.view(output.parent, output_dir=tmp_path / "site")[0])
    page.get_by_role("link", name="5 (baseline)", exact=True).click()
    assert column(page, "Outcome") == ["place 2"] * 4
    page.locator("#table tbody a").first.click()
    page.locator(".seat").first.wait_for()
    names = page.locator(".seat b:not(.so-far)").all_inner_texts()
    assert (names, len(set(names))) == (page.locator("#seats b").all_inner_texts(), 4)

    edit_json(output / "tournament.json", lambda t: t["matches"][0]["seats"][1].update(score=99))
    assert "seats[1].score is given as 99" in verify(output).problems[0]


def test_team_mates_share_a_place_and_change_partners(hold, output):
    outcome = hold(["ac", "bd"], 9, 5, 1, 0)
    partners = Counter(
        frozenset(seat.entrant for seat in each.seats[side::2])
        for each in outcome.matches
        for side in (0, 1)
    )
    assert (len(partners), set(partners.values())) == (6, {4})
    # Whoever has the 9 for a partner wins, so the others cannot be told apart.
    assert [(each.rank, each.wins) for each in outcome.ratings] == [(1, 12), *[(2, 4)] * 3]
    assert verify(output).verified


def test_a_cooperative_game_scores_entrants_with_each_other(hold, output, visit):
    outcome = hold(["ab"], 9, 5, 1, 10)
    scores = [(action(each), each.rating) for each in outcome.ratings]
    assert scores == [(9, 48), (5, 40), (1, 32), (10, -1)]
    assert outcome.score_matrix[0] == [None, 56, 40, None]
    assert verify(output) == outcome
    page = visit(output / "tournament.html")
    assert page.locator(".matrix tr").nth(1).inner_text().split()[3:] == ["56.00", "40.00"]


def test_pairs_warn_in_a_cooperative_game_and_a_table_must_be_known(hold, tmp_path):
    with pytest.warns(UserWarning, match="pass --table mixed"):
        hold(["ab"], 9, 5, table="Pairs")
    with pytest.raises(InputError, match="Did you mean 'mixed'"):
        hold(["ab"], 9, 5, table="mix")


def test_a_track_gives_the_teams_of_a_pettingzoo_game(tmp_path, make_package):
    track = tmp_path / "game.toml"
    text = """world = "pettingzoo"
        forfeit = -99
        tasks = {count = 1}
        options = {id = "pettingzoo.classic.rps_v2", seat_teams = [["player_0", "player_1"]]}"""
    arguments = {"track": track, "baselines": ["random"], "table": "mixed", "sandbox": "none"}
    packages = [make_package()]
    track.write_text(text)
    assert tiltyard.tournament(packages, output_dir=tmp_path / "one", **arguments).score_matrix
    track.write_text(text.replace("player_1", "player_9"))
    with pytest.raises(InputError, match="Put each of its seats into one: player_0, player_1"):
        tiltyard.tournament(packages, output_dir=tmp_path / "two", **arguments)


def test_a_seat_that_fails_is_charged_alone():
    lost = match(("a", 0, -1, "crashed"), ("c", 1, 9), ("b", 0, 2), ("d", 1, 9))
    assert [outcome_for(name, lost) for name in "abcd"] == ["lost", "not rated", "won", "won"]
    strengths = fit("abcd", [lost])
    assert strengths["a"].rating < 1500 == strengths["b"].rating < strengths["c"].rating
    assert Skills([lost]).strength("b") == Skills().strength("b")
    together = [match(("a", 0, -1, "crashed"), ("b", 0, 2)), match(("b", 0, 8), ("c", 0, 8))]
    scores, _ = cooperation("abc", together, (-1, 99))
    assert [scores[name].rating for name in "abc"] == [-1, 8, 8]


def test_a_draw_moves_a_ladders_ratings_towards_each_other():
    skills = Skills([match(("a", 0, 1), ("b", 1, 0))] * 5)
    before = [skills.strength(name).rating for name in "ab"]
    skills.add(match(("a", 0, 1), ("b", 1, 1)))
    assert before[0] > skills.strength("a").rating > skills.strength("b").rating > before[1]


@given(st.integers(2, 9), st.integers(3, 5), st.integers(1, 3), st.booleans(), st.integers(1, 40))
def test_every_draw_is_even_and_repeats(entrants, size, rounds, has_partners, least):
    keys, form = list(map(str, range(entrants))), Format(size, rounds, has_partners)
    whole = Counter(key for each in round_robin(keys, form) for key in each.keys)
    assert len(whole) == entrants
    assert len(set(whole.values())) == 1
    lineups = draw_lineups(keys, form, least, [])
    counts = Counter(key for each in lineups for key in each.keys)
    assert min(map(counts.__getitem__, keys)) >= min(least, whole["0"])
    assert draw_lineups(keys[::-1], form, least, lineups) == lineups
    assert entrants < size or all(len(set(each.keys)) == size for each in lineups)


def test_a_partial_draw_of_a_class_mixes_it():
    keys = [f"{number:02}" for number in range(40)]
    lineups = draw_lineups(keys, Format(4, 10), 5, [])
    meetings = Counter(frozenset(pair) for each in lineups for pair in combinations(each.keys, 2))
    assert (len(lineups) <= 53, max(meetings.values()) <= 2) == (True, True)


def test_a_ladder_finds_known_strengths_with_a_fifth_of_a_round_robin():
    simulation = runpy.run_path(Path(__file__).parents[2] / "benchmarks/ladder_accuracy.py")
    figures = simulation["measure"](300, 1980, random.Random(0))
    live_rank, live_cover, final_rank, final_cover, _ = figures
    assert min(live_rank, final_rank) > 0.95
    assert min(live_cover, final_cover) > 0.88
