"""The rewards of a world that has none of its own. They read the default `Episode.state`."""

from typing import Any

from tiltyard.core.errors import InputError, unknown
from tiltyard.reward.terms import RewardFunction


class Score(RewardFunction):
    """The agent's score so far. `Score().diff()` rewards each change in it."""

    def extract(self, state: Any, done: bool = False) -> Any:
        return _read(state, "score")


class Metric(RewardFunction):
    """The current value of the agent's metric with the given name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def extract(self, state: Any, done: bool = False) -> Any:
        if self.name not in (metrics := _read(state, "metrics")):
            raise InputError(unknown("metric", self.name, metrics))
        return metrics[self.name]


def _read(state: Any, name: str) -> Any:
    if not hasattr(type(state), name) and not hasattr(state, name):
        raise InputError(
            f"this world's state has no `{name}`, so use the world's own rewards instead. "
            "If you wrote the world, define default_reward"
        )
    return getattr(state, name)
