"""The environment's own logs, and what the replay rejects."""

import io

import gymnasium
import msgspec
import numpy as np
import pytest

from tiltyard.core.scripted import RecordingError
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.logs.format import (
    FIRST_LINE,
    Block,
    Header,
    encode_record,
    read_record,
)

GOALS, LENGTH = [[0, [0.05, 0, 0.08]], [1500, [0, 0.05, 0.06]]], 2500


def play(path, meddle=lambda data, t: None, goals=GOALS, **options):
    options = {"step_size": 20, "episode_length": LENGTH} | options
    env = trifinger.TriFingerEnv(goals, log_path=path, **options)
    policy = trifinger.Grasp(env.observation_space, env.action_space, options["step_size"])
    (observation, info), done = env.reset(seed=0), False
    while not done:
        meddle(env._episode.simulator.data[0], info["time_index"])
        observation, _, _, done, info = env.step(policy.act(observation))
    return env.state.total_reward


def rewrite(path, change):
    """Change a log's records, and give them right checksums."""
    stream = io.BytesIO(path.read_bytes().removeprefix(FIRST_LINE))
    records = [read_record(stream, Header), *iter(lambda: read_record(stream, Block), None)]
    change(records)
    path.write_bytes(FIRST_LINE + b"".join(map(encode_record, records)))


def set_field(path, index, **fields):
    def change(records):
        records[index] = msgspec.structs.replace(records[index], **fields)

    rewrite(path, change)


def set_number(path, index, field, dtype, position, change):
    def edit(records):
        numbers = np.frombuffer(getattr(records[index], field), dtype).copy()
        numbers[position] = change(numbers[position])
        records[index] = msgspec.structs.replace(records[index], **{field: numbers.tobytes()})

    rewrite(path, edit)


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    path = tmp_path_factory.mktemp("honest") / "log"
    return play(path), path.read_bytes()


@pytest.fixture
def log(tmp_path, honest):
    (tmp_path / "log").write_bytes(honest[1])
    return tmp_path / "log"


@pytest.fixture
def rejects(replay, log):
    def check(message):
        with pytest.raises(RecordingError, match=message):
            replay(log, GOALS, LENGTH)

    return check


@pytest.mark.parametrize(
    ("action_type", "step_size"),
    [("position", 1), ("torque", 7), ("torque_and_position", 1300), ("recorded", 50)],
)
def test_the_replay_gives_the_sum_of_the_rewards(replay, log, action_type, step_size):
    options = {"action_type": action_type, "step_size": step_size, "episode_length": LENGTH}
    env = gymnasium.make("tiltyard/TriFinger-v0", goal_trajectory=GOALS, log_path=log, **options)
    env.reset()
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(0, LENGTH, step_size)]
    total = sum(env.step(action)[1] for action in actions)
    score, choices, drifted = replay(log, GOALS, LENGTH)
    assert score == env.unwrapped.state.total_reward == pytest.approx(total, rel=1e-12)
    assert (choices, drifted) == ({"engine": "mujoco", "action_type": action_type}, False)


def test_a_participants_reward_and_camera_change_nothing_in_the_score(replay, honest, log):
    play(log, reward_function="1000 * Lift()")
    assert replay(log, GOALS, LENGTH).score == honest[0]
    believed = play(log, camera_delay=(1000, 1000))
    assert replay(log, GOALS, LENGTH).score > believed + 10


def test_a_reset_after_the_end_keeps_the_log_and_a_new_episode_replaces_it(replay, log):
    env = trifinger.TriFingerEnv(GOALS, log_path=log, step_size=LENGTH, episode_length=LENGTH)
    for action in ([0.5, 0.4, -1.3] * 3, [0, 0.9, -1.7] * 3):
        env.reset()
        _, total, *_ = env.step(action)
        env.reset()
        env.close()
        assert replay(log, GOALS, LENGTH).score == total


def test_a_moved_cube(rejects, log):
    def move(data, t):
        data.qpos[9] += 0.002 * (t == 220)

    play(log, move)
    rejects("at step 300, .* the cube is 2 mm off.* the cube was moved .* since step 200")


