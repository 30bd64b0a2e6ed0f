"""The recipe that learns to build from frames: its teacher, its camera, and a few steps of it."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

from quick import evaluate
from tiltyard.worlds import builder

torch = pytest.importorskip("torch", reason="needs torch")

FOLDER = Path(__file__).parents[2] / "examples/builder-frames"
# Appended to the submission, so that an episode crashes if the judge gives it anything more.
CHECKS = """
import sys

class Policy(Policy):
    def act(self, observation):
        assert observation["dialog"] == observation["instruction"] == ""
        given = set(observation) - {"dialog", "instruction"}
        assert given == {"pov", "inventory", "compass", "target_grid"}
        assert "tiltyard" not in sys.modules
        return super().act(observation)

    def observe(self, reward, done, info):
        assert not reward and not info
"""


@pytest.fixture
def recipe(monkeypatch):
    """Import the recipe's modules, and forget them afterwards, as other examples share names."""
    names = ("policy", "teacher", "train")
    monkeypatch.syspath_prepend(FOLDER)
    for name in names:
        monkeypatch.delitem(sys.modules, name, raising=False)
    train = importlib.import_module("train")
    for name, value in {"NUM_ENVS": 2, "BATCH_SIZE": 2, "BUFFER_SIZE": 8}.items():
        monkeypatch.setattr(train, name, value)
    yield train
    for name in names:
        del sys.modules[name]


def follow_the_teacher(recipe, start, target):
    """Return the first environment's last observation, and its metrics."""
    task = builder.Task(dialog="", start=builder.to_grid(start), target=builder.to_grid(target))
    envs = recipe.make_envs([task])
    observations, info = envs.reset(seed=0)
    while "metrics" not in info:
        actions = sys.modules["policy"].ACTIONS[recipe.teach(observations)["action"]]
        observations, *_, info = envs.step(actions)
    return (
        {key: part[0] for key, part in each.items()} for each in (observations, info["metrics"])
    )


@pytest.mark.parametrize(
    ("start", "target"),
    [
        ([], [[5, -1, -5, "red"], [5, 0, -5, "red"], [-2, -1, 4, "blue"]]),
        ([[0, -1, 0, "red"], [0, 0, 0, "red"]], [[0, -1, 0, "red"]]),
        ([[1, -1, 2, "red"], [1, 0, 2, "blue"]], [[1, -1, 2, "green"], [1, 0, 2, "blue"]]),
    ],
    ids=["adds", "removes after a raised spawn", "recolours a covered block"],
)
def test_the_teacher_finishes(recipe, start, target):
    _, metrics = follow_the_teacher(recipe, start, target)
    assert metrics["f1_exact"] == 1


def test_a_cell_is_projected_to_the_pixel_that_shows_its_top(recipe):
    target = [[3, -1, -2, "red"], [3, 0, -2, "blue"], [4, -1, 1, "green"]]
    observation, _ = follow_the_teacher(recipe, [], target)
    places = sys.modules["policy"].project(torch.tensor(observation["agentPos"][None, :3]))
    places = (32 * (places + 1)).int().view(11, 11, -1, 2)
    for (x, y, z, _), colour in zip(target[1:], [(0, 162, 232), (34, 177, 76)], strict=True):
        column, row = places[x + 5, z + 5, y + 1]
        assert tuple(observation["pov"][row, column]) == colour


def test_training_ends_in_a_submission_that_gets_nothing_else(recipe, monkeypatch, tmp_path):
    agent, trained_on, make_envs = tmp_path / "agent", [], recipe.make_envs
    monkeypatch.setattr(recipe, "make_envs", lambda t: trained_on.extend(t) or make_envs(t))
    monkeypatch.setattr(recipe, "EPISODE_STEPS", 20)
    recipe.train(agent, steps=48, seed=0)
    assert (agent / "curve.csv").read_text().split()[-1].startswith("48,")

    torch.manual_seed(0)
    before, after = recipe.Network().state_dict(), torch.load(agent / "weights.pt")
    assert all(
        (after[name] - before[name]).abs().max() > 1e-3 for name in before if "weight" in name
    )

    unseen, validation = (
        builder.load_tasks(agent / f"{n}.jsonl") for n in ("unseen", "validation")
    )
    generated = builder.generate_tasks(500, seed=0, max_blocks=3)
    assert np.array_equal(*([(t.start, t.target) for t in each] for each in (unseen, generated)))
    splits = [
        {task.start.tobytes() + task.target.tobytes() for task in tasks}
        for tasks in (unseen, validation, trained_on)
    ]
    assert all(splits)
    assert len(set.union(*splits)) == sum(map(len, splits))

    policy = agent / "policy.py"
    policy.write_text(policy.read_text() + CHECKS)
    result = evaluate(package=agent, track=agent / "track.toml", limit=1, output_dir=tmp_path)
    assert (result.verified, result.statuses) == (True, {"ok": 1})
