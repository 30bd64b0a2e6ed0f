"""What the Architect can say. A phrase is a number, and its `{slots}` hold further phrases."""

import re
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import copy_array, helper
from tiltyard.worlds.builder.grids import COLOURS
from tiltyard.worlds.builder.task import ARCHITECT

Bytes = NDArray[np.uint8]

_SLOT_NAMES = (
    *("sentence", "verb", "colour", "length", "side", "way", "turn"),  # Of the new shape.
    *("place", "first", "second", "far", "wide", "bearing"),  # Where it goes.
    *("anchor", "level", "old_colour", "old_noun"),  # An earlier shape.
)
Slots = Annotated[NDArray[np.int16], np.int16, (len(_SLOT_NAMES),)]
SENTENCE, VERB, COLOUR, LENGTH, SIDE, WAY, TURN = range(7)
PLACE, FIRST, SECOND, FAR, WIDE, BEARING = range(7, 13)
ANCHOR, LEVEL, OLD_COLOUR, OLD_NOUN = range(13, 17)

# A phrase is stored as pieces: some text, and then the slot that follows it, or else the end.
_NO_SLOT = -1
_pieces: list[tuple[str, int]] = []
_first_pieces: list[int] = []


def _define(*texts: str) -> int:
    """Give consecutive numbers to phrases, and return the first."""
    for text in texts:
        parts = re.split(r"{(\w+)}", text)
        _first_pieces.append(len(_pieces))
        _pieces.extend(
            zip(parts[::2], [*map(_SLOT_NAMES.index, parts[1::2]), _NO_SLOT], strict=True)
        )
    return len(_first_pieces) - len(texts)


_OLD = "the {old_colour} {old_noun}"
_NUMBERS = ("zero", "one", "two", "three", "four", "five")

COLOUR_NAMES = _define(*COLOURS)
NUMBERS = _define(*_NUMBERS)
DISTANCES = _define("directly", "one cell", *(f"{number} cells" for number in _NUMBERS[2:]))
WAYS = _define("north", "east", "south", "west")
NOUNS = _define("block", "tower", "row", "wall", "square", "L")
PLACING = _define("Place", "Put", "Add")
BUILDING = _define("Build", "Make", "Add")
REMOVING = _define("Remove", "Destroy", "Break")
LEVELS = _define("", "bottom ", "top ")

ADDITIONS = _define(
    "{verb} one {colour} block {place}",
    "{verb} a tower of {length} {colour} blocks {place}",
    "{verb} a row of {length} {colour} blocks that starts {place} and runs {way}",
    "{verb} a wall of {colour} blocks, {length} long and {side} high, that starts {place} and runs "
    "{way}",
    "{verb} a flat square of {colour} blocks, {side} by {side}, that starts {place} and runs {way} "
    "and {turn}",
    "{verb} a flat L of {colour} blocks that starts {place}: {length} going {way}, then {side} "
    "more going {turn}",
)
REMOVALS = _define("{verb} " + _OLD, "{verb} everything {old_colour}")
SHORTENINGS = _define("Remove the top block of " + _OLD, "Remove the top two blocks of " + _OLD)
RECOLOURING = _define("Rebuild " + _OLD + " in {colour}")

AT_CENTRE = _define("at the centre")
IN_CORNER = _define("in the {first}-{second} corner")
AT_EDGE = _define("in the middle of the {bearing} edge")
OFF_CENTRE = _define("{far} {first} and {wide} {second} of the centre")
ON_TOP = _define("on top of {anchor}")
BESIDE = _define("{far} {bearing} of {anchor}")

WHOLE = _define(_OLD)
LOWEST = _define("the lowest block of " + _OLD)
END = _define("the {first}ernmost {level}block of " + _OLD)
CORNER = _define("the {second}ernmost of the {first}ernmost blocks of " + _OLD)

_UTTERANCE = _define(ARCHITECT + "{sentence}.")
MAX_UTTERANCE = 256
"""More bytes than any utterance has, with a piece's padding."""

_PIECE_BYTES = max(len(text) for text, _ in _pieces)
_STARTS = np.array(_first_pieces)
_TEXTS = np.array([[*text.encode().ljust(_PIECE_BYTES)] for text, _ in _pieces], np.uint8)
_LENGTHS = np.array([len(text) for text, _ in _pieces], np.int8)
_NEXT_SLOTS = np.array([slot for _, slot in _pieces], np.int8)

ID_PREFIX = "generated-"
_ID_START = np.frombuffer(ID_PREFIX.encode(), np.uint8)
_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


@helper
def write_id(seed: np.uint64, text: Bytes, end: int) -> int:
    """Append the prefix, the seed in 16 hexadecimal digits and a zero, and return the new end."""
    for index in range(len(_ID_START)):
        text[np.uintp(end + index)] = _ID_START[index]
    end += len(_ID_START)
    for index in range(16):
        text[np.uintp(end + index)] = _DIGITS[seed >> np.uint64(60 - 4 * index) & np.uint64(15)]
    text[end + 16] = 0
    return end + 17


@helper
def write_utterance(slots: Slots, text: Bytes, end: int) -> int:
    """Append the utterance to the text, and return the new end."""
    # Phrases nest four deep, so one integer holds the places to return to, 16 bits for each.
    piece, returns = _STARTS[_UTTERANCE], 0
    while True:
        copy_array(_TEXTS[piece], text[end:])  # A copy of a fixed size needs no branch.
        end += int(_LENGTHS[piece])
        slot = _NEXT_SLOTS[piece]
        if slot != _NO_SLOT:
            returns = returns << 16 | piece + 1
            piece = _STARTS[slots[slot]]
        elif returns:
            piece, returns = returns & 0xFFFF, returns >> 16
        else:
            return end
