import os
import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest

from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.pictures.flat import draw_robot
from tiltyard.worlds.trifinger.pictures.scene import GOAL
from tiltyard.worlds.trifinger.world import TriFingerWorld

PROGRAM = """
import sys, gymnasium, numpy, tiltyard
from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.pictures.flat import draw_robot

states = []
for draws in (False, True):
    env = trifinger.TriFingerEnv([[0, [0, 0, 0.1]]], step_size=20, render_mode="rgb_array")
    policy = trifinger.Grasp(env.observation_space, env.action_space, 20)
    observation, _ = env.reset()
    pictures = []
    for step in range(101):
        if draws and step % 100 == 0:
            pictures.append(env.render())
        observation, *_ = env.step(policy.act(observation))
    states.append(env.state.total_reward)
assert states[0] == states[1]
numpy.save(sys.argv[1], [*pictures, env.render(), draw_robot(env.state)])
"""


def cube_pixels(picture):
    red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
    return np.argwhere((red > green + 40) & (green > blue + 40))


@pytest.mark.parametrize("opengl", ["disable", "glfw", "egl"])
def test_pictures_show_the_cube_rise_and_leave_the_physics_alone(tmp_path, opengl):
    if opengl == "egl" and not find_library("EGL_mesa"):
        pytest.skip("needs Mesa's EGL")
    no_display = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    command = [sys.executable, "-c", PROGRAM, tmp_path / "pictures.npy"]
    run = subprocess.run(command, env=no_display | {"MUJOCO_GL": opengl}, capture_output=True)
    assert run.returncode == 0
    assert b"Traceback" not in run.stderr
    before, after, rendered, drawn = np.load(tmp_path / "pictures.npy")
    assert (before.shape, before.dtype) == ((360, 480, 3), np.uint8)
    assert cube_pixels(before)[:, 0].mean() - cube_pixels(after)[:, 0].mean() > 30
    assert abs(cube_pixels(rendered).mean(axis=0) - cube_pixels(drawn).mean(axis=0)).max() < 4
    if sys.platform == "linux":
        assert np.array_equal(rendered, drawn) == (opengl != "egl")


def test_the_panels_follow_the_cube_to_its_goal():
    world = TriFingerWorld({"step_size": 20, "episode_length": 3000})
    episode = world.start(world.task_from_text("[[0, [0.1, 0, 0.08]]]"), 0, {"agent": {}})
    policy, first = (
        world.baselines["grasp"].policy(*world.spaces("agent", {})),
        episode.panels("agent"),
    )
    while episode.live:
        episode.step({"agent": policy.act(episode.observe("agent"))})
    last = episode.panels("agent")
    assert first.charts["Distance to the goal (mm)"] == pytest.approx(
        {"horizontal": 100, "vertical": 47.5}
    )
    assert max(last.charts["Distance to the goal (mm)"].values()) < 5
    # The view from above has the arena's centre in column 240, and 122 pixels to its radius.
    path = cube_pixels(last.pictures["The cube's path and its goals"][60:200])[:, 1]
    assert (path.min(), path.max()) == pytest.approx((240, 240 + 122 * 0.1 / 0.195), abs=5)


def test_a_batch_gives_a_picture_for_each_row():
    envs = trifinger.TriFingerVectorEnv(2, render_mode="rgb_array")
    envs.reset(seed=0)
    single = trifinger.TriFingerEnv(render_mode="rgb_array")
    single.reset(seed=1)
    assert [np.array_equal(each, single.render()) for each in envs.render()] == [False, True]


def test_a_picture_marks_each_tips_goal_and_a_poses_turn():
    def marked(skill, goal):
        env = trifinger.TriFingerEnv([[0, goal]], skill=skill)
        env.reset()
        return np.argwhere((draw_robot(env.state) == GOAL).all(axis=-1))[:, 1]

    tips = trifinger.forward_kinematics([0, 0.9, -1.7] * 3)
    assert (np.diff(np.unique(marked("reach", tips.ravel()))) > 20).sum() == 2
    level, turned = (marked("lift", [0, 0, 0.08, 0, 0, z, w]) for z, w in ((0, 1), (0.45, 0.89)))
    assert np.ptp(turned) > 1.1 * np.ptp(level)
