"""One episode on PyBullet, built as the challenge's simulator builds it, to replay its logs.

The order of the calls matters: the replay must match to the last bit.
"""

import itertools
import math
import tempfile
import weakref
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from tiltyard.core.errors import MissingExtraError, needing_extra
from tiltyard.worlds.trifinger.engine.layout import CUBE, JOINTS, SPEEDS
from tiltyard.worlds.trifinger.engine.rules import (
    MAX_JOINT_SPEED,
    STEP_SECONDS,
    begin_step,
    begin_tick,
    end_step,
    end_tick,
)
from tiltyard.worlds.trifinger.options import Options
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.figures import Floats
from tiltyard.worlds.trifinger.simulator import Simulator

# What a log of the challenge's simulator records for each millisecond.
READING = np.dtype(
    [
        ("joints", float, 9),
        ("speeds", float, 9),
        ("torques", float, 9),
        ("tip_forces", float, 3),
        ("cube", float, 7),
    ]
)

_ROBOT_FILES = "robot-properties-fingers"
_FINGERS = ("0", "120", "240")
_CUBE_FACES = ("1573", "4378", "8756", "6248", "2134", "6512")
_NORMAL_FORCE = 9
_FULL_SCALE_FORCE, _UNTOUCHED_READING = 5.0, 0.05


class BulletSimulator(Simulator):
    """The 2021 simulator, or its release 2.0.0, as `options.engine` says.

    Attributes:
        readings: A `READING` for each millisecond of the last `advance`.
        first_touch: The millisecond in which the robot first touched anything, or infinity.
    """

    distributions = ("pybullet", _ROBOT_FILES)
    first_touch: float
    _cube: int

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._client = _Client()
        self.readings = np.zeros(0, READING)

    def advance(self, commands: Floats) -> int:
        record, readings = self.records[0], []
        for taken, command in enumerate(commands):
            ticks = min(self.options.step_size, record["episode_length"] - record["time_index"])
            if not ticks:
                commands = commands[:taken]
                break
            begin_step(self.records, command)
            readings += [self._tick(record) for _ in range(ticks)]
            end_step(self.records, self.options.step_size)
        self.readings = np.array(readings, READING)
        return len(commands)

    def close(self) -> None:
        self._client.close()

    def _tick(self, record: Any) -> tuple[Any, ...]:
        client, robot, snapshot = self._client, self._robot, record["snapshot"]
        begin_tick(self.records, self.histories[0])
        before, torques = snapshot.copy(), record["torques"].tolist()
        tip_forces = list(map(self._tip_force, self._tips))
        client.setJointMotorControlArray(robot, self._joints, client.TORQUE_CONTROL, forces=torques)
        client.stepSimulation()
        if self.first_touch == math.inf and client.getContactPoints(bodyA=robot):
            self.first_touch = record["time_index"]
        snapshot[JOINTS], snapshot[SPEEDS], *_ = zip(
            *client.getJointStates(robot, self._joints), strict=True
        )
        position, orientation = client.getBasePositionAndOrientation(self._cube)
        snapshot[CUBE] = position + orientation
        end_tick(self.records, self.histories[0])
        return before[JOINTS], before[SPEEDS], torques, tip_forces, record["seen_pose"].copy()

    def _tip_force(self, tip: int) -> float:
        force = 0.0
        for contact in self._client.getContactPoints(bodyA=self._robot, linkIndexA=tip):
            force += contact[_NORMAL_FORCE]  # `sum` rounds differently since Python 3.12.
        return min(max(force / _FULL_SCALE_FORCE + _UNTOUCHED_READING, 0.0), 1.0)

    def _restart_physics(self, row: int) -> None:
        self.first_touch = math.inf
        self._client.close()
        self._client = client = _Client()
        client.setGravity(0, 0, -figures.GRAVITY)
        client.setTimeStep(STEP_SECONDS)
        client.loadURDF(str(client.data_folder / "plane_transparent.urdf"), (0, 0, -0.01))
        with tempfile.TemporaryDirectory() as scratch:
            self._add_robot(_write_robot(Path(scratch), self.options.engine == "pybullet-2021"))
            self._add_arena()
            rest = [0] * figures.NUM_JOINTS
            client.setJointMotorControlArray(
                self._robot, self._joints, client.VELOCITY_CONTROL, forces=rest
            )
            for joint, angle in zip(self._joints, figures.START_JOINTS, strict=True):
                client.resetJointState(self._robot, joint, angle, 0)
            self._cube = client.loadURDF(_write_cube(Path(scratch)), figures.START_CUBE_POSE[:3])

    def _add_robot(self, urdf: str) -> None:
        client = self._client
        flags = client.URDF_USE_INERTIA_FROM_FILE | client.URDF_USE_SELF_COLLISION
        self._robot = robot = client.loadURDF(urdf, useFixedBase=True, flags=flags)
        joints = (client.getJointInfo(robot, index) for index in range(client.getNumJoints(robot)))
        links = {joint[12].decode(): joint[0] for joint in joints}
        parts = itertools.product(_FINGERS, ("upper", "middle", "lower"))
        self._joints = [links[f"finger_{part}_link_{finger}"] for finger, part in parts]
        self._tips = [links[f"finger_tip_link_{finger}"] for finger in _FINGERS]
        client.changeDynamics(
            robot,
            -1,
            maxJointVelocity=MAX_JOINT_SPEED,
            linearDamping=0.5,
            angularDamping=0.5,
        )

    def _add_arena(self) -> None:
        client = self._client
        slab = client.createCollisionShape(client.GEOM_BOX, halfExtents=(0.38, 0.38, 0.005))
        table = client.createMultiBody(0, slab, basePosition=(0, 0, -0.005))
        client.changeDynamics(table, -1, lateralFriction=1, spinningFriction=0.001, restitution=0)
        wall = client.createCollisionShape(
            client.GEOM_MESH,
            fileName=str(_robot_files() / "meshes/object_containment_sim.stl"),
            flags=client.GEOM_FORCE_CONCAVE_TRIMESH,
        )
        client.createMultiBody(0, wall)