@pytest.mark.parametrize("options", [{"cube_mass": (0.05, 0.05)}, {"friction": (1.5, 1.5)}])
def test_changed_physics(rejects, log, options):
    play(log, **options)
    rejects(r"at step \d+00, .* the physics was changed")


def test_another_start(rejects, log):
    def move(data, t):
        data.qpos[0] += 0.1 * (t == 0)

    set_number(log, 0, "start", "<f8", 20, lambda z: 0.08)
    rejects("at step 0, the log has another start")
    play(log, move)
    rejects("at step 100, .* a joint's angle is .* off. Either the robot was moved")


@pytest.mark.parametrize(
    ("goals", "step"),
    [
        ([GOALS[0], [1500, [0, 0, 0.06]]], 1500),
        ([GOALS[0], [1400, GOALS[1][1]]], 1400),
        (GOALS[:1], 1500),
        ([*GOALS, [2000, [0, 0, 0.05]]], 2000),
    ],
)
def test_another_goal(rejects, log, goals, step):
    set_field(log, 0, trajectory=goals)
    rejects(f"at step {step}, the log has another goal")


def test_the_judge_scores_its_own_goals_whatever_the_log_says(replay, log):
    believed = play(log, goals=[[0, [0, 0, 0.0335]]])
    set_field(log, 0, trajectory=GOALS)
    assert replay(log, GOALS, LENGTH).score < believed - 400


@pytest.mark.parametrize(
    ("length", "message"),
    [
        (2000, "at step 2000, the log ends, short of the episode's 2500 steps"),
        (2480, "at step 2480, the log ends"),
        (2520, "at step 2500, the episode is over, but the log goes on"),
    ],
)
def test_a_log_of_another_length(rejects, log, length, message):
    play(log, episode_length=length)
    rejects(message)


@pytest.mark.parametrize("value", [1.6, -np.inf, np.nan])
def test_an_action_out_of_range(rejects, log, value):
    set_number(log, 2, "actions", "<f4", 9 * 3 + 4, lambda _: value)
    rejects(r"at step 1060, the action's position\[4\] is .*, but must be from 0 to 1.57")


def test_an_edited_action(rejects, log):
    set_number(log, 2, "actions", "<f4", 9 * 3, lambda angle: angle + 0.001)
    rejects("at step 1100, the log's state is not the replay's")


def test_drift_is_excused_only_under_another_version(rejects, replay, honest, log):
    set_number(log, 2, "snapshots", "<f8", 0, lambda angle: angle + 1e-9)
    rejects("at step 1100, .* a joint's angle is 1e-09 rad off")
    set_field(log, 0, versions={"mujoco": "4.0.0"})
    score, _, drifted = replay(log, GOALS, LENGTH)
    assert (score, drifted) == (honest[0], True)
    set_number(log, 2, "snapshots", "<f8", 18, lambda x: x + 0.05)
    rejects("at step 1100, .* the cube is 50 mm off")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "the log is empty"),
        (lambda data: b'{"actions": []}', "the log begins with .* log_path"),
        (lambda data: FIRST_LINE, "cut short before its header"),
        (lambda data: data.replace(b" 1\n", b" 2\n", 1), "another version of the format"),
        (lambda data: data[:-5], "at step 2000, .* cut short"),
        (lambda data: data[:2000] + b"?" + data[2001:], "at step 0, .* a checksum is wrong"),
        (lambda data: data + b"\xff" * 8, "at step 2500, .* a record may hold 1 MB"),
    ],
)
def test_a_damaged_file(rejects, log, change, message):
    log.write_bytes(change(log.read_bytes()))
    rejects(message)


@pytest.mark.parametrize(
    ("index", "fields", "message"),
    [
        (0, {"step_size": 0}, "damaged at byte .*step_size"),
        (0, {"engine": "paper"}, "damaged at byte .*engine"),
        (1, {"actions": b""}, "at step 0, .* no whole actions"),
        (2, {"snapshots": b""}, "at step 1100, .* short or damaged"),
    ],
)
def test_a_malformed_record(rejects, log, index, fields, message):
    set_field(log, index, **fields)
    rejects(message)
