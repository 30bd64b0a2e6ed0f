"""Nothing stored is believed: whatever the folder, its scores and ranks follow from its logs."""

import csv
import io
import json
import math
import random
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

import tiltyard
from forging import edit_json, elsewhere, rewrite
from quick import evaluate, verify
from tiltyard import InputError
from tiltyard.api import expectation, verification
from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.judge.episode.log import read_log
from tiltyard.results import Entries, Leaderboard, Result, Tournament

AUCTION = (Path(__file__).parents[1] / "plugin/auction.toml").read_text()
POLICY = """
class Policy:
    def __init__(self, *spaces): pass
    def act(self, observation): return min({}, observation[0])
"""
QUICK = {"sandbox": "none", "workers": 0}
rank = partial(tiltyard.leaderboard, workers=0)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("contest")
    text = AUCTION.replace("count = 3", "count = 2")
    (root / "auction.toml").write_text(f"hidden = true\nseed = '0x{'5' * 32}'\n{text}")
    for name, bid in {"ann": 1, "bob": 0, "cy": "1 +"}.items():
        (root / name).mkdir()
        (root / name / "policy.py").write_text(POLICY.format(bid))
    packages, track = [root / name for name in ("ann", "bob", "cy")], root / "auction.toml"
    tiltyard.evaluate_entrants(
        packages, track=track, output_dir=root / "runs", playback=False, **QUICK
    )
    tiltyard.tournament(packages, track=track, output_dir=root / "cup", **QUICK)
    rank(root / "runs", output_dir=root / "board")
    return root


@pytest.fixture
def contest(original, tmp_path):
    return shutil.copytree(original, tmp_path / "contest")


def standings(board):
    return [(each.run, each.rank, each.status) for each in board.standings]


def test_every_kind_of_folder_verifies_against_the_track_and_its_seal(contest):
    track = contest / "auction.toml"
    kinds = {"runs/ann": Result, "runs": Entries, "cup": Tournament, "board": Leaderboard}
    sealed = tiltyard.seal(track)
    for folder, kind in kinds.items():
        record = verify(contest / folder, track=track, track_hash=sealed)
        assert (type(record), record.verified, record.problems) == (kind, True, [])
        assert any("isolation" in key for key in record.claimed)
        assert not verify(contest / folder, track_hash="0" * 64).verified
    assert standings(record) == [("ann", 1, "judged"), ("bob", 2, "judged"), ("cy", None, "broken")]
    cup = verify(contest / "cup")
    assert cup.to_json() == (contest / "cup/output/tournament.json").read_bytes()
    assert cup.entrants["ann"].sha256 == record.standings[0].sha256
    assert cup.versions == verify(contest / "runs/ann").versions
    for table in ("runs/entrants.csv", "board/leaderboard.csv", "cup/output/tournament.csv"):
        assert cup.entrants["bob"].sha256 in (contest / table).read_text()
    for name in ("public.json", "public.html"):
        text = (contest / "cup/output" / name).read_text()
        assert sealed in text
        assert not any(secret in text for secret in ("generated-", "SyntaxError", "5" * 32))


def test_a_tournament_with_swapped_scores_and_empty_logs_is_played_again(contest):
    def swap(stored):
        for match in stored["matches"]:
            match["score"], match["opponent_score"] = match["opponent_score"], match["score"]

    output, honest = contest / "cup/output", verify(contest / "cup")
    edit_json(output / "tournament.json", swap)
    swapped = verify(output)
    assert "matches[0].score is given as" in swapped.problems[0]
    assert swapped.ratings == honest.ratings
    for log in output.glob("matches/*.tlog"):
        log.write_bytes(b"")
    assert (verify(output).verified, verify(output).ratings) == (False, [])
    again = tiltyard.tournament(
        [contest / "ann", contest / "bob"],
        track=contest / "auction.toml",
        output_dir=output.parent,
        **QUICK,
    )
    assert again.ratings == honest.ratings
    assert verify(output) == again


def test_a_lost_match_cannot_be_dropped_nor_two_names_swapped(contest):
    record = contest / "cup/output/tournament.json"
    honest = record.read_text()
    record.write_text(
        honest.replace('"ann"', '"x"').replace('"bob"', '"ann"').replace('"x"', '"bob"')
    )
    assert verify(record).ratings == []
    record.write_text(honest)
    for log in record.parent.glob("matches/*-generated-1.tlog"):
        log.unlink()
    edit_json(record, lambda stored: stored.update(matches=stored["matches"][:2]))
    edit_json(record.parent / "matches/bouts.json", list.pop)
    assert "the log is missing" in verify(record).problems[0]


