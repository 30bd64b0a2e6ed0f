"""Draws an episode for the viewer, as the changes in its panels from one moment to the next."""

import io
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tiltyard.core.scenes import Drawing, Scene
from tiltyard.core.track import Track
from tiltyard.core.watchdog import watchdog
from tiltyard.judge.episode.log import LogError, LogFile
from tiltyard.judge.episode.match import LoggedMatch
from tiltyard.judge.episode.replay import replaying

MAX_TEXT_CHARACTERS = 20_000
_MAX_SIDE = 640
_MAX_LOSSLESS_BYTES = 6000
_MAX_ACTION_CHARACTERS = 300


class Growth(msgspec.Struct, frozen=True, array_like=True):
    """A change to a drawing: it keeps its first `keep` items, and gains `items` after them."""

    keep: int
    items: list[Any]


class Moment(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has changed since the moment before, after so many steps.

    Attributes:
        scores: With `actions`, the latest of each seat.
        pictures: In WebP.
    """

    step: int
    scores: dict[str, float] = {}
    actions: dict[str, str] = {}
    pictures: dict[str, bytes] = {}
    texts: dict[str, str] = {}
    charts: dict[str, dict[str, float]] = {}
    drawings: dict[str, Growth] = {}

    def then(self, later: "Moment") -> "Moment":
        """Return the changes of both moments as one."""
        drawings = dict(self.drawings)
        for name, growth in later.drawings.items():
            earlier = drawings.get(name, growth)
            kept = earlier.items[: max(growth.keep - earlier.keep, 0)]
            drawings[name] = Growth(min(earlier.keep, growth.keep), kept + growth.items)
        names = ("scores", "actions", "pictures", "texts", "charts")
        merged = {name: getattr(self, name) | getattr(later, name) for name in names}
        return Moment(later.step, drawings=drawings, **merged)


class Playback(msgspec.Struct, frozen=True):
    """Moments of an episode. The first has everything.

    Attributes:
        sides: With `step_seconds`, as in `Scene`.
        styles: The kind and the style of each drawing.
        is_over: Whether the last moment is the end of the episode.
        fault: Why the log does not replay any further.
    """

    moments: list[Moment]
    sides: dict[str, str] = {}
    step_seconds: float | None = None
    styles: dict[str, dict[str, Any]] = {}
    is_over: bool = True
    fault: str | None = None


class Excerpt(msgspec.Struct, frozen=True):
    """Which moments of an episode of so many steps to draw.

    Attributes:
        moments: The most for the whole episode or, with `video_moments`, for a video.
        first: Leave out those before this step.
        seconds: Stop after drawing for so long, or for as long as it took to reach `first`.
        stills: Draw the drawings as pictures.
    """

    steps: int
    moments: int
    video_moments: int
    first: int = 0
    seconds: float | None = None
    stills: bool = False


class _EnoughError(Exception):
    pass


def render(log: LogFile, track: Track | None, excerpt: Excerpt) -> Playback:
    """Replay a log, and draw evenly spaced moments and the last."""
    with replaying(log, track) as run:
        sampler, is_over, fault = _Sampler(run.match, excerpt), False, None
        with suppress(_EnoughError):
            sampler.after_step({})
            try:
                run.finish()
            except LogError as error:
                fault = str(error)
            is_over = True
            sampler.capture()
    return msgspec.structs.replace(
        sampler.camera.playback(sampler.moments), is_over=is_over, fault=fault
    )


class Camera:
    """Follows a match. `hides_spoilers` keeps from a person what the seat could not know."""

    stride = 1

    def __init__(
        self, match: LoggedMatch, *, stills: bool = False, hides_spoilers: bool = False
    ) -> None:
        self._match, self._stills, self._hides = match, stills, hides_spoilers
        self._actions: dict[str, Any] = {}
        self._shown: dict[tuple[str, str], Any] = {}
        self.scene = self._look()
        self._scene_step = match.steps

    def after_step(self, actions: Mapping[str, Any]) -> None:
        self._actions |= actions

    def capture(self) -> Moment:
        """Return what has changed since the last call."""
        match, episode = self._match, self._match.episode
        if self._scene_step != match.steps:
            self.scene, self._scene_step = self._look(), match.steps
        scene = self.scene
        pictures = {**scene.pictures, **(scene.stills() if self._stills else {})}
        tells_score = not self._hides or match.header.rules.reveal_reward
        scores = {seat: match.outcome(seat).score for seat in match.spaces if tells_score}
        actions = {
            seat: episode.action_name(seat, action)[:_MAX_ACTION_CHARACTERS]
            for seat, action in self._actions.items()
        }
        actions |= {seat: f"none ({each.status})" for seat, each in match.failures.items()}
        texts = {heading: text[:MAX_TEXT_CHARACTERS] for heading, text in scene.texts.items()}
        charts = {
            title: {name: float(value) for name, value in lines.items() if math.isfinite(value)}
            for title, lines in scene.charts.items()
        }
        return Moment(
            match.steps,
            self._changed("score", scores),
            self._changed("action", actions),
            {name: _webp(each) for name, each in self._changed("picture", pictures).items()},
            self._changed("text", texts),
            self._changed("chart", charts),
            self._growths(scene.drawings),
        )

    def playback(self, moments: list[Moment]) -> Playback:
        """Return moments that it has captured, with what a player needs to show them."""
        scene = self.scene
        styles = {name: {"kind": each.kind, **each.style} for name, each in scene.drawings.items()}
        return Playback(moments, dict(scene.sides), scene.step_seconds, styles)

    def _look(self) -> Scene:
        with watchdog:
            return Scene.of(self._match.episode.panels(self._match.header.key.seat))

    def _is_hidden(self, name: str) -> bool:
        return self._hides and name in self.scene.spoilers

    def _changed(self, kind: str, values: Mapping[str, Any]) -> dict[str, Any]:
        changed = {}
        for name, value in values.items():
            before, is_picture = self._shown.get((kind, name)), kind == "picture"
            is_same = np.array_equal(np.asarray(before), value) if is_picture else before == value
            if not is_same and not self._is_hidden(name):
                self._shown[kind, name] = changed[name] = value.copy() if is_picture else value
        return changed

    def _growths(self, drawings: Mapping[str, Drawing]) -> dict[str, Growth]:
        before = {name: self._shown.get(("drawing", name), []) for name in drawings}
        lists = {name: list(drawing.items) for name, drawing in drawings.items()}
        growths = {}
        for name, items in self._changed("drawing", lists).items():
            pairs = enumerate(zip(before[name], items, strict=False))
            shared = min(len(before[name]), len(items))
            keep = next((at for at, (old, new) in pairs if old != new), shared)
            growths[name] = Growth(keep, items[keep:])
        return growths


class _Sampler:
    """Captures the evenly spaced moments that an excerpt asks for."""

    def __init__(self, match: LoggedMatch, excerpt: Excerpt) -> None:
        self._match, self._excerpt, self._began = match, excerpt, time.monotonic()
        self.camera, self._deadline = Camera(match, stills=excerpt.stills), math.inf
        most = excerpt.video_moments if self.camera.scene.is_video else excerpt.moments
        self.stride = max(math.ceil(excerpt.steps / most), 1)
        self.moments: list[Moment] = []
        match.watchers.append(self)

    def after_step(self, actions: Mapping[str, Any]) -> None:
        self.camera.after_step(actions)
        steps, excerpt = self._match.steps, self._excerpt
        if steps % self.stride or steps < excerpt.first:
            return
        if not self.moments and excerpt.seconds is not None:
            # Each excerpt replays from the start, which must not take most of the time.
            now = time.monotonic()
            self._deadline = now + (excerpt.seconds and max(excerpt.seconds, now - self._began))
        self.capture()
        if time.monotonic() > self._deadline and self._match.acting:
            raise _EnoughError

    def capture(self) -> None:
        moment = self.camera.capture()
        if self.moments and self.moments[-1].step == moment.step:
            moment = self.moments.pop().then(moment)
        self.moments.append(moment)


def _webp(picture: NDArray[np.uint8]) -> bytes:
    image = Image.fromarray(picture)
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    lossless, lossy = io.BytesIO(), io.BytesIO()
    image.save(lossless, "WEBP", lossless=True, quality=20, method=1)
    if lossless.tell() <= _MAX_LOSSLESS_BYTES:
        return lossless.getvalue()
    image.save(lossy, "WEBP", quality=80, method=2)
    return min(lossless.getvalue(), lossy.getvalue(), key=len)
