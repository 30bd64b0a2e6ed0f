"""Alpha-beta search, for the board games."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

MoveT = TypeVar("MoveT")

Board = tuple[int, ...]
"""64 squares, row by row. The pieces of the side that is to move are positive."""


def best_move(
    board: Board,
    moves: Callable[[Board], Iterable[tuple[MoveT, Board]]],
    value: Callable[[Board, bool], float],
    depth: int,
) -> MoveT | None:
    """Return the best move, if there is any.

    Args:
        board: The position.
        moves: Gives each legal move, with the board as the rival then sees it.
        value: Returns what a board is worth to the side that is to move. Its second argument is
            False if that side has no legal move.
        depth: The number of moves to look ahead, of both sides together.
    """

    def search(
        board: Board, depth: int, floor: float, ceiling: float
    ) -> tuple[float, MoveT | None]:
        best = None
        if not depth:
            return value(board, True), best
        is_stuck = True
        for move, after in moves(board):
            is_stuck, worth = False, -search(after, depth - 1, -ceiling, -floor)[0]
            if worth > floor:
                floor, best = worth, move
            if floor >= ceiling:
                break
        return value(board, False) if is_stuck else floor, best

    return search(board, depth, -math.inf, math.inf)[1]
