"""The record of who plays, and the entrants that need no unpacking."""

from collections.abc import Callable
from typing import Any

import msgspec

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.track import Track
from tiltyard.core.world import Choices, Policy

PolicyFactory = Callable[[Any, Any], Policy]


class Entrant(msgspec.Struct, frozen=True):
    """A submission, baseline or object that plays a seat.

    Attributes:
        name: What to call it.
        kind: `package`, `script`, `baseline` or `object`.
        sha256: The hash of a submission's unpacked files, by which workers find them.
        choices: Its value for each of the track's choices. A script's values come from its logs,
            and are a list where those differ.
        requirements: The packages that were installed for it, as `name==version`.
    """

    name: str
    kind: str
    sha256: str | None
    choices: dict[str, Any]
    requirements: list[str] = []

    def identity(self) -> tuple[str, dict[str, Any]]:
        """Return what decides how it plays. A package stays the same under another name."""
        return self.sha256 or self.name, self.choices


def baseline_entrant(track: Track, name: str, choices: Choices) -> Entrant:
    """Find a built-in policy. It gets the choices that it prefers, where the track offers them."""
    if name.lower() not in track.world.baselines:
        raise InputError(unknown("baseline", name, track.world.baselines))
    chosen = track.choose_for(track.world.baselines[name.lower()], choices)
    return Entrant(name.lower(), "baseline", None, chosen)


def object_entrant(track: Track, policy: Policy | PolicyFactory, choices: Choices) -> Entrant:
    """Describe the caller's own policy, or its class."""
    name = getattr(policy, "__name__", type(policy).__name__)
    return Entrant(name, "object", None, track.choose(choices))


def policy_factory(policy: Policy | PolicyFactory) -> PolicyFactory:
    """Return what makes the caller's own policy."""
    if hasattr(policy, "act") and not isinstance(policy, type):
        return lambda *_: policy
    if not callable(policy):
        raise InputError(f"policy is {show(policy)}. Give an object with `act`, or its class")
    return policy
