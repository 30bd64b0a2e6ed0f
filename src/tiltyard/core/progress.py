"""Lets a caller follow a long job."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the number of episodes done and their total, at the start and after each."""


class Meter:
    """Counts towards a total, and reports each step."""

    def __init__(self, progress: Progress | None, total: int) -> None:
        self._progress, self._total, self.done = progress, total, 0
        self.skip_to(0)

    def __call__(self) -> None:
        self.skip_to(self.done + 1)

    def skip_to(self, done: int) -> None:
        """Report that so many are done."""
        self.done = done
        if self._progress:
            self._progress(done, self._total)
