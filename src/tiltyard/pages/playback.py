"""A playback as a page's script takes it, and as an animation."""

import base64
import io
from typing import Any

import msgspec
from PIL import Image

from tiltyard.judge.episode.playback import Moment, Playback

_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 80, 1500
_MAX_ANIMATION_HEIGHT = 420


def playback_data(playback: Playback, max_bytes: int) -> dict[str, Any]:
    """Return a playback as plain data, with as many of its moments as fit."""
    moments = playback.moments
    while len(moments) > 2 and _size(playback, moments) > max_bytes:
        moments = [*moments[:-1:2], moments[-1]]
    pictures, texts = _used(moments)
    return {
        "moments": msgspec.to_builtins(moments),
        "pictures": {
            index: base64.b64encode(playback.pictures[index]).decode() for index in pictures
        },
        "texts": {index: playback.texts[index] for index in texts},
    }


def _used(moments: list[Moment]) -> tuple[set[int], set[int]]:
    return (
        {index for moment in moments for index in moment.pictures.values()},
        {index for moment in moments for index in moment.texts.values()},
    )


def _size(playback: Playback, moments: list[Moment]) -> int:
    pictures, texts = _used(moments)
    return sum(len(playback.pictures[i]) for i in pictures) + sum(
        len(playback.texts[i]) for i in texts
    )


def animation(playback: Playback) -> bytes:
    """Return a GIF of a playback's pictures, side by side."""
    first, *others = [_frame(playback, moment) for moment in playback.moments if moment.pictures]
    durations = [_FRAME_MILLISECONDS] * len(others) + [_LAST_FRAME_MILLISECONDS]
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return gif.getvalue()


def _frame(playback: Playback, moment: Moment) -> Image.Image:
    pictures = [
        Image.open(io.BytesIO(playback.pictures[index])) for index in moment.pictures.values()
    ]
    height = min(max(picture.height for picture in pictures), _MAX_ANIMATION_HEIGHT)
    widths = [max(picture.width * height // picture.height, 1) for picture in pictures]
    frame = Image.new("RGB", (sum(widths), height))
    for number, picture in enumerate(pictures):
        frame.paste(picture.resize((widths[number], height)), (sum(widths[:number]), 0))
    return frame.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
