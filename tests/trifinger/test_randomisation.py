import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import tiltyard
from quick import evaluate
from tiltyard.core.track import builtin_tracks
from tiltyard.worlds.trifinger import TriFingerEnv, TriFingerVectorEnv

START = np.tile(np.float32((0, 0.9, -1.7)), 3)
SWEEP = np.float32((0.55, 0.45, -1.35, *START[3:]))


@pytest.mark.parametrize("delay", [1, 37, 100])
def test_a_delayed_action_is_the_same_action_given_later(delay):
    late, prompt = TriFingerEnv(action_delay=(delay, delay)), TriFingerEnv()
    late.reset(), prompt.reset()
    actions = np.linspace(SWEEP, START, 230)
    for given, acting in zip(actions, [*[START] * delay, *actions], strict=False):
        seen, expected = late.step(given)[0], prompt.step(acting)[0]
        assert data_equivalence(seen["robot_observation"], expected["robot_observation"], True)
        assert np.array_equal(seen["action"], given)


def test_noise_has_its_size_and_changes_neither_physics_nor_score():
    noise = {"camera_noise": (0.003, 0.003), "joint_noise": (0.01, 0.01)}
    noisy, plain = TriFingerVectorEnv(8, step_size=50, **noise), TriFingerVectorEnv(8, step_size=50)
    noisy.reset(seed=0), plain.reset(seed=0)
    errors = []
    for _ in range(12):
        (seen, paid, *_), (true, due, *_) = (each.step([START] * 8) for each in (noisy, plain))
        assert paid.tolist() == due.tolist()
        assert seen in noisy.observation_space
        assert np.array_equal(seen["achieved_goal"], seen["object_observation"]["position"])
        parts = ("robot_observation", "object_observation")
        errors.append([seen[part][key] - true[part][key] for part in parts for key in true[part]])
    angles, speeds, torques, positions, turns = map(np.array, zip(*errors, strict=True))
    sizes = [each.std() for each in (angles, speeds, torques, positions, turns[..., :3])]
    assert sizes == pytest.approx([0.01, 0.1, 0, 0.003, 0.003 / 0.067], rel=0.15)
    assert abs(angles.mean()) < 0.001
    assert len(np.unique(angles)) > 0.95 * angles.size
    # The camera holds each frame, with its noise, for two of these steps.
    assert np.array_equal(positions[0::2], positions[1::2])
    assert (positions[1] != positions[2]).all()


def test_the_old_ranges_draw_as_in_the_first_release():
    env = TriFingerEnv(cube_mass=(0.05, 0.2), friction=(0.5, 2), camera_delay=(0, 1000))
    env.reset(seed=1), env.reset()
    drawn = env.state.camera_delay, env.state.cube_mass, env.state.friction
    assert drawn == (512, 0.19229741707058662, 0.9677471780157282)


class Feeler:
    """Acts on every digit of what it senses."""

    def __init__(self, observation_space, action_space):
        pass

    def act(self, observation):
        sensed = observation["robot_observation"]["velocity"][0] + observation["achieved_goal"][0]
        return SWEEP + np.float32(0.1 * np.sin(1000 * sensed))


def test_the_robust_track_replays_and_repeats_exactly(tmp_path):
    text = builtin_tracks()["trifinger-robust"].read_text()
    track = tmp_path / "short.toml"
    track.write_text(text.replace("length = 60_000", "length = 400"))
    result = evaluate(policy=Feeler, track=track, limit=1, episodes=2, output_dir=tmp_path)
    assert result.verified
    env, scores = tiltyard.make_env(track), []
    for repeat, episode in enumerate(result.episodes):
        observation, info = env.reset(options={"task": episode.task, "repeat": repeat})
        while "score" not in info:
            observation, *_, info = env.step(Feeler(None, None).act(observation))
        scores.append(info["score"])
    assert scores == [episode.score for episode in result.episodes]
    assert scores[0] != scores[1]
