"""The rewards of a world that has none of its own. They read the default `Episode.state`."""

from typing import Any

from tiltyard.core.errors import InputError, unknown
from tiltyard.reward.terms import RewardFunction


class Score(RewardFunction):
    """The seat's score so far. `Score().diff()` pays each change in it."""

    def extract(self, state: Any, done: bool = False) -> Any:
        return _read(state, "score")


class Metric(RewardFunction):
    """One of the seat's metrics so far."""

    def __init__(self, name: str) -> None:
        self.name = name

    def extract(self, state: Any, done: bool = False) -> Any:
        if self.name not in (metrics := _read(state, "metrics")):
            raise InputError(unknown("metric", self.name, metrics))
        return metrics[self.name]


def _read(state: Any, name: str) -> Any:
    if not hasattr(type(state), name) and not hasattr(state, name):
        raise InputError(
            f"this world has a state of its own, with no `{name}`. Use the world's own rewards. "
            "If it is yours, define default_reward"
        )
    return getattr(state, name)
