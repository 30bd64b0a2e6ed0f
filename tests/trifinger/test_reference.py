"""Against what the challenge's 2021 simulator gave."""

import json

import numpy as np
import pytest

from tiltyard import InputError
from tiltyard.worlds import trifinger


def test_a_seed_gives_the_challenges_goals(reference):
    cases = np.load(reference / "goals.npz")
    random = np.random.RandomState(cases["seed"])
    drawn = [trifinger.sample_trajectory(random) for _ in cases["positions"]]
    assert all([goal.start for goal in each] == cases["times"].tolist() for each in drawn)
    positions = [[goal.position for goal in each] for each in drawn]
    np.testing.assert_allclose(positions, cases["positions"], rtol=0, atol=1e-16)
    env = trifinger.TriFingerEnv()
    assert [env.reset(seed=seed)[1]["trajectory"] for seed in (int(cases["seed"]), None)] == drawn[
        :2
    ]


def test_rewards(reference):
    cases = json.loads((reference / "reward_cases.json").read_text())
    trajectories = list(map(trifinger.validate_trajectory, cases["trajectories"]))
    for case in cases["cases"]:
        goal = trifinger.active_goal(trajectories[case["trajectory"]], case["t"])
        found = trifinger.goal_reward(case["position"], goal.position)
        assert found == pytest.approx(case["reward"], abs=1e-15)


def test_validation(reference):
    for case in json.loads((reference / "reward_cases.json").read_text())["validation"]:
        if case["valid"]:
            found = trifinger.validate_trajectory(case["trajectory"])
            assert json.loads(json.dumps(found)) == case["trajectory"]
        else:
            with pytest.raises(InputError):
                trifinger.validate_trajectory(case["trajectory"])


def test_kinematics(reference):
    cases = np.load(reference / "fk.npz")
    found = trifinger.forward_kinematics(cases["q"])
    np.testing.assert_allclose(found, cases["tips"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(trifinger.inverse_kinematics(cases["tips"]), cases["q"], atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "hold",
        "position_noise",
        "position_sine",
        "position_steps",
        "torque_and_position",
        "torque_sine",
    ],
)
def test_free_space_paths(reference, name):
    cases = np.load(reference / "free_space.npz")
    env = trifinger.TriFingerEnv(action_type="recorded")
    observation, _ = env.reset(seed=0)
    path = []
    for torque, position in zip(
        cases[f"{name}.cmd_torque"], cases[f"{name}.cmd_position"], strict=True
    ):
        path.append(observation["robot_observation"]["position"])
        action = {
            "torque": torque,
            "position": np.nan_to_num(position),
            "position_control": ~np.isnan(position),
            "single_precision": [0],
        }
        observation, *_ = env.step(action)
    errors = path - cases[f"{name}.q"]
    assert abs(errors).max() < 0.02
    assert np.sqrt((errors**2).mean()) < 0.003


def test_doing_nothing_scores_as_it_did(reference):
    case = json.loads((reference / "logs.json").read_text())[-1]
    env = trifinger.TriFingerEnv(case["trajectory"], step_size=120_000)
    _, reward, *_ = env.step(env.reset()[0]["action"])
    assert reward == pytest.approx(case["replay_reward"], rel=2e-4)


def test_the_recorded_actions_pick_up_the_cube_here_too(reference):
    carry = np.load(reference / "carry_full.npz")
    env = trifinger.TriFingerEnv(str(carry["trajectory"]), step_size=20)
    env.reset()
    path = []
    for action in carry["cmd_position"][:400]:
        path.append(env.state.cube_position.copy())
        env.step(action)
    assert path[-1][2] > 0.06
    assert np.linalg.norm(path[::5] - carry["cube_position"][:80], axis=1).max() < 0.01