def test_a_partial_draw_verifies_against_the_seal_of_all_tasks(auction, tmp_path):
    arguments = {"baselines": ["miser", "steady"], "matches_per_entrant": 2, "workers": 0}
    cup = tiltyard.tournament(track=auction, output_dir=tmp_path, **arguments)
    assert verify(tmp_path, track_hash=tiltyard.seal(auction)) == cup
    edit_json(tmp_path / "output/matches/tasks.json", list.reverse)
    assert "tasks.sha256" in verify(tmp_path).problems[0]


def test_a_relabelled_log_earns_no_rank(contest):
    def bid_more(header, steps, end):
        seat = list(header.choices).index(header.key.seat)
        actions = [
            [1 if at == seat else bid for at, bid in enumerate(each)] for each in steps.actions
        ]
        return [elsewhere(header), replace(steps, actions=actions), end]

    output = contest / "runs/bob/output"
    for log in output.glob("episodes/*.tlog"):
        rewrite(log, bid_more)
    edit_json(output / "result.json", lambda stored: stored["versions"].update(platform="another"))
    board = rank(contest / "runs", output_dir=contest / "strict")
    assert standings(board)[:2] == [("ann", 1, "judged"), ("bob", None, "inexact")]
    allowed = rank(contest / "runs", output_dir=contest / "lenient", allow_inexact=True)
    assert [(each.rank, each.verified) for each in allowed.standings[:2]] == [(1, True), (1, False)]
    assert (verify(contest / "strict").verified, verify(contest / "lenient").verified) == (
        True,
        False,
    )
    assert "bob: it drifted" in verify(contest / "board").problems[0]
    command = [sys.executable, "-m", "tiltyard", "verify", output]
    statuses = [
        subprocess.run(command + more, check=False).returncode for more in ([], ["--strict"])
    ]
    assert statuses == [0, 1]


def test_a_resume_keeps_only_logs_of_its_own_spec_and_entrant(contest):
    track, run = contest / "auction.toml", contest / "runs/bob"
    honest = verify(run)
    lenient = contest / "lenient/auction.toml"
    lenient.parent.mkdir()
    lenient.write_text(f"limits.episode_seconds = 999\n{track.read_text()}")
    evaluate(package=contest / "bob", track=lenient, output_dir=contest / "other", **QUICK)
    logs = sorted(run.glob("output/episodes/*.tlog"))
    before = [log.read_bytes() for log in logs]
    for log, source in zip(logs, ["runs/ann", "other"], strict=False):
        shutil.copy(contest / source / "output/episodes" / log.name, log)
    first, second = verify(run).problems
    assert "played by 'ann'" in first
    assert "played under other limits" in second
    assert evaluate(package=contest / "bob", track=track, output_dir=run, **QUICK) == honest
    assert [log.read_bytes() for log in logs] == before


def test_a_board_with_a_track_ranks_only_its_tasks_and_seed(auction, tmp_path):
    play = partial(evaluate, track=auction, baseline="steady")
    play(output_dir=tmp_path / "runs/honest")
    for name in ("lucky", "lucky too"):
        play(output_dir=tmp_path / "runs" / name, seed=99, limit=1)
    board = rank(tmp_path / "runs", track=auction, output_dir=tmp_path / "board")
    assert [each.rank for each in board.standings] == [1, None, None]
    assert "seed is not the track's" in board.standings[1].problem
    assert verify(tmp_path / "board").verified
    board = rank(tmp_path / "runs", track=auction, seed=99, limit=1, output_dir=tmp_path / "board")
    assert standings(board)[2] == ("honest", None, "not_comparable")


def test_a_raised_forfeit_gives_no_score(contest):
    output = contest / "runs/bob/output"
    edit_json(output / "result.json", lambda stored: stored["rules"].update(forfeit=1000))
    for log in sorted(output.glob("episodes/*.tlog")):
        log.unlink()
        assert math.isnan(verify(output).score)
    assert json.loads(verify(output).to_json())["score"] is None


@pytest.mark.parametrize(
    ("damage", "status"),
    [
        (lambda output: (output / "result.json").write_text("{"), "damaged"),
        (lambda output: (output / "result.json").unlink(), "damaged"),
        (lambda output: shutil.rmtree(output.parent), "damaged"),
        (lambda output: shutil.rmtree(output / "episodes"), "unverified"),
        (lambda output: (output / ".unfinished").touch(), "unfinished"),
        (
            lambda output: edit_json(output / "public.json", lambda r: r.update(score=9)),
            "unverified",
        ),
        (
            lambda output: edit_json(
                output / "result.json", lambda r: r["rules"].update(world="x")
            ),
            "damaged",
        ),
    ],
)
def test_a_bad_run_is_listed_with_its_cause_and_costs_no_other(contest, damage, status):
    damage(contest / "runs/ann/output")
    board = rank(contest / "runs", output_dir=contest / "new")
    assert standings(board) == [("bob", 1, "judged"), ("ann", None, status), ("cy", None, "broken")]
    assert all(each.problem for each in board.standings[1:])
    assert verify(contest / "new").verified
    for stale in ("runs", "board"):
        assert verify(contest / stale).problems[0].startswith("ann: ")


