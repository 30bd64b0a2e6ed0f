"""Replays a log for people: its world's panels at evenly spaced moments."""

import io
import math
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tiltyard.core.track import Track
from tiltyard.core.watchdog import watchdog
from tiltyard.judge.episode.log import LogFile
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.episode.replay import replaying

REPORT_MOMENTS = 60
_MAX_SIDE = 640
_MAX_LOSSLESS_BYTES = 6000
_MAX_TEXT_CHARACTERS = 20_000


class Moment(msgspec.Struct, frozen=True):
    """A playback's panels after so many steps. Pictures and texts are indices into its lists."""

    step: int
    pictures: dict[str, int]
    texts: dict[str, int]
    charts: dict[str, dict[str, float]]


class Playback(msgspec.Struct, frozen=True):
    """Moments of an episode, with each distinct picture (in WebP) and text once."""

    moments: list[Moment]
    pictures: list[bytes]
    texts: list[str]


def render(
    log: LogFile, track: Track | None, steps: int, moments: int = REPORT_MOMENTS
) -> Playback:
    """Draw a log of so many steps at its start, its end and up to `moments` in between."""
    with replaying(log, track) as run:
        camera = _Camera(run.match, stride=max(math.ceil(steps / moments), 1))
        run.finish()
        camera.capture()
    return Playback(list(camera.moments.values()), list(camera.pictures), list(camera.texts))


class _Camera:
    def __init__(self, match: LoggedMatch, stride: int) -> None:
        self._match, self.stride = match, stride
        self.moments: dict[int, Moment] = {}
        self.pictures: dict[bytes, int] = {}
        self.texts: dict[str, int] = {}
        self._latest: dict[str, tuple[NDArray[np.uint8], int]] = {}
        match.watchers.append(self)
        self.capture()

    def after_step(self, actions: Mapping[str, Any]) -> None:
        if not self._match.steps % self.stride:
            self.capture()

    def capture(self) -> None:
        match = self._match
        if match.steps in self.moments:
            return
        with watchdog:
            panels = match.episode.panels(match.header.key.seat)
        pictures = {
            caption: self._keep(caption, picture) for caption, picture in panels.pictures.items()
        }
        texts = {
            heading: self.texts.setdefault(text[:_MAX_TEXT_CHARACTERS], len(self.texts))
            for heading, text in panels.texts.items()
        }
        charts = {
            title: {name: float(value) for name, value in lines.items() if math.isfinite(value)}
            for title, lines in panels.charts.items()
        }
        self.moments[match.steps] = Moment(match.steps, pictures, texts, charts)

    def _keep(self, caption: str, picture: NDArray[np.uint8]) -> int:
        """Return a picture's index. Encoding is slow, and many pictures stand still."""
        if caption not in self._latest or not np.array_equal(self._latest[caption][0], picture):
            index = self.pictures.setdefault(_webp(picture), len(self.pictures))
            self._latest[caption] = picture.copy(), index
        return self._latest[caption][1]


def _webp(picture: NDArray[np.uint8]) -> bytes:
    image = Image.fromarray(picture)
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    lossless, lossy = io.BytesIO(), io.BytesIO()
    image.save(lossless, "WEBP", lossless=True, quality=20, method=1)
    if lossless.tell() <= _MAX_LOSSLESS_BYTES:
        return lossless.getvalue()
    image.save(lossy, "WEBP", quality=80, method=2)
    return min(lossless.getvalue(), lossy.getvalue(), key=len)
