"""A submission's staged copy, and how a process is started in it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tiltyard.core.files import MEGABYTE
from tiltyard.core.track import Limits
from tiltyard.sandbox import (
    THREAD_VARIABLES,
    Budget,
    ConfinedProcess,
    Confinement,
    Mount,
    Sandbox,
    describe_python,
    python_program,
)

PACKAGE_FOLDER, REQUIREMENTS_FOLDER, GUEST_MODULE = "package", "requirements", "tiltyard_guest"


def followed(part: Path) -> Path:
    """Return the real path of a stage's part. A file points to the cache: Windows lacks links."""
    is_pointer = part.name == REQUIREMENTS_FOLDER and part.is_file()
    return Path(os.fsdecode(part.read_bytes())) if is_pointer else part


@dataclass(frozen=True)
class Stage:
    """A folder with the package, the guest's code and any installed requirements."""

    folder: Path
    sandbox: Sandbox
    limits: Limits

    @property
    def package(self) -> Path:
        """The copy of the submission."""
        return self.folder / PACKAGE_FOLDER

    @property
    def python(self) -> str:
        """The program that runs the submission."""
        return python_program(self.sandbox)

    @property
    def requirements(self) -> list[Path]:
        """The folder to import from first, if there is one."""
        installed = self.folder / REQUIREMENTS_FOLDER
        return [followed(installed)] if installed.exists() else []

    @property
    def imports(self) -> list[Path]:
        """The folders to import from last."""
        return [] if self.sandbox.image else describe_python(self.sandbox.grants.python).imports

    def start(
        self,
        command: list[str],
        *,
        talks: bool,
        mounts: Sequence[Mount] = (),
        workdir: Path | None = None,
        python_path: Sequence[Path] = (),
        cores: Sequence[int] = (),
    ) -> ConfinedProcess:
        """Start a process that can read the stage, by default in the package."""
        mounts = [*map(Mount, (self.folder, *self.requirements)), *mounts]
        variables = {"PYTHONPATH": os.pathsep.join(map(str, python_path))} if python_path else {}
        limits = self.limits
        variables |= dict.fromkeys(THREAD_VARIABLES, str(limits.cpus))
        budget = Budget(limits.memory_mb * MEGABYTE, limits.processes, limits.scratch_mb * MEGABYTE)
        confinement = Confinement(mounts, workdir or self.package, budget, variables, cores)
        return ConfinedProcess(self.sandbox, command, confinement, talks=talks)
