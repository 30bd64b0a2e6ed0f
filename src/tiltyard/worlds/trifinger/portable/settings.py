"""The controllers' parameters."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Settings:
    """Base of the parameter sets, which checks that each value is a finite number above 0."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | float | np.number) or not 0 < value < math.inf:
                raise ValueError(f"{name} is {value!r}, but must be a finite number above 0")
            object.__setattr__(self, name, float(value))


@dataclass(frozen=True)
class GraspSettings(Settings):
    """The parameters of `Grasp`, in metres and seconds. Each value must be above 0.

    Attributes:
        reaching_speed: The speed of the fingertips while they hold nothing.
        hover_height: The height at which the fingertips pass over the cube.
        clearance: How far from the cube's sides the fingertips come down.
        grip_height: How far above the cube's centre they grasp it.
        squeeze: How far inside the cube the two opposing fingertips aim.
        steadying: How far inside the cube the third fingertip aims.
        settling_time: The pause between grasping and lifting.
        carrying_speed: The speed of the cube while it is carried.
        wall_margin: How far the cube stops short of the outermost goals, where the grasp is
            weakest.
        correction_rate: The multiple of the position error that is added to the aim each second,
            to make up for the fingers' sag.
        largest_correction: The limit of that correction on each axis.
        largest_slip: How far a fingertip must have slipped before the controller regrasps.
        largest_miss: How far the cube must also be from its goal before it regrasps.
        patience: How long both of those conditions must hold.
        regrasp_radius: For a regrasp, the cube is put down within this distance of the centre.
    """

    reaching_speed: float = 0.45
    hover_height: float = 0.085
    clearance: float = 0.015
    grip_height: float = 0.003
    squeeze: float = 0.007
    steadying: float = 0.002
    settling_time: float = 0.15
    carrying_speed: float = 0.2
    wall_margin: float = 0.005
    correction_rate: float = 3.0
    largest_correction: float = 0.018
    largest_slip: float = 0.018
    largest_miss: float = 0.006
    patience: float = 0.3
    regrasp_radius: float = 0.09


@dataclass(frozen=True)
class PlannerSettings(Settings):
    """The parameters of `Planner`, in SI units. Each value must be above 0.

    Attributes:
        reaching_speed: The speed of the fingertips while they hold nothing.
        grip_height: How far above the cube's centre they grasp it.
        bearing: The direction from the cube in which the first finger works best, in rad.
        friction: The friction coefficient that the planner assumes. The true one is 0.5.
        utmost_friction: The coefficient that it assumes if the cube would otherwise stop short of
            its goal.
        squeeze: The preferred force of the two opposing fingertips.
        least_force: The minimum force of any fingertip.
        acceleration: The cube's maximum acceleration.
        braking: The deceleration with which the cube arrives at a goal.
        easy_torque: The cube is oriented so that holding it at the goal needs at most this torque.
        largest_miss: The planner regrasps if the cube rests farther than this from its goal.
        patience: How long the cube must have rested there first.
    """

    reaching_speed: float = 0.7
    grip_height: float = 0.011
    bearing: float = 1.25
    friction: float = 0.37
    utmost_friction: float = 0.47
    squeeze: float = 1.2
    least_force: float = 0.2
    acceleration: float = 5.0
    braking: float = 2.5
    easy_torque: float = 0.3
    largest_miss: float = 0.02
    patience: float = 0.6
