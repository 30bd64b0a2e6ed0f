"""An `evaluate_policy.py` for trifinger-simulation 2.0.0, which knows nothing of Tiltyard.

It needs the folder `controller` that `save_grasp` writes.
"""

import json
import sys
import types


def main(trajectory, log_path):
    import numpy as np
    from controller.grasp import Grasp
    from trifinger_simulation.gym_wrapper.envs import cube_trajectory_env as envs

    env = envs.CubeTrajectoryEnv(envs.FixedInitializer(json.loads(trajectory)), step_size=20)
    policy = Grasp(None, types.SimpleNamespace(low=env.action_space.low.astype(np.float32)), 20)
    observation, info, done = env.reset(), {"time_index": 0}, False
    while not done:
        pose = env.platform.get_camera_observation(info["time_index"]).object_pose
        seen = {
            "robot_observation": observation["observation"],
            "object_observation": {"position": pose.position, "orientation": pose.orientation},
            "desired_goal": np.array(observation["desired_goal"]),
        }
        observation, _, done, info = env.step(policy.act(seen).astype(float))
    env.platform.store_action_log(log_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
