"""What the Architect can say. A phrase is a number, and its `{slots}` hold further phrases."""

import re
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.jit import helper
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

# Phrases are stored in ASCII and end with a zero. The bytes above ASCII stand for the slots.
_FIRST_SLOT = 128
_defined: list[bytes] = []


def _define(*texts: str) -> int:
    """Give consecutive numbers to phrases, and return the first."""
    for text in texts:
        coded = re.sub(r"{(\w+)}", lambda slot: chr(_FIRST_SLOT + _SLOT_NAMES.index(slot[1])), text)
        _defined.append(coded.encode("latin-1") + b"\0")
    return len(_defined) - len(texts)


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
"""More bytes than any utterance has."""

_TEXT = np.frombuffer(b"".join(_defined), np.uint8)
_STARTS = np.cumsum([0, *map(len, _defined)])


@helper
def write_utterance(slots: Slots, text: Bytes, end: int) -> int:
    """Append the utterance to the text, and return the new end."""
    # Phrases nest four deep, so one integer holds the places to return to, 16 bits for each.
    at, returns = _STARTS[_UTTERANCE], 0
    while True:
        byte = _TEXT[np.uintp(at)]
        at += 1
        if 0 < byte < _FIRST_SLOT:
            text[np.uintp(end)] = byte
            end += 1
        elif byte:
            at, returns = _STARTS[slots[byte - _FIRST_SLOT]], returns << 16 | at
        elif returns:
            at, returns = returns & 0xFFFF, returns >> 16
        else:
            return end
