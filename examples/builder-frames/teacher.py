"""A teacher that is easy to imitate: it hovers above the nearest unfinished column, and clicks.

It reads the true grid and position, so it is used only in training. From above, it cannot place a
block that has nothing under it.
"""

import numpy as np
from policy import BREAK, COLUMNS, DOWN, EAST, NORTH, SOUTH, UP, WAIT, WEST

HEIGHT = 6  # From here the ground is just within reach.
HALF_A_MOVE, HALF_A_CLIMB = 0.75 / 2, 1 / 6


def clicks_due(grid, target):
    """Return for each column `BREAK` if it holds a wrong block, or else the next colour up."""
    top = ((grid > 0) * np.arange(1, 10)[:, None, None]).max(axis=1, keepdims=True)
    colour = (target * (np.arange(9)[:, None, None] == top)).sum(axis=1)
    is_wrong = ((grid > 0) & (grid != target)).any(axis=1)
    return np.where(is_wrong, BREAK, colour).reshape(len(grid), -1)


def teach(observations):
    """Return, for a batch, the teacher's action and the right values of the network's estimates."""
    clicks = clicks_due(observations["grid"], observations["target_grid"])
    eye, pitch = observations["agentPos"][:, :3], observations["agentPos"][:, 3]
    ways = COLUMNS.numpy() - eye[:, None, ::2]
    # With nothing left to do, this is the column below, whose click is `WAIT`.
    column = (np.linalg.norm(ways, axis=2) + 100 * (clicks == WAIT)).argmin(axis=1)
    rows = np.arange(len(eye))
    (east, south), up = ways[rows, column].T, HEIGHT - eye[:, 1]
    rules = [
        (abs(up) > HALF_A_CLIMB, np.where(up > 0, UP, DOWN)),
        ((pitch > -90) | ~clicks.any(axis=1), WAIT),
        (abs(east) > np.maximum(abs(south), HALF_A_MOVE), np.where(east > 0, EAST, WEST)),
        (abs(south) > HALF_A_MOVE, np.where(south > 0, SOUTH, NORTH)),
    ]
    action = np.select(*zip(*rules, strict=True), default=clicks[rows, column])
    return {"action": action, "eye": eye, "clicks": clicks, "column": column}
