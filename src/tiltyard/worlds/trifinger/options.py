"""The world's options, for environments and tracks alike."""

from typing import Annotated, Literal, TypedDict

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.worlds.trifinger.engine.layout import MAX_ACTION_DELAY, MAX_CAMERA_DELAY
from tiltyard.worlds.trifinger.portable.figures import EPISODE_LENGTH

ActionType = Literal["position", "torque", "torque_and_position", "recorded"]
Engine = Literal["mujoco", "pybullet-2021", "pybullet-2.0.0"]
SkillName = Literal["carry", "reach", "push", "lift"]
Ticks = Annotated[int, msgspec.Meta(ge=1, le=EPISODE_LENGTH)]

_Mass = Annotated[float, msgspec.Meta(ge=0.01, le=1.0)]
_Factor = Annotated[float, msgspec.Meta(ge=0.05, le=5.0)]
_Delay = Annotated[int, msgspec.Meta(ge=0, le=MAX_CAMERA_DELAY)]
_ActionDelay = Annotated[int, msgspec.Meta(ge=0, le=MAX_ACTION_DELAY)]
_Noise = Annotated[float, msgspec.Meta(ge=0, le=0.05)]
_RANGES = ("cube_mass", "friction", "camera_delay", "action_delay", "camera_noise", "joint_noise")


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The options that `docs/trifinger.md` describes."""

    action_type: ActionType = "position"
    step_size: Ticks = 1
    episode_length: Ticks = EPISODE_LENGTH
    engine: Engine = "mujoco"
    cube_mass: tuple[_Mass, _Mass] | None = None
    friction: tuple[_Factor, _Factor] | None = None
    camera_delay: tuple[_Delay, _Delay] | None = None
    action_delay: tuple[_ActionDelay, _ActionDelay] | None = None
    camera_noise: tuple[_Noise, _Noise] | None = None
    joint_noise: tuple[_Noise, _Noise] | None = None
    skill: SkillName = "carry"
    sparse: bool = False
    flat_observations: bool = False

    def __post_init__(self) -> None:
        for name in _RANGES:
            if (bounds := getattr(self, name)) and bounds[0] > bounds[1]:
                raise InputError(f"{name} is {bounds}, but must be (min, max)")
        if self.engine != "mujoco" and self.varies_physics:
            raise InputError(f'{self.engine} has fixed masses and frictions. Use engine="mujoco"')

    @property
    def varies_physics(self) -> bool:
        """Whether each episode draws its own mass or friction."""
        return bool(self.cube_mass or self.friction)

    @property
    def has_success(self) -> bool:
        """Whether infos and metrics report success. The challenge's own task does not."""
        return self.skill != "carry" or self.sparse


class OptionArguments(TypedDict, total=False):
    """`Options` as keyword arguments, for type checkers."""

    action_type: ActionType
    step_size: int
    episode_length: int
    engine: Engine
    cube_mass: tuple[float, float] | None
    friction: tuple[float, float] | None
    camera_delay: tuple[int, int] | None
    action_delay: tuple[int, int] | None
    camera_noise: tuple[float, float] | None
    joint_noise: tuple[float, float] | None
    skill: SkillName
    sparse: bool
    flat_observations: bool
