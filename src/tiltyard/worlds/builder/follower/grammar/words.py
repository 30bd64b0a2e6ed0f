"""Turns an instruction into the grammar's few tokens, whatever its synonyms and misspellings."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from tiltyard.worlds.builder.follower.cells import DOWN, EAST, NORTH, SOUTH, UP, WEST
from tiltyard.worlds.builder.grids import COLOURS


def words(text: str) -> frozenset[str]:
    """Return the words of a text as a set."""
    return frozenset(text.split())


COMPASS = {"north": NORTH, "east": EAST, "south": SOUTH, "west": WEST}
WAYS = COMPASS | {"up": UP, "down": DOWN}
COLOUR_WORDS = frozenset(COLOURS[1:])
SHAPES = words(
    "tower row wall square cube layer ring plus stairs arch diagonal pyramid l t u bridge floor"
)
PARTS = words("corner edge side end half gap inside")
NOUNS = SHAPES | PARTS | words("block one structure cell board ground rest")
TRAITS = words(
    "top bottom middle outer taller shorter longer wider bigger smaller lower nearest furthest "
    "other vacant new lone floating last alternate tall long flat vertical north east south west"
)
RANKS = words("#1 #2 #3 #4 #5 #6 #7")
COMPARED = words("taller shorter longer bigger smaller")
VERBS = words(
    "add stack make remove gone keep paint replace swap move copy mirror rotate flip grow raise "
    "shrink lower double triple halve flatten level cover give surround flank fill connect hollow "
    "topple find dont"
)
PLURAL, UNKNOWN = "-s", "?"

_ANY_WAY = "|".join(COMPASS)
_DEFINITE = words("the each it them this")
_COMMONEST = [*COLOURS[1:], "three", "the", "block", "place", "put", "add", "two", "one", "top"]
_COMMONEST += ["with", "row", "move", "line", "north", "make", "four", "five", "and", "tower"]
_ENDINGS = [
    ("s$", ""),
    ("es$", ""),
    ("(ed|ing)$", ""),
    ("(ed|ing)$", "e"),
    (r"(.)\1(ed|ing)$", r"\1"),
]
_MAX_WORDS = 400
_TURNS = {"back": 0, "right": 1, "front": 2, "left": 3}
_OPENERS = words(". , and then make")
_BEFORE_A_NOUN = COLOUR_WORDS | TRAITS | words("a the each this that its of")
_AS_A_VERB = {
    "top": "cover",
    "layer": "cover",
    "row": "cover",
    "edge": "surround",
    "ring": "surround",
    "bridge": "connect",
    "colour": "paint",
    "floating": "add floating",
    "wall": "surround",
}
_AS_A_NOUN = {"stack": "tower", "level": "layer", "cover": "layer"}
_AFTER_RIGHT = words("at on onto beside up down between to around along back front across")

Phrase = tuple[str, ...]


def tokens(instruction: str) -> list[str]:
    """Return the tokens of what the Architect has said. A word that it does not know is `?`.

    >>> " ".join(tokens("Please biuld two yelow pillars behind the red one!"))
    'add 2 yellow tower -s north of the red one .'
    """
    text = re.sub(r"<builder>.*", " ", instruction.lower())
    text = re.sub(r"<\w+>|[;!?\n]|\.(?!\d)", " . ", text).replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"(?<=[a-z]{3})(?<!let)(?<!hat)(?<!ere)['\u2019]s\b", " 's ", text)
    text = re.sub(r"(?<=\d)\s*[x*\u00d7]\s*(?=\d)", " by ", text).replace("&", " and ")
    text = re.sub(r"\b[xyz]\s*[=:]\s*(?=-?\d)", " ", text)
    number = r"(-?\d{1,2})"
    text = re.sub(rf"(?<![\w-]){number}[, ]+{number}[, ]+{number}\b", r" @\1,\2,\3 ", text)
    text = re.sub(rf"\( *{number}[, ]+{number} *\)", r" @\1,-1,\2 ", text)
    text = re.sub(
        rf"(?:^|\.) *(?:\w+ )?(?:fac|look)\w* (?:the |to )*({_ANY_WAY})\b", r" . ^\1 ", text
    )
    text = re.sub(r"\b(for|making|add|place) a total of[^.,]*", " ", text)
    found = re.findall(
        r"@[-\d,]+\d|\^[a-z]+|\d(?:st|nd|rd|th)\b|[0-9]{1,3}|(?<= )'s|[a-z]+|[.,:]", text
    )
    spelt = [part for word in found[:_MAX_WORDS] for part in _known_form(word.replace(":", "then"))]
    return list(_in_context(list(_translated(spelt))))


@cache
def _lexicon() -> dict[Phrase, Phrase]:
    text = Path(__file__).with_name("lexicon.txt").read_text("utf-8")
    lines = re.findall(r"^(?!# )(.*):(.*)$", text.replace("\n  ", " "), re.MULTILINE)
    listed = {
        tuple(phrase.split()): tuple(meaning.split())
        for meaning, phrases in lines
        for phrase in phrases.split(",")
        if phrase.strip()
    }
    own = {(token,): (token,) for meaning, _ in lines for token in meaning.split()}
    return own | listed


@cache
def _phrases() -> dict[Phrase, Phrase]:
    """Return the lexicon with its phrases in the form in which an instruction's words come."""
    return {
        tuple(part for word in phrase for part in _known_form(word)): meaning
        for phrase, meaning in _lexicon().items()
    }


