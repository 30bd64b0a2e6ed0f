"""The TriFinger's speed, memory and logs beside trifinger-simulation 2.0.0, on Linux.

python3 -m venv original && original/bin/pip install trifinger-simulation==2.0.0
python benchmarks/trifinger_speed.py original/bin/python
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np

import tiltyard
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.model import load_mujoco, standard_model
from timing import rates, ratio

GOALS = json.dumps(trifinger.sample_trajectory(0))
ID, LENGTH, ROUNDS = "tiltyard/TriFinger-v0", 120_000, 5
PLAYER = Path(__file__).absolute().with_name("trifinger_player.py")
ORIGINAL_TASK = "trifinger_simulation.tasks.move_cube_on_trajectory"


class Run(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def run(*command):
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        printed = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(printed)
    return Run(time.perf_counter() - began, usage.ru_maxrss / 1024, printed)


def row(name, original, ours, unit, gain=None):
    times = f"{gain:8.1f}x" if gain else ""
    print(f"{name:46}{original:12,.1f}{ours:12,.1f} {unit:8}{times}", flush=True)


def beside_the_original(python):
    players = [(python, PLAYER.name, "original"), (sys.executable, PLAYER.name, "tiltyard")]
    played = [run(*player, GOALS, "play") for player in players]
    print(f"{'':46}{'original':>12}{'Tiltyard':>12}")

    speeds = np.array(
        [
            [json.loads(run(*each, GOALS, "time").printed.splitlines()[-1]) for each in players]
            for _ in range(ROUNDS)
        ]
    )
    for size, (theirs, ours) in zip((1, 20), speeds.T, strict=True):
        medians = np.median(theirs), np.median(ours)
        row(f"stepping, step_size {size}", *medians, "steps/s", ratio(ours, theirs))

    verify = (sys.executable, "-m", "tiltyard", "verify", "--trajectory", GOALS)
    theirs = run(python, "-m", ORIGINAL_TASK, "replay_one", "-l", "original.log", "-t", GOALS)
    ours = sorted(run(*verify, "tiltyard.log") for _ in range(ROUNDS))[ROUNDS // 2]
    legacy = run(*verify, "original.log")
    for name, each in (("own log", ours), ("the original's log", legacy)):
        gain = theirs.seconds / each.seconds
        row(f"replay of {name}, whole command", theirs.seconds, each.seconds, "s", gain)
        row("  peak memory", theirs.megabytes, each.megabytes, "MB")
    row("peak memory of a script", *(each.megabytes for each in played), "MB")
    sizes = [Path(f"{name}.log").stat().st_size / 1e6 for name in ("original", "tiltyard")]
    row("log of one episode", *sizes, "MB")
    print(f"  beyond its actions: {sizes[1] - np.load('tiltyard.npy').nbytes / 1e6:.2f} MB")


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
        "replay, in a running process": replay_job,
        "16 environments, step_size 20, one thread": batch_job(actions, 1),
        "16 environments, step_size 20, two threads": batch_job(actions, 2),
    }
    speed = rates(jobs, ROUNDS)
    for name, rate in speed.items():
        share = ratio(rate, speed["bare MuJoCo"])
        print(f"{name:46}{np.median(rate):12,.0f} steps/s {share:6.0%} of bare MuJoCo")


def main(python):
    python = Path(python).absolute()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        trifinger.save_grasp(folder)
        shutil.copy(PLAYER, folder)
        beside_the_original(python)
        beside_bare_mujoco()


if __name__ == "__main__":
    main(*sys.argv[1:])
