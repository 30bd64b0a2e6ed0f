"""The builder's and Atari's recipes, for a few steps, through to a verified result."""

import runpy
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from loopback import run_on_loopback
from quick import evaluate

ROOT = Path(__file__).parents[2]


def train(world, folder, steps, *flags):
    """Run a recipe, and return the last row of its learning curve."""
    recipe = ROOT / "examples" / world / "train.py"
    run_on_loopback(sys.executable, recipe, folder, f"--steps={steps}", *flags)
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
    not (find_spec("torch") and find_spec("multi_agent_ale_py")),
    reason="needs torch and the extra atari",
)
@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["state", "pixels"])
def test_pong_self_play_ends_in_a_submission(tmp_path, recipe):
    agent = tmp_path / "agent"
    assert train("atari", agent, 2048, f"--recipe={recipe}")[0] == 2048
    result = evaluate(package=agent, track="atari-pong", limit=1, output_dir=tmp_path)
    assert result.verified
    assert [(each.seat, each.status) for each in result.episodes] == [
        ("first_0", "ok"),
        ("second_0", "ok"),
    ]


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
@pytest.mark.slow
@pytest.mark.parametrize(("seen", "trained_on"), [((7,), (14,)), ((4, 84, 84), (4, 42, 42))])
def test_the_pong_submission_chooses_as_its_network_does(tmp_path, seen, trained_on):
    import torch

    folder = ROOT / "examples/atari"
    torch.manual_seed(0)
    network = runpy.run_path(folder / "ppo.py")["Network"](255 * torch.rand(8, *trained_on), 6)
    network.save(tmp_path / "weights.npz")
    policy = runpy.run_path(shutil.copy(folder / "policy.py", tmp_path))["Policy"](None, None)
    chosen = set()
    for observation in 255 * torch.rand(30, *seen):
        policy.reset(0, "first_0")
        given = observation.repeat(2) if len(seen) == 1 else torch.nn.AvgPool2d(2)(observation)
        chosen.add(action := policy.act(observation.numpy()))
        assert action == network(given[None])[0].logits.argmax()
    assert len(chosen) > 1
