"""Turns what the caller names into the sides of a run."""

from collections.abc import Sequence
from pathlib import Path

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import StrPath
from tiltyard.core.world import Choices, Policy
from tiltyard.judge.connection import import_folders
from tiltyard.judge.referee import PolicyFactory, Side
from tiltyard.judge.submission import Entrant, stage_package
from tiltyard.judge.track import Track
from tiltyard.sandbox import runtime_paths


def package_side(track: Track, package: StrPath, stage: Path, secrets: Sequence[Path]) -> Side:
    """Stage a folder or zip."""
    entrant = stage_package(Path(package).expanduser(), stage, track, secrets)
    return Side(entrant, f"the policy.py of {package}", str(stage))


def baseline_side(track: Track, name: str, choices: Choices) -> Side:
    """Find a built-in agent. It gets the choices that it prefers, where the track offers them."""
    if name.lower() not in track.world.baselines:
        raise InputError(unknown("baseline", name, track.world.baselines))
    name = name.lower()
    preferred = track.world.baselines[name].choices
    offered = {
        key: value for key, value in preferred.items() if value in track.choices.get(key, ())
    }
    entrant = Entrant(name, "baseline", None, track.choose({**offered, **choices}))
    return Side(entrant, f"the baseline {name}")


def object_side(
    track: Track, policy: Policy | PolicyFactory, choices: Choices
) -> tuple[Side, PolicyFactory]:
    """Take the caller's own policy, or its class."""
    name = getattr(policy, "__name__", type(policy).__name__)
    side = Side(Entrant(name, "object", None, track.choose(choices)), name)
    if hasattr(policy, "act") and not isinstance(policy, type):
        return side, lambda *_: policy
    if not callable(policy):
        raise InputError(f"policy is {show(policy)}. Give an object with `act`, or its class")
    return side, policy


def opponent_side(
    track: Track, opponent: StrPath | None, stage: Path, secrets: Sequence[Path]
) -> Side | None:
    """Find the baseline or package that plays all other seats, if the world has any."""
    baselines = track.world.baselines
    if len(track.world.seats) == 1:
        if opponent is not None:
            raise InputError(f"the track {track.name} has one seat, and so takes no opponent")
        return None
    opponent = opponent or track.opponent
    if opponent is None:
        raise InputError(f"pass --opponent with a package, or one of: {', '.join(baselines)}")
    if isinstance(opponent, str) and (opponent in baselines or not Path(opponent).exists()):
        return baseline_side(track, opponent, {})
    return package_side(track, opponent, stage, secrets)


def refuse_exposed(secrets: Sequence[Path]) -> None:
    """Raise `InputError` if a secret lies where every sandbox must let a policy read."""
    readable = [path.resolve() for path in (*runtime_paths(), *import_folders())]
    for secret in secrets:
        for folder in filter(secret.resolve().is_relative_to, readable):
            raise InputError(f"{secret} lies in {folder}, which a policy can read. Move it")
