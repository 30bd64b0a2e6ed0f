"""A three-fingered robot that pushes, carries and turns a cube. Needs the extra `trifinger`."""

from tiltyard.worlds.trifinger import rewards
from tiltyard.worlds.trifinger.env import TriFingerEnv
from tiltyard.worlds.trifinger.portable.grasp import Grasp
from tiltyard.worlds.trifinger.portable.kinematics import forward_kinematics, inverse_kinematics
from tiltyard.worlds.trifinger.portable.planner import Planner
from tiltyard.worlds.trifinger.portable.settings import GraspSettings, PlannerSettings
from tiltyard.worlds.trifinger.state import State
from tiltyard.worlds.trifinger.submission import save_grasp, save_planner
from tiltyard.worlds.trifinger.trajectories import (
    Goal,
    active_goal,
    goal_reward,
    sample_trajectory,
    validate_trajectory,
)
from tiltyard.worlds.trifinger.vector import TriFingerVectorEnv

__all__ = [
    "Goal",
    "Grasp",
    "GraspSettings",
    "Planner",
    "PlannerSettings",
    "State",
    "TriFingerEnv",
    "TriFingerVectorEnv",
    "active_goal",
    "forward_kinematics",
    "goal_reward",
    "inverse_kinematics",
    "rewards",
    "sample_trajectory",
    "save_grasp",
    "save_planner",
    "validate_trajectory",
]
