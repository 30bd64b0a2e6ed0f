"""The pickles of the challenge's own simulator."""

import io
import json
import lzma
import pickle
import subprocess
import sys
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core.scripted import RecordingError
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.logs.pickles import PickleReader

GOALS, LENGTH = [[0, [0.05, 0, 0.08]]], 320
NAN = np.full(9, np.nan)


def stand_in(module, name):
    """Return a class that pickles as the simulator's does."""
    return type(name, (types.SimpleNamespace,), {"__module__": f"trifinger_simulation.{module}"})


Action, Observation = stand_in("action", "Action"), stand_in("observation", "Observation")
Pose, ObjectPose = stand_in("tasks.move_cube", "Pose"), stand_in("trifinger_platform", "ObjectPose")


def dumps(log, protocol=4):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "trifinger_simulation", types.ModuleType("stand-in"))
        for kind in (Action, Observation, Pose, ObjectPose):
            patch.setitem(
                sys.modules, kind.__module__, types.SimpleNamespace(**{kind.__name__: kind})
            )
        return pickle.dumps(log, protocol)


@pytest.fixture(autouse=True, scope="module")
def _needs_pybullet():
    pytest.importorskip("pybullet", reason="needs the extra pybullet")


@pytest.fixture(scope="module")
def sweep():
    """The readings and the score of a finger that strikes the cube."""
    env = trifinger.TriFingerEnv(GOALS, engine="pybullet-2021", step_size=LENGTH)
    env.reset()
    target = np.float32([0.55, 0.45, -1.35] + [0, 0.9, -1.7] * 2)
    _, score, *_ = env.step(target)
    assert 50 < env._episode.simulator.first_touch < 250
    return target, env._episode.simulator.readings, score


@pytest.fixture
def log(sweep):
    target, readings, _ = sweep

    def pose(t):
        cube = readings["cube"][t].copy()
        return ObjectPose(position=cube[:3], orientation=cube[3:], timestamp=0.0, confidence=1.0)

    def entry(t):
        joints, speeds, torques, forces, _ = (part.copy() for part in readings[t])
        action = Action(
            torque=np.zeros(9), position=target.copy(), position_kp=NAN, position_kd=NAN
        )
        robot = Observation(position=joints, velocity=speeds, torque=torques, tip_force=forces)
        return {"t": t, "action": action, "robot_observation": robot, "object_pose": pose(t)}

    return {
        "initial_robot_position": np.float32([0, 0.9, -1.7] * 3),
        "initial_object_pose": Pose(position=(0, 0, 0.0325), orientation=np.float32((0, 0, 0, 1))),
        "actions": list(map(entry, range(LENGTH))),
        "final_object_pose": {"t": LENGTH - 1, "pose": pose(LENGTH - 1)},
    }


@pytest.fixture
def judge(replay, tmp_path):
    def run(data):
        (tmp_path / "log.p").write_bytes(data)
        return replay(tmp_path / "log.p", GOALS, LENGTH)

    return run


