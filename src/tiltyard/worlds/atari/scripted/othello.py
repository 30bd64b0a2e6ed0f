"""An Othello player that searches three moves ahead and favours the corners."""

from collections.abc import Iterator
from functools import lru_cache

from tiltyard.worlds.atari.engine.layout import NO_OP
from tiltyard.worlds.atari.games import joystick_code
from tiltyard.worlds.atari.scripted.player import Player
from tiltyard.worlds.atari.scripted.search import Board, best_move
from tiltyard.worlds.atari.variables import Variables

_DEPTH = 3
# What a disc is worth, by its distances from the nearest edges.
_QUARTER = ((40, -6, 4, 3), (-6, -12, -1, -1), (4, -1, 1, 1), (3, -1, 1, 1))
_WORTH = [_QUARTER[min(y, 7 - y)][min(x, 7 - x)] for y in range(8) for x in range(8)]
_WAYS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
_RAYS = [
    [
        [
            8 * (y + n * dy) + x + n * dx
            for n in range(1, 8)
            if {x + n * dx, y + n * dy} <= {*range(8)}
        ]
        for dx, dy in _WAYS
    ]
    for y in range(8)
    for x in range(8)
]


def moves(board: Board) -> Iterator[tuple[int, Board]]:
    """Yield each legal square, with the board as the rival then sees it."""
    for square in (each for each in range(64) if not board[each]):
        turned = []
        for ray in _RAYS[square]:
            length = 0
            while length < len(ray) and board[ray[length]] < 0:
                length += 1
            if 0 < length < len(ray) and board[ray[length]] > 0:
                turned += ray[:length]
        if turned:
            after = [-disc for disc in board]
            for each in (square, *turned):
                after[each] = -1
            yield square, tuple(after)


def _value(board: Board, can_move: bool) -> float:
    if board.count(0) < _DEPTH:
        return sum(board)
    return sum(map(int.__mul__, board, _WORTH)) - 10 * (not can_move)


@lru_cache(maxsize=1)
def _choice(board: Board) -> int | None:
    return best_move(board, moves, _value, _DEPTH)


class Othello(Player):
    """Walks the cursor to the square that it has chosen, and taps."""

    game = "othello"

    def play(self, now: Variables) -> int:
        square = self.choose(tuple(now["board"].ravel().tolist())) if now["own_turn"] else None
        if square is None:
            return NO_OP
        dx, dy = square % 8 - 3.5 - now["cursor_x"], square // 8 - 3.5 - now["cursor_y"]
        return joystick_code(dx, dy) or self.tap()

    def choose(self, board: Board) -> int | None:
        """Return a legal square, if there is one. The same board must give the same square."""
        return _choice(board)
