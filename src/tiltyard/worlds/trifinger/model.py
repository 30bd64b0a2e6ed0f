"""The robot, the cube and the arena as a MuJoCo model."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tiltyard.core.errors import needing_extra
from tiltyard.worlds.trifinger.engine.rules import STEP_SECONDS
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.shapes import LINKS, TIP_NECK

_HULL_CORNERS = 12
_WALL_SEGMENTS = 24
_WALL_THICKNESS = 0.02
# Stiff contacts and a high `impratio`, without which a held cube creeps out of the grasp.
_CONTACT = 'solref="0.004 1" solimp="0.95 0.99 0.001"'
# Many pairs can never touch within the joint limits, so they are not tested for collisions.
# Lower links, tips and the cube collide with everything, and middle links also with each other.
_PASSIVE = 'contype="0" conaffinity="1"'
_LINK_MASKS = (_PASSIVE, 'contype="2" conaffinity="3"', "")


@cache
def load_mujoco() -> Any:
    """Return the module `mujoco`."""
    with needing_extra("trifinger"):
        import mujoco
    return mujoco


@cache
def standard_model() -> Any:
    """Return the `MjModel` that all episodes share, unless their physics is randomised."""
    return load_mujoco().MjModel.from_xml_string(_model_xml())


def _model_xml() -> str:
    hulls = "".join(
        f'<mesh name="link{index}" vertex="{text(link.rings(_HULL_CORNERS, figures.PADDING))}"/>'
        for index, link in enumerate(LINKS)
    )
    # The original multiplies two surfaces' frictions, and MuJoCo takes the larger. These values,
    # with a pair of their own for the cube on the table, give each pair the same in both.
    return f"""
    <mujoco model="trifinger">
      <compiler angle="radian" eulerseq="XYZ" fusestatic="true"/>
      <size memory="2M"/>
      <option timestep="{STEP_SECONDS}" gravity="0 0 {-figures.GRAVITY}"
              integrator="Euler" cone="elliptic" impratio="100"/>
      <default><geom friction="0.25" {_CONTACT}/><joint solreflimit="0.002 1"/></default>
      <asset>{hulls}</asset>
      <worldbody>
        <geom name="table" type="plane" size="0 0 1" friction="0.5" {_PASSIVE}/>
        {"".join(_wall())}
        {"".join(map(_finger, figures.FINGER_YAWS))}
        <body name="cube" pos="{text(figures.START_CUBE_POSE[:3])}">
          <freejoint/>
          <inertial pos="0 0 0" mass="{figures.CUBE_MASS}"
                    diaginertia="{text([figures.CUBE_INERTIA] * 3)}"/>
          <geom name="cube" type="box" size="{text([figures.CUBE_HALF_SIZE] * 3)}" friction="0.5"/>
        </body>
      </worldbody>
      <contact><pair geom1="table" geom2="cube" friction="1 1 0 0 0" {_CONTACT}/></contact>
    </mujoco>"""


def _finger(yaw: float) -> str:
    upper, middle, lower = map(_link, range(3), ("0 1 0", "1 0 0", "1 0 0"))
    return f"""
    <body pos="0 0 {figures.HOLDER_HEIGHT}" euler="0 0 {yaw}">{upper}
      <body pos="{text(figures.MIDDLE_JOINT)}">{middle}
        <body pos="{text(figures.LOWER_JOINT)}">{lower}
          <body pos="{text(figures.TIP)}">
            <inertial pos="0 0 0" mass="{figures.TIP_MASS}"
                      diaginertia="{text([figures.TIP_INERTIA] * 3)}"/>
            <geom type="capsule" size="{figures.TIP_RADIUS + figures.PADDING}"
                  fromto="0 0 0 0 0 {TIP_NECK}"/>
          </body>
        </body>
      </body>
    </body>"""


def _link(index: int, axis: str) -> str:
    limits = figures.LOWEST_JOINTS[index], figures.HIGHEST_JOINTS[index]
    return f"""
    <joint axis="{axis}" range="{text(limits)}" damping="{figures.JOINT_DAMPING[index]}"/>
    <inertial pos="{text(figures.LINK_CENTRES[index])}" mass="{figures.LINK_MASSES[index]}"
              fullinertia="{text(figures.LINK_INERTIAS[index])}"/>
    <geom type="mesh" mesh="link{index}" {_LINK_MASKS[index]}/>"""


def _wall() -> Iterator[str]:
    """Yield rings of boxes, since the wall is concave."""
    for (low_radius, bottom), (high_radius, top) in pairwise(figures.WALL_PROFILE):
        lean = math.atan2(high_radius - low_radius, top - bottom)
        radius = (low_radius + high_radius + _WALL_THICKNESS * math.cos(lean)) / 2
        height = (bottom + top - _WALL_THICKNESS * math.sin(lean)) / 2
        size = (
            _WALL_THICKNESS / 2,
            high_radius * math.tan(math.pi / _WALL_SEGMENTS),
            math.hypot(high_radius - low_radius, top - bottom) / 2,
        )
        for angle in np.linspace(0, 2 * math.pi, _WALL_SEGMENTS, endpoint=False):
            centre = radius * math.cos(angle), radius * math.sin(angle), height
            yield (
                f'<geom type="box" size="{text(size)}" pos="{text(centre)}" '
                f'euler="{text((0, lean, angle))}" {_PASSIVE}/>'
            )


def text(numbers: ArrayLike) -> str:
    """Return numbers as an attribute's value, rounded so that all platforms' sines agree."""
    return " ".join(map(str, (np.ravel(numbers).round(14) + 0.0).tolist()))
