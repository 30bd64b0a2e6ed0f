"""Information functions, which compute `info`. Any observation or reward function also works."""

from dataclasses import dataclass
from typing import Any

from tiltyard.worlds.milp.data import Stateless
from tiltyard.worlds.milp.scip import Model

__all__ = ["Nothing"]


@dataclass(eq=False)
class Nothing(Stateless):
    """Always returns an empty dict."""

    def extract(self, model: Model, done: bool = False) -> dict[str, Any]:
        return {}
