import gymnasium
import numpy as np
import pytest

from tiltyard import InputError
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger import TriFingerEnv
from tiltyard.worlds.trifinger.world import TriFingerWorld

# The first finger sweeps the cube aside.
SWEEP = np.float32((0.55, 0.45, -1.35, 0, 0.9, -1.7, 0, 0.9, -1.7))
NOISY = {"camera_delay": (130, 130), "camera_noise": (0.002, 0.002), "joint_noise": (0.01, 0.01)}


def goal_of(skill, seed):
    return TriFingerWorld({"skill": skill}).generate_task(seed, "").trajectory[0].position


def steps_of(env):
    env.reset(seed=0)
    steps = [env.step(SWEEP)]
    while not steps[-1][3]:
        steps.append(env.step(SWEEP))
    observations, rewards, _, _, infos = zip(*steps, strict=True)
    goals = ([each[key] for each in observations] for key in ("achieved_goal", "desired_goal"))
    return *map(np.array, goals), list(rewards), infos


@pytest.mark.parametrize("skill", ["carry", "reach", "push", "lift"])
@pytest.mark.parametrize(
    ("step_size", "options"), [(20, {}), (37, {"camera_delay": (5, 5)}), (250, NOISY)]
)
def test_it_gives_each_steps_reward_for_its_own_goal_and_for_another(skill, step_size, options):
    options = {"skill": skill, "step_size": step_size, "episode_length": 590, **options}
    goals = [[start, goal_of(skill, seed)] for seed, start in enumerate((0, 200, 310.5, 311))]
    env, other = TriFingerEnv(goals, **options), goal_of(skill, 9)
    achieved, desired, rewards, infos = steps_of(env)
    assert list(map(env.compute_reward, achieved, desired, infos)) == rewards
    assert env.compute_reward(achieved, desired, np.array(infos)).tolist() == rewards
    _, _, other_rewards, _ = steps_of(TriFingerEnv([[0, other]], **options))
    assert env.compute_reward(achieved, other, infos).tolist() == other_rewards
    assert len(set(other_rewards)) > 2


@pytest.mark.parametrize("sparse", [False, True])
def test_steps_that_fit_the_cameras_period_need_no_info(sparse):
    env = TriFingerEnv([[0, [0.01, 0, 0.04]]], step_size=20, episode_length=400, sparse=sparse)
    achieved, desired, rewards, infos = steps_of(env)
    assert env.compute_reward(achieved, desired, [{}] * 20).tolist() == rewards
    assert not any("stretches" in info for info in infos)
    assert env.compute_reward(achieved.reshape(4, 5, 3), desired[0]).shape == (4, 5)
    if sparse:
        assert set(rewards) == {0, -20}
    else:
        assert rewards == pytest.approx(20 * trifinger.goal_reward(achieved, desired))


def test_a_batch_takes_its_own_info():
    options = {"step_size": 1250, "episode_length": 3000, "camera_delay": (900, 1000)}
    envs = gymnasium.make_vec("tiltyard/TriFingerLift-v0", 2, **options)
    envs.reset(seed=0)
    for _ in range(3):
        seen, rewards, _, _, info = envs.step([SWEEP] * 2)
        found = envs.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
        assert found.tolist() == rewards.tolist()


def test_goals_of_the_wrong_shape_are_refused():
    env = TriFingerEnv(skill="lift", step_size=30)
    for achieved in ([0, 0, 0.05], np.zeros((3, 7)), "cube", None):
        with pytest.raises(InputError, match=r"of one shape \(..., 7\)"):
            env.compute_reward(achieved, np.zeros((2, np.size(achieved) % 7 or 7)))
    env.reset()
    infos = [env.step(SWEEP)[4] for _ in range(4)]
    with pytest.raises(InputError, match="got 4 infos for 2 pairs"):
        env.compute_reward(np.ones((2, 7)), np.ones((2, 7)), infos)