@pytest.mark.parametrize("index", [0, 1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_reference_logs_give_their_rewards(replay, reference, index):
    case = json.loads((reference / "logs.json").read_text())[index]
    found = replay(reference / case["file"], case["trajectory"], case["steps"])
    choices = {"engine": "pybullet-2021", "action_type": "recorded"}
    assert found == (case["replay_reward"], choices, False)


RELEASE_2 = f"""
import numpy as np, pybullet
from trifinger_simulation import TriFingerPlatform
from trifinger_simulation.tasks import move_cube_on_trajectory as task

for name in ("honest", "moved", "lighter"):
    robot = TriFingerPlatform(initial_object_pose=task.move_cube.Pose(task.INITIAL_CUBE_POSITION))
    random, score = np.random.default_rng(0), 0.0
    if name == "lighter":
        client = robot.simfinger._pybullet_client_id
        pybullet.changeDynamics(robot.cube._object_id, -1, mass=0.09, physicsClientId=client)
    for t in range({LENGTH}):
        torque = random.uniform(-0.397, 0.397, 9).astype(("f4", "f8")[t % 2])
        position = np.where(random.random(9) < 0.2, np.nan, [0.55, 0.45, -1.35] * 3)
        kinds = (torque, None), (None, position), (torque, position.astype("f4"))
        if name == "moved" and t == 20:
            robot.cube.set_state((0.01, 0, 0.0335), (0, 0, 0, 1))
        robot.append_desired_action(robot.Action(*kinds[t % 3]))
        seen = robot.get_camera_observation(t).object_pose
        score -= task.evaluate_state({GOALS}, t, seen.position)
    robot.store_action_log(name)
    print(score)
"""


def test_release_2_itself_with_every_kind_of_action(judge, challenge_python, tmp_path):
    printed = subprocess.check_output([challenge_python, "-c", RELEASE_2], cwd=tmp_path)
    score, choices, drifted = judge((tmp_path / "honest").read_bytes())
    assert score == pytest.approx(float(printed.split()[-3]), rel=1e-12)
    assert (choices["engine"], drifted) == ("pybullet-2.0.0", False)
    for name in ("moved", "lighter"):
        with pytest.raises(RecordingError, match=r"at step \d+, .* or the physics was changed"):
            judge((tmp_path / name).read_bytes())


def test_the_environment_runs_on_pybullet_and_stores_its_own_log(replay, sweep, tmp_path):
    options = {"engine": "pybullet-2021", "step_size": LENGTH, "episode_length": LENGTH}
    env = trifinger.TriFingerEnv(GOALS, log_path=tmp_path / "log", **options)
    env.reset()
    env.step(sweep[0])
    choices = {"engine": "pybullet-2021", "action_type": "position"}
    assert replay(tmp_path / "log", GOALS, LENGTH) == (sweep[2], choices, False)


@pytest.mark.parametrize("protocol", [3, 5])
def test_other_protocols_are_read_too(judge, log, sweep, protocol):
    assert judge(dumps(log, protocol)).score == sweep[2]


def change(step, part, **values):
    return lambda log: vars(log["actions"][step][part]).update(values)


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (change(200, "object_pose", position=(0.05, 0, 0.08)), "200, .* the cube was moved"),
        (change(9, "robot_observation", tip_force=[1, 1, 1]), "9, .* a tip's force reading"),
        (change(5, "action", position=np.full(9, 2.0)), r"5, the action's position\[0\] is 2.0"),
        (change(6, "action", torque=NAN), r"6, the action's torque\[0\] is nan"),
        (change(7, "action", position_kp=[99] * 9), "7, the action has custom gains"),
        (change(8, "action", torque="strong"), "8, the log has 'strong' in place of 9 numbers"),
        (change(8, "action", torque=np.full(9, 0.001)), "8, .* a motor's torque is 0.001 N m off"),
        (lambda log: log["actions"].pop(), "319, the log ends, short of"),
        (lambda log: log["actions"].clear(), "0, the log ends"),
        (lambda log: log["actions"].append(log["actions"][0]), "320, the episode is over"),
        (lambda log: log["actions"][4].update(t=5), "4, the log has step 5"),
        (lambda log: log["actions"][4].pop("action"), "4, the log lacks 'action'"),
        (lambda log: log.update(initial_robot_position=np.zeros(9)), "0, .* another start"),
        (lambda log: vars(log["initial_object_pose"]).update(position=(0, 0, 0.08)), "0, .* start"),
        (
            lambda log: vars(log["final_object_pose"]["pose"]).update(position=(0, 0, 1)),
            "319, .* final",
        ),
    ],
)
def test_it_rejects_at_the_step_and_says_why(judge, log, tamper, message):
    tamper(log)
    with pytest.raises(RecordingError, match=f"at step {message}"):
        judge(dumps(log))


def test_a_slight_drift_is_excused_only_once_the_robot_has_touched(judge, log, sweep):
    log["actions"][300]["robot_observation"].position += 1e-7
    score, _, drifted = judge(dumps(log))
    assert (score, drifted) == (sweep[2], True)
    log["actions"][20]["robot_observation"].position += 1e-7
    with pytest.raises(RecordingError, match=r"at step 20, .* the physics was changed"):
        judge(dumps(log))


def test_no_code_of_the_log_runs(judge, log, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    log["actions"][3]["action"] = Trap()
    with pytest.raises(RecordingError, match=r"names '_?io\.open', but may hold only"):
        judge(dumps(log))
    assert not (tmp_path / "sprung").exists()


def test_an_array_of_objects_is_refused(judge, log):
    log["actions"][3]["action"].torque = np.full(9, None)
    with pytest.raises(RecordingError, match="not of 32 or 64-bit numbers"):
        judge(dumps(log))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x80\x04B\xff\xff\xff\xff", "a value of 4294967295 bytes"),
        (b"\x80\x04" + b"(" * 700_000, "far more than a log does"),
        (b"\x80\x04N" + b"\x85" * 500_000 + b".", "no pickle of a log"),
        (pickle.dumps({"actions": [[1, 2]], "t": 0}), "in place of a record"),
        (lzma.compress(b"\x80\x04}")[:30], "cannot be decompressed"),
    ],
    ids=["huge", "endless", "deep", "foreign", "xz"],
)
def test_a_hostile_file_is_refused(judge, data, message):
    with pytest.raises(RecordingError, match=message):
        judge(data)


SAMPLE = dumps(
    {"actions": [{"t": t, "action": Action(torque=np.zeros(9))} for t in range(2)], "t": 1}
)


@given(st.integers(2, len(SAMPLE)), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_pickle_is_read_or_refused_cleanly(place, inserted, removed):
    data = SAMPLE[:place] + inserted + SAMPLE[place + removed :]
    try:
        entries = list(PickleReader(io.BytesIO(data), "actions").entries())
    except RecordingError:
        assert data != SAMPLE
    else:
        assert data != SAMPLE or [entry["t"] for entry in entries] == [0, 1]
