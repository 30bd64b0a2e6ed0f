"""The contract between worlds and the judge. Subclass these to add a world."""

from tiltyard.core.world import (
    Baseline,
    BulkEpisode,
    Choices,
    Episode,
    Outcome,
    Panels,
    Policy,
    Reward,
    Spaces,
    TaskInfo,
    World,
)

__all__ = [
    "Baseline",
    "BulkEpisode",
    "Choices",
    "Episode",
    "Outcome",
    "Panels",
    "Policy",
    "Reward",
    "Spaces",
    "TaskInfo",
    "World",
]
