"""The recipe that imitates strong branching, for a few steps, through to a verified result."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from quick import evaluate

TESTS = Path(__file__).parents[1]


def run(script, *arguments):
    command = [sys.executable, TESTS.parent / "examples/milp" / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout


@pytest.mark.skipif(
    not (find_spec("pyscipopt") and find_spec("torch")), reason="needs the extra milp, and torch"
)
def test_the_imitator_resumes_learns_and_branches_in_the_sandbox(tmp_path):
    samples, agent = tmp_path / "samples", tmp_path / "agent"
    small = samples, "--rows=200", "--columns=200", "--max-work=6000", "--expert-share=1"
    run("collect.py", *small, "--instances=2")
    kept = {path: path.stat().st_mtime_ns for path in samples.iterdir()}
    (samples / "000002.part").write_text("as an interruption leaves it")
    run("collect.py", *small, "--instances=4")
    assert sorted(path.name for path in samples.iterdir()) == [f"00000{i}.npz" for i in range(4)]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    run("train.py", samples, agent, "--epochs=20")
    assert (agent / "curve.csv").read_text().split()[-1].startswith("20,")
    policy = agent / "policy.py"
    policy.write_text(f"import sys; sys.modules['tiltyard'] = None\n{policy.read_text()}")
    track = TESTS / "milp/tracks/branching.toml"
    learned, random = (
        evaluate(**who, track=track, seed=6, output_dir=tmp_path / name)
        for name, who in {"run": {"package": agent}, "random": {"baseline": "random"}}.items()
    )
    assert (learned.verified, learned.statuses) == (True, {"ok": 3})
    assert learned.isolation != "none"
    assert learned.metrics["solved"] == 1
    assert learned.metrics["nodes"] < random.metrics["nodes"]
