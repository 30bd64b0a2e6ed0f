"""What the judge and a policy's process say to each other. Each request gets one reply."""

from typing import Any, Literal

import msgspec

# The process writes this among its output after each episode.
END_OF_OUTPUT = b"\0\x04end of episode\x04\0"


class _Message(msgspec.Struct, tag=True, array_like=True, gc=False):
    pass


class Construct(_Message):
    """Import `policy.py`, and make a new `Policy` for the described spaces."""

    observation_space: list[Any]
    action_space: list[Any]
    is_confined: bool


class Begin(_Message):
    """Reset the policy."""

    seed: int
    seat: str


class Act(_Message):
    """Pass on the last step's reward, if there was a step, and ask for an action."""

    observation: Any
    reward: float | None


class Finish(_Message):
    """Pass on the last reward of the episode."""

    reward: float


class Flush(_Message):
    """Write `END_OF_OUTPUT`."""


Request = Construct | Begin | Act | Finish | Flush


class Done(_Message):
    """The request is done. An `Act` gives its action."""

    action: Any = None


class Raised(_Message):
    """The policy raised an exception."""

    traceback: str
    status: Literal["crashed", "out_of_memory", "out_of_space"]


class Unsendable(_Message):
    """The policy's action is not plain data."""

    reason: str


Reply = Done | Raised | Unsendable
