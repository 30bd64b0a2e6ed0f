"""The true state of one episode or of a batch, as rewards read it."""

from functools import cached_property
from typing import Any

from tiltyard.worlds.states import Field, RecordState
from tiltyard.worlds.trifinger.engine.layout import CUBE, JOINTS, SPEEDS
from tiltyard.worlds.trifinger.portable.kinematics import forward_kinematics


class State(RecordState):
    """A read-only view of the true state, which changes at each step. Copy an array to keep it.

    In a batch, each attribute has a leading axis, and `states[i]` is the state of one environment.

    Attributes:
        time_index: The number of milliseconds that have passed.
        joint_positions: The joint angles in rad, of shape (9,).
        joint_velocities: The joint velocities in rad/s, of shape (9,).
        torques: The torques applied in the last millisecond, in N m, of shape (9,).
        cube_position: The cube's true position in m.
        cube_orientation: The cube's true orientation, as an xyzw quaternion.
        seen_position: The cube's position in the last camera frame, without noise.
        seen_orientation: The cube's orientation in the last camera frame, without noise.
        goal: The active goal, as in the observation's `desired_goal`.
        horizontal_distance: The horizontal distance from `seen_position` to the goal, in the last
            millisecond.
        vertical_distance: The vertical distance between them.
        angle: The angle from `seen_orientation` to the goal in rad, if the skill is `lift`.
        reach_distance: The fingertips' mean distance from their goals, if the skill is `reach`.
        is_success: Whether those four errors are within their tolerances.
        reward: The default reward, summed over the last step. It is 0 after a reset.
        total_reward: The default reward, summed over the episode.
        cube_mass: The cube's mass in this episode, in kg.
        friction: The factor on all friction coefficients in this episode.
        camera_delay: The camera's delay in this episode, in ms.
        action_delay: The actions' delay in this episode, in ms.
        camera_noise: The standard deviation of the camera's noise in this episode, in m.
        joint_noise: The standard deviation of the joint angles' noise in this episode, in rad.
    """

    time_index, torques, goal = Field(), Field(), Field()
    joint_positions, joint_velocities = Field(), Field()
    cube_position, cube_orientation = Field(), Field()
    seen_position, seen_orientation = Field(), Field()
    horizontal_distance, vertical_distance = Field(), Field()
    angle, reach_distance, is_success = Field(), Field(), Field()
    reward, total_reward = Field(), Field()
    cube_mass, friction, camera_delay = Field(), Field(), Field()
    action_delay, camera_noise, joint_noise = Field(), Field(), Field()

    def _views(self) -> dict[str, Any]:
        columns = super()._views()
        snapshot, seen = columns["snapshot"], columns["seen_pose"]
        return columns | {
            "goal": columns["goal"][:, : columns["goal_size"][0]],
            "joint_positions": snapshot[:, JOINTS],
            "joint_velocities": snapshot[:, SPEEDS],
            "cube_position": snapshot[:, CUBE][:, :3],
            "cube_orientation": snapshot[:, CUBE][:, 3:],
            "seen_position": seen[:, :3],
            "seen_orientation": seen[:, 3:],
        }

    @cached_property
    def _own_columns(self) -> dict[str, Any]:
        return {name: column[self._row, ...] for name, column in self._columns.items()}

    @property
    def fingertips(self) -> Any:
        """The centres of the three tips, as a new array of shape (3, 3)."""
        return forward_kinematics(self.joint_positions)


def arrays_of(state: State) -> dict[str, Any]:
    """Return each of the engine's fields, and their parts, for the one episode of a state."""
    return state._own_columns
