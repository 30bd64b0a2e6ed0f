import runpy
import sys

import numpy as np
import pytest

from quick import evaluate
from tiltyard import InputError
from tiltyard.worlds import builder
from tiltyard.worlds.builder.listener.agent import Listener

# The cell on the left of the centre, for a builder who looks at it from the south, west and so on.
LEFT = {0: (-1, 0), 90: (0, -1), 180: (1, 0), 270: (0, 1)}
CENTRE = [0, -1, 0, 3]


def turn(yaw, side="left", split="train", name=""):
    x, z = LEFT[yaw]
    sign = 1 if side == "left" else -1
    task = builder.Task(
        id=f"{yaw} {side} {name}",
        dialog=f"<Architect> now a blue one to the {side} of it {name}",
        start=builder.to_grid([CENTRE]),
        target=builder.to_grid([CENTRE, [sign * x, -1, sign * z, 1]]),
        split=split,
    )
    return task.with_context(builder_pose=[4 * z, 0, -4 * x, -15, yaw], last_edits=[CENTRE])


def seen(task):
    env = builder.BuilderEnv(task, action_space="blocks", vector_state=True, render=False)
    return env.reset()[0]


@pytest.mark.parametrize("yaw", LEFT)
@pytest.mark.parametrize("side", ["left", "right"])
def test_left_and_right_are_those_of_the_builder(yaw, side):
    task = turn(yaw, side)
    assert Listener()(seen(task)) == builder.edits_between(task.start, task.target)


def test_the_baseline_follows_real_dialogs(corpus, tmp_path):
    tasks = [task for task in corpus if task.split == "val"][::40]
    builder.save_tasks(tasks, path := tmp_path / "tasks.jsonl")
    result = evaluate(baseline="listener", track="builder-blocks", tasks=path, output_dir=tmp_path)
    assert {episode.status for episode in result.episodes} == {"ok"}
    assert result.metrics["f1_exact"] > 0.15


def test_the_command_fits_a_listener_on_the_train_split_alone(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    tasks = [turn(0, name=f"please {n}") for n in range(8)]
    tasks += [turn(0, split="test", name=f"secret {n}") for n in range(8)]
    builder.save_tasks(tasks, path := tmp_path / "tasks.jsonl")
    monkeypatch.setattr(sys, "argv", ["", str(path), str(tmp_path / "new.npz"), "--epochs=20"])
    runpy.run_module("tiltyard.worlds.builder.listener", run_name="__main__")
    with np.load(tmp_path / "new.npz") as saved:
        assert {"last:please", "last:secret"} & {*saved["vocabulary"]} == {"last:please"}
    assert Listener(tmp_path / "new.npz")(seen(turn(90))) == [(0, -1, -1, 1)]
    with pytest.raises(InputError, match=r"listener's weights from .*tasks\.jsonl"):
        Listener(path)


def test_it_says_what_it_needs():
    with pytest.raises(InputError, match="Use the track builder-blocks"):
        Listener()(builder.BuilderEnv(vector_state=True).reset()[0])
