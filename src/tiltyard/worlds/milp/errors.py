"""The errors that Ecole's users catch by name."""

from tiltyard.core.errors import InputError, ResetNeededError, TiltyardError
from tiltyard.worlds.milp.engine.native import OKAY


class MarkovError(ResetNeededError):
    """An environment was stepped before `reset`, after its episode's end, or after an error."""


class ScipError(TiltyardError):
    """SCIP failed, or the request is not possible in its current state."""


class ScipInputError(ScipError, InputError):
    """A file, a problem or a parameter is wrong."""


def check(code: int) -> None:
    """Raise unless a C function's return code says that it succeeded."""
    if code != OKAY:
        raise ScipError(f"SCIP failed with the return code {code}")
