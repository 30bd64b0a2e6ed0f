"""Draws the primal and the dual bound over the work done, with the gap between them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from tiltyard.worlds.milp.engine.native import INFINITY
from tiltyard.worlds.milp.scip.progress import Moment, gap

_WIDTH, _HEIGHT = 600, 300
_LEFT, _TOP, _RIGHT, _BOTTOM = 80, 30, 580, 266
_PRIMAL, _DUAL, _BAND, _AXES = "#3b5bdb", "#e8590c", "#e7ecfb", "#5c6478"
_WIDEST_GAP_SHOWN = 0.25


def draw_bounds(trail: Sequence[Moment], work: int) -> NDArray[np.uint8]:
    """Return an RGB picture of the bounds, up to the given amount of work."""
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    pen.font = ImageFont.load_default(13)
    low, high = _range(trail)
    xs = np.interp([*(each.counts.work for each in trail), work], (0, work or 1), (_LEFT, _RIGHT))
    bounds = np.array([(each.primal, each.dual) for each in trail])
    ys = np.interp(bounds, (low, high), (_BOTTOM, _TOP))
    for (left, right), pair in zip(pairwise(xs), ys, strict=True):
        pen.rectangle((left, pair.min(), right, pair.max()), _BAND)
    for side, (name, colour) in enumerate((("primal", _PRIMAL), ("dual", _DUAL))):
        corners = np.column_stack((xs.repeat(2)[1:-1], ys[:, side].repeat(2)))
        is_shown = np.maximum.accumulate((low <= bounds[:, side]) & (bounds[:, side] <= high))
        pen.line(corners[is_shown.repeat(2)].ravel().tolist(), colour, 2)
        pen.text((_LEFT + 56 * side, _TOP - 8), name, colour, anchor="ls")
    pen.line((_LEFT, _TOP, _LEFT, _BOTTOM, _RIGHT, _BOTTOM), _AXES)
    for value, y in ((high, _TOP), (low, _BOTTOM)):
        pen.text((_LEFT - 6, y), f"{value:.6g}", _AXES, anchor="rm")
    pen.text((_LEFT, _BOTTOM + 6), "0", _AXES, anchor="ma")
    pen.text((_RIGHT, _BOTTOM + 6), f"{work:,} units of work", _AXES, anchor="ra")
    return np.asarray(image)


def _range(trail: Sequence[Moment]) -> tuple[float, float]:
    """Leave out the first, trivial bounds, beside which all later ones would look alike."""
    close = [each for each in trail if 0 < gap(each.primal, each.dual) <= _WIDEST_GAP_SHOWN]
    values = [bound for each in close or trail for bound in (each.primal, each.dual)]
    finite = [value for value in values if abs(value) < INFINITY] or [0.0]
    margin = (max(finite) - min(finite)) / 20 or max(abs(finite[0]) / 100, 1.0)
    return min(finite) - margin, max(finite) + margin
