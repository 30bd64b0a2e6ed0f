"""Renders the robot with MuJoCo's OpenGL renderer, from a model that is used only for display."""

import atexit
import threading
import warnings
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from tiltyard.worlds.trifinger.model import load_mujoco, text
from tiltyard.worlds.trifinger.pictures import scene
from tiltyard.worlds.trifinger.pictures.scene import Colour, Image
from tiltyard.worlds.trifinger.portable import figures
from tiltyard.worlds.trifinger.portable.kinematics import rotation_matrix
from tiltyard.worlds.trifinger.state import State

_WALL = 0
_HIDDEN = np.array((0.0, 0.0, -10.0)), np.eye(3)


def render_robot(state: State) -> Image | None:
    """Return the picture, or None if OpenGL is not available."""
    # A context belongs to one thread, and on macOS only the main one may make it.
    if threading.current_thread() is not threading.main_thread() or not (found := _renderer()):
        return None
    mujoco, (renderer, data) = load_mujoco(), found
    poses = [(origin, rotation) for _, origin, rotation in scene.part_poses(state)]
    poses.append((state.cube_position, rotation_matrix(state.cube_orientation)))
    boxes = [(centre, rotation) for centre, rotation, _ in scene.goal_boxes(state.goal)]
    poses += boxes + [_HIDDEN] * figures.NUM_FINGERS if len(boxes) == 1 else [_HIDDEN, *boxes]
    for body, (origin, rotation) in enumerate(poses):
        data.mocap_pos[body] = origin
        mujoco.mju_mat2Quat(data.mocap_quat[body], rotation.ravel())
    mujoco.mj_forward(renderer.model, data)
    renderer.update_scene(data, "view")
    # The wall's shadow on itself would be speckled, and decoration casts none.
    renderer.scene.geoms[_WALL].category = mujoco.mjtCatBit.mjCAT_DECOR
    return np.asarray(renderer.render())


@cache
def _renderer() -> tuple[Any, Any] | None:
    try:
        mujoco = load_mujoco()
    except ImportError:
        return None
    model = mujoco.MjModel.from_xml_string(_model_xml())
    try:
        with warnings.catch_warnings(action="ignore"):
            renderer = mujoco.Renderer(model, scene.HEIGHT, scene.WIDTH)
    except Exception:  # Each of OpenGL's back ends fails with errors of its own.
        return None
    atexit.register(renderer.close)
    return renderer, mujoco.MjData(model)


def _model_xml() -> str:
    meshes = "".join(
        f'<mesh name="part{index}" vertex="{text(rings)}"/>'
        for index, rings in enumerate(scene.part_rings(48))
    )
    # A face shows from one side only, so the wall has an inside and an outside.
    wall = np.concatenate((scene.far_wall()[:, ::-1], scene.far_wall() * (1.015, 1.015, 1)))
    triangles = np.arange(4 * len(wall)).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]]
    faces = " ".join(map(str, triangles.flat))
    parts = [
        f'<geom type="mesh" mesh="part{index}" {_rgba(colour)}/>'
        for index, colour in enumerate(scene.PART_COLOURS)
    ] * figures.NUM_FINGERS
    cube = f'<geom type="box" size="{text([figures.CUBE_HALF_SIZE] * 3)}" {_rgba(scene.CUBE)}/>'
    goals = [
        "".join(
            f'<geom type="capsule" size="0.0009" fromto="{text(edge)}" {_rgba(scene.GOAL)}/>'
            for face in scale * scene.CUBE_FACES
            for edge in pairwise((*face, face[0]))
        )
        for scale in (1.0, *[scene.TIP_GOAL_SCALE] * figures.NUM_FINGERS)
    ]
    sky = text(np.divide(scene.BACKGROUND, 255))
    return f"""
    <mujoco>
      <visual>
        <headlight ambient="0.52 0.52 0.52" diffuse="0.33 0.33 0.33" specular="0 0 0"/>
        <quality shadowsize="4096"/>
      </visual>
      <statistic extent="0.6" center="0 0 0.1"/>
      <default><geom contype="0" conaffinity="0"/></default>
      <asset>
        <texture type="skybox" builtin="flat" rgb1="{sky}" rgb2="{sky}" width="8" height="8"/>
        <mesh name="wall" inertia="convex" vertex="{text(wall)}" face="{faces}"/>
        {meshes}
      </asset>
      <worldbody>
        <light directional="true" pos="-0.1 -0.2 1" dir="0.1 0.2 -1" diffuse="0.22 0.22 0.22"
               specular="0.1 0.1 0.1"/>
        <camera name="view" pos="{text(scene.EYE)}" xyaxes="{text(scene.CAMERA_AXES[:2])}"
                fovy="{scene.FIELD_OF_VIEW}"/>
        <geom type="mesh" mesh="wall" {_rgba(scene.WALL)}/>
        <geom type="cylinder" size="{figures.ARENA_RADIUS * 1.01} 0.001" pos="0 0 -0.001"
              {_rgba(scene.TABLE)}/>
        {"".join(f'<body mocap="true">{geoms}</body>' for geoms in (*parts, cube, *goals))}
      </worldbody>
    </mujoco>"""


def _rgba(colour: Colour) -> str:
    return f'rgba="{text(np.divide(colour, 255))} 1"'
