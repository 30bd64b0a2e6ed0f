"""The builder against outputs recorded from the original environment."""

import gzip
import json
from functools import cache

import gymnasium
import numpy as np
import pytest
from PIL import Image

from tiltyard.core.jit import new_cursor
from tiltyard.worlds import builder
from tiltyard.worlds.builder.engine.drawing import draw_rows
from tiltyard.worlds.builder.engine.layout import RECORD
from tiltyard.worlds.states import columns_of

SPACES = {
    "walking": {},
    "walking_dict": {"discretize": False},
    "flying": {"action_space": "flying"},
}


@pytest.fixture
def reference(shared):
    return shared / "reference/builder"


@cache
def traces(reference, space):
    with gzip.open(reference / f"traces_{space}.json.gz") as file:
        return json.load(file)


def make_env(trace, space, rules):
    start, target = builder.to_grid(trace["start"]), builder.to_grid(trace["target"])
    options = trace["config"] | {"action_space": "walking"} | SPACES[space]
    task = builder.Task(dialog="", start=start, target=target)
    return gymnasium.make(
        "tiltyard/Builder-v0", tasks=task, rules=rules, render=False, vector_state=True, **options
    )


@pytest.mark.parametrize("space", SPACES)
def test_the_2022_rules_follow_every_trace(reference, space):
    episodes = traces(reference, space)
    assert len(episodes) == 41
    for trace in episodes:
        env = make_env(trace, space, "iglu-2022")
        observation, _ = env.reset()
        assert {key: observation[key].tolist() for key in trace["reset"]} == trace["reset"]
        state, grid = env.unwrapped.state, observation["grid"]
        changes = {step: change for step, *change in trace["changes"]}
        for step, action in enumerate(trace["actions"]):
            observation, reward, terminated, truncated, info = env.step(action)
            if step in changes:
                x, y, z, colour = changes[step]
                grid[y + 1, x + 5, z + 5] = colour
            yaw, pitch = trace["camera"][step]
            pose = [*trace["pos"][step], pitch, yaw]
            motion = [*state.position, state.pitch, state.yaw, columns_of(state)["rise"][0]]
            where = f"{trace['name']}, step {step}"
            assert np.abs(np.subtract(motion, [*pose, trace["vy"][step]])).max() < 1e-9, where
            assert np.abs(observation["agentPos"] - pose).max() < 1e-4, where
            assert observation["compass"] == np.float32(yaw - 180), where
            assert observation["inventory"].tolist() == trace["inventory"][step], where
            assert np.array_equal(observation["grid"], grid), where
            assert reward == trace["reward"][step], where
            assert (terminated or truncated) == trace["done"][step], where
            assert state.matched == trace["max_int"][step], where
            assert columns_of(state)["best_match"][0] == trace["max_int_fresh"][step], where
        assert np.array_equal(grid, builder.to_grid(trace["final"]))
        assert info["metrics"]["f1_iglu2022"] == trace["score"]["official_f1"]


@pytest.mark.parametrize("space", SPACES)
def test_the_default_rules_keep_the_physics(reference, space):
    compared = 0
    for trace in traces(reference, space):
        start = builder.to_grid(trace["start"])
        if start[:2, 5, 5].any() or min(trace["reset"]["inventory"]) < 0:
            continue
        env = make_env(trace, space, "tiltyard")
        env.reset()
        for action, position in zip(trace["actions"], trace["pos"], strict=True):
            _, _, terminated, _, _ = env.step(action)
            assert np.abs(env.unwrapped.state.position - position).max() < 1e-9
            compared += 1
            if terminated:
                break
    assert compared > 5000


def test_every_score_case(reference):
    cases = json.loads((reference / "scores.json").read_text())
    assert len(cases) == 200
    without_recolouring = 0
    for case in cases:
        start, target, final = (builder.to_grid(case[key]) for key in ("start", "target", "final"))
        score = builder.score(start, target, final)
        assert score.f1_iglu2022 == case["official_f1"]
        if case["kind"] == "perfect":
            assert score[:4] == (1, 1, 1, 1)
        recoloured = any(
            ((start > 0) & (grid > 0) & (grid != start)).any() for grid in (target, final)
        )
        if not recoloured and case["target_size"] and case["built_size"]:
            without_recolouring += 1
            assert score.recall == case["max_int"] / case["target_size"]
            assert score.precision == case["max_int"] / case["built_size"]
            assert score.f1_exact == 2 * case["fixed_int"] / (
                case["target_size"] + case["built_size"]
            )
    assert without_recolouring > 80


def test_every_frame(reference):
    frames = json.loads((reference / "frames/frames.json").read_text())
    assert len(frames) == 12
    for frame in frames:
        records = np.zeros(1, RECORD)
        records["x"], records["y"], records["z"] = frame["pos"]
        records["yaw"], records["pitch"] = frame["camera"]
        records["grid"] = builder.to_grid(frame["blocks"])
        drawn = np.zeros((1, frame["size"], frame["size"], 3), np.uint8)
        draw_rows(records, drawn, new_cursor())
        with Image.open(reference / "frames" / frame["file"]) as image:
            expected = np.asarray(image.convert("RGB"), int)
        share = (np.abs(drawn[0] - expected) <= 12).all(axis=-1).mean()
        assert share >= 0.98, frame["file"]


def test_perfect_builds_of_the_real_tasks(iglu_tasks):
    scores = [builder.score(task.start, task.target, task.target) for task in iglu_tasks]
    assert {score[:4] for score in scores} == {(1, 1, 1, 1)}
    official = np.array([score.f1_iglu2022 for score in scores])
    cells = [np.count_nonzero(task.start != task.target) for task in iglu_tasks]
    assert ((official < 0.999).sum(), (official == 0).sum()) == (132, 92)
    assert np.average(official, weights=cells) == pytest.approx(0.974, abs=5e-4)
