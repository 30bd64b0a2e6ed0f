import subprocess
import sys

import numpy as np
import pytest

from tiltyard import InputError
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.model import standard_model
from tiltyard.worlds.trifinger.portable.dynamics import Fingers
from tiltyard.worlds.trifinger.portable.forces import least_squares


def play(goals, milliseconds, meddle=lambda env: None, **options):
    env = trifinger.TriFingerEnv(goals, action_type="torque", step_size=5, **options)
    policy = trifinger.Planner(env.observation_space, env.action_space)
    observation, info = env.reset(seed=0)
    while info["time_index"] < milliseconds:
        observation, *_, info = env.step(policy.act(observation))
        meddle(env)
    return env.state


def miss(state):
    return np.linalg.norm(state.cube_position - state.goal[:3])


def test_its_model_of_the_fingers_is_the_engines(mujoco):
    model, random = standard_model(), np.random.default_rng(0)
    data = mujoco.MjData(model)
    data.qpos[:9] = np.tile((0.2, 0.9, -1.7), 3) + random.uniform(-0.3, 0.3, 9)
    data.qacc[:9] = random.normal(size=9) * 20
    data.qpos[11] = 1
    mujoco.mj_inverse(model, data)
    fingers = Fingers(data.qpos[:9], np.zeros(9))
    torques = fingers.inertias @ fingers.moving @ data.qacc[:9].reshape(3, 3, 1)
    torques = (torques[..., 0] + fingers.holding).ravel()
    np.testing.assert_allclose(torques, data.qfrc_inverse[:9], atol=2e-5)


def test_the_solver_stops_at_a_limit():
    limits, bounds = np.array([(1.0, 1), (-1, 0)]), np.array((1.0, 5))
    found = least_squares(np.eye(2), np.array((2.0, 1)), limits, bounds, np.array((-9.0, 0)))
    assert found == pytest.approx((1, 0), abs=1e-4)


def test_it_crosses_the_arena_quickly_and_holds_the_cube_precisely():
    state = play([[0, [-0.02, 0.125, 0.06]], [1000, [0.125, 0, 0.045]]], 2500)
    assert miss(state) < 2e-4
    assert state.total_reward > -260


@pytest.mark.slow
def test_it_fetches_a_cube_that_was_knocked_to_the_wall():
    def knock(env):
        if env.state.time_index == 600:
            env._episode.simulator.data[0].qpos[9:] = -0.04, -0.12, 0.034, 0.96, 0, 0, 0.28

    assert miss(play([[0, [0.03, 0.05, 0.08]]], 3500, knock)) < 0.001


def test_it_turns_the_cube_over_to_reach_a_pose():
    on_its_side = [0.68, 0, 0.2, 0.7]
    state = play([[0, [0.04, -0.03, 0.08, *on_its_side]]], 2600, skill="lift")
    assert miss(state) < 0.001
    assert state.angle < 0.1


def test_bad_arguments_are_refused(tmp_path):
    for options, step_size, message in [
        ({}, 5, 'action_type="torque"'),
        ({"action_type": "torque"}, 20, "step_size is 20, but must be from 1 to 10"),
        ({"action_type": "torque", "flat_observations": True}, 5, "flat_observations=False"),
    ]:
        env = trifinger.TriFingerEnv(**options)
        with pytest.raises(ValueError, match=message):
            trifinger.Planner(env.observation_space, env.action_space, step_size)
    with pytest.raises(InputError, match="step_size is 20"):
        trifinger.save_planner(tmp_path, step_size=20)


def test_a_saved_policy_acts_alike_without_tiltyard(tmp_path):
    settings = trifinger.PlannerSettings(reaching_speed=0.01)
    trifinger.save_planner(tmp_path, settings)
    env = trifinger.TriFingerEnv(action_type="torque")
    policy, observation = trifinger.Planner(None, env.action_space, 5, settings), env.reset()[0]
    program = f"""
import sys, types
from numpy import array, float32
sys.modules["tiltyard"] = None
from policy import Policy
print(*Policy(None, types.SimpleNamespace(low={env.action_space.low!r})).act({observation}))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split()
    assert list(map(float, printed)) == pytest.approx(policy.act(observation), abs=1e-5)
    assert 'action_type = "torque"\nstep_size = 5' in (tmp_path / "submission.toml").read_text()