class _Client:
    """PyBullet's functions and constants, for one connection."""

    def __init__(self) -> None:
        with needing_extra("pybullet"):
            import pybullet
            import pybullet_data
        self._module, self._id = pybullet, pybullet.connect(pybullet.DIRECT)
        self.data_folder = Path(pybullet_data.getDataPath())
        self.close = weakref.finalize(self, pybullet.disconnect, self._id)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        if callable(found):
            found = partial(found, physicsClientId=self._id)
        setattr(self, name, found)
        return found


@cache
def _robot_files() -> Path:
    """Find the makers' meshes without importing their package, which loads Pinocchio."""
    try:
        distribution = metadata.distribution(_ROBOT_FILES)
    except metadata.PackageNotFoundError:
        raise MissingExtraError(_ROBOT_FILES, "pybullet") from None
    return Path(str(distribution.locate_file("robot_properties_fingers")))


def _write_robot(folder: Path, tips_of_2021: bool) -> str:
    robot = ElementTree.parse(_robot_files() / "urdf/pro/trifingerpro.urdf")
    for mesh in robot.iter("mesh"):
        name = mesh.attrib["filename"].removeprefix("package://robot_properties_fingers/")
        mesh.set("filename", str(_robot_files() / name))
    for link in robot.iter("link"):
        for visual in link.findall("visual"):
            link.remove(visual)
        if tips_of_2021 and link.attrib["name"].startswith("finger_tip_link"):
            link.remove(link.findall("inertial")[0])
            link.append(ElementTree.XML(_inertial(figures.TIP_MASS, figures.TIP_INERTIA)))
    robot.write(folder / "robot.urdf")
    return str(folder / "robot.urdf")


def _write_cube(folder: Path) -> str:
    """Write the cube as a mesh, which also sets its inertia. Bullet's box behaves differently."""
    corners = itertools.product((figures.CUBE_EDGE / 2, -figures.CUBE_EDGE / 2), repeat=3)
    lines = [f"v {x} {y} {z}\n" for x, y, z in corners]
    lines += [f"f {' '.join(face)}\n" for face in _CUBE_FACES]
    (folder / "cube.obj").write_text("".join(lines))
    (folder / "cube.urdf").write_text(f"""
    <robot name="cube"><link name="cube">
      <contact><lateral_friction value="1"/></contact>
      {_inertial(figures.CUBE_MASS, 1.0)}
      <collision><geometry><mesh filename="cube.obj"/></geometry></collision>
    </link></robot>""")
    return str(folder / "cube.urdf")


def _inertial(mass: float, inertia: float) -> str:
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    return f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>'
