"""The true state of one episode or of a batch, as rewards read it."""

from functools import cached_property
from typing import Any

from tiltyard.worlds.states import Field, RecordState
from tiltyard.worlds.trifinger.engine.layout import CUBE, JOINTS, SPEEDS
from tiltyard.worlds.trifinger.portable.kinematics import forward_kinematics


class State(RecordState):
    """A live, read-only view of the world. Copy an array to keep it past the step.

    In a batch each attribute has a leading axis, and `states[i]` is one row.

    Attributes:
        time_index: The milliseconds that have passed.
        joint_positions: In rad, of shape (9,). `joint_velocities` is in rad/s.
        torques: What the motors gave in the last millisecond, in N m, of shape (9,).
        cube_position: Where the cube truly is, in m. `cube_orientation` is an xyzw quaternion.
        seen_position: With `seen_orientation`, the cube's pose in the camera's last frame, before
            any noise.
        goal: What is wanted now, as in the observation's `desired_goal`.
        horizontal_distance: With `vertical_distance`, how far `seen_position` was from its goal in
            the last millisecond.
        angle: Likewise for the orientation, in rad. It is 0 unless the skill is `lift`.
        reach_distance: The tips' mean distance from their goals, if the skill is `reach`.
        is_success: Whether those four are within their tolerances.
        reward: The default reward, summed over the last step. It is 0 at reset.
        total_reward: The same, summed over the episode.
        cube_mass: With `friction`, the two delays and the two noises, what this episode has drawn.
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
