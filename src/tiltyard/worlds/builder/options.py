"""The builder's options, for environments and tracks alike."""

import math
from typing import Annotated, Literal, TypedDict

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.core.text import TextForm

_Pixels = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The options of an episode and its observations. `docs/builder.md` describes each one."""

    rules: Literal["tiltyard", "iglu-2022"] = "tiltyard"
    action_space: Literal["walking", "flying", "blocks", "questions"] = "walking"
    discretize: bool = True
    flat_actions: bool = False
    select_and_place: bool = True
    end_action: bool = False
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=10_000_000)] = 250
    frame_skip: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1
    render: bool = True
    render_size: tuple[_Pixels, _Pixels] = (64, 64)
    channels_first: bool = False
    vector_state: bool = False
    target_in_obs: bool = False
    text_form: TextForm = "text"
    right_placement_scale: float = 1.0
    wrong_placement_scale: float = 0.1
    question_cost: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None

    def __post_init__(self) -> None:
        for name in ("right_placement_scale", "wrong_placement_scale"):
            if not math.isfinite(getattr(self, name)):
                raise InputError(f"{name} is {getattr(self, name)}, but must be finite")
        if self.question_cost is not None and self.action_space != "blocks":
            raise InputError(
                'question_cost needs action_space = "blocks", since only block actions can ask'
            )
        if not self.embodied and (self.legacy or self.flat_actions or self.frame_skip > 1):
            raise InputError(
                f'action_space = "{self.action_space}" has no physics, so leave rules, '
                "flat_actions and frame_skip at their defaults"
            )

    @property
    def embodied(self) -> bool:
        """Whether the agent has a body, which walks or flies."""
        return self.action_space in ("walking", "flying")

    @property
    def legacy(self) -> bool:
        """Whether the 2022 competition's rules apply, defects included."""
        return self.rules == "iglu-2022"

    @property
    def scored_metric(self) -> str:
        """The field of `Score` that is an episode's score."""
        if self.question_cost is not None:
            return "f1_exact"  # The place can be asked for, so it must count.
        return "f1_iglu2022" if self.legacy else "f1"

    @property
    def flying(self) -> bool:
        """Whether the agent flies."""
        return self.action_space == "flying"

    @property
    def discrete(self) -> bool:
        """Whether an action is one integer."""
        return self.discretize and self.action_space == "walking" and not self.flat_actions

    @property
    def image_shape(self) -> tuple[int, int, int]:
        """The shape of `pov`. `render_size` is (width, height)."""
        width, height = self.render_size
        return (3, height, width) if self.channels_first else (height, width, 3)


class OptionArguments(TypedDict, total=False):
    """`Options` as keyword arguments, for type checkers."""

    rules: Literal["tiltyard", "iglu-2022"]
    action_space: Literal["walking", "flying", "blocks"]
    discretize: bool
    flat_actions: bool
    select_and_place: bool
    end_action: bool
    max_steps: int
    frame_skip: int
    render: bool
    render_size: tuple[int, int]
    channels_first: bool
    vector_state: bool
    target_in_obs: bool
    text_form: TextForm
    right_placement_scale: float
    wrong_placement_scale: float
    question_cost: float | None
