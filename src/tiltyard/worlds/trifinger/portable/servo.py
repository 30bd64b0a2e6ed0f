"""The torques that move free tips to their places, and a held cube to its pose."""

import math
from dataclasses import replace

import numpy as np

from . import figures
from .dynamics import Fingers, capped, rotation_vector, times
from .figures import Floats
from .forces import ForceSolver
from .hold import Hold, Pose
from .posture import lowest_height
from .settings import PlannerSettings

# The rates, in 1/s, at which errors of position and of velocity are to decay.
_TIP_RATES, _CUBE_RATES = (25.0, 60.0), (14.0, 40.0)
_LARGEST_SPIN = 3.0
# Damps a tip that slides or leaves its side, in N s/m.
_DAMPING = 8.0
# While the cube is slow, an integral term cancels errors of the model, such as a wrong mass.
_SLOW, _LEARNING_RATE, _LARGEST_ERROR, _LARGEST_BIAS = 0.02, 1500.0, 0.003, 4.0
# The model is most accurate for a slow cube, so near the goal it may use its safety margins.
_CREEPING, _NEAR, _LARGEST_SHORTFALL, _LIGHTEST_TOUCH = 0.1, 0.05, 1.0, 0.05
# A cube that is pressed on the table cannot be moved precisely.
HOVER = 5e-5


def reaching_torques(fingers: Fingers, tips: Floats, speed: float) -> Floats:
    """Return the torques that take free tips straight to their places."""
    velocities = capped(_TIP_RATES[0] * (tips - fingers.tips), speed)
    wanted = _TIP_RATES[1] * (velocities - fingers.velocities)
    return np.ravel(fingers.holding + times(fingers.inertias, wanted))


class CubeServo:
    """Moves the cube in one hold."""

    def __init__(self, hold: Hold, period: float, settings: PlannerSettings) -> None:
        self._hold, self._period, self._settings = hold, period, settings
        self._solver, self._bias = ForceSolver(settings, figures.MAX_TORQUE), np.zeros(3)
        bold = replace(settings, friction=settings.utmost_friction, least_force=_LIGHTEST_TOUCH)
        self._bold_solver = ForceSolver(bold, figures.MAX_TORQUE)

    def torques(self, target: Pose) -> Floats:
        """Return the torques for the next period."""
        hold, settings = self._hold, self._settings
        floor = lowest_height(hold.pose.rotation) + HOVER
        error = np.maximum(target.position, (-np.inf, -np.inf, floor)) - hold.pose.position
        if math.hypot(*hold.twist[:3]) < _SLOW:
            self._bias += _LEARNING_RATE * self._period * capped(error, _LARGEST_ERROR)
            self._bias = capped(self._bias, _LARGEST_BIAS)

        # Height and place are each approached as fast as still allows braking.
        beside = math.hypot(*error[:2])
        distances = np.maximum((beside, beside, abs(error[2])), 1e-9)
        velocity = error * np.minimum(_CUBE_RATES[0], np.sqrt(2 * settings.braking / distances))
        turn = rotation_vector(target.rotation @ hold.pose.rotation.T)
        twist = np.concatenate((velocity, capped(_CUBE_RATES[0] * turn, _LARGEST_SPIN)))
        wanted = _CUBE_RATES[1] * (twist - hold.twist)
        for part in (slice(0, 2), slice(2, 3)):
            wanted[part] = capped(wanted[part], settings.acceleration) + self._bias[part]

        effort = self._solver.solve(hold.contacts, wanted)
        is_slow = math.hypot(*hold.twist[:3]) < _CREEPING
        if effort.shortfall > _LARGEST_SHORTFALL and is_slow and beside < _NEAR:
            effort = self._bold_solver.solve(hold.contacts, wanted)
        damping = times(hold.contacts.jacobians.swapaxes(1, 2), _DAMPING * hold.sliding)
        return effort.torques - damping.ravel()
