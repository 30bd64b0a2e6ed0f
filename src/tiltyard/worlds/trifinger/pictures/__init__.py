"""Pictures of an episode. They are drawn from a copy of its state, on either engine."""

from tiltyard.worlds.trifinger.pictures.flat import draw_robot
from tiltyard.worlds.trifinger.pictures.opengl import render_robot
from tiltyard.worlds.trifinger.pictures.path import draw_path
from tiltyard.worlds.trifinger.pictures.scene import Image
from tiltyard.worlds.trifinger.state import State

__all__ = ["Image", "best_picture", "draw_path"]


def best_picture(state: State) -> Image:
    """Return the robot as OpenGL renders it or, on a machine without, as Pillow draws it."""
    rendered = render_robot(state)
    return draw_robot(state) if rendered is None else rendered
