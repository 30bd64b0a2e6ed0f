"""The TriFinger's speed, memory and logs beside trifinger-simulation 2.0.0, and bare MuJoCo."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np

import tiltyard
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.model import load_mujoco, standard_model
from timing import rates, ratio, row, run

GOALS = json.dumps(trifinger.sample_trajectory(0))
ID, LENGTH, ROUNDS = "tiltyard/TriFinger-v0", 120_000, 5
PLAYER = Path(__file__).absolute().with_name("trifinger_player.py")
ORIGINAL_TASK = "trifinger_simulation.tasks.move_cube_on_trajectory"


def beside_the_original(python):
    players = [(python, PLAYER.name, "original"), (sys.executable, PLAYER.name, "tiltyard")]
    played = [run(*player, GOALS, "play") for player in players]
    # The original's actions hold the cube on PyBullet, so they are timed on that engine in both.
    players.append((sys.executable, PLAYER.name, "pybullet"))
    speeds = np.array(
        [
            [json.loads(run(*each, GOALS, "time").printed.splitlines()[-1]) for each in players]
            for _ in range(ROUNDS)
        ]
    )
    for size, (theirs, *engines) in zip((1, 20), speeds.T, strict=True):
        for engine, ours in zip(("MuJoCo", "PyBullet"), engines, strict=True):
            note = f"{np.median(ours):,.0f} and {np.median(theirs):,.0f} simulated ms/s"
            measure = f"Speed on {engine} at `step_size` {size}, relative to the original"
            row(measure, ratio(ours, theirs), note)

    verify = (sys.executable, "-m", "tiltyard", "verify", "--trajectory", GOALS)
    theirs = run(python, "-m", ORIGINAL_TASK, "replay_one", "-l", "original.log", "-t", GOALS)
    ours = sorted(run(*verify, "tiltyard.log") for _ in range(ROUNDS))[ROUNDS // 2]
    legacy = run(*verify, "original.log")
    for engine, each in (("MuJoCo", ours), ("PyBullet", legacy)):
        note = f"{each.seconds:.1f} and {theirs.seconds:.1f} s, for the whole command"
        gain = theirs.seconds / each.seconds
        row(f"Speed of a replay on {engine}, relative to the original", gain, note)
    for name, first, second in (("a replay", theirs, ours), ("a script", *played)):
        note = f"The original takes {first.megabytes:,.0f} MB"
        row(f"Peak memory of {name}", second.megabytes, note, unit=" MB")
    theirs, ours = (Path(f"{name}.log").stat().st_size / 1e6 for name in ("original", "tiltyard"))
    beyond, note = ours - np.load("tiltyard.npy").nbytes / 1e6, f"{ours:.2f} and {theirs:.0f} MB"
    row("Size of an episode's log, beyond its actions", beyond, note, unit=" MB")


def bare_job(actions):
    """MuJoCo's own loop, on our model and with the episode's torques."""
    from mujoco import rollout

    mujoco, env = load_mujoco(), trifinger.TriFingerEnv(GOALS)
    model, forces = standard_model(), np.zeros((LENGTH, standard_model().nv))
    data = mujoco.MjData(model)
    data.qpos[:9] = env.reset()[0]["robot_observation"]["position"]
    for force, action in zip(forces, actions.repeat(20, axis=0), strict=True):
        force[:9] = env.step(action)[0]["robot_observation"]["torque"]
    start = np.concatenate(([0], data.qpos, data.qvel))

    def job():
        applied = mujoco.mjtState.mjSTATE_QFRC_APPLIED.value
        states, _ = rollout.rollout(model, data, start, forces, control_spec=applied)
        assert np.array_equal(states[0, -1, 10:13], env.state.cube_position), "another episode"
        return LENGTH

    return job


def replay_job():
    assert tiltyard.verify("tiltyard.log", trajectory=GOALS).verified
    return LENGTH


def batch_job(actions, threads):
    envs = gymnasium.make_vec(ID, 16, goal_trajectory=GOALS, step_size=20, num_threads=threads)

    def job():
        envs.reset()
        for action in actions[:250]:
            envs.step(np.tile(action, (16, 1)))
        return 16 * 250 * 20

    return job


def beside_bare_mujoco():
    actions = np.load("tiltyard.npy")
    jobs = {
        "bare MuJoCo": bare_job(actions),
        "a replay in a running process": replay_job,
        "16 environments": batch_job(actions, 1),
        "16 environments on two threads": batch_job(actions, 2),
    }
    speed = rates(jobs, ROUNDS)
    bare = speed.pop("bare MuJoCo")
    for name, rate in speed.items():
        note = f"{np.median(rate):,.0f} simulated ms/s"
        row(f"Speed of {name}, relative to MuJoCo alone", ratio(rate, bare), note)


def main(python):
    trifinger.save_grasp(".")
    shutil.copy(PLAYER, ".")
    beside_the_original(python)
    beside_bare_mujoco()
