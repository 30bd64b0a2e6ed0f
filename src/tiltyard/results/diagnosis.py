"""What is installed on this machine, and what works."""

import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from tiltyard.core.errors import MissingExtraError, TiltyardError
from tiltyard.core.files import StrPath
from tiltyard.core.registry import world_class, world_names
from tiltyard.core.world import installed_version
from tiltyard.results.records import Record
from tiltyard.sandbox import Sandbox, core_count, crowding, missing_program, self_test


class Diagnosis(Record, frozen=True):
    """The outcome of `doctor`: what is installed on this machine, and what works.

    Attributes:
        versions: The versions of Tiltyard, Python, the system and each installed dependency.
        worlds: For each world, why it cannot run here, or None if it can.
        sandboxes: For each sandbox, why it does not work here, or None if it does.
        cores: The number of CPU cores that the judge may use.
        warnings: Anything that would make judging on this machine unfair.
    """

    versions: dict[str, str]
    worlds: dict[str, str | None]
    sandboxes: dict[str, str | None]
    cores: int
    warnings: list[str]


def diagnose(image: StrPath | None, workers: int, cpus: int) -> Diagnosis:
    """Look at this machine, and run each sandbox's self-test."""
    versions = {"python": platform.python_version(), "system": platform.platform()}
    dependencies = {Requirement(line).name for line in metadata.requires("tiltyard") or ()}
    for name in ("tiltyard", *sorted(dependencies)):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = installed_version(name)
    sandboxes = {
        "bubblewrap": self_test(Sandbox("bubblewrap")),
        "landlock": self_test(Sandbox("landlock")),
        "apptainer": missing_program("apptainer") or "pass --singularity-image to test it",
    }
    if image is not None:
        path = Path(image).expanduser().absolute()
        sandboxes["apptainer"] = self_test(Sandbox("apptainer", image=str(path)))
    worlds, warning = {name: _world_fault(name) for name in world_names()}, crowding(workers, cpus)
    return Diagnosis(versions, worlds, sandboxes, core_count(), [warning] if warning else [])


def _world_fault(name: str) -> str | None:
    try:
        for engine in world_class(name).engines:
            installed_version(engine)
    except metadata.PackageNotFoundError as error:
        return str(MissingExtraError(error.name, name))
    except TiltyardError as error:
        return str(error)
    return None
