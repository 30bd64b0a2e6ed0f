"""The builder's and Atari's recipes, for a few steps, through to a verified result."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from loopback import run_on_loopback
from quick import evaluate

ROOT = Path(__file__).parents[2]


def train(world, folder, steps):
    """Run a recipe, and return the last row of its learning curve."""
    recipe = ROOT / "examples" / world / "train.py"
    run_on_loopback(sys.executable, recipe, folder, f"--steps={steps}")
    policy = folder / "policy.py"
    policy.write_text(f"import sys; sys.modules['tiltyard'] = None\n{policy.read_text()}")
    return [float(each) for each in (folder / "curve.csv").read_text().splitlines()[-1].split(",")]


@pytest.mark.skipif(not find_spec("stable_baselines3"), reason="needs the extra sb3")
@pytest.mark.slow
def test_the_builder_learns(tmp_path):
    agent = tmp_path / "agent"
    assert train("builder", agent, 98_304)[0] == 98_304
    tasks = agent / "unseen.jsonl"
    result = evaluate(
        package=agent, track="builder-oracle", tasks=tasks, limit=12, output_dir=tmp_path
    )
    assert result.verified
    assert {episode.status for episode in result.episodes} == {"ok"}
    assert result.metrics["f1_exact"] > 0.2, "a random agent gets about 0.01"


@pytest.mark.skipif(
    not (find_spec("tree") and find_spec("multi_agent_ale_py")),
    reason="needs the extras rllib and atari",
)
@pytest.mark.slow
def test_pong_self_play_ends_in_a_submission(tmp_path):
    agent = tmp_path / "agent"
    assert train("atari", agent, 256)[0] == 256
    result = evaluate(package=agent, track="atari-pong", limit=1, output_dir=tmp_path)
    assert result.verified
    assert [(each.seat, each.status) for each in result.episodes] == [
        ("first_0", "ok"),
        ("second_0", "ok"),
    ]
