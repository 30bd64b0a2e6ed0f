"""The TriFinger's recipes, for a few steps, through to a verified result."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from quick import evaluate

ROOT = Path(__file__).parents[2]


def test_tuning_ends_in_a_submission_that_carries_the_cube(tmp_path, monkeypatch):
    pytest.importorskip("mujoco", reason="needs the extra trifinger")
    agent, track = tmp_path / "agent", ROOT / "tests/trifinger/short.toml"
    brief = ["--generations=2", "--population=4", "--goals=1"]
    monkeypatch.setattr(sys, "argv", ["train.py", str(agent), *brief])
    runpy.run_path(str(ROOT / "examples/trifinger/train.py"), run_name="__main__")
    assert len((agent / "curve.csv").read_text().splitlines()) == 3
    policy = agent / "policy.py"
    policy.write_text(f"import sys; sys.modules['tiltyard'] = None\n{policy.read_text()}")
    tuned = evaluate(package=agent, track=track, output_dir=tmp_path / "tuned")
    assert tuned.verified
    assert [episode.status for episode in tuned.episodes] == ["ok", "ok"]
    grasp, idle = (
        evaluate(baseline=name, track=track, output_dir=tmp_path / name)
        for name in ("grasp", "idle")
    )
    assert grasp.score != tuned.score > idle.score


@pytest.mark.slow
def test_reaching_is_learnt_from_nothing(tmp_path):
    pytest.importorskip("mujoco", reason="needs the extra trifinger")
    pytest.importorskip("stable_baselines3", reason="needs the extra sb3")
    script, agent = ROOT / "examples/trifinger-reach/train.py", tmp_path / "agent"
    subprocess.run([sys.executable, script, agent, "--steps=100000"], check=True)
    result = evaluate(package=agent, track="trifinger-reach", limit=10, output_dir=tmp_path / "run")
    assert result.verified
    assert sum(episode.metrics["success"] for episode in result.episodes) >= 8
