"""Named state: the game variables that each game's RAM encodes, for one of two seats.

Each function takes the RAM as 128 integers (with any batch axis last), and the ports of the seat
and its opponent. Positions count from the middle of the field, with x to the right and y down, as
on the screen. `sides.Side` then mirrors each variable according to the end of its name.
"""

from typing import Any

import numpy as np

Ram = Any
Variables = dict[str, Any]


def _signed(byte: Any) -> Any:
    return (byte ^ 128) - 128


def _decimal(byte: Any) -> Any:
    return 10 * (byte >> 4) + (byte & 15)


def pong(ram: Ram, own: int, rival: int) -> Variables:
    """Read classic Pong."""
    in_play = 1 * (ram[54] > 0)
    return {
        "own_y": ram[60 - own] - 120,
        "rival_y": ram[60 - rival] - 120,
        "ball_x": in_play * (ram[49] - 128),
        "ball_y": in_play * (ram[54] - 126),
        "ball_vx": in_play * -_signed(ram[58]),
        "ball_vy": in_play * 2 * _signed(ram[56]),
        "ball_in_play": in_play,
    }


def boxing(ram: Ram, own: int, rival: int) -> Variables:
    """Read Boxing."""
    found = {}
    for who, port in (("own", own), ("rival", rival)):
        found[f"{who}_x"], found[f"{who}_y"] = ram[32 + port] - 69.5, ram[34 + port] - 45
        found[f"{who}_reach"] = np.maximum(ram[55 + 4 * port], ram[57 + 4 * port])
        # A knockout is shown in place of 100.
        found[f"{who}_score"] = np.minimum(_decimal(ram[18 + port]), 100)
    return found | {"seconds_left": 60 * (ram[16] >> 4) + _decimal(ram[17])}


def tennis(ram: Ram, own: int, rival: int) -> Variables:
    """Read Tennis. Its RAM stores positions by end of the court, and the players change ends."""
    is_near, in_play = 1 * (ram[80] != own), 1 * (ram[75] == 255)
    found = {"own_end": 2 * is_near - 1}
    for who, port, near in (("own", own, is_near), ("rival", rival, 1 - is_near)):
        found[f"{who}_x"] = np.where(near, ram[27], ram[26]) - 72
        found[f"{who}_y"] = 75 - np.where(near, ram[25], ram[24])
        found[f"{who}_points"], found[f"{who}_games"] = ram[69 + port], ram[71 + port]
    return found | {
        "ball_x": in_play * (ram[16] - 77),
        "ball_y": in_play * (75 - ram[15]),
        "ball_height": in_play * ram[17],
        "ball_in_play": in_play,
    }


def ice_hockey(ram: Ram, own: int, rival: int) -> Variables:
    """Read Ice Hockey, whose four skaters are the two goalies and the two forwards."""
    found = {}
    for who, port in (("own", own), ("rival", rival)):
        for role, skater in (("forward", 2 - port), ("goalie", 3 * port)):
            found[f"{who}_{role}_x"] = ram[57 + skater] - 80
            found[f"{who}_{role}_y"] = 74 - ram[53 + skater]
        found[f"{who}_has_puck"] = 1 * ((ram[90] < 4) & (ram[90] % 2 == port))
        found[f"{who}_score"] = _decimal(ram[10 + port])
    found |= {"puck_x": ram[52] - 89, "puck_y": 74 - ram[51]}
    return found | {"seconds_left": 60 * ram[7] + _decimal(ram[6])}


# The console draws a row of 40 cells from these bytes and bits, from the left.
_SURROUND_CELLS = [
    *((0, bit) for bit in range(4)),
    *((20, bit) for bit in reversed(range(8))),
    *((40, bit) for bit in range(8)),
    *((0, bit) for bit in range(4, 8)),
    *((60, bit) for bit in reversed(range(8))),
    *((80, bit) for bit in range(8)),
]
_SURROUND_BITS = np.array(
    [[8 * (start + row) + bit for start, bit in _SURROUND_CELLS] for row in range(20)]
)


def surround(ram: Ram, own: int, rival: int) -> Variables:
    """Read Surround. The board has the walls and trails, but not the two heads."""
    found = {}
    for who, port in (("own", own), ("rival", rival)):
        heading = ram[115 - port]
        found[f"{who}_x"], found[f"{who}_y"] = ram[112 - port] - 19.5, ram[110 - port] - 9.5
        found[f"{who}_vx"] = (heading >> 7 & 1) - (heading >> 6 & 1)
        found[f"{who}_vy"] = (heading >> 5 & 1) - (heading >> 4 & 1)
        found[f"{who}_score"] = _decimal(ram[119 - port])
    bits = np.unpackbits(ram.astype(np.uint8), axis=0, bitorder="little")
    return found | {"board": bits[_SURROUND_BITS].astype(int)}


def othello(ram: Ram, own: int, rival: int) -> Variables:
    """Read Othello, whose squares count from the bottom right."""
    sign = own - rival
    return {
        "own_turn": 1 * (_signed(ram[64]) == sign),
        "cursor_x": 3.5 - ram[79] % 8,
        "cursor_y": 3.5 - ram[79] // 8,
        "board": sign * _signed(ram[np.arange(64)[::-1].reshape(8, 8)]),
    }


def _checkers_bytes() -> Any:
    """Return the byte of each square. Light squares use byte 8, as every ninth byte is empty."""
    rows, columns = np.indices((8, 8))
    number = 4 * (7 - rows) + (7 - columns) // 2
    return np.where((rows + columns) % 2, number + number // 8, 8)


_CHECKERS_BYTES = _checkers_bytes()
_CHECKERS_PLACES = np.zeros((2, 256))
_CHECKERS_PLACES[:, _CHECKERS_BYTES] = np.indices((8, 8)) - 3.5


def video_checkers(ram: Ram, own: int, rival: int) -> Variables:
    """Read Video Checkers. A piece that is in hand stays on the board until it is put down."""
    squares, in_hand = ram[_CHECKERS_BYTES], 1 * (ram[103] != 0)
    y, x = _CHECKERS_PLACES[:, np.where(in_hand, ram[105], ram[43])]
    from_y, from_x = in_hand * _CHECKERS_PLACES[:, ram[43]]
    return {
        "own_turn": 1 * (ram[59] >> 7 == own),
        "cursor_x": x,
        "cursor_y": y,
        "in_hand": in_hand,
        "taken_from_x": from_x,
        "taken_from_y": from_y,
        "board": np.where(squares >> 7 == own, 1, -1) * (squares >> 4 & 3),
    }
