"""Turns what the caller names into the sides of a run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import StrPath, blaming, legible
from tiltyard.core.world import Choices, ForeignWorld, Policy
from tiltyard.judge import requirements
from tiltyard.judge.referee import PolicyFactory, Side
from tiltyard.judge.script import build_workspace
from tiltyard.judge.stage import REQUIREMENTS_FOLDER, Stage
from tiltyard.judge.submission import Entrant, stage_package
from tiltyard.judge.track import Track, builtin_tracks
from tiltyard.sandbox import Sandbox, describe_python


def package_side(track: Track, package: Path, stage: Stage, secrets: Sequence[Path]) -> Side:
    """Stage a folder or zip without the secrets, and install or build what it needs."""
    entrant = stage_package(package, stage.folder, track, secrets)
    listing = stage.package / requirements.REQUIREMENTS_FILE
    if listing.is_file() and track.limits.requirements and not stage.sandbox.image:
        with blaming(package / listing.name):
            if wanted := requirements.read_requirements(listing):
                installed = requirements.install(wanted, stage.python)
                (stage.folder / REQUIREMENTS_FOLDER).write_bytes(bytes(installed.resolve()))
                pinned = requirements.installed_in(installed)
                entrant = msgspec.structs.replace(entrant, requirements=pinned)
    if entrant.kind == "script" and stage.sandbox.image:
        with blaming(package):
            build_workspace(stage)
    source = f"the policy.py of {legible(package)}"
    if listing.is_file() and not track.limits.requirements:
        source += f" (whose {listing.name} this track does not install)"
    return Side(entrant, source, stage.folder.name)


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


def find_opponent(track: Track, opponent: StrPath | None) -> Side | Path | None:
    """Return the baseline, or the path of the package, that plays all other seats, if any."""
    baselines = track.world.baselines
    if len(track.world.seats) == 1:
        if opponent is not None:
            raise InputError(f"the track {track.name} has one seat, and so takes no opponent")
        return None
    opponent = opponent or track.opponent
    if opponent is None:
        raise InputError(f"pass --opponent with a package, or one of: {', '.join(baselines)}")
    path = Path(opponent).expanduser()
    if isinstance(opponent, str) and (opponent in baselines or not path.exists()):
        return baseline_side(track, opponent, {})
    return path


def distinct_names(paths: Iterable[StrPath]) -> dict[str, Path]:
    """Name each file or folder after itself and, where that is not enough, after its parents."""
    given = [Path(path).expanduser() for path in paths]
    for path, count in Counter(path.resolve() for path in given).items():
        if count > 1:
            raise InputError(f"{path} is given twice")
    depths = dict.fromkeys(given, 0)
    while True:
        names = {path: _name(path, depth) for path, depth in depths.items()}
        # Some file systems take names that differ in case alone for one.
        counts = Counter(name.casefold() for name in names.values())
        clashing = [path for path in given if counts[names[path].casefold()] > 1]
        if not clashing:
            return {name: path for path, name in names.items()}
        if all(depths[path] > len(path.resolve().parts) for path in clashing):
            raise InputError(f"{' and '.join(map(str, clashing))} have one name. Rename one")
        depths |= {path: depths[path] + 1 for path in clashing}


def _name(path: Path, depth: int) -> str:
    """Return the name without `.zip`, then with it, and then after more and more parents."""
    real = path.resolve()
    name = "-".join(real.parts[1:][-depth:]) if depth else real.name if real.is_dir() else real.stem
    return legible(name).strip(". ") or "entrant"


def track_secrets(track: Track, tasks: Path | None) -> list[Path]:
    """Return the files of a track that a policy must not read. The built-in ones are public."""
    paths = [tasks]
    if track.path not in builtin_tracks().values():
        paths += [track.path, track.tasks_path]
    if isinstance(track.world, ForeignWorld):
        paths += track.world.sources
    return list(filter(None, paths))


def refuse_exposed(secrets: Iterable[Path], sandbox: Sandbox) -> None:
    """Raise `InputError` if a secret lies where the sandbox lets a policy read."""
    if sandbox.backend == "none":
        return
    python = [] if sandbox.image else describe_python(sandbox.grants.python).readable
    readable = [path.resolve() for path in (*python, *map(Path, sandbox.grants.read))]
    for secret in secrets:
        for folder in filter(secret.resolve().is_relative_to, readable):
            raise InputError(f"{secret} lies in {folder}, which a policy can read. Move it")
