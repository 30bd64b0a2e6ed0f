import subprocess
import sys

import numpy as np
import pytest

from tiltyard.worlds import trifinger

# Farther out, the hold can creep and be taken again, so the miss at any one moment varies.
GOALS = [[0, [0.08, 0.05, 0.09]], [3000, [-0.06, 0, 0.05]]]


def carry(env, policy, observation, milliseconds):
    until = env.state.time_index + milliseconds
    while env.state.time_index < until:
        observation, *_ = env.step(policy.act(observation))
    return observation


def miss(observation):
    return np.linalg.norm(observation["achieved_goal"] - observation["desired_goal"])


@pytest.mark.parametrize("step_size", [1, 7, 20])
def test_it_lifts_and_carries_the_cube(step_size):
    env = trifinger.TriFingerEnv(GOALS, step_size=step_size)
    policy = trifinger.Grasp(env.observation_space, env.action_space, step_size)
    observation = carry(env, policy, env.reset()[0], 2900)
    assert miss(observation) < 0.005
    assert miss(carry(env, policy, observation, 2500)) < 0.005


def test_it_fetches_a_cube_that_was_knocked_from_its_grip():
    env = trifinger.TriFingerEnv(GOALS[:1], step_size=20)
    policy = trifinger.Grasp(env.observation_space, env.action_space, 20)
    observation = carry(env, policy, env.reset()[0], 2500)
    env._episode.simulator.data[0].qpos[9:] = -0.04, -0.03, 0.034, 0.96, 0, 0, 0.28
    observation = carry(env, policy, observation, 200)
    assert miss(observation) > 0.1
    assert miss(carry(env, policy, observation, 5000)) < 0.005


def test_bad_arguments_are_refused():
    env = trifinger.TriFingerEnv(action_type="torque")
    with pytest.raises(ValueError, match='action_type="position"'):
        trifinger.Grasp(env.observation_space, env.action_space)
    with pytest.raises(ValueError, match="carrying_speed is 0, but must be"):
        trifinger.GraspSettings(carrying_speed=0)


def test_a_saved_policy_acts_alike_without_tiltyard(tmp_path):
    settings = trifinger.GraspSettings(reaching_speed=np.float64(0.7))
    trifinger.save_grasp(tmp_path / "agent", settings, step_size=50)
    env = trifinger.TriFingerEnv()
    policy = trifinger.Grasp(env.observation_space, env.action_space, 50, settings)
    observation = {"object_observation": env.reset()[0]["object_observation"]}
    program = f"""
import sys, types
from numpy import array, float32
sys.modules["tiltyard"] = None
from policy import Policy
policy = Policy(None, types.SimpleNamespace(low={env.action_space.low!r}))
print([policy.act({observation}).tolist() for _ in range(5)])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path / "agent")
    assert printed.decode().strip() == str([policy.act(observation).tolist() for _ in range(5)])
