"""The window of `render_mode="human"`."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.errors import InputError, needing_extra

_LEAST_HEIGHT = 600


class Window:
    """Shows images at a fixed rate. It stays closed if the user closes it."""

    def __init__(self, title: str, frames_per_second: float) -> None:
        self._title, self._rate = title, frames_per_second
        self._screen: Any = None
        self._was_closed = False

    def __reduce__(self) -> tuple[type["Window"], tuple[str, float]]:
        return Window, (self._title, self._rate)

    def show(self, picture: NDArray[np.uint8]) -> None:
        """Show an image, after waiting until the next frame is due."""
        if self._was_closed:
            return
        pygame = _pygame()
        if self._screen is None:
            zoom = max(_LEAST_HEIGHT // len(picture), 1)
            try:
                pygame.display.init()
                self._screen = pygame.display.set_mode(
                    (picture.shape[1] * zoom, len(picture) * zoom)
                )
            except pygame.error as error:
                raise InputError(
                    f'cannot open a window ({error}). Use render_mode="rgb_array"'
                ) from None
            pygame.display.set_caption(self._title)
            self._clock = pygame.time.Clock()
        surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        self._screen.blit(pygame.transform.scale(surface, self._screen.get_size()), (0, 0))
        self._clock.tick(self._rate)
        pygame.display.flip()
        if pygame.event.get(pygame.QUIT):  # All other events are left for the user's own loop.
            self.close()
            self._was_closed = True

    def close(self) -> None:
        """Close the window."""
        if self._screen is not None:
            _pygame().display.quit()
            self._screen = None


def _pygame() -> Any:
    with needing_extra("pettingzoo"):
        return import_module("pygame")
