"""The true state of one episode or of a batch, as rewards read it."""

from functools import cached_property
from typing import Any

from tiltyard.worlds.trifinger.engine.layout import CUBE, JOINTS, RECORD, SPEEDS, Records
from tiltyard.worlds.trifinger.portable.kinematics import forward_kinematics


def _field(name: str) -> Any:
    def read(state: "State") -> Any:
        array = state.arrays[name]
        return array if array.ndim else array.item()

    return property(read)


class State:
    """A live, read-only view of the world. Copy an array to keep it past the step.

    In a batch each attribute has a leading axis, and `states[i]` is one row.

    Attributes:
        time_index: The milliseconds that have passed.
        joint_positions: In rad, of shape (9,). `joint_velocities` is in rad/s.
        torques: What the motors gave in the last millisecond, in N m, of shape (9,).
        cube_position: Where the cube truly is, in m. `cube_orientation` is an xyzw quaternion.
        seen_position: With `seen_orientation`, the cube's pose as the camera last reported it.
        goal: The position that is wanted now.
        horizontal_distance: With `vertical_distance`, how far `seen_position` was from its goal in
            the last millisecond.
        reward: The challenge's reward, summed over the last step. It is 0 at reset.
        total_reward: The same, summed over the episode.
        cube_mass: With `friction` and `camera_delay`, what this episode has drawn.
    """

    time_index, torques, goal = map(_field, ("time_index", "torques", "goal"))
    joint_positions, joint_velocities = _field("joint_positions"), _field("joint_velocities")
    cube_position, cube_orientation = _field("cube_position"), _field("cube_orientation")
    seen_position, seen_orientation = _field("seen_position"), _field("seen_orientation")
    horizontal_distance = _field("horizontal_distance")
    vertical_distance = _field("vertical_distance")
    reward, total_reward = _field("reward"), _field("total_reward")
    cube_mass, friction, camera_delay = map(_field, ("cube_mass", "friction", "camera_delay"))

    def __init__(self, records: Records, row: int | None = None) -> None:
        self._records, self._row = records, row

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """Views of the engine's fields, and of their parts, by name."""
        records = self._records[slice(None) if self._row is None else (self._row, ...)]
        records.flags.writeable = False
        arrays = {name: records[name] for name in RECORD.names or ()}
        snapshot, seen = arrays["snapshot"], arrays["seen_pose"]
        return arrays | {
            "joint_positions": snapshot[..., JOINTS],
            "joint_velocities": snapshot[..., SPEEDS],
            "cube_position": snapshot[..., CUBE][..., :3],
            "cube_orientation": snapshot[..., CUBE][..., 3:],
            "seen_position": seen[..., :3],
            "seen_orientation": seen[..., 3:],
        }

    @cached_property
    def _rows(self) -> list["State"]:
        return [State(self._records, row) for row in range(len(self._records))]

    def __getitem__(self, row: int) -> "State":
        return self._rows[row]

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies of the views would no longer follow the records.
        return State, (self._records, self._row)

    @property
    def fingertips(self) -> Any:
        """The centres of the three tips, as a new array of shape (3, 3)."""
        return forward_kinematics(self.joint_positions)
