import copy
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tiltyard.worlds import trifinger
from tiltyard.worlds.trifinger.model import load_mujoco, standard_model
from tiltyard.worlds.trifinger.portable.figures import (
    HIGHEST_JOINTS,
    LOWEST_JOINTS,
    START_JOINTS,
    TIP,
    TIP_RADIUS,
)
from tiltyard.worlds.trifinger.shapes import LINKS


def poses(count, beyond=0.0):
    random = np.random.default_rng(0)
    return random.uniform(LOWEST_JOINTS - beyond, HIGHEST_JOINTS + beyond, (count, 9))


def test_the_models_tips_are_where_the_kinematics_says(mujoco):
    model = standard_model()
    data, tips = mujoco.MjData(model), model.geom_type == mujoco.mjtGeom.mjGEOM_CAPSULE
    for joints in poses(20):
        data.qpos[:9] = joints
        mujoco.mj_kinematics(model, data)
        axes = data.geom_xmat[tips].reshape(3, 3, 3)[..., 2]
        balls = data.geom_xpos[tips] + model.geom_size[tips, 1:2] * axes
        np.testing.assert_allclose(balls, trifinger.forward_kinematics(joints), atol=1e-12)


def test_inverse_kinematics_undoes_forward_kinematics():
    joints = poses(2000).reshape(2, 1000, 9)
    found = trifinger.inverse_kinematics(trifinger.forward_kinematics(joints))
    np.testing.assert_allclose(found, joints, atol=1e-6)


def test_a_point_out_of_reach_gives_a_legal_action():
    joints = trifinger.inverse_kinematics(np.random.default_rng(0).normal(size=(500, 3, 3)))
    space = trifinger.TriFingerEnv().action_space
    assert all(row in space for row in joints.astype(np.float32))


@pytest.mark.parametrize("joints", [[0.0] * 3, [np.nan] * 9, "open", None])
def test_kinematics_refuses_what_is_no_pose(joints):
    with pytest.raises(ValueError, match=r"joints is .* finite numbers of shape \(\.\.\., 9\)"):
        trifinger.forward_kinematics(joints)


def test_the_pairs_that_are_not_tested_never_touch(mujoco):
    model, unmasked = standard_model(), copy.copy(standard_model())
    for masks in ("geom_contype", "geom_conaffinity", "body_contype", "body_conaffinity"):
        getattr(unmasked, masks)[:] = 1
    pair = [(each, mujoco.MjData(each)) for each in (model, unmasked)]
    cubes = np.random.default_rng(1).uniform((-0.2, -0.2, 0), (0.2, 0.2, 0.3), (3000, 3))
    contacts = 0
    for joints, cube in zip(poses(3000, beyond=0.05), cubes, strict=True):
        for each, data in pair:
            data.qpos[:12] = *joints, *cube
            mujoco.mj_kinematics(each, data)
            mujoco.mj_collision(each, data)
        assert pair[0][1].ncon == pair[1][1].ncon
        contacts += data.ncon
    assert contacts > 3000


@pytest.fixture(scope="module")
def makers_files():
    try:
        distribution = metadata.distribution("robot-properties-fingers")
    except metadata.PackageNotFoundError:
        pytest.skip("needs the extra pybullet")
    return Path(distribution.locate_file("robot_properties_fingers"))


def real_corners(makers_files, name):
    """Return the corners of a link's collision mesh, in the link's frame."""
    mujoco, robot = load_mujoco(), ElementTree.parse(makers_files / "urdf/pro/trifingerpro.urdf")
    part = robot.find(f"link[@name='finger_{name}_link_0']/collision")
    file = part.find("geometry/mesh").get("filename").split("robot_properties_fingers/")[1]
    triangle = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
    points = np.fromfile(makers_files / file, triangle, offset=84)["corners"].reshape(-1, 3)
    offset, angles = (
        np.array(part.find("origin").get(key).split(), float) for key in ("xyz", "rpy")
    )
    quaternion, turn = np.empty(4), np.empty(9)
    mujoco.mju_euler2Quat(quaternion, angles, "XYZ")
    mujoco.mju_quat2Mat(turn, quaternion)
    return np.unique(points, axis=0) @ turn.reshape(3, 3).T + offset


@pytest.mark.parametrize(("index", "name"), list(enumerate(["upper", "middle", "lower"])))
def test_a_links_shape_fits_the_hull_of_the_real_part(makers_files, index, name):
    directions = np.random.default_rng(0).normal(size=(3, 500))
    directions /= np.linalg.norm(directions, axis=0)
    ours = (LINKS[index].rings(12).reshape(-1, 3) @ directions).max(axis=0)
    real = (real_corners(makers_files, name) @ directions).max(axis=0)
    if name == "lower":  # Ours runs on into the tip, so the two are compared as one.
        ours = np.maximum(ours, TIP @ directions + TIP_RADIUS)
        real = np.maximum(
            real, ((real_corners(makers_files, "tip") + TIP) @ directions).max(axis=0)
        )
    assert abs(ours - real).mean() < 0.001
    assert abs(ours - real).max() < 0.003


def test_the_cube_rests_at_the_originals_height():
    env = trifinger.TriFingerEnv(step_size=500)
    env.reset(seed=0)
    env.step(START_JOINTS)
    assert env.state.cube_position == pytest.approx((0, 0, 0.03349), abs=2e-5)


@pytest.mark.parametrize("angle", [0.0, 0.13, 2.0])
def test_the_wall_stops_a_sliding_cube(angle):
    env = trifinger.TriFingerEnv(step_size=10, friction=(0.05, 0.05))
    env.reset(seed=0)
    env._episode.simulator.data[0].qvel[9:11] = 0.7 * np.cos(angle), 0.7 * np.sin(angle)
    radii = []
    for _ in range(80):
        env.step([0, 1.3, -2.6] * 3)
        radii.append(np.hypot(*env.state.cube_position[:2]))
    assert 0.195 - 0.0335 * 2**0.5 < max(radii) < 0.195 - 0.03


def test_violent_actions_keep_the_physics_sound():
    env = trifinger.TriFingerEnv(action_type="torque", step_size=25)
    random, fastest = np.random.default_rng(0), 0
    env.reset(seed=0)
    for torques in random.choice((-0.397, 0.397), (100, 9)).repeat(8, axis=0):
        observation, *_ = env.step(torques)
        assert observation in env.observation_space
        fastest = max(fastest, abs(env.state.joint_velocities).max())
    assert fastest == 10
    assert not env._episode.simulator.data[0].warning.number.any()
