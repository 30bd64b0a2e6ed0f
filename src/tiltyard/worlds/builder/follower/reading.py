"""Cuts an instruction into clauses, and finds the colours, numbers and directions in each."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tiltyard.worlds.builder.grids import COLOURS

Verb = Literal["add", "remove", "replace"]

COMPASS = ("north", "east", "south", "west")
_TURNS = {"right": 1, "front": 2, "left": 3, "behind": 0}
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_OF = {word: number for number, word in enumerate(_NUMBERS.split())}
_VERB_WORDS: dict[Verb, str] = {
    "add": "place placed placing put add added adding build built make create stack fill connect "
    "surround extend complete replicate recreate mirror duplicate copy insert lay attach",
    "remove": "destroy destroyed destory remove removed break broke delete deleted eliminate",
    "replace": "replace replaced replacing rebuild swap change",
}
_VERB_OF = {word: verb for verb, words in _VERB_WORDS.items() for word in words.split()}
_DEFINITE = {"the", "each", "every", "all", "both", "that", "this", "these", "those", "existing"}
_INDEFINITE = {"a", "an", "another", "with", "using", "more"}
_PREPOSITIONS = {"on", "to", "in", "at", "under", "below", "above", "atop", "between", "from"}
_PREAMBLES = {"go", "locate", "find", "walk", "move", "look", "there"}
_COLOUR_WORDS = frozenset(COLOURS[1:])
_SPELLINGS = (
    (r"<\w+>", " . "),
    (r"\b(north|south)(?=east|west)", r"\1 "),
    (r"\b([ns])([ew])\b", lambda short: " ".join(c for c in COMPASS if c[0] in short.groups())),
    (r"(north|south|east|west)(ern|wards?)", r"\1"),
    (r"\b(top|upper|up)[ -]?most|highest|tallest", "up most"),
    (r"\b(bottom|lower)[ -]?m?most|lowest", "down most"),
    (r"(?<=[a-z]{4})most\b", " most"),
    (r"\b(box|cube|brick)e?(s?)\b", r"block\2"),
    (rf"\b({'|'.join(COLOURS[1:])})s\b", r"\1 blocks"),
)
_MAX_CLAUSES, _MAX_WORDS, _MAX_NUMBER = 8, 400, 20


@dataclass(frozen=True)
class Clause:
    """One thing to do.

    Attributes:
        verb: What kind of thing.
        words: Its words, in which any colour, number or direction reads as any other.
        colour: Of the blocks to place, or 0 if it names none.
        others: The colours that it names besides: what to remove, or what to build beside.
        numbers: Those it names, in order. "A block" counts as 1.
        ways: The directions that it names, as indices of `COMPASS`.
        extremes: The same, for those of "west most" or "the left column".
    """

    verb: Verb
    words: tuple[str, ...]
    colour: int
    others: tuple[int, ...]
    numbers: tuple[int, ...]
    ways: tuple[int, ...]
    extremes: tuple[int, ...]


def read(instruction: str) -> list[Clause]:
    """Return an instruction's first clauses.

    >>> for clause in read("Facing east, break the red blocks and put 2 blue ones on the left."):
    ...     print(clause.verb, clause.colour, clause.others, clause.numbers, clause.ways)
    remove 0 (3,) () ()
    add 1 () (2,) (0,)
    """
    text = instruction.lower()
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    facing = re.search(rf"\b(?:fac|look)\w*\W+(?:the |to |towards )*({'|'.join(COMPASS)})", text)
    text = text.replace(facing[0], " ") if facing else text
    words = re.findall(r"[a-z]+|[0-9]{1,3}|[.;!\n]", text)[:_MAX_WORDS]
    ahead = COMPASS.index(facing[1]) if facing else 0
    return [_clause(verb, part, ahead) for verb, part in _split(words)[:_MAX_CLAUSES]]


def _split(words: list[str]) -> list[tuple[Verb, list[str]]]:
    parts: list[tuple[Verb, list[str]]] = []
    current: list[str] = []
    verb: Verb | None = None
    for index, word in enumerate([*words, "."]):
        before, ahead = words[index - 1] if index else ".", words[index + 1 : index + 5]
        new_verb = _VERB_OF.get(word) if _is_verb(word, before, bool(verb)) else None
        goes_on = verb and _begins_an_object(verb, current, word, ahead)
        is_preamble = not verb and _PREAMBLES & {*current}
        if (not word.isalnum() and not is_preamble) or goes_on or (new_verb and verb):
            if verb or _COLOUR_WORDS & {*current}:
                parts.append((verb or "add", current))
            current, verb = [], verb if goes_on else None
        verb = new_verb or verb
        if word.isalnum():
            current.append(word)
    return [(verb, part) for verb, part in parts if set(part) - {"and", "then"}]


def _is_verb(word: str, before: str, has_verb: bool) -> bool:
    """Tell "then stack" from "a red stack", "in its place" and "you just placed"."""
    if not has_verb:
        return before not in {*_DEFINITE, "its", "their", "a", "just", *COLOURS}
    is_plain = word.startswith(("destroy", "remove", "break", "delete", "replace", "put", "add"))
    return before in ("and", "then", "now", "finally", "also") or (is_plain and word[-2:] != "ed")


def _begins_an_object(verb: Verb, so_far: list[str], word: str, ahead: list[str]) -> bool:
    """Tell where "and two red blocks" or, in a list, "one red" is a second thing to do."""
    if not _COLOUR_WORDS & {*ahead}:
        return False
    if word in ("and", "then"):
        return _is_count(ahead[0]) or (verb == "remove" and ahead[0] in _DEFINITE)
    is_listed = verb == "add" and _is_count(word) and ahead[0] in _COLOUR_WORDS
    is_second = any(_is_count(one) and two in _COLOUR_WORDS for one, two in pairwise(so_far))
    return is_listed and is_second and so_far[-1] not in {*_DEFINITE, *_PREPOSITIONS, "of"}


def _is_count(word: str) -> bool:
    return word in _INDEFINITE or _number(word) is not None


def _number(word: str) -> int | None:
    return int(word) if word.isdigit() else _NUMBER_OF.get(word)


def _clause(verb: Verb, words: list[str], ahead: int) -> Clause:
    general: list[str] = []
    numbers: list[int] = []
    ways: list[int] = []
    extremes: list[int] = []
    new: list[int] = []
    old: list[int] = []
    is_definite = verb != "add"
    for index, (word, following) in enumerate(pairwise([*words, ""])):
        if word in _DEFINITE | _PREPOSITIONS or word in _INDEFINITE or word in _VERB_OF:
            is_definite = word not in _INDEFINITE and _VERB_OF.get(word) != "add"
        if word in _COLOUR_WORDS:
            is_definite &= words[index - 1] != "in"
            (old if is_definite or verb == "remove" else new).append(COLOURS.index(word))
            word = "OLD" if is_definite else "NEW"
        elif (number := _number(word)) is not None:
            numbers += [number] * (0 < number <= _MAX_NUMBER)
            word = "ONE" if number == 1 else "MANY"
        elif word in COMPASS or word in _TURNS:
            way = COMPASS.index(word) if word in COMPASS else (ahead + _TURNS[word]) % 4
            is_extreme = following in ("most", "block", "blocks", "column", "tower", *COLOURS)
            is_extreme |= bool({"closest", "furthest", "farthest"} & {*words[:index][-3:]})
            (extremes if is_extreme else ways).append(way)
            word = "EXTREME" if is_extreme else "WAY" if word in COMPASS else "SIDE"
        elif word in ("a", "an", "another") and "block" in words[index + 1 : index + 4]:
            numbers.append(1)
        general.append(word)
    if verb != "remove" and old and not new:
        new.append(old.pop(-1 if verb == "replace" else 0))
    return Clause(
        verb,
        tuple(general),
        new[0] if new else 0,
        tuple(dict.fromkeys(old + new[1:])),
        tuple(numbers),
        tuple(ways),
        tuple(extremes),
    )
