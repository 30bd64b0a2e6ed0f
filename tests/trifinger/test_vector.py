import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from tiltyard import ActionError, InputError
from tiltyard.worlds.trifinger import rewards

ID = "tiltyard/TriFinger-v0"


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    elif isinstance(expected, np.ndarray) and expected.dtype == object:
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, theirs)
    else:
        assert data_equivalence(found, expected, exact=True)


@pytest.mark.parametrize(
    ("mode", "action_type", "skill"),
    [
        ("NextStep", "position", "carry"),
        ("SameStep", "torque_and_position", "lift"),
        ("Disabled", "torque", "reach"),
    ],
)
def test_it_equals_single_environments(mode, action_type, skill):
    options = {
        "action_type": action_type,
        "skill": skill,
        "step_size": 130,
        "episode_length": 1400,
        "action_delay": (0, 100),
        "camera_noise": (0, 0.01),
        "joint_noise": (0, 0.01),
        "cube_mass": (0.05, 0.2),
        "friction": (0.5, 1.5),
        "camera_delay": (0, 1000),
        "reward_function": sum(kind().named(kind.__name__) for kind in rewards.BUILT_IN),
    }
    ours = gymnasium.make_vec(ID, 3, num_threads=2, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **options)

    def on_both(method, *arguments, **keywords):
        found, expected = (
            getattr(envs, method)(*arguments, **{key: make() for key, make in keywords.items()})
            for envs in (ours, theirs)
        )
        for part, other in zip(found, expected, strict=True):
            assert_same(part, other)
        return found

    on_both("reset", seed=lambda: 5)
    ours.action_space.seed(0)
    endings = 0
    for step in range(28):
        *_, truncated, _ = on_both("step", ours.action_space.sample())
        endings += truncated.sum()
        if (
            mode == "Disabled"
            and (rows := truncated | ((step == 3) & np.eye(3, dtype=bool)[1])).any()
        ):
            on_both("reset", options=lambda rows=rows: {"reset_mask": rows})
    assert endings >= 6
    ours.close()


def test_a_bad_action_names_its_row():
    envs = gymnasium.make_vec(ID, 2, action_type="torque")
    envs.reset()
    with pytest.raises(ActionError, match=r"actions\[1\]\[0\] is 1.0"):
        envs.step([[0.0] * 9, [1.0] * 9])


def test_pybullet_is_not_batched():
    with pytest.raises(InputError, match='vectorization_mode="async"'):
        gymnasium.make_vec(ID, 2, engine="pybullet-2021")


def test_stable_baselines_trains_on_it():
    sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra sb3")
    from tiltyard.adapters.sb3 import vec_env

    envs = vec_env(gymnasium.make_vec(ID, 2, step_size=10, episode_length=200))
    assert "robot_observation/position" in envs.reset()
    model = sb3.PPO("MultiInputPolicy", envs, n_steps=32, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    model.learn(64)
    assert (model.policy.parameters_to_vector() != before).mean() > 0.05
    assert [episode["l"] for episode in model.ep_info_buffer] == [20, 20]
