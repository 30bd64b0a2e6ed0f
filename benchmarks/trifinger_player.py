"""Carries the cube on either simulator, for `trifinger_speed.py`, which copies it beside `Grasp`.

python trifinger_player.py tiltyard|original TRAJECTORY_JSON play
python trifinger_player.py tiltyard|original|pybullet TRAJECTORY_JSON time
"""

import json
import sys
import time
import types

import numpy as np
from controller.grasp import Grasp

STEP_SIZE = 20
# The cube is in the air by then.
FIRST_TIMED_STEP = 100


class Original:
    timed_steps, files = 200, "original"

    def __init__(self, trajectory, step_size, log_path=None):
        from trifinger_simulation.gym_wrapper.envs import cube_trajectory_env as envs

        self.env = envs.CubeTrajectoryEnv(envs.FixedInitializer(trajectory), step_size=step_size)
        self.log_path = log_path

    def reset(self):
        return self.translated(self.env.reset(), 0)

    def step(self, action):
        observation, _, done, info = self.env.step(action)
        if done:
            self.env.platform.store_action_log(self.log_path)
        return self.translated(observation, info["time_index"]), done

    def translated(self, observation, time_index):
        pose = self.env.platform.get_camera_observation(time_index).object_pose
        return {
            "robot_observation": observation["observation"],
            "object_observation": {"position": pose.position, "orientation": pose.orientation},
            "desired_goal": np.array(observation["desired_goal"]),
        }


class Tiltyard:
    timed_steps, files, engine = 2000, "tiltyard", "mujoco"

    def __init__(self, trajectory, step_size, log_path=None):
        import gymnasium

        options = {"goal_trajectory": trajectory, "step_size": step_size, "log_path": log_path}
        self.env = gymnasium.make("tiltyard:tiltyard/TriFinger-v0", engine=self.engine, **options)

    def reset(self):
        return self.env.reset()[0]

    def step(self, action):
        observation, _, _, done, _ = self.env.step(action)
        return observation, done


class TiltyardOnPyBullet(Tiltyard):
    timed_steps, files, engine = 200, "original", "pybullet-2.0.0"


def play(kind, trajectory):
    """Play a whole episode, and store its log and its actions."""
    robot = kind(trajectory, STEP_SIZE, f"{kind.files}.log")
    space = types.SimpleNamespace(low=robot.env.action_space.low.astype(np.float32))
    policy, observation, done, actions = Grasp(None, space, STEP_SIZE), robot.reset(), False, []
    while not done:
        actions.append(policy.act(observation).astype(robot.env.action_space.dtype))
        observation, done = robot.step(actions[-1])
    np.save(kind.files, actions)


def time_steps(kind, trajectory):
    """Take those actions again, and print the milliseconds a second at both step sizes."""
    actions, rates = np.load(f"{kind.files}.npy"), []
    for step_size in (1, STEP_SIZE):
        robot, repeats = kind(trajectory, step_size, "timed.log"), STEP_SIZE // step_size
        robot.reset()
        for part in np.split(actions[: FIRST_TIMED_STEP + kind.timed_steps], [FIRST_TIMED_STEP]):
            began = time.perf_counter()
            for action in part.repeat(repeats, axis=0):
                robot.env.step(action)
        rates.append(kind.timed_steps * STEP_SIZE / (time.perf_counter() - began))
    print(json.dumps(rates))


if __name__ == "__main__":
    simulator, goals, job = sys.argv[1:]
    kinds = {"original": Original, "tiltyard": Tiltyard, "pybullet": TiltyardOnPyBullet}
    jobs = {"play": play, "time": time_steps}
    jobs[job](kinds[simulator], json.loads(goals))
