"""The versions in use."""

from typing import NamedTuple

from tiltyard.core.world import installed_version
from tiltyard.worlds.milp.scip import Model

__all__ = ["VersionInfo", "get_ecole_lib_version", "get_scip_lib_version"]


class VersionInfo(NamedTuple):
    """A version's three numbers."""

    major: int
    minor: int
    patch: int


def get_ecole_lib_version() -> VersionInfo:
    """Return Tiltyard's version. The function has this name for compatibility with Ecole."""
    return VersionInfo(*map(int, installed_version("tiltyard").split(".")[:3]))


def get_scip_lib_version() -> VersionInfo:
    """Return the version of the SCIP that PySCIPOpt runs."""
    solver = Model.prob_basic().as_pyscipopt()
    return VersionInfo(solver.getMajorVersion(), solver.getMinorVersion(), solver.getTechVersion())
