import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from tiltyard import ActionError, InputError, reward
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger import TriFingerEnv, rewards

GOALS = [[0, [0.05, 0, 0.05]], [250, [0, -0.1, 0.1]], [250.5, [0, 0.1, 0.04]]]
START = np.tile(np.float32((0, 0.9, -1.7)), 3)
# The first finger sweeps the cube aside.
SWEEP = np.float32((0.55, 0.45, -1.35, *START[3:]))


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize("action_type", ["position", "torque", "torque_and_position"])
def test_gymnasiums_checker(action_type):
    env = gymnasium.make("tiltyard/TriFinger-v0", action_type=action_type, step_size=5)
    check_env(env.unwrapped, skip_render_check=True)


def test_the_first_observation():
    observation, info = TriFingerEnv(GOALS).reset()
    expected = {
        "robot_observation": {
            "position": START.astype(float),
            "velocity": np.zeros(9),
            "torque": np.zeros(9),
        },
        "object_observation": {
            "position": np.array((0, 0, 0.0325)),
            "orientation": np.array((0.0, 0, 0, 1)),
        },
        "action": START,
        "desired_goal": np.array((0.05, 0, 0.05)),
        "achieved_goal": np.array((0, 0, 0.0325)),
    }
    assert data_equivalence(observation, expected, exact=True)
    assert info == {"time_index": 0, "trajectory": trifinger.validate_trajectory(GOALS)}


@pytest.mark.parametrize("action_type", ["position", "torque", "torque_and_position"])
def test_the_motors_follow_the_controller_and_its_clamps(action_type):
    env = TriFingerEnv(action_type=action_type)
    kp, kd, ks = np.tile([(15, 15, 9), (0.5, 1, 0.5), (0.08, 0.08, 0.04)], 3)
    robot = env.reset(seed=0)[0]["robot_observation"]
    env.action_space.seed(0)
    for action in [env.action_space.sample() for _ in range(10) for _ in range(3)] * 5:
        parts = action if isinstance(action, dict) else {action_type: action}
        wanted = np.zeros(9) + parts.get("torque", 0)
        if "position" in parts:
            wanted += kp * (parts["position"] - robot["position"]) - kd * robot["velocity"]
        expected = (wanted.clip(-0.396, 0.396) - ks * robot["velocity"]).clip(-0.396, 0.396)
        observation, *_ = env.step(action)
        robot = observation["robot_observation"]
        np.testing.assert_allclose(robot["torque"], expected, rtol=0, atol=1e-7)
        assert data_equivalence(observation["action"], action, exact=True)


