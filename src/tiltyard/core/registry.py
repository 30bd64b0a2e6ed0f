"""Finds worlds through the entry-point group `tiltyard.worlds`."""

from functools import cache
from importlib.metadata import entry_points

from tiltyard.core.errors import InputError, JudgeError, unknown
from tiltyard.core.world import AnyWorld

_GROUP = "tiltyard.worlds"


def world_names() -> list[str]:
    """Return the names of all installed worlds."""
    return sorted(entry_points(group=_GROUP).names)


@cache
def world_class(name: str) -> type[AnyWorld]:
    """Import the world that is registered under a name."""
    points = entry_points(group=_GROUP)
    if name not in points.names:
        raise InputError(unknown("world", name, sorted(points.names)))
    try:
        loaded: type[AnyWorld] = points[name].load()
    except (ImportError, AttributeError) as error:
        raise JudgeError(f"the world {name!r} is installed, but cannot load: {error}") from error
    return loaded


def world_folders() -> set[str]:
    """Return the folders of `sys.path` in which the worlds are registered."""
    return {str(each.dist.locate_file("")) for each in entry_points(group=_GROUP) if each.dist}
