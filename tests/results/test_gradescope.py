import json
import re
import subprocess
import sys

import pytest
import race_world

from tiltyard import InputError
from tiltyard.api.grading import evaluate_for_gradescope

SEED = "0x5eed5eed5eed5eed5eed5eed5eed5eed"
GRADING = "thresholds = [{score = 10, points = 40}, {score = 36, points = 100}]\n"


@pytest.fixture
def grade(tmp_path):
    def run(package, grading=None, top=""):
        (track := tmp_path / "race.toml").write_text(top + race_world.track("a", count=4))
        (scheme := tmp_path / "grading.toml").write_text(grading or "")
        usual = {"track": track, "sandbox": "none", "workers": 0, "playback": False}
        usual |= {"package": package, "output_dir": tmp_path / "run", "overwrite": True}
        evaluate_for_gradescope(tmp_path / "results.json", grading and scheme, **usual)
        return json.loads((tmp_path / "results.json").read_text())

    return run


def test_the_grade_is_the_most_points_reached_or_else_the_score(grade, make_package):
    results = grade(package := make_package("return 8"), GRADING + "baselines = {Random = 70}")
    assert results["score"] == 70
    assert [each["status"] for each in results["tests"]] == ["passed", "passed", "failed"]
    assert (results["leaderboard"], results["output_format"]) == (
        [{"name": "Score", "value": 32}],
        "text",
    )
    assert grade(package)["score"] == 32


def test_only_a_public_track_shows_a_traceback(grade, make_package):
    package = make_package("print('LEAK'); raise ValueError(f'LEAK {observation}')")
    assert "ValueError: LEAK" in grade(package)["output"]
    hidden = grade(package, top=f'hidden = true\nseed = "{SEED}"\n')
    assert "4 crashed" in hidden["output"]
    assert not re.search(f"LEAK|generated|{SEED[2:]}|{int(SEED, 16)}", json.dumps(hidden))


def test_a_fault_of_the_teachers_leaves_no_grade(grade, make_package, tmp_path):
    grade(package := make_package())
    for grading, message in [
        ("baselines = {radom = 1}", "Did you mean 'random'"),
        ("late_days = 1", "so remove late_days"),
    ]:
        with pytest.raises(InputError, match=message):
            grade(package, grading)
        assert not (tmp_path / "results.json").exists()


def test_a_package_that_cannot_start_gets_zero_and_the_cause(grade, make_package, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError):
        grade(tmp_path / "empty", GRADING)
    assert "policy.py" in json.loads((tmp_path / "results.json").read_text())["output"]
    flags = ["--track=race.toml", "--grading=grading.toml", "--gradescope=results/results.json"]
    line = [sys.executable, "-m", "tiltyard", "evaluate", "-p", make_package(top="import absent")]
    done = subprocess.run(
        [*line, *flags, "-oout", "--workers=0"], cwd=tmp_path, capture_output=True
    )
    results = json.loads((tmp_path / "results/results.json").read_text())
    assert (done.returncode, results["score"]) == (2, 0)
    assert "No module named 'absent'" in results["output"]
