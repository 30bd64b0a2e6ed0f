"""The contract between worlds and the judge. Subclass these to add a world."""

from tiltyard.core.world import (
    Baseline,
    Choices,
    Episode,
    Outcome,
    Policy,
    Reward,
    Spaces,
    TaskInfo,
    World,
)

__all__ = [
    "Baseline",
    "Choices",
    "Episode",
    "Outcome",
    "Policy",
    "Reward",
    "Spaces",
    "TaskInfo",
    "World",
]
