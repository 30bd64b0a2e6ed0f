"""The sentinel that leaves a choice to Tiltyard or to SCIP."""

from enum import Enum
from typing import Final


class DefaultType(Enum):
    """The type of `Default`."""

    Default = "Default"

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


Default: Final = DefaultType.Default


def is_default(value: object) -> bool:
    """Return whether a value is `Default`, or its name."""
    return value is Default or (isinstance(value, str) and value == Default.name)
