"""Fits a playback into a page, or turns it into an animation."""

import io
from functools import reduce

import msgspec
from PIL import Image

from tiltyard.core.files import MEGABYTE
from tiltyard.judge.episode.playback import Excerpt, Moment, Playback

REPORT_BYTES, PAGE_BYTES = 2 * MEGABYTE, 30 * MEGABYTE
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 80, 1500
_MAX_ANIMATION_HEIGHT = 420


def for_report(steps: int) -> Excerpt:
    """Return what a page with several episodes holds of each."""
    return Excerpt(steps, moments=60, video_moments=4000)


def for_page(steps: int) -> Excerpt:
    """Return what an episode's own page holds."""
    return Excerpt(steps, moments=500, video_moments=20_000)


def for_animation(steps: int) -> Excerpt:
    """Return what an animation shows."""
    return Excerpt(steps, moments=500, video_moments=500, stills=True)


def for_viewer(steps: int, first: int, seconds: float) -> Excerpt:
    """Return the next part of an episode that is drawn while it is watched."""
    return Excerpt(steps, moments=1200, video_moments=60_000, first=first, seconds=seconds)


def fitted(playback: Playback, max_bytes: int) -> Playback:
    """Return a playback with as many of its moments as fit."""
    first, *others = playback.moments
    while len(others) > 1 and len(msgspec.json.encode([first, *others])) > max_bytes:
        others = [reduce(Moment.then, others[at : at + 2]) for at in range(0, len(others), 2)]
    return msgspec.structs.replace(playback, moments=[first, *others])


def animation(playback: Playback) -> bytes:
    """Return a GIF of a playback's pictures, side by side."""
    pictures: dict[str, bytes] = {}
    first, *others = [_frame(pictures := pictures | each.pictures) for each in playback.moments]
    durations = [_FRAME_MILLISECONDS] * len(others) + [_LAST_FRAME_MILLISECONDS]
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return gif.getvalue()


def _frame(encoded: dict[str, bytes]) -> Image.Image:
    pictures = [Image.open(io.BytesIO(each)) for each in encoded.values()]
    height = min(max(picture.height for picture in pictures), _MAX_ANIMATION_HEIGHT)
    widths = [max(picture.width * height // picture.height, 1) for picture in pictures]
    frame = Image.new("RGB", (sum(widths), height))
    for number, picture in enumerate(pictures):
        frame.paste(picture.resize((widths[number], height)), (sum(widths[:number]), 0))
    return frame.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
