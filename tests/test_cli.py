import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from tiltyard import doctor


@pytest.fixture
def tiltyard(tmp_path):
    def run(*arguments, status=0):
        command = [sys.executable, "-m", "tiltyard", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_demo_then_verify_then_rescore(tiltyard, tmp_path):
    assert "Score 1.0000" in " ".join(tiltyard("demo", "--output-dir", "run").stdout.split())
    assert (
        tiltyard("verify", "run", "--json").stdout
        == (tmp_path / "run/output/result.json").read_text()
    )
    rescored = json.loads(tiltyard("rescore", "run", "--reward", "-Completion()", "--json").stdout)
    assert rescored["mean"] == -1
    (tmp_path / "run/output/episodes/000003-generated-3.tlog").write_bytes(b"")
    assert "000003-generated-3.tlog" in tiltyard("verify", "run", status=1).stderr


def test_a_policys_failure_is_a_result_and_its_words_stay_text(tiltyard, tmp_path):
    tiltyard("init", "mine", "--track", "builder")
    with (tmp_path / "mine/policy.py").open("a") as policy:
        policy.write("def fail(*_): print('noise'); raise ValueError('[/bold]\\x1b[2J')\n")
        policy.write("Policy.act = fail\n")
    (tmp_path / "mine/submission.toml").write_text('name = "[red]\\u001b]0;title"')
    command = ["evaluate", "-p", "mine", "--track", "builder", "--limit", "2", "--sandbox", "none"]
    shown = tiltyard(*command, "-o", "a").stdout
    assert "2 crashed" in shown
    assert "ValueError: [/bold]\\x1b[2J" in shown
    assert "[red]\\x1b]0;title" in shown
    assert json.loads(tiltyard(*command, "-o", "b", "--json").stdout)["score"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate --baseline idle --track none.toml -o run", "none.toml: cannot be read"),
        ("evaluate --baseline idle --track builder --limit many -o run", "many"),
        ("verify nowhere", "nowhere: no such run"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback(tiltyard, arguments, message):
    done = tiltyard(*arguments.split(), status=2)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert done.stdout == ""


def test_an_organisers_commands(judge, tiltyard, tmp_path):
    for name in ("idle", "oracle"):
        result = judge(baseline=name, track="builder-oracle", limit=12, output_dir=tmp_path / name)
    assert (
        tiltyard("seal", "--track=builder-oracle", "--limit=12").stdout.strip() == result.track_hash
    )
    assert tiltyard("compare", "idle", "oracle").stdout.endswith("B is better.\n")
    ranked = tiltyard("leaderboard", "idle", "oracle", "-o", "board", "--workers=0").stdout
    assert ranked.splitlines()[1].split()[:3] == ["1", "oracle", "1.0000"]
    assert tiltyard("export", "idle", "--csv", "idle.csv").stdout == "Wrote idle.csv\n"


def test_tracks_and_worlds_are_listed(tiltyard):
    assert "iglu-2022" in tiltyard("tracks").stdout
    diagnosis = json.loads(tiltyard("doctor", "--json").stdout)
    assert diagnosis["versions"]["numpy"] == version("numpy")
    assert diagnosis["worlds"]["builder"] is None
    assert list(diagnosis["sandboxes"]) == ["bubblewrap", "landlock", "apptainer"]


def test_doctor_warns_of_more_workers_than_cores(tiltyard):
    cores = json.loads(tiltyard("doctor", "--json").stdout)["cores"]
    assert "warning" not in tiltyard("doctor", f"--workers={cores}").stdout
    assert f"Use --workers {cores}" in tiltyard("doctor", f"--workers={cores + 1}").stdout


def test_doctor_says_that_pettingzoo_is_missing(monkeypatch):
    def without_pettingzoo(name):
        return version("absent-pettingzoo" if name == "pettingzoo" else name)

    monkeypatch.setattr("tiltyard.results.diagnosis.installed_version", without_pettingzoo)
    assert 'pip install ".[pettingzoo]"' in doctor().worlds["pettingzoo"]
