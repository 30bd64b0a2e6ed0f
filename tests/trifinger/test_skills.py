import json
import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tiltyard
from tiltyard import InputError
from tiltyard.core.track import load_track
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger import TriFingerEnv
from tiltyard.worlds.trifinger.world import TriFingerWorld

START = np.tile(np.float32((0, 0.9, -1.7)), 3)
TIPS = trifinger.forward_kinematics(START)
# A quarter turn about the vertical.
QUARTER = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize(("name", "size"), [("Reach", 9), ("Push", 3), ("Lift", 7)])
def test_each_id_is_its_track_with_flat_observations(name, size):
    env = gymnasium.make(f"tiltyard/TriFinger{name}-v0").unwrapped
    check_env(env, skip_render_check=True)
    shapes = {key: part.shape for key, part in env.observation_space.items()}
    assert shapes == {"achieved_goal": (size,), "desired_goal": (size,), "observation": (34,)}
    track = load_track(f"trifinger-{name.lower()}")
    assert track.world.options_with({"flat_observations": True}) == env._options
    assert track.rules.forfeit == -env._options.episode_length


def test_the_flat_observation_is_the_nested_one_in_order():
    seen = []
    for flat in (False, True):
        env = TriFingerEnv(skill="lift", step_size=150, flat_observations=flat)
        env.reset(seed=0)
        seen.append(env.step(np.float32((0.55, 0.45, -1.35) * 3))[0])
    nested, flat = seen
    robot, cube = nested["robot_observation"], nested["object_observation"]
    pose = [*cube["position"], *cube["orientation"]]
    expected = [*robot["position"], *robot["velocity"], *robot["torque"], *pose]
    assert flat["observation"].tolist() == expected
    assert flat["achieved_goal"].tolist() == pose


@pytest.mark.parametrize(
    ("skill", "goal", "reward", "metrics"),
    [
        ("push", [0.03, 0.04, 0.0335], -0.05 / 0.39, {"horizontal_distance": 0.05, "success": 0}),
        ("push", [0.019, 0, 0.0325], -0.019 / 0.39, {"horizontal_distance": 0.019, "success": 1}),
        (
            "lift",
            [0.039, 0, 0.0625, *QUARTER],
            -((0.1 + 0.3) / 2 + 0.5) / 2,
            {
                "horizontal_distance": 0.039,
                "vertical_distance": 0.03,
                "angle": math.pi / 2,
                "success": 0,
            },
        ),
    ],
)
def test_the_cubes_rewards_and_metrics(skill, goal, reward, metrics):
    for sparse, expected in ((False, reward), (True, metrics["success"] - 1)):
        env = TriFingerEnv([[0, goal]], skill=skill, sparse=sparse, step_size=9, episode_length=9)
        env.reset()
        _, paid, _, _, info = env.step(START)
        assert paid == info["score"] == pytest.approx(9 * expected)
        assert info["metrics"] == pytest.approx(metrics)
        assert info["is_success"] == metrics["success"]
    assert TriFingerWorld({"skill": skill}).forfeit_metrics.keys() == metrics.keys()


def test_the_angle_is_that_of_the_turn_between_two_poses():
    env, random = TriFingerEnv(skill="lift"), np.random.default_rng(0)
    first, second = random.normal(size=(2, 50, 4))
    cosines = (
        (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)
    )
    rewards = env.compute_reward(*(np.pad(each, ((0, 0), (3, 0))) for each in (first, second)))
    np.testing.assert_allclose(-2 * np.pi * rewards, 2 * np.arccos(abs(cosines)))


def test_a_reach_pays_for_the_tips_at_its_end_and_the_goal_at_its_start():
    first, second = (TIPS - (0, 0, 0.03)).ravel(), (TIPS + np.array((0, 0, 0.03))).ravel()
    env = TriFingerEnv([[0, first], [30, second]], skill="reach", step_size=20)
    observation, _ = env.reset()
    for goal in (first, first, second):
        assert np.array_equal(observation["desired_goal"], goal)
        observation, paid, *_ = env.step(np.float32((0.3, 0.7, -1.2, 0, 1.1, -2, -0.2, 0.9, -1.7)))
        tips = trifinger.forward_kinematics(observation["robot_observation"]["position"])
        np.testing.assert_allclose(observation["achieved_goal"], tips.ravel(), rtol=0, atol=1e-15)
        distance = np.linalg.norm(tips - goal.reshape(3, 3), axis=1).mean()
        assert paid == pytest.approx(-20 * distance / 0.39)


@pytest.mark.parametrize("skill", ["reach", "push", "lift"])
def test_drawn_goals_are_valid_and_survive_a_file_and_a_log(skill, tmp_path):
    world = TriFingerWorld({"skill": skill})
    tasks = [world.generate_task(seed, f"trajectory-{seed:02}") for seed in range(150)]
    lines = [json.dumps(task.trajectory) for task in tasks]
    (tmp_path / "goals.JSONL").write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    assert world.load_tasks(tmp_path / "goals.JSONL", None) == tasks
    assert world.decode_task(world.encode_task(tasks[0])) == tasks[0]
    space = world.spaces("agent", {}).observation["desired_goal"]
    assert all(np.array(task.trajectory[0].position) in space for task in tasks)
    assert len(set(lines)) == 150


@pytest.mark.parametrize(
    ("skill", "goals", "message"),
    [
        ("reach", [[0, [0, 0, 0.05]]], r"must be \[start, \[x, y, z, x, y, z, x, y, z\]\]"),
        ("reach", [[0, TIPS[[0, 0, 2]].ravel() * 2]], "finger 0 cannot reach"),
        ("reach", [[t, TIPS.ravel()] for t in range(481)], "The limit is 480"),
        ("push", [[0, [0, 0, 0.05]]], "z is 0.05, but must be from 0.0325 to 0.0335"),
        ("lift", [[0, [0, 0, 0.05, 0, 0, 0, 2]]], "has the length 2, but must have 1"),
        ("lift", [], r"a list such as \[\[0, \[x, y, z, qx"),
        ("throw", None, "throw"),
    ],
)
def test_a_bad_goal_is_refused(skill, goals, message):
    with pytest.raises(InputError, match=message):
        TriFingerEnv(goals, skill=skill)


def test_a_submission_cannot_choose_its_skill():
    track = {"world": "trifinger", "tasks": {"count": 1}, "choices": {"skill": ["carry", "push"]}}
    with pytest.raises(InputError, match="skill decides the score"):
        tiltyard.make_env(track, options={"skill": "push"})


@pytest.mark.parametrize(
    ("skill", "baseline", "millimetres"), [("reach", "kinematics", 1), ("push", "planner", 3)]
)
def test_the_baseline_reaches_the_goal(skill, baseline, millimetres):
    track = load_track(f"trifinger-{skill}")
    world, baseline = track.world, track.world.baselines[baseline]
    choices = track.choose_for(baseline, {})
    episode = world.start(world.generate_task(0, "task"), 0, {"agent": choices})
    policy = baseline.policy(*world.spaces("agent", choices))
    assert episode.outcome("agent").metrics["success"] == 0
    while episode.time_index < 1000:
        episode.step({"agent": policy.act(episode.observe("agent"))})
    assert episode.outcome("agent").metrics["success"] == 1
    assert max(episode.panels("agent").charts["Distance to the goal (mm)"].values()) < millimetres
