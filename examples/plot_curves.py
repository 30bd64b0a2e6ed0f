"""Draws learning curves side by side, from CSV files whose first column is the horizontal axis.

python examples/plot_curves.py Builder=one/curve.csv Pong=two/curve.csv > curves.svg
"""

import csv
import sys
from html import escape
from pathlib import Path

import numpy as np

WIDTH, HEIGHT = 380, 220
LEFT, RIGHT, TOP, BOTTOM = 52, 355, 34, 178
INKS = ("#0072b2", "#d55e00", "#009e73")


def text(x, y, words, anchor="middle", ink="#333"):
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{ink}">{escape(words)}</text>'
    )


def ticks(values):
    """Return a few round numbers that span the values."""
    low, high = values.min(), values.max()
    rough = (high - low or 1) / 5
    step = min(s for s in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough)) if s >= rough)
    first = np.floor(low / step)
    return step * np.arange(first, max(np.ceil(high / step), first + 1) + 1)


def panel(title, path):
    names, *rows = csv.reader(Path(path).read_text().splitlines())
    table = np.array(rows, float)
    across, up = ticks(np.append(table[:, 0], 0)), ticks(table[:, 1:])
    yield f'<g font-weight="bold">{text(LEFT, 18, title, "start")}</g>'
    yield text((LEFT + RIGHT) / 2, BOTTOM + 34, names[0])
    for value, x in zip(across, np.linspace(LEFT, RIGHT, len(across)), strict=True):
        yield text(x, BOTTOM + 16, f"{value:,.10g}")
    for value, y in zip(up, np.linspace(BOTTOM, TOP, len(up)), strict=True):
        yield f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 6, y + 4, f"{value:,.10g}", "end")
    xs = np.interp(table[:, 0], across[[0, -1]], (LEFT, RIGHT))
    for index, (name, ink) in enumerate(zip(names[1:], INKS, strict=False)):
        ys = np.interp(table[:, index + 1], up[[0, -1]], (BOTTOM, TOP))
        points = " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(xs, ys, strict=True))
        yield f'<polyline points="{points}" fill="none" stroke="{ink}" stroke-width="2"/>'
        yield text(RIGHT, 14 + 12 * index, name, "end", ink)


if __name__ == "__main__":
    curves = [argument.rsplit("=", 1) for argument in sys.argv[1:]]
    if not curves or any(len(curve) < 2 for curve in curves):
        sys.exit(__doc__)
    size = f'width="{WIDTH * min(len(curves), 2)}" height="{HEIGHT * -(-len(curves) // 2)}"'
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    )
    print(f'<rect {size} fill="white"/>')
    for index, curve in enumerate(curves):
        place = f"translate({WIDTH * (index % 2)} {HEIGHT * (index // 2)})"
        print(f'<g transform="{place}">', *panel(*curve), "</g>", sep="\n")
    print("</svg>")
