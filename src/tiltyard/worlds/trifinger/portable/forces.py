"""Chooses the tips' forces that best move the cube, within the limits of friction and motors."""

from typing import NamedTuple

import numpy as np

from . import figures
from .figures import NUM_FINGERS, NUM_JOINTS, Floats
from .hold import Contacts, grasp_matrix
from .settings import PlannerSettings

# An octagon approximates the friction cone.
_ANGLES = np.linspace(0, 2 * np.pi, 8, endpoint=False)
_OCTAGON = np.stack((np.cos(_ANGLES), np.sin(_ANGLES)), axis=1)
_PER_FINGER = np.eye(NUM_FINGERS)[:, None, :, None]
_CUBE_INERTIAS = np.repeat((figures.CUBE_MASS, figures.CUBE_INERTIA), 3)[:, None]
_FALLING = np.array((0, 0, -figures.GRAVITY, 0, 0, 0))
# The cost of an error in each component of the acceleration, relative to 1 N of needless force.
_WEIGHTS = np.array((3, 3, 6, 0.4, 0.4, 0.4))
# A torque beyond its limit is penalised as the force at the end of a lever of this length.
_LEVER = 0.2
_PENALTY = 3e4
_STRIDES = 0.5 ** np.arange(12)[:, None]


class Effort(NamedTuple):
    """The motors' torques, and the cost of the acceleration that they fail to produce."""

    torques: Floats
    shortfall: float


class ForceSolver:
    """Solves a quadratic program over the nine force components, starting from its last answer."""

    def __init__(self, settings: PlannerSettings, largest_torque: float) -> None:
        self._settings, self._largest_torque = settings, largest_torque
        self._least = np.tile((0,) * len(_OCTAGON) + (-settings.least_force,), NUM_FINGERS)
        self._forces = np.zeros(NUM_JOINTS)

    def solve(self, contacts: Contacts, wanted: Floats) -> Effort:
        """Return the effort that comes nearest to a linear and angular acceleration."""
        fingers, normals, settings = contacts.fingers, contacts.normals, self._settings
        # The acceleration and the torques are both linear in the forces.
        pushing = contacts.grasp.T / _CUBE_INERTIAS
        following = _diagonal(fingers.inertias) @ grasp_matrix(contacts.arms)
        per_force = _diagonal(contacts.jacobians.swapaxes(1, 2)) + following @ pushing
        without_force = fingers.holding.ravel() + following @ _FALLING

        cones = _OCTAGON @ contacts.axes[:, 1:] + settings.friction * normals[:, None]
        gripping = _diagonal(np.concatenate((cones, normals[:, None]), axis=1))
        spare = self._largest_torque - np.concatenate((without_force, -without_force))
        limits = np.concatenate((gripping, per_force / _LEVER, -per_force / _LEVER))
        bounds = np.concatenate((self._least, spare / _LEVER))

        is_opposed = (normals @ normals.T).min(axis=1, keepdims=True) < -0.9
        usual = -settings.squeeze * (is_opposed * normals).ravel()
        costs = np.concatenate((_WEIGHTS[:, None] * pushing, np.eye(NUM_JOINTS)))
        aims = np.concatenate((_WEIGHTS * (wanted - _FALLING), usual))

        self._forces = forces = least_squares(costs, aims, limits, bounds, self._forces)
        errors = _WEIGHTS * (pushing @ forces + _FALLING - wanted)
        return Effort(without_force + per_force @ forces, float(errors @ errors))


def least_squares(costs: Floats, aims: Floats, limits: Floats, bounds: Floats, x: Floats) -> Floats:
    """Bring `costs @ x` near `aims` with `limits @ x <= bounds`, by Newton steps on a penalty."""
    curvature, pull = costs.T @ costs, costs.T @ aims
    for _ in range(20):
        broken = limits @ x > bounds
        rows = _PENALTY * limits[broken].T
        best = np.linalg.solve(curvature + rows @ limits[broken], pull + rows @ bounds[broken])
        if np.array_equal(limits @ best > bounds, broken):
            return np.asarray(best)
        tried = x + _STRIDES * (best - x)
        errors, excesses = tried @ costs.T - aims, np.maximum(tried @ limits.T - bounds, 0)
        x = tried[((errors**2).sum(axis=1) + _PENALTY * (excesses**2).sum(axis=1)).argmin()]
    return x


def _diagonal(blocks: Floats) -> Floats:
    return np.asarray(blocks[:, :, None] * _PER_FINGER).reshape(-1, NUM_JOINTS)