@cache
def _vocabulary() -> dict[str, None]:
    """Return every word of the lexicon, the commonest first."""
    return dict.fromkeys([*_COMMONEST, *(word for phrase in _lexicon() for word in phrase)])


@lru_cache(maxsize=4096)
def _known_form(word: str) -> Phrase:
    """Return a word as the lexicon has it, with a token of its own for a plural."""
    known = _vocabulary()
    is_plural = word.endswith("s") and NOUNS & {*_lexicon().get((word[:-1],), ())}
    if (word in known and ((word,) in _lexicon() or not is_plural)) or not word.isalpha():
        return (word,)
    stems = [re.sub(ending, stem, word) for ending, stem in _ENDINGS]
    stem = next((stem for stem in stems if stem in known and 2 < len(stem) < len(word)), None)
    if not stem:
        corrected = _corrected(word)
        return _known_form(corrected) if corrected else (word,)
    meaning = _lexicon().get((stem,), ())
    if not word.endswith("s") or not meaning:
        return (stem,)
    if meaning[-1] in COLOUR_WORDS:
        return stem, "block", PLURAL
    return (stem, PLURAL) if meaning[-1] in NOUNS | _AS_A_NOUN.keys() | TRAITS else (stem,)


def _corrected(word: str) -> str | None:
    """Return the likeliest known word that is one typo away, or two if it is long."""
    options = [*_vocabulary()] if len(word) > 2 else _COMMONEST * (len(word) == 2)
    options += [f"{each}s" for each in options if len(word) > 3 and "s" in word[-2:]]
    close = [
        (slips, known not in _COMMONEST, {*word} != {*known}, index, known)
        for index, known in enumerate(options)
        if abs(len(known) - len(word)) <= 2
        and len(known) > 2
        and (known[0] == word[0] or known[:2] == word[1::-1] or len(word) > 5)
        and (slips := _slips(word, known)) <= 1 + (len(word) > 6 and known[0] == word[0])
    ]
    return min(close)[-1] if close else None


def _slips(word: str, other: str) -> int:
    """Count the letters to add, drop, change or exchange with a neighbour."""
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(word):
        row = [i + 1]
        for j, theirs in enumerate(other):
            row.append(min(rows[i][j + 1] + 1, row[j] + 1, rows[i][j] + (letter != theirs)))
            if i and j and (letter, word[i - 1]) == (other[j - 1], theirs):
                row[-1] = min(row[-1], rows[i - 1][j - 1] + 1)
        rows.append(row)
    return rows[-1][-1]


def _translated(spelt: list[str]) -> Iterator[str]:
    lexicon, at = _phrases(), 0
    while at < len(spelt):
        phrases = (tuple(spelt[at : at + length]) for length in range(7, 0, -1))
        phrase = next((phrase for phrase in phrases if phrase in lexicon), None)
        yield from lexicon[phrase] if phrase else [UNKNOWN if spelt[at].isalpha() else spelt[at]]
        at += len(phrase) if phrase else 1


def _in_context(found: list[str]) -> Iterator[str]:
    """Settle the tokens whose meaning depends on their neighbours."""
    padded = [".", *found, ".", "."]
    before, ahead = ".", 0
    for at, token in enumerate(found):
        after, later = padded[at + 2 : at + 4]
        is_counted = before.isdigit() or before in _BEFORE_A_NOUN or before in RANKS
        if token.startswith("^"):
            ahead = list(COMPASS).index(token[1:]) if token[1:] in COMPASS else ahead
            continue
        is_a_way = before in ("cell", "block", "going", PLURAL) and after in ("to", "at")
        if token == "right" and after in _AFTER_RIGHT and not (is_counted or is_a_way):
            continue  # As in "right next to it".
        if token in _TURNS:
            token = list(COMPASS)[(ahead + _TURNS[token]) % 4]
        elif token == "one":
            stands_in = is_counted and before not in ("of", *WAYS) and not before.isdigit()
            stands_in |= before in WAYS and after not in (*WAYS, "cell", "block")
            token = (
                "one" if after == PLURAL or (stands_in and after not in ("cell", "block")) else "1"
            )
        elif (token in _AS_A_VERB and before in _OPENERS - {"make"} and after in _DEFINITE) or (
            token == "floating" and before in _OPENERS
        ):
            token = _AS_A_VERB[token]
        elif token in _AS_A_NOUN and (is_counted or after == PLURAL):
            token = _AS_A_NOUN[token]
        elif token == "top" and before in COLOUR_WORDS and padded[at - 1] == "a":
            token = "block onto"  # "With a yellow top"
        elif token == "down" and after == "the":
            token = "along"
        elif token == "of" and before == ".":
            token = "find"  # "Of the two towers, ..."
        elif token == "row" and after == "up" and before in _OPENERS:
            token = "add"
        elif (before, token) in (("add", "up"), ("block onto", "block")) and after != "of":
            continue
        elif token == "thick":
            token = "tall" if "layer" in (before, *padded[max(at - 1, 0) : at]) else "wide"
        elif token == "into" and after in _DEFINITE:
            token = "at"
        elif token == "square" and before.isdigit() and _is_a_distance(before, after, later):
            token = "cell"
        yield from token.split()
        before = token


def _is_a_distance(number: str, after: str, later: str) -> bool:
    """Tell "two squares north" from "a 3 by 3 square north of it"."""
    return after == PLURAL or (number == "1" and after in (*WAYS, *_TURNS, "to", "apart"))
