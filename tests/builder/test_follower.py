import runpy
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quick import evaluate
from tiltyard import InputError
from tiltyard.worlds import builder
from tiltyard.worlds.builder.follower import Follower, Predictor, Vision
from tiltyard.worlds.builder.follower.prediction import WEIGHTS

RED_TOWER = [[-2, y, 1, "red"] for y in (-1, 0, 1)]
BLUE_ROW = [[x, -1, 3, "blue"] for x in (0, 1, 2)]
SCENE = builder.to_grid(RED_TOWER + BLUE_ROW)
PREDICT = Predictor()


def predicted(instruction, grid=SCENE, predict=PREDICT):
    edits = predict({"instruction": instruction, "grid": grid})
    return sorted([x, y, z, builder.COLOURS[colour]] for x, y, z, colour in edits)


def final_grid(start, edits):
    grid = start.copy()
    for x, y, z, colour in edits:
        grid[y + 1, x + 5, z + 5] = colour
    return grid


def mean_f1(predict, tasks):
    edits = (predict({"instruction": task.instruction, "grid": task.start}) for task in tasks)
    scores = [
        builder.score(task.start, task.target, final_grid(task.start, each)).f1
        for task, each in zip(tasks, edits, strict=True)
    ]
    return np.average(scores, weights=[task.weight for task in tasks])


@pytest.mark.parametrize(
    ("instruction", "edits"),
    [
        ("Destroy all the blue boxes.", [[*block[:3], "empty"] for block in BLUE_ROW]),
        ("REPLACE THE RED BLOCKS WITH GREEN ONES", [[*block[:3], "green"] for block in RED_TOWER]),
        ("Remove the east-most blue block.", [[2, -1, 3, "empty"]]),
        ("Facing south, remove the leftmost blue block.", [[2, -1, 3, "empty"]]),
        (
            "Put 2 yellow blocks in a column in the NW corner",
            [[-5, y, -5, "yellow"] for y in (-1, 0)],
        ),
        (
            "Break the highest red block and place a purple block on top of each blue block.",
            [[-2, 1, 1, "empty"], *([x, 0, 3, "purple"] for x in (0, 1, 2))],
        ),
        ("", []),
        ("Thanks, that looks great!", []),
    ],
)
def test_it_predicts_what_plain_instructions_ask(instruction, edits):
    assert predicted(instruction) == edits


@pytest.mark.parametrize("seen", [{"instruction": "Stop"}, {"grid": SCENE, "instruction": [1, 2]}])
def test_the_predictor_says_what_it_needs(seen):
    with pytest.raises(InputError, match="needs the grid, and the instruction as text"):
        PREDICT(seen)


WORDS = (
    "place destroy replace a 0 3 999 ² the red blues and with top west most facing x square . \n é"
)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=25), st.sampled_from([0, 0.05, 1]))
def test_any_words_on_any_grid_give_edits_that_change_it(words, density):
    generator = np.random.default_rng(len(words))
    grid = generator.integers(1, 7, SCENE.shape) * (generator.random(SCENE.shape) < density)
    edits = PREDICT({"instruction": " ".join(words), "grid": grid})
    assert (final_grid(grid, edits) != grid).sum() == len(edits)


def test_the_shipped_ranker_is_small_and_follows_real_instructions(iglu_tasks):
    assert WEIGHTS.stat().st_size < 1_000_000
    assert mean_f1(PREDICT, [task for task in iglu_tasks if task.split == "val"][::2]) > 0.7


def test_the_command_fits_a_ranker_on_the_train_split_alone(tmp_path, monkeypatch):
    def task(word, split, colour):
        gone = builder.to_grid(RED_TOWER if colour == "blue" else BLUE_ROW)
        name = f"{word} {colour} {len(tasks)}"
        dialog = f"Remove {word} {colour}."
        return builder.Task(id=name, dialog=dialog, start=SCENE, target=gone, split=split)

    tasks = []
    for word, split in (("zap", "train"), ("secret", "test")):
        for colour in ("red", "blue") * 20:
            tasks.append(task(word, split, colour))
    builder.save_tasks(tasks, tmp_path / "tasks.jsonl")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "tasks.jsonl"), str(tmp_path / "new.npz")])
    runpy.run_module("tiltyard.worlds.builder.follower", run_name="__main__")
    assert mean_f1(Predictor(tmp_path / "new.npz"), tasks[:2]) == 1
    with np.load(tmp_path / "new.npz") as saved:
        assert {"zap", "secret"} & {*saved["vocabulary"]} == {"zap"}
    with pytest.raises(InputError, match=r"ranker's weights from .*tasks\.jsonl"):
        Predictor(tmp_path / "tasks.jsonl")


@pytest.mark.parametrize("rules", ["tiltyard", "iglu-2022"])
@pytest.mark.parametrize("seed", [0, 3])
def test_vision_knows_the_grid_and_the_pose_though_blocks_are_in_its_way(rules, seed):
    generator = np.random.default_rng(seed)
    start = generator.integers(1, 7, SCENE.shape) * (generator.random(SCENE.shape) < 0.05)
    start[:2, 5, 5], start[:5, 3:8, 6] = 1, 2  # On the spawn, and a wall at its back.
    edits = [[0, 5, -3, 3], [0, 1, 1, 0]]
    task = builder.Task(dialog="", start=start, target=final_grid(start, edits))
    env = builder.BuilderEnv(
        task, rules=rules, action_space="flying", vector_state=True, max_steps=500
    )
    truth, info = env.reset()

    def predict(seen):
        assert np.array_equal(seen["grid"], start)
        assert seen["agentPos"][:4] == pytest.approx(truth["agentPos"][:4], abs=1e-4)
        return edits

    vision = Vision(env.action_space)
    follower = Follower(env.observation_space, env.action_space, perceive=vision, predict=predict)
    while "metrics" not in info:
        truth, *_, info = env.step(follower.act({key: truth[key] for key in ("pov", "inventory")}))
    assert info["metrics"]["recall"] == 1


@pytest.mark.parametrize("track", ["builder", "builder-state"])
def test_the_baseline_builds_from_words(tmp_path, track):
    green = [[-2, y, 1, "green"] for y in (2, 3)]
    dialog = "<Architect> Stack two green blocks on top of the red column. Remove the blue blocks."
    task = builder.Task(dialog=dialog, start=SCENE, target=builder.to_grid(RED_TOWER + green))
    builder.save_tasks([task], tmp_path / "task.jsonl")
    result = evaluate(
        baseline="follower", track=track, tasks=tmp_path / "task.jsonl", output_dir=tmp_path
    )
    assert (result.verified, result.metrics["f1_exact"]) == (True, 1)


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"action_space": "walking"}, 'set action_space = "flying"'),
        ({"render": False}, "render=True or vector_state=True"),
        ({"text_form": "counts"}, 'text_form="text"'),
    ],
)
def test_an_environment_that_it_cannot_play_is_refused_with_the_fix(options, fix):
    env = builder.BuilderEnv(**{"action_space": "flying", **options})
    with pytest.raises(InputError, match=fix):
        Follower(env.observation_space, env.action_space)