def test_a_copy_of_anothers_run_earns_no_rank(contest):
    shutil.rmtree(contest / "runs/bob/output")
    shutil.copytree(contest / "runs/ann/output", contest / "runs/bob/output")
    for _ in range(2):  # The second time, a late entrant has had the table written anew.
        board = rank(contest / "runs", output_dir=contest / "board")
        assert ("bob", None, "unverified") in standings(board)
        assert "played by other files than" in verify(contest / "runs").problems[0]
        shutil.copytree(contest / "ann", contest / "dee", dirs_exist_ok=True)
        evaluate(
            package=contest / "dee",
            track=contest / "auction.toml",
            output_dir=contest / "runs",
            sandbox="none",
        )


def test_a_winner_cannot_be_listed_as_broken(contest):
    for path in (contest / "runs").glob("entrants.*"):
        path.write_bytes(path.read_bytes().replace(b'"judged"', b'"broken"', 1))
    assert "status is given as 'broken'" in verify(contest / "runs").problems[0]


def test_a_huge_result_is_refused_unread(contest):
    with (contest / "runs/ann/output/result.json").open("r+b") as file:
        file.truncate(2_000_000_000)
    with pytest.raises(InputError, match="larger than the limit of 64 MB"):
        verify(contest / "runs/ann")


def changes(value, source):
    """Yield a value with each of its fields in turn changed, or taken out."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            less = value.copy()
            del less[key]
            yield less
            for changed in changes(value[key], source):
                other = value.copy()
                other[key] = changed
                yield other
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield value + source.choice([-1, 1])
        yield source.choice([value * 0, -(10**9), type(value)(2**62)])
    elif isinstance(value, str | bytes):
        yield value[:-1] if source.random() < 0.5 else value[::-1] + value[:1]
    else:
        yield source.choice([1, "x"])


def forgeries(path, source):
    """Write each change of a file in turn, and then the file as it was."""
    honest = path.read_bytes()
    if path.suffix == ".json":
        for changed in changes(json.loads(honest), source):
            yield path.write_text(json.dumps(changed))
    elif path.suffix == ".csv":
        for changed in changes(list(csv.reader(io.StringIO(honest.decode("utf-8-sig")))), source):
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows(changed)
            yield
    else:
        header, others = read_log(path.parent, path.name).open()
        for changed in changes(
            msgspec.to_builtins([header, *others], builtin_types=[bytes]), source
        ):
            path.write_bytes(honest)
            yield rewrite(path, lambda *_, records=changed: records)
    path.write_bytes(honest)


def scores_and_ranks(record):
    match record:
        case Result():
            return record.score, record.interval, [each.score for each in record.episodes]
        case Entries():
            return {
                each.entrant: scores_and_ranks(each.result)
                for each in record.entries
                if each.result
            }
        case Tournament():
            return record.ratings, record.win_matrix
    return [(each.run, each.rank, each.score) for each in record.standings if each.rank]


@pytest.mark.parametrize(
    ("folder", "patterns"),
    [
        ("runs/ann", ["runs/ann/output/*.json", "runs/ann/output/*/000001-*.tlog"]),
        ("runs", ["runs/entrants.*", "runs/cy/output/*.json"]),
        ("cup", ["cup/output/**/*.json", "cup/output/*.csv", "cup/output/*/*-000001-*.tlog"]),
        ("board", ["board/*.json", "board/*.csv", "runs/bob/output/result.json"]),
    ],
)
def test_any_changed_field_is_noticed_or_changes_no_score(contest, folder, patterns):
    source, noticed, harmless = random.Random(0), 0, 0
    files = [path for pattern in patterns for path in sorted(contest.glob(pattern))]
    assert len(files) >= len(patterns)
    # This is `verify`, on one judge for the thousands of calls.
    with judging(request := Request.of({"workers": 1})) as batch:
        check = expectation.Expectation(batch, request).plan_faults
        audit = partial(verification._audit_folder, contest / folder, batch, check, None)
        honest = scores_and_ranks(audit())
        for path in files:
            for _ in forgeries(path, source):
                try:
                    record = audit()
                except InputError:
                    record = None
                if record and record.verified:
                    assert scores_and_ranks(record) == honest, path.read_bytes()
                    harmless += 1
                else:
                    noticed += 1
    assert noticed > harmless / 2 > 0
