"""The recipe that imitates strong branching, for a few steps, through to a verified result."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from quick import evaluate

TESTS = Path(__file__).parents[1]


@pytest.mark.skipif(
    not (find_spec("pyscipopt") and find_spec("torch")), reason="needs the extra milp, and torch"
)
@pytest.mark.slow
def test_the_imitator_learns_and_branches_in_the_sandbox(tmp_path):
    agent, recipe = tmp_path / "agent", TESTS.parent / "examples/milp/train.py"
    command = [sys.executable, recipe, agent, "--instances=2", "--max-work=25000", "--epochs=30"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-5000:]
    assert (agent / "curve.csv").read_text().split()[-1].startswith("30,")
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
