"""What there is to tune in the controllers."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Settings:
    """Numbers that are each above 0."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | float | np.number) or not 0 < value < math.inf:
                raise ValueError(f"{name} is {value!r}, but must be a finite number above 0")
            object.__setattr__(self, name, float(value))


@dataclass(frozen=True)
class GraspSettings(Settings):
    """What there is to tune in `Grasp`, in metres and seconds. Each value is above 0.

    Attributes:
        reaching_speed: Of the tips, while they hold nothing.
        hover_height: At which the tips pass over the cube.
        clearance: How far beside the cube they come down.
        grip_height: How far above its centre they take hold.
        squeeze: How far into the cube the two tips aim that face each other.
        steadying: The same for the third.
        settling_time: The pause between taking hold and lifting.
        carrying_speed: Of the cube.
        wall_margin: How far it stops short of the outermost goals, where the hold is weakest.
        correction_rate: The fingers sag, so the aim moves by so much of the error each second.
        largest_correction: On each axis.
        largest_slip: A new hold is taken once a tip has slipped this far,
        largest_miss: and the cube has been this far from its goal,
        patience: for this long.
        regrasp_radius: The cube is then put down within this distance of the centre.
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
    """What there is to tune in `Planner`, in SI units. Each value is above 0.

    Attributes:
        reaching_speed: Of the tips, while they hold nothing.
        grip_height: How far above the cube's centre they take hold.
        bearing: The direction from the cube in which the first finger works best, in rad.
        friction: The coefficient that the tips count on. The true one is 0.5.
        utmost_friction: The same, where the cube would otherwise stop short of its goal.
        squeeze: The force of the two tips that face each other, where nothing asks for another.
        least_force: That of any tip.
        acceleration: The most that is asked of the cube.
        braking: The deceleration with which it arrives.
        easy_torque: The cube is turned so that holding it at the goal takes no more.
        largest_miss: A new hold is taken once the cube has rested this far from its goal,
        patience: for this long.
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
