"""The options for training from pixels: `frame_skip`, `channels_first` and `flat_actions`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import tiltyard
from quick import evaluate
from tiltyard import InputError
from tiltyard.worlds import builder
from tiltyard.worlds.builder import rewards
from tiltyard.worlds.builder.follower import Follower

ID = "tiltyard/Builder-v0"
ALL_THREE = {"frame_skip": 3, "channels_first": True, "flat_actions": True}
SUMMED = ("RightPlacements", "WrongPlacements", "F1Change", "Completion", "Steps")


def track_file(folder, options, choices=""):
    path = folder / "pixels.toml"
    head = 'name = "pixels"\nworld = "builder"\n[tasks]\ncount = 3\n'
    path.write_text(f"{head}[options]\nend_action = true\n{options}\n[choices]\n{choices}\n")
    return path


@pytest.mark.parametrize("rules", ["tiltyard", "iglu-2022"])
@pytest.mark.parametrize("action_space", ["walking", "flying"])
def test_a_skip_equals_the_action_repeated(action_space, rules):
    reward = sum(getattr(rewards, name)().named(name) for name in SUMMED)
    options = {"action_space": action_space, "rules": rules, "reward_function": reward}
    options |= {"max_steps": 101, "vector_state": True, "render_size": (8, 8)}
    skipping, plain = builder.BuilderEnv(frame_skip=4, **options), builder.BuilderEnv(**options)
    skipping.action_space.seed(0)
    paid = set()
    for seed in range(60):
        skipping.reset(seed=seed), plain.reset(seed=seed)
        info = {}
        while "score" not in info:
            action, steps = skipping.action_space.sample(), []
            observation, earned, *flags, info = skipping.step(action)
            while len(steps) < 4 and not (steps and "score" in steps[-1][4]):
                steps.append(plain.step(action))
            assert data_equivalence(observation, steps[-1][0], exact=True)
            assert (*flags, info.get("metrics")) == (*steps[-1][2:4], steps[-1][4].get("metrics"))
            assert earned == pytest.approx(sum(step[1] for step in steps))
            for name in SUMMED:
                assert info[name] == pytest.approx(sum(step[4][name] for step in steps))
            paid |= {name for name in SUMMED if info[name]}
    assert paid >= set(SUMMED) - {"Completion"}


@pytest.mark.parametrize("size", [(64, 64), (7, 5)])
def test_channels_first_moves_only_the_axis(size):
    options = {"render_size": size, "render_mode": "rgb_array"}
    first, last = (builder.BuilderEnv(channels_first=each, **options) for each in (True, False))
    for seed in range(10):
        observation = first.reset(seed=seed)[0]
        assert observation in first.observation_space
        assert np.array_equal(
            observation["pov"], last.reset(seed=seed)[0]["pov"].transpose(2, 0, 1)
        )
    assert np.array_equal(first.render(), last.render())


def as_dict(flat, flying):
    back, right, lift, yaw, pitch, *colours, breaks, places, end = flat
    colour = int(np.argmax(colours)) + 1 if max(colours) > 0.5 else 0
    action = {"camera": [5 * yaw, 5 * pitch], "end": end > 0.5}
    if flying:
        level = [back, right] if max(abs(back), abs(right)) > 0.5 else [0, 0]
        placement = 0 if (breaks > 0.5) == (places > 0.5) else 1 if places > 0.5 else 2
        return action | {"movement": [*level, lift], "inventory": colour, "placement": placement}
    buttons = {"forward": -back, "back": back, "left": -right, "right": right, "jump": lift}
    buttons |= {"attack": breaks, "use": places}
    return action | {key: value > 0.5 for key, value in buttons.items()} | {"hotbar": colour}


@pytest.mark.parametrize("action_space", ["walking", "flying"])
def test_a_flat_action_equals_its_dict(action_space):
    options = {"action_space": action_space, "end_action": True, "vector_state": True}
    flat = builder.BuilderEnv(flat_actions=True, **options)
    plain = builder.BuilderEnv(discretize=False, **options)
    assert flat.action_space == gymnasium.spaces.Box(-1, 1, (14,))
    random = np.random.default_rng(0)
    for seed in range(20):
        flat.reset(seed=seed), plain.reset(seed=seed)
        info = {}
        while "score" not in info:
            action = random.uniform(-1, [1] * 5 + [0.6] * 6 + [1, 1, 0.53]).astype(np.float32)
            *_, info = step = flat.step(action)
            expected = plain.step(as_dict(action, action_space == "flying"))
            assert data_equivalence(step, expected, exact=True)


def test_the_judge_plays_and_verifies_a_track_with_them(tmp_path):
    options = "frame_skip = 4\nchannels_first = true\nflat_actions = true\nmax_steps = 42"
    track = track_file(tmp_path, options, 'action_space = ["flying"]')
    for baseline in ("idle", "random"):
        folder = tmp_path / baseline
        result = evaluate(baseline=baseline, track=track, output_dir=folder, playback=True)
        assert result.verified
        assert {episode.status for episode in result.episodes} == {"ok"}
        assert max(episode.steps for episode in result.episodes) == 11
        assert tiltyard.verify(folder, track=track).verified
    observation = tiltyard.make_vec(track, 2).reset(seed=0)[0]
    assert observation["pov"].shape == (2, 3, 64, 64)


@pytest.mark.parametrize("default", ["", "frame_skip = 4"])
def test_the_oracle_declines_them_as_choices(tmp_path, default):
    choices = 'action_space = ["flying"]\nframe_skip = [4, 1]\nflat_actions = [true, false]'
    track = track_file(tmp_path, f"vector_state = true\ntarget_in_obs = true\n{default}", choices)
    result = evaluate(baseline="oracle", track=track, output_dir=tmp_path)
    assert result.score == 1


@pytest.mark.parametrize("baseline", ["oracle", "follower"])
def test_the_planners_refuse_a_fixed_frame_skip_at_the_start(tmp_path, baseline):
    options = "vector_state = true\ntarget_in_obs = true\nframe_skip = 2"
    track = track_file(tmp_path, options, 'action_space = ["flying"]')
    with pytest.raises(tiltyard.TiltyardError, match=f"the {baseline} .* leave frame_skip at 1"):
        evaluate(baseline=baseline, track=track, output_dir=tmp_path / "run")


def follow(rebuild=lambda space: space, **options):
    tower = builder.to_grid([[2, -1, 2, "red"], [2, 0, 2, "red"]])
    task = builder.Task(dialog="Remove the red tower.", start=tower, target=builder.to_grid([]))
    env = builder.BuilderEnv(task, action_space="flying", max_steps=500, **options)
    policy = Follower(env.observation_space, rebuild(env.action_space))
    observation, info = env.reset()
    while "score" not in info:
        observation, *_, info = env.step(policy.act(observation))
    return info["score"]


def test_the_follower_sees_with_channels_first():
    assert follow(channels_first=True) == 1


@pytest.mark.parametrize("sees", [{}, {"vector_state": True}])
@pytest.mark.parametrize("option", [{"frame_skip": 2}, {"flat_actions": True}])
def test_the_follower_refuses_the_others_by_name(option, sees):
    with pytest.raises(InputError, match=f"leave {next(iter(option))}"):
        follow(**option, **sees)


@pytest.mark.parametrize("sees", [{}, {"vector_state": True}])
def test_the_follower_notices_a_skip_that_its_spaces_do_not_show(sees):
    with pytest.raises(InputError, match="leave frame_skip"):
        follow(lambda space: gymnasium.spaces.Dict(space.spaces), frame_skip=2, **sees)


def test_a_submission_plays_with_repeated_dict_actions(tmp_path):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/policy.py").write_text(
        "class Policy:\n"
        "    def __init__(self, observation_space, action_space):\n"
        "        self.act = lambda observation: action_space.sample()\n"
    )
    track = track_file(tmp_path, "frame_skip = 4\nmax_steps = 8", 'action_space = ["flying"]')
    result = evaluate(package=tmp_path / "agent", track=track, output_dir=tmp_path / "run")
    assert {episode.status for episode in result.episodes} == {"ok"}


@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
@pytest.mark.parametrize("policy", ["CnnPolicy", "MultiInputPolicy"])
def test_stable_baselines_trains_on_them(algorithm, policy):
    sb3 = pytest.importorskip("stable_baselines3")
    from tiltyard.adapters.sb3 import vec_env

    envs = gymnasium.make_vec(ID, 2, action_space="flying", max_steps=12, **ALL_THREE)
    env = vec_env(envs, (lambda batch: batch["pov"]) if policy == "CnnPolicy" else None)
    short = {"n_steps": 8, "n_epochs": 1} if algorithm == "PPO" else {"learning_starts": 10}
    short |= {"buffer_size": 32} if algorithm == "SAC" else {}
    model = getattr(sb3, algorithm)(policy, env, batch_size=8, seed=0, device="cpu", **short)
    before = model.policy.parameters_to_vector()
    model.learn(16)
    assert model.get_env() is env  # It had no need to transpose the pictures.
    assert {episode["l"] for episode in model.ep_info_buffer} <= {1, 2, 3, 4}
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
