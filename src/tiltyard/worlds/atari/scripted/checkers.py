"""A player of Video Checkers, who looks four moves ahead and counts the pieces."""

from collections.abc import Iterator
from functools import lru_cache

from tiltyard.worlds.atari.engine.layout import NO_OP
from tiltyard.worlds.atari.games import joystick_code
from tiltyard.worlds.atari.scripted.player import Player
from tiltyard.worlds.atari.scripted.search import Board, best_move
from tiltyard.worlds.atari.variables import Variables

Move = tuple[int, int]
"""The square that a piece leaves, and the first that it lands on."""

_DEPTH = 4
_MAN, _KING = 1, 2
_WAYS = {_MAN: ((-1, -1), (1, -1)), _KING: ((-1, -1), (1, -1), (-1, 1), (1, 1))}
_LOST = -1000


def _hops(board: Board, square: int, length: int) -> Iterator[tuple[int, Board]]:
    """Yield where a piece can land with one step or one jump, and the board after it."""
    for dx, dy in _WAYS[board[square]]:
        x, y = square % 8 + length * dx, square // 8 + length * dy
        target, passed = 8 * y + x, square + 8 * dy + dx
        if 0 <= x < 8 and 0 <= y < 8 and not board[target] and (length == 1 or board[passed] < 0):
            after = list(board)
            after[square] = after[passed] = 0
            after[target] = _KING if y == 0 else board[square]
            yield target, tuple(after)


def _jumps(board: Board, square: int) -> Iterator[tuple[int, Board]]:
    """Yield the first landing of each series of jumps, and the board at its end."""
    for target, after in _hops(board, square, 2):
        is_crowned = after[target] != board[square]
        ends = [] if is_crowned else [end for _, end in _jumps(after, target)]
        yield from ((target, end) for end in ends or [after])


def moves(board: Board, only: int | None = None) -> list[tuple[Move, Board]]:
    """Return each legal move, perhaps of one piece, with the board as the rival then sees it."""
    own = [square for square, piece in enumerate(board) if piece > 0]
    found = [(each, *jump) for each in own for jump in _jumps(board, each)]
    found = found or [(each, *step) for each in own for step in _hops(board, each, 1)]
    return [
        ((square, target), tuple([-piece for piece in reversed(after)]))
        for square, target, after in found
        if only in (None, square)
    ]


def _value(board: Board, can_move: bool) -> float:
    own, rivals = ([at for at, piece in enumerate(board) if sign * piece > 0] for sign in (1, -1))
    if not (can_move and own and rivals):
        return _LOST - len(rivals) if rivals else -_LOST
    worth = sum(16 if board[at] == _KING else 10.7 - at // 8 / 10 for at in own)
    worth -= sum(16 if board[at] == -_KING else 10 + at // 8 / 10 for at in rivals)
    # The side that is ahead gains by trading pieces, and by closing in.
    gaps = [abs(a % 8 - b % 8) + abs(a // 8 - b // 8) for a in own[:3] for b in rivals[:3]]
    return worth * (1 + 2 / len(own + rivals) - sum(gaps) / len(gaps) / 200)


@lru_cache(maxsize=2)
def _choice(board: Board, only: int | None) -> Move | None:
    return best_move(board, lambda at: moves(at, only if at is board else None), _value, _DEPTH)


def _square(x: float, y: float) -> int:
    return int(8 * (y + 3.5) + x + 3.5)


class Checkers(Player):
    """Walks the cursor to a piece and taps, and then does the same for where it is to land."""

    game = "video_checkers"

    def play(self, now: Variables) -> int:
        if not now["own_turn"]:
            return NO_OP
        held = _square(now["taken_from_x"], now["taken_from_y"]) if now["in_hand"] else None
        move = self.choose(tuple(now["board"].ravel().tolist()), held)
        # A piece that was picked up by mistake goes back.
        goal = move[now["in_hand"]] if move else held
        if goal is None:
            return NO_OP
        cursor = _square(now["cursor_x"], now["cursor_y"])
        dx, dy = goal % 8 - cursor % 8, goal // 8 - cursor // 8
        if not (dx or dy):
            return self.tap()
        # The cursor moves only diagonally, so a straight way is a zigzag that keeps off the edge.
        return joystick_code(dx or -now["cursor_x"], dy or -now["cursor_y"])

    def choose(self, board: Board, only: int | None) -> Move | None:
        """Return a legal move, if there is one. The same board must give the same move."""
        return _choice(board, only)
