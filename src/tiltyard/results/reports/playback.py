"""A film as a page's script takes it, and as an animation."""

import base64
import io
from typing import Any

import msgspec
from PIL import Image

from tiltyard.judge.film import Film, Moment

_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 80, 1500
_MAX_ANIMATION_HEIGHT = 420


def film_data(film: Film, max_bytes: int) -> dict[str, Any]:
    """Return a film as plain data, with as many of its moments as fit."""
    moments = film.moments
    while len(moments) > 2 and _size(film, moments) > max_bytes:
        moments = [*moments[:-1:2], moments[-1]]
    pictures, texts = _used(moments)
    return {
        "moments": msgspec.to_builtins(moments),
        "pictures": {index: base64.b64encode(film.pictures[index]).decode() for index in pictures},
        "texts": {index: film.texts[index] for index in texts},
    }


def _used(moments: list[Moment]) -> tuple[set[int], set[int]]:
    return (
        {index for moment in moments for index in moment.pictures.values()},
        {index for moment in moments for index in moment.texts.values()},
    )


def _size(film: Film, moments: list[Moment]) -> int:
    pictures, texts = _used(moments)
    return sum(len(film.pictures[i]) for i in pictures) + sum(len(film.texts[i]) for i in texts)


def animation(film: Film) -> bytes:
    """Return a GIF of a film's pictures, side by side."""
    first, *others = [_frame(film, moment) for moment in film.moments if moment.pictures]
    durations = [_FRAME_MILLISECONDS] * len(others) + [_LAST_FRAME_MILLISECONDS]
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return gif.getvalue()


def _frame(film: Film, moment: Moment) -> Image.Image:
    pictures = [Image.open(io.BytesIO(film.pictures[index])) for index in moment.pictures.values()]
    height = min(max(picture.height for picture in pictures), _MAX_ANIMATION_HEIGHT)
    widths = [max(picture.width * height // picture.height, 1) for picture in pictures]
    frame = Image.new("RGB", (sum(widths), height))
    for number, picture in enumerate(pictures):
        frame.paste(picture.resize((widths[number], height)), (sum(widths[:number]), 0))
    return frame.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
