"""Turns errors into text that the database can store."""

import traceback

from tiltyard.core.errors import TiltyardError
from tiltyard.core.files import legible


def describe_fault(error: Exception) -> str:
    """Return an error's message or, if it is a bug, its traceback."""
    is_expected = isinstance(error, TiltyardError | OSError)
    return storable(str(error) if is_expected else "".join(traceback.format_exception(error)))


def storable(text: str) -> str:
    """Leave out what PostgreSQL or UTF-8 cannot hold."""
    return legible(text.replace("\0", ""))
