"""The option `referee`, under which no side gains by holding a game up.

Where a press of the button would let the game go on, the referee presses it. Where only a move
would, a side loses on time. In the games that are not named here, neither side waits for the other.
"""

from tiltyard.core.jit import helper
from tiltyard.worlds.atari.engine.layout import NO_OP, Record

NONE, PONG, NET_PONG, TENNIS, DUNK, HOCKEY = range(6)
SPACE_WAR, WARLORDS, FLAGS, OTHELLO, CHECKERS = range(6, 11)

_BY_ROM = {"pong": PONG, "tennis": TENNIS, "double_dunk": DUNK, "ice_hockey": HOCKEY}
_BY_ROM |= {"space_war": SPACE_WAR, "warlords": WARLORDS, "flag_capture": FLAGS}
_BY_ROM |= {"othello": OTHELLO, "video_checkers": CHECKERS}
_VOLLEYBALL_AND_BASKETBALL = (39, 41, 45, 49)

_SECOND = 60
_FREE_TIME = 10 * _SECOND
_NOBODY, _EVERYONE = -1, -2
_FIRE, _UP, _UP_AND_FIRE = 1, 2, 10
# Some games read the button only now and then, and some wait for it to be let go.
_PRESS_FRAMES = 4


def rules_for(rom: str, mode: int) -> int:
    """Return the value of `Record.referee` for a game."""
    if rom == "pong" and mode in _VOLLEYBALL_AND_BASKETBALL:
        return NET_PONG
    return _BY_ROM.get(rom, NONE)


@helper
def prompt(game: Record) -> None:
    """Before a frame, work the button of a player who is late with it."""
    late, patience = _owes_a_press(game)
    game.waited = game.waited + 1 if late == game.awaited and late != _NOBODY else 0
    game.awaited = late
    if game.waited <= patience:
        return
    is_down = (game.waited - patience - 1) // _PRESS_FRAMES % 2 == 0
    for port in range(game.players):
        if late in (port, _EVERYONE):
            # A play in Double Dunk is chosen with a direction.
            stick = _UP if game.referee == DUNK else game.held[port]
            game.held[port] = _with_button(stick, is_down)


@helper
def _owes_a_press(game: Record) -> tuple[int, int]:
    """Return the port whose button the game waits for, and for how many frames it may."""
    ram, rules = game.ram, game.referee
    if rules in (PONG, NET_PONG) and ram[11] == 1 and ram[54] == 0:  # The serve.
        return _EVERYONE, _SECOND // 2
    if rules == TENNIS and ram[75] == 255 and ram[18] == 0 and ram[19] == 0:  # The serve.
        return _EVERYONE, 2 * _SECOND
    if rules == DUNK and ram[7] & 128:  # Both sides choose a play.
        return _EVERYONE, 4 * _SECOND
    if rules == HOCKEY and ram[90] < 4:  # The skater with the puck.
        return int(ram[90] & 1 != 0), 10 * _SECOND
    if rules == SPACE_WAR and (ram[25] == 0) != (ram[26] == 0):  # Neither reloads before both must.
        return int(ram[25] == 0), 5 * _SECOND
    if rules == WARLORDS and ram[107] == 64:  # A shield has caught the ball.
        return _EVERYONE, 3 * _SECOND
    if rules == FLAGS:  # One who stands on the flag keeps the other off it.
        for port in range(2):
            if ram[port] == ram[16] and ram[2 + port] == ram[17]:
                return port, 3 * _SECOND
    return _NOBODY, 0


@helper
def _with_button(code: int, is_down: bool) -> int:
    stick = NO_OP if code == _FIRE else code - (_UP_AND_FIRE - _UP) * (code >= _UP_AND_FIRE)
    if not is_down:
        return stick
    return _FIRE if stick == NO_OP else stick + _UP_AND_FIRE - _UP


@helper
def loses_on_time(game: Record) -> bool:
    """After a frame, charge the side that is to move. If it has lost, settle the points.

    Each turn begins with free time. The rest comes out of a reserve, which ends with the game.
    """
    side, reserve, widest_lead = _to_move(game)
    is_same_turn = side == game.mover and side != _NOBODY and game.earned[0] == 0
    game.turn_frames = game.turn_frames + 1 if is_same_turn else 0
    game.mover = side
    if game.turn_frames <= _FREE_TIME:
        return False
    game.overtime[side] += 1
    if game.overtime[side] <= reserve and game.frames < game.max_cycles:
        return False
    for port in range(game.players):
        result = -widest_lead if port % 2 == side else widest_lead
        game.earned[port] = result - game.total_points[port]
    return True


@helper
def _to_move(game: Record) -> tuple[int, int, int]:
    """Return the side whose clock runs, its reserve in frames, and the points of the best win."""
    ram, rules = game.ram, game.referee
    if rules == NET_PONG and ram[54] != 0:  # Only one side can reach the ball in each half.
        return int(ram[49] < 128), 30 * _SECOND, 21
    if rules == DUNK and not ram[7] & 128:  # The side with the ball.
        return int(ram[1] & 64 != 0), 60 * _SECOND, 26
    if rules == OTHELLO and ram[64] != 0:
        return int(ram[64] == 1), 120 * _SECOND, 64
    if rules == CHECKERS:
        return int(ram[59] >= 128), 120 * _SECOND, 1
    return _NOBODY, 0, 0
