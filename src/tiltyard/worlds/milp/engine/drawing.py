"""The loops of the instance generators that NumPy cannot do in bulk."""

import numpy as np

from tiltyard.core.jit import kernel
from tiltyard.worlds.milp.engine.binding import Floats, Integers


@kernel
def draw_rows(random: np.random.Generator, sizes: Integers, first: Integers) -> Integers:
    """Return distinct rows for each column in turn, beginning with the permutation `first`."""
    rows, last_user, at = np.empty(sizes.sum(), np.int64), np.full(len(first), -1), 0
    for column, size in enumerate(sizes):
        for _ in range(size):
            row = first[at] if at < len(first) else int(random.random() * len(first))
            while last_user[row] == column:
                row = int(random.random() * len(first))
            rows[at], last_user[row] = row, column
            at += 1
    return rows


@kernel
def grow_bundles(
    firsts: Integers, draws: Floats, interests: Floats, compatibilities: Floats
) -> Integers:
    """Return a sorted bundle from each first item, with one more item for each of its draws.

    `compatibilities[j, i]` is how well the item i goes with a bundle that has j.
    """
    bundles = np.empty((len(firsts), draws.shape[1] + 1), np.int64)
    for bundle, item in enumerate(firsts):
        appeal, fit = interests.copy(), np.zeros(len(interests))
        bundles[bundle, 0] = item
        for step, draw in enumerate(draws[bundle]):
            appeal[item] = 0.0
            fit += compatibilities[item]
            totals = np.cumsum(appeal * fit)
            item = np.searchsorted(totals, draw * totals[-1], side="right")
            bundles[bundle, step + 1] = item
        bundles[bundle].sort()
    return bundles
