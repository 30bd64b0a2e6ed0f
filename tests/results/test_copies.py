import json
import subprocess
import sys

import numpy as np
import pytest
import race_world
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from browsing import MARKUP, column
from quick import evaluate
from tiltyard import InputError
from tiltyard.results.copies import Likeness, Play


def hints(plays, references=()):
    """Each entrant plays five episodes alike. A play is a text of actions, whose sum it scores."""
    likeness = Likeness(list(plays), list(references))
    arrays = [np.array(list(text), np.uint32) for text in (*plays.values(), *references)]
    for episode in range(5):
        likeness.add(str(episode), [Play(each, each.sum()) for each in arrays])
    pairs = likeness.pairs(dict.fromkeys(plays))
    return {each.first + each.second: each.hint for each in pairs if each.hint}


def test_only_what_is_unusual_and_not_the_best_is_suspect():
    assert hints({"a": "1213", "b": "1213", "c": "9999"}) == {"ab": "same mistakes"}
    assert hints({"a": "9899", "b": "9899", "c": "1213"}) == {"ab": "same best play"}
    assert hints({"a": "1213", "b": "1213", "c": "9999"}, references=["1213"]) == {}
    assert hints({"a": "0000", "b": "0000", "c": "9999"}) == {}
    assert hints(dict.fromkeys("abcde", "1213") | {"f": "9999"}) == {}
    assert len(hints(dict.fromkeys("abcd", "1213") | {"e": "1214", "f": "9999"})) == 6
    assert hints({"a": "12130", "b": "12131", "c": "99999"}, references=["12132"]) == {}


def test_identical_files_get_a_hint_even_in_a_crowd():
    likeness = Likeness(list("abcde"), [])
    likeness.add("", [Play(np.array([1, 2], np.uint32), 0)] * 5)
    pairs = likeness.pairs(dict.fromkeys("abcde", "hash"))
    assert [each.hint for each in pairs] == ["same files"] * 10


@given(st.lists(st.lists(st.sampled_from([0, 1, 256]), max_size=4), min_size=2, max_size=6))
def test_alike_is_the_share_before_the_first_difference(plays):
    likeness = Likeness(["first"], list(map(str, range(1, len(plays)))))
    likeness.add("", [Play(np.array(each, np.uint32), 0) for each in plays])
    for other, share in zip(plays[1:], likeness.references()["first"].values(), strict=True):
        shared = max(
            n for n in range(len(other) + 1) if plays[0][:n] == other[:n] and n <= len(plays[0])
        )
        assert share == (shared / max(len(other), len(plays[0])) if plays[0] or other else 1)


def test_a_renamed_copy_is_shown_with_its_evidence(make_package, tmp_path, visit):
    (track := tmp_path / "race.toml").write_text(race_world.track("a", count=6))
    acts = {
        "author": "return (observation * 3 + 1) % 7",
        "copy": "seen = int(observation)\nreturn divmod(1 + seen + 2 * seen, 7)[1]",
        "rival": "return 7 + observation % 2",
    }
    for name, act in acts.items():
        evaluate(
            package=make_package(act, name=name),
            track=track,
            sandbox="none",
            output_dir=tmp_path / "runs" / name,
        )
    tiltyard.init(tmp_path / "kit", track=track)
    for name in ("lazy", "idle"):
        evaluate(
            package=tmp_path / "kit",
            track=track,
            sandbox="none",
            output_dir=tmp_path / "runs" / name,
        )
    evaluate(baseline="random", track=track, limit=2, output_dir=tmp_path / "runs" / MARKUP[9:37])
    with pytest.raises(InputError, match="pass --track"):
        tiltyard.copies(tmp_path / "runs", output_dir=tmp_path / "out")
    line = ["copies", tmp_path / "runs", "--track", track, "-o", tmp_path / "out", "--workers=0"]
    printed = subprocess.check_output([sys.executable, "-m", "tiltyard", *line], text=True)
    assert printed.splitlines()[1].split()[:5] == ["author", "copy", "100%", "same", "mistakes"]
    found = json.loads((tmp_path / "out/copies.json").read_text())
    assert [each["first"] for each in found["pairs"] if each["hint"]] == ["author"]
    assert found["references"]["lazy"]["starter kit"] == 1
    assert list(found["skipped"]) == [MARKUP[9:37]]
    page = visit(tmp_path / "out/copies.html")
    assert column(page, "Hint", "#pairs")[0] == "same mistakes"
    page.get_by_role("link", name="Watch both").click()
    page.get_by_role("button", name="Play", exact=True).wait_for()
    assert page.locator(".stage").count() == 2
