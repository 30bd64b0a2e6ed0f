"""The usual clients, used as their own documentation uses them."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector

import tiltyard
from extras import require
from tiltyard.adapters import PlainObservation, TorchRLBatch
from tiltyard.worlds import atari
from tiltyard.worlds.builder.rewards import F1Change, Steps

pytest.importorskip("torchrl", reason="needs the extra clients")
require("atari", "milp", "trifinger", at_import=True)

with warnings.catch_warnings(action="ignore"):
    import minari
    import stable_baselines3 as sb3
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.env_util import make_atari_env, make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack
    from torchrl.envs import GymEnv, GymWrapper, check_env_specs

from tiltyard.adapters.sb3 import vec_env  # noqa: E402

BUILDER, TRIFINGER = "tiltyard/Builder-v0", "tiltyard/TriFinger-v0"
CONNECT_FOUR = {"world": "pettingzoo", "forfeit": -2, "tasks": {"count": 5}}
CONNECT_FOUR["options"] = {"id": "pettingzoo.classic.connect_four_v3"}
pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
)


def train(policy, envs, algorithm=sb3.PPO):
    model = algorithm(policy, envs, n_steps=16, batch_size=32, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    after = model.learn(32).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).any()
    return model


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_sb3_steps_a_wrapped_batch_as_it_does_a_bare_one(mode):
    def make():
        options = {"max_steps": 5, "end_action": True, "reward_function": Steps()}
        return gymnasium.make_vec(BUILDER, 3, autoreset_mode=mode, **options)

    bare, wrapped = vec_env(make()), vec_env(vector.RecordEpisodeStatistics(make()))
    bare.seed(1), wrapped.seed(1)
    assert data_equivalence(bare.reset(), wrapped.reset(), exact=True)
    for actions in np.random.default_rng(0).integers(19, size=(30, 3)):
        (*expected, bare_infos), (*found, infos) = bare.step(actions), wrapped.step(actions)
        assert data_equivalence(found, expected, exact=True)
        for done, info, other in zip(found[2], infos, bare_infos, strict=True):
            if done:
                assert data_equivalence(info["terminal_observation"], other["terminal_observation"])
                assert info["episode"]["r"] == other["episode"]["r"]
                assert info["score"] == other["score"]


def test_sb3_records_the_episodes_of_each_player():
    games = atari.vector_env("pong", 2, obs_type="ram", max_cycles=3, reward_function=2)
    envs = vec_env(recorder := vector.RecordEpisodeStatistics(games))
    envs.reset()
    for _ in range(6):
        envs.step(np.zeros(4, int))
    assert list(recorder.return_queue) == [6] * 8


@pytest.mark.parametrize("per_player", [False, True])
def test_sb3_trains_on_clipped_atari(per_player):
    games = atari.vector_env("pong", 2, preprocess=True, max_cycles=40, reward_function=5)
    model = train(
        "CnnPolicy", vec_env(vector.ClipReward(games.per_player() if per_player else games, -1, 1))
    )
    assert {(each["r"], each["l"]) for each in model.ep_info_buffer} == {(10, 10)}


def test_features_that_are_pictures_stay_pictures():
    envs = vec_env(gymnasium.make_vec(BUILDER, 2, max_steps=9), lambda seen: seen["pov"])
    assert envs.observation_space == gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
    train("CnnPolicy", envs)


@pytest.mark.parametrize("name", [BUILDER, TRIFINGER])
def test_make_vec_env(name):
    train("MultiInputPolicy", make_vec_env(name, 2, wrapper_class=PlainObservation))


def test_make_atari_env():
    envs = make_atari_env("tiltyard/Atari-v0", 2, seed=0, env_kwargs={"game": "pong"})
    assert envs.env_method("get_action_meanings")[0] == [
        *("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE")
    ]
    train("CnnPolicy", VecFrameStack(envs, 4))


def test_the_usual_wrappers_see_each_life_end():
    options = {"game": "wizard_of_wor", "full_action_space": True}
    envs = make_atari_env("tiltyard/Atari-v0", seed=0, env_kwargs=options)
    envs.reset()
    lives = [envs.envs[0].unwrapped.ale.lives()]
    while not envs.step([envs.action_space.sample()])[2][0]:
        pass
    assert [*lives, envs.envs[0].unwrapped.ale.lives()] == [3, 2]


def test_sb3_trains_on_missions_and_within_masks():
    table = {"world": "gymnasium", "forfeit": 0, "options": {"id": "BabyAI-GoToRedBall-v0"}}
    words = vec_env(tiltyard.make_vec(table, 2, generate=True)).reset()["mission"]
    assert words.sum(axis=1).tolist() == [5] * 2
    envs = vec_env(tiltyard.make_vec(table, 2, generate=True), flat=True)
    assert envs.observation_space.shape == (4 + 7 * 7 * 3 + 512,)
    train("MlpPolicy", envs)
    masked = vec_env(tiltyard.make_vec(CONNECT_FOUR, 2))
    model = train("MultiInputPolicy", masked, MaskablePPO)
    assert {each["r"] for each in model.ep_info_buffer} <= {-1, 0, 1}


@pytest.mark.parametrize("action_type", ["position", "torque"])
def test_a_rescaled_action_may_reach_its_bounds(action_type):
    env = gymnasium.wrappers.RescaleAction(
        gymnasium.make(TRIFINGER, action_type=action_type), -1, 1
    )
    envs = vector.RescaleAction(gymnasium.make_vec(TRIFINGER, 2, action_type=action_type), -1, 1)
    space = env.unwrapped.action_space
    for each in (env, envs):
        each.reset(seed=0)
        for scaled, bound in (
            (each.action_space.low, space.low),
            (each.action_space.high, space.high),
        ):
            taken = each.step(scaled)[0]["action"]
            assert ((space.low <= taken) & (taken <= space.high)).all()
            assert np.allclose(taken, bound, atol=1e-6)
    with pytest.raises(tiltyard.ActionError):
        env.unwrapped.step(space.high + 1e-4)


def test_check_env_on_the_solver():
    options = {"generator": {"n_rows": 200, "n_cols": 400}, "max_variables": 500}
    check_env(gymnasium.make("tiltyard/Milp-v0", invalid_action="forfeit", **options).unwrapped)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_cleanrls_loop_sees_each_episodes_return(mode):
    def make():
        env = gymnasium.make(TRIFINGER, episode_length=60, step_size=20, reward_function=1)
        env = gymnasium.wrappers.FlattenObservation(env)
        env = gymnasium.wrappers.ClipAction(gymnasium.wrappers.RecordEpisodeStatistics(env))
        return gymnasium.wrappers.NormalizeReward(gymnasium.wrappers.NormalizeObservation(env))

    envs = gymnasium.vector.SyncVectorEnv([make] * 2, autoreset_mode=mode)
    envs.reset(seed=1)
    returns = []
    for actions in np.random.default_rng(0).normal(size=(8, 2, 9)) * 5:
        _, _, terminations, truncations, infos = envs.step(actions)
        if "episode" in (last := infos.get("final_info", infos)):
            returns += last["episode"]["r"].tolist()
        if mode is AutoresetMode.DISABLED and (done := terminations | truncations).any():
            envs.reset(options={"reset_mask": done})
    assert returns == [3] * 4


@pytest.mark.parametrize(
    ("name", "options"), [(BUILDER, {}), (TRIFINGER, {}), ("tiltyard/Atari-v0", {"game": "pong"})]
)
def test_torchrl_makes_each_environment(name, options):
    check_env_specs(env := GymEnv(name, **options))
    assert env.rollout(5).shape == (5,)
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'colour'[^{]*$") as caught:
        gymnasium.make(name, colour=1, **options)
    assert isinstance(caught.value, tiltyard.InputError)


def _batch(name, mode):
    if name == "pong":
        return atari.vector_env("pong", 2, max_cycles=4, autoreset_mode=mode).per_player()
    options = {"max_steps": 4} if name == BUILDER else {"episode_length": 4}
    return gymnasium.make_vec(name, 2, autoreset_mode=mode, **options)


@pytest.mark.parametrize("mode", ["Disabled", "SameStep"])
@pytest.mark.parametrize(
    ("name", "key"), [(BUILDER, "pov"), (TRIFINGER, "achieved_goal"), ("pong", "pixels")]
)
def test_torchrl_keeps_each_episodes_last_observation(name, key, mode):
    batch = _batch(name, mode)
    env = GymWrapper(TorchRLBatch(batch) if mode == "SameStep" and name != "pong" else batch)
    rollout = env.rollout(10, break_when_any_done=False)
    assert rollout["next", "truncated"][0].flatten().nonzero().flatten().tolist() == [3, 7]
    key = key if key in rollout.keys() else "observation"  # noqa: SIM118
    assert rollout["next", key][:, 3].abs().sum() > 0


def _rollout(env, actions):
    coming = iter(actions)

    def policy(tensordict):
        return tensordict.set("action", env.action_spec.encode(np.array(next(coming))))

    return env.rollout(len(actions), policy, break_when_any_done=False, trust_policy=True)


def test_torchrl_gets_the_same_from_both_modes_on_missions():
    table = {"world": "gymnasium", "forfeit": 0, "tasks": {"count": 3}}
    table["options"] = {"id": "BabyAI-GoToRedBall-v0", "max_steps": 3}
    rollouts = []
    for mode, wrap in (("Disabled", lambda batch: batch), ("SameStep", TorchRLBatch)):
        env = GymWrapper(wrap(tiltyard.make_vec(table, 2, autoreset_mode=mode)))
        env.set_seed(0)
        rollouts.append(_rollout(env, [[0, 0]] * 8))
    for key in ("image", ("next", "image"), ("next", "direction"), ("next", "done")):
        assert (rollouts[0][key] == rollouts[1][key]).all()


def test_torchrl_restarts_one_row_of_a_batch_whose_text_is_tokens():
    options = {"end_action": True, "text_form": "tokens", "autoreset_mode": "Disabled"}
    env = GymWrapper(gymnasium.make_vec(BUILDER, 2, **options))
    done = _rollout(env, [[18, 0], [0, 0], [0, 18]])["next", "done"]
    assert done.flatten(1).tolist() == [[True, False, False], [False, False, True]]


def test_supersuits_atari_recipe():
    import supersuit  # Doctest cannot inspect a module that holds it.

    env = supersuit.max_observation_v0(atari.parallel_env("pong", max_cycles=40), 2)
    env = supersuit.frame_skip_v0(supersuit.sticky_actions_v0(env, 0.25), (4, 4))
    env = supersuit.frame_stack_v1(
        supersuit.resize_v1(supersuit.color_reduction_v0(env), 84, 84), 4
    )
    observations, _ = env.reset(seed=0)
    steps = 0
    while env.agents:
        observations, *_ = env.step(dict.fromkeys(env.agents, 1))
        steps += 1
    assert (steps, observations["first_0"].shape) == (10, (84, 84, 4))


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.parametrize("with_track", [False, True])
def test_minari_recovers_the_environment_of_an_export(datasets, judge, track, output, with_track):
    judge(baseline="random", options={"action_space": "flying"})
    tiltyard.export(output, minari="builder/random-v0", track=track if with_track else None)
    dataset = minari.load_dataset("builder/random-v0")
    env = dataset.recover_environment()
    assert env.action_space == dataset.action_space
    observation, _ = env.reset(options={"task": 0} if with_track else {})
    steps = 1
    while not any(env.step(env.action_space.sample() | {"end": 0})[2:4]):
        steps += 1
    assert steps == 20
    assert (observation["dialog"] == dataset[0].observations["dialog"][0]) == with_track


@pytest.mark.parametrize("from_track", [False, True])
def test_minari_recovers_a_collected_environment_with_its_reward(datasets, track, from_track):
    reward = 10 * F1Change() - 0.25 * Steps()
    if from_track:
        env = tiltyard.make_env(track, reward_function=reward)
    else:
        env = gymnasium.make(BUILDER, max_steps=20, reward_function=reward)
    with minari.DataCollector(env) as collector:
        collector.reset(seed=0)
        while not collector.step(0)[3]:
            pass
        collector.create_dataset("builder/idle-v0")
    recovered = minari.load_dataset("builder/idle-v0").recover_environment()
    recovered.reset(seed=0)
    assert recovered.step(0)[1] == -0.25
