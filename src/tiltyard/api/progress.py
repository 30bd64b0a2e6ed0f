"""Lets a caller follow a long job."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[int, int], None]
"""Called with the number of episodes done and their total, at the start and after each."""


def reporting(items: Iterable[T], total: int, progress: Progress | None) -> Iterator[T]:
    """Yield the items, and report on each."""
    if progress:
        progress(0, total)
    for done, item in enumerate(items, 1):
        if progress:
            progress(done, total)
        yield item
