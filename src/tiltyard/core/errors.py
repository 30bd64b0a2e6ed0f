"""The errors that Tiltyard raises on purpose, and helpers that word them."""

import concurrent.futures
import difflib
import numbers
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import gymnasium

T = TypeVar("T")

_MAX_NAMES_LISTED = 30

_abridged = reprlib.Repr()
_abridged.maxstring = _abridged.maxother = 80


class TiltyardError(Exception):
    """The base class of Tiltyard's errors. Their messages are written for the user."""


class InputError(TiltyardError, ValueError):
    """A file, option or argument is wrong. The message names the value and the fix."""


class KeywordError(InputError, TypeError):
    """A function has no such keyword. Libraries that probe for keywords expect a `TypeError`."""

    def __init__(self, message: str) -> None:
        # `gymnasium.make` raises it again with all arguments, which may be thousands of tasks.
        super().__init__(message.partition(" was raised from the environment creator")[0])


class ActionError(InputError):
    """An action is outside the action space, or is illegal in the current state."""


class PackageError(InputError):
    """A submission cannot be unpacked or started. Its policy has not seen any task."""


class WorldError(InputError):
    """An organiser's environment is faulty. This never counts against a policy."""


class WorldLoadError(WorldError):
    """An organiser's environment cannot be made in this process."""


class MissingExtraError(InputError, ImportError):
    """An optional engine or library is not installed. The message gives the command."""

    def __init__(self, package: str, extra: str) -> None:
        super().__init__(
            f"{package} is not installed. Install Tiltyard with the extra {extra}. "
            f'In a clone of its repository, run: pip install ".[{extra}]"'
        )

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(str(error.name), extra) from None


class ResetNeededError(TiltyardError, gymnasium.error.ResetNeeded):
    """An environment was used before `reset`, or stepped after its episode ended."""


class InUseError(TiltyardError, RuntimeError):
    """Two threads called one environment at the same time. The second call had no effect."""


class JudgeError(TiltyardError, RuntimeError):
    """Tiltyard or its machine failed. This never counts against a policy."""


class CancelledError(TiltyardError, concurrent.futures.CancelledError):
    """A submitted run was cancelled. Its finished episodes are kept."""

    def __str__(self) -> str:
        return "the run was cancelled. Submit it again to resume it"


def show(value: object) -> str:
    """Return a value's `repr`, cut short enough for a message."""
    return _abridged.repr(value)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """Return a message about a name that is not among the known ones.

    >>> unknown("colour", "rde", ["red", "blue"])
    "unknown colour 'rde'. Did you mean 'red'? Choose from: red, blue"
    """
    names = [str(option) for option in known]
    message = f"unknown {kind} {show(name)}."
    if not names:
        return f"{message} There is none to choose from"
    if close := difflib.get_close_matches(str(name)[:200], names, n=1):
        message += f" Did you mean {close[0]!r}?"
    more = ", ..." if len(names) > _MAX_NAMES_LISTED else ""
    return f"{message} Choose from: {', '.join(names[:_MAX_NAMES_LISTED])}{more}"


def require_count(name: str, value: object) -> int:
    """Return a whole number of at least 1, or raise `InputError`."""
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{name} is {show(value)}, but must be a whole number of at least 1")
    return int(value)


def require_list(name: str, values: Iterable[T]) -> list[T]:
    """Return one or more values as a list, or raise `InputError`. A string is not a list."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
    if not listed:
        raise InputError(f"{name} is {show(values)}, but must be a list of at least one")
    return listed


def checked_render_mode(
    render_mode: str | None, modes: Iterable[str] = ("rgb_array",)
) -> str | None:
    """Return the mode, if it is one that the environment has."""
    if render_mode not in (None, *modes):
        raise InputError(unknown("render_mode", render_mode, modes))
    return render_mode
