from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import tiltyard
from tiltyard import InputError
from tiltyard.adapters import PlainObservation
from tiltyard.worlds import atari, builder
from tiltyard.worlds.builder.rewards import Steps

sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra sb3")

from stable_baselines3.common.vec_env import DummyVecEnv  # noqa: E402

from tiltyard.adapters.sb3 import vec_env  # noqa: E402

CARTPOLE = Path(__file__).parents[1] / "foreign/cartpole.toml"


def test_it_equals_the_librarys_own_vec_env():
    options = {"max_steps": 9, "end_action": True, "reward_function": Steps().named("paid")}
    ours = vec_env(builder.BuilderVectorEnv(3, **options))
    theirs = DummyVecEnv([lambda: builder.BuilderEnv(text_form="counts", **options)] * 3)
    assert ours.observation_space == theirs.observation_space
    assert ours.seed(4) == theirs.seed(4)
    assert data_equivalence(ours.reset(), dict(theirs.reset()), exact=True)
    reasons = set()
    for actions in np.random.default_rng(0).integers(19, size=(40, 3)):
        (*found, found_infos), (*expected, expected_infos) = (
            ours.step(actions),
            theirs.step(actions),
        )
        assert data_equivalence(found, [dict(expected[0]), *expected[1:]], exact=True)
        for done, info, other in zip(found[2], found_infos, expected_infos, strict=True):
            assert info["paid"] == 1
            if done:
                assert data_equivalence(info["terminal_observation"], other["terminal_observation"])
                assert info["metrics"] == other["metrics"]
                assert info["TimeLimit.truncated"] == other["TimeLimit.truncated"]
                reasons.add(info["TimeLimit.truncated"])
    assert reasons == {False, True}


@pytest.mark.parametrize(
    ("policy", "make"),
    [
        (
            "MultiInputPolicy",
            lambda: gymnasium.make_vec("tiltyard/Builder-v0", 4, max_steps=20, vector_state=True),
        ),
        ("CnnPolicy", lambda: atari.vector_env("pong", 2, preprocess=True, max_cycles=60)),
        (
            "MlpPolicy",
            lambda: atari.vector_env("warlords", obs_type="ram", frame_skip=200, max_cycles=3000),
        ),
    ],
)
def test_ppo_trains(policy, make):
    if policy != "MultiInputPolicy":
        pytest.importorskip("multi_agent_ale_py", reason="needs the extra atari")
    model = sb3.PPO(policy, vec_env(make()), n_steps=16, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    model.learn(128)
    after = model.policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).mean() > 0.05
    assert len(model.ep_info_buffer) >= 4


@pytest.mark.parametrize("how", ["single", "wrapped", "batched"])
def test_hindsight_replay_trains_on_the_steps_own_rewards(how):
    pytest.importorskip("mujoco", reason="needs the extra trifinger")
    options = {"step_size": 30, "episode_length": 200}
    if how == "single":
        env = gymnasium.make("tiltyard/TriFingerReach-v0", **options)
    elif how == "wrapped":
        env = PlainObservation(gymnasium.make("tiltyard/TriFinger-v0", **options))
    else:
        env = vec_env(gymnasium.make_vec("tiltyard/TriFinger-v0", 2, **options))
    model = sb3.SAC(
        "MultiInputPolicy",
        env,
        replay_buffer_class=sb3.HerReplayBuffer,
        replay_buffer_kwargs={"copy_info_dict": True},
        policy_kwargs={"net_arch": [8]},
        buffer_size=40,
        learning_starts=14,
        batch_size=16,
        seed=0,
        device="cpu",
    )
    before = model.actor.parameters_to_vector()
    model.learn(18)
    assert (model.actor.parameters_to_vector() != before).mean() > 0.05
    buffer, steps = model.replay_buffer, slice(7)
    goals = (buffer.next_observations[key][steps] for key in ("achieved_goal", "desired_goal"))
    (found,) = model.env.env_method("compute_reward", *goals, buffer.infos[steps], indices=[0])
    assert np.array_equal(found.astype(np.float32), buffer.rewards[steps])


def test_only_a_method_that_changes_no_row_takes_indices():
    envs = vec_env(tiltyard.make_vec(CARTPOLE, 3))
    envs.reset()
    assert np.array_equal(envs.env_method("action_masks", indices=[2]), [[True, True]])
    with pytest.raises(InputError, match="applies to the whole batch"):
        envs.env_method("close", indices=[2])


def test_dict_actions_are_refused_with_the_fix():
    with pytest.raises(InputError, match="Choose a discrete or box action space"):
        vec_env(builder.BuilderVectorEnv(action_space="flying"))


def test_features_replace_each_observation_and_the_last_of_an_episode():
    def features(batch):
        return np.column_stack([batch["compass"], [len(text) for text in batch["dialog"]]])

    task = builder.Task(dialog="four", target=builder.to_grid([[0, 0, 0, 1]]))
    envs = vec_env(builder.BuilderVectorEnv(2, task, max_steps=2, end_action=True), features)
    assert envs.observation_space.shape == (2,)
    assert envs.reset().tolist() == [[-180, 4]] * 2
    envs.step(np.array([13, 13]))
    observations, _, _, infos = envs.step(np.array([13, 18]))
    assert [info["terminal_observation"].tolist() for info in infos] == [[-170, 4], [-175, 4]]
    assert (observations.tolist(), observations.dtype) == ([[-180, 4]] * 2, np.float32)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("compass", "must be a function"),
        (lambda batch: batch, "must give one array of numbers"),
        (lambda batch: None, "must give one array of numbers"),
        (lambda batch: batch["inventory"][0], "a row of numbers for each"),
    ],
)
def test_wrong_features_are_refused_with_the_fix(features, message):
    with pytest.raises(InputError, match=message):
        vec_env(builder.BuilderVectorEnv(3), features)