@pytest.mark.parametrize("delay", [0, 90, 230])
def test_each_millisecond_pays_for_the_held_pose_and_the_active_goal(delay):
    env = TriFingerEnv(GOALS, episode_length=900, camera_delay=(delay, delay))
    trajectory, path = env.reset()[1]["trajectory"], []
    for t in range(900):
        path.append(env.state.cube_position.copy())
        observation, paid, terminated, truncated, info = env.step(SWEEP)
        held = path[max(t - delay, 0) // 100 * 100]
        assert np.array_equal(observation["achieved_goal"], held)
        assert paid == env.compute_reward(held, trifinger.active_goal(trajectory, t).position)
        assert (
            tuple(observation["desired_goal"]) == trifinger.active_goal(trajectory, t + 1).position
        )
        assert (terminated, truncated, info["time_index"]) == (False, t == 899, t + 1)
    assert np.linalg.norm(held - path[0]) > 0.01


def test_a_long_step_equals_its_milliseconds_and_stops_at_the_end():
    short, long = (TriFingerEnv(GOALS, episode_length=750, step_size=size) for size in (1, 400))
    short.reset(), long.reset()
    for ticks in (400, 350):
        steps = [short.step(SWEEP) for _ in range(ticks)]
        observation, paid, *rest = long.step(SWEEP)
        assert paid == sum(step[1] for step in steps)
        assert data_equivalence(
            (observation, *rest[:2]), (steps[-1][0], *steps[-1][2:4]), exact=True
        )
        assert sum(each[0] for each in rest[2].pop("stretches")) == ticks
        assert rest[2] == steps[-1][4]
    metrics = rest[2]["metrics"]
    mean = (metrics["horizontal_distance"] / 0.39 + metrics["vertical_distance"] / 0.1) / 2
    assert long.state.total_reward == pytest.approx(-750 * mean)
    with pytest.raises(gymnasium.error.ResetNeeded):
        long.step(SWEEP)


def test_doing_nothing_scores_about_as_in_the_challenge():
    random = np.random.RandomState(0)
    goals = [[goal.position for goal in trifinger.sample_trajectory(random)] for _ in range(3000)]
    scores = trifinger.goal_reward((0, 0, 0.0335), goals) @ ([30_000] + [10_000] * 9)
    assert scores.mean() == pytest.approx(-33_900, rel=0.01)
    assert scores.std() == pytest.approx(4300, rel=0.05)


def swept(env, **reset):
    env.reset(**reset)
    return env.step(SWEEP)[0]


def test_a_reset_keeps_nothing_of_the_last_episode():
    env = TriFingerEnv(step_size=700, cube_mass=(0.05, 0.2), friction=(0.5, 2))
    first = swept(env, seed=1)
    swept(env, seed=2)
    assert data_equivalence(swept(env, seed=1), first, exact=True)


@pytest.mark.parametrize(
    ("name", "bounds"),
    [
        ("cube_mass", (0.2, 0.9)),
        ("friction", (0.1, 0.5)),
        ("camera_delay", (400, 500)),
        ("action_delay", (50, 100)),
        ("camera_noise", (0.01, 0.02)),
    ],
)
def test_randomisation_changes_the_episode_and_not_the_goals(name, bounds):
    plain, varied = TriFingerEnv(step_size=700), TriFingerEnv(step_size=700, **{name: bounds})
    drawn = set()
    for seed in (0, None, None):
        usual, other = swept(plain, seed=seed), swept(varied, seed=seed)
        assert np.array_equal(usual["desired_goal"], other["desired_goal"])
        assert abs(usual["achieved_goal"] - other["achieved_goal"]).max() > 1e-4
        drawn.add(getattr(varied.state, name))
    assert len(drawn) == 3
    assert bounds[0] <= min(drawn) < max(drawn) <= bounds[1]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_its_own_way(clone):
    env = TriFingerEnv(step_size=200)
    swept(env, seed=0)
    other = clone(env)
    expected = [env.step(SWEEP)[:2] for _ in range(3)]
    del env
    assert data_equivalence([other.step(SWEEP)[:2] for _ in range(3)], expected, exact=True)


def test_the_rewards_of_the_algebra():
    terms = (kind().named(kind.__name__) for kind in rewards.BUILT_IN)
    env = TriFingerEnv([[0, [0.03, 0.04, 0.1]]], step_size=20, reward_function=sum(terms))
    policy = trifinger.Grasp(env.observation_space, env.action_space, 20)
    observation, _ = env.reset()
    observation, _, _, _, info = env.step(START)
    assert info["HorizontalDistance"] == pytest.approx(0.05)
    assert info["VerticalDistance"] == pytest.approx(0.0675)
    assert info["ChallengeReward"] == pytest.approx(-10 * (0.05 / 0.39 + 0.675))
    assert info["FingertipDistance"] == pytest.approx(0.115, abs=0.002)
    assert info["Torque"] == np.linalg.norm(observation["robot_observation"]["torque"]) > 0
    assert info["Lift"] < 1e-3
    assert info["Success"] == 0
    for _ in range(150):
        observation, _, _, _, info = env.step(policy.act(observation))
    assert info["Success"] == 1
    assert info["Lift"] == pytest.approx(0.1 - 0.0335, abs=0.003)
    assert info["FingertipDistance"] == pytest.approx(0.047, abs=0.004)


def test_a_reward_can_be_text_or_a_function_of_the_state():
    for given, expected in [
        ("2 * VerticalDistance()", 0.035),
        (reward.from_function(lambda state: state.time_index), 3),
    ]:
        env = TriFingerEnv(GOALS, step_size=3, reward_function=given)
        env.reset()
        assert env.step(START)[1] == pytest.approx(expected)


def test_the_state_cannot_be_written():
    env = TriFingerEnv()
    env.reset()
    with pytest.raises(ValueError, match="read-only"):
        env.state.cube_position[2] = 0.1


@pytest.mark.parametrize(
    ("action_type", "action", "message"),
    [
        ("position", [2.0] * 9, r"action\[0\] is 2.0, but must be from -0.33 to 1.0"),
        ("position", [0.0] * 3, r"shape \(9,\)"),
        ("torque", [0.0] * 8 + [np.nan], r"action\[8\] is nan"),
        ("torque_and_position", {"torque": [0.0] * 9}, r"lacks \['position'\]"),
    ],
)
def test_a_bad_action_is_refused_and_takes_no_time(action_type, action, message):
    env = TriFingerEnv(action_type=action_type)
    observation, _ = env.reset()
    with pytest.raises(ActionError, match=message):
        env.step(action)
    assert env.step(observation["action"])[4]["time_index"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step_size": 0}, "step_size"),
        ({"stepsize": 2}, "step_size"),
        ({"action_type": "velocity"}, "velocity"),
        ({"cube_mass": (0.2, 0.1)}, r"\(min, max\)"),
        ({"friction": (np.nan, 1)}, "friction"),
        ({"camera_delay": (0, 5000)}, "camera_delay"),
        ({"action_delay": (0, 101)}, "action_delay"),
        ({"joint_noise": (0.02, 0.01)}, r"joint_noise .* \(min, max\)"),
        ({"engine": "pybullet-2021", "friction": (1, 2)}, "fixed masses"),
        ({"goal_trajectory": [[0, [np.nan, 0, 0.05]]]}, "goal 0: .* finite numbers"),
        ({"goal_trajectory": "[[0, "}, "is not JSON"),
        ({"log_path": "no/such/folder/log"}, "a folder that exists"),
        ({"render_mode": "human"}, "rgb_array"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        TriFingerEnv(**options)


def test_a_reset_can_choose_the_goals():
    env = TriFingerEnv()
    assert env.reset(options={"goal_trajectory": GOALS})[0]["desired_goal"].tolist() == GOALS[0][1]
    with pytest.raises(InputError, match="Did you mean 'goal_trajectory'"):
        env.reset(options={"trajectory": GOALS})
