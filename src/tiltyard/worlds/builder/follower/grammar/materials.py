"""Reads what a clause says of new blocks, and of sizes."""

from tiltyard.worlds.builder.follower.grammar.places import PlaceReader
from tiltyard.worlds.builder.follower.grammar.references import DEFINITE
from tiltyard.worlds.builder.follower.grammar.syntax import ADDING, Clause, Place, Reference
from tiltyard.worlds.builder.follower.grammar.words import (
    COLOUR_WORDS,
    NOUNS,
    PLURAL,
    SHAPES,
    WAYS,
    words,
)
from tiltyard.worlds.builder.grids import COLOURS

_DIMENSIONS = {"tall": "tall", "long": "long", "wide": "wide", "deep": "wide", "size": ""}

COMPARATIVES = {
    "taller": ("tall", 1),
    "longer": ("long", 1),
    "wider": ("wide", 1),
    "bigger": ("", 1),
    "lower": ("tall", -1),
    "shorter": ("", -1),
    "narrower": ("wide", -1),
    "smaller": ("", -1),
}

MANNERS = words(
    "flat vertical hollow alternate same centred floating clockwise anticlockwise degrees only "
    "more fewer colour until double triple halve copy mirror flip topple order apart gap "
    "aloft together count sole"
)


class MaterialReader(PlaceReader):
    """Notes colours, counts, shapes and sizes in the last clause.

    Attributes:
        clauses: What the instruction asks for, in order.
    """

    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self.clauses = [Clause()]
        self._separator, self._gap = ".", 0

    @property
    def _clause(self) -> Clause:
        return self.clauses[-1]

    def _begin(self, verb: str) -> None:
        self.clauses.append(Clause(verb))
        self._clause_number += 1

    def _measure(self) -> bool:
        """Read "3 by 4", "three blocks high", "height 3", "two taller", "by two" or "to five"."""
        clause = self._clause
        if self.peek() == "a" and self.peek(1).isdigit():
            if self._separator in (",", "and", "then") and clause.sites and clause.colours:
                self._begin(clause.verb if clause.verb in ADDING else "add")
                clause = self._clause
            self.at += 1
        lead = self.take("by", "to", "until", *_DIMENSIONS)
        if lead in _DIMENSIONS:
            lead = self.take("by") or lead
            self.take("of", "to")
        number = self.amount()
        if number and self.peek() == "by" and self.peek(1).isdigit():
            clause.sides = [number]
            while self.peek(1).isdigit() and self.take("by"):
                clause.sides.append(self.number())
        elif comparative := self.take(*COMPARATIVES):
            dimension, change = COMPARATIVES[comparative]
            clause.change = 0 if self.peek(-2) == "like" else change  # "As short as"
            clause.dimension, clause.by = dimension or clause.dimension, number or clause.by
        elif not number:
            return False
        elif self.peek() in _DIMENSIONS and not (lead in _DIMENSIONS and self.peek(1).isdigit()):
            clause.sizes[_DIMENSIONS[self.take(*_DIMENSIONS)]] = number
        elif lead == "by" and not self._is_a_step():
            clause.by = number
        elif lead and lead != "by" and self.peek() not in COLOUR_WORDS:
            clause.sizes[_DIMENSIONS.get(lead, "")] = number
        else:
            return False
        return True

    def _is_a_step(self) -> bool:
        """Tell whether a direction comes next, which the amount before it belongs to."""
        start, place = self.at, self.place()
        self.at = start
        return place is not None and place.relation == "offset" and self._clause.verb == "move"

    def _comparison(self) -> bool:
        """Read "as tall as it", "the height of it", "until it meets that" or "leaving one"."""
        clause = self._clause
        if self.peek(1) == "of" and self.peek(2).isdigit() and self.take_all("gap", "of"):
            self._gap = self.amount()
            return True
        if self.take("leaving"):
            clause.kept = self.reference()
            return clause.kept is not None
        if self.take("until"):
            clause.manners.add("until")
            self.take("it", "them")
            if self.peek() in DEFINITE and self.peek(1) not in _DIMENSIONS:
                clause.limit = self.reference()
            return True
        self.take("to")
        self.take("the", "its", "like")
        if clause.subject and self._is_a_base():
            return True
        if self.peek(1) not in NOUNS and (noun := self.take(*_DIMENSIONS, "colour")):
            self.take(PLURAL)
            clause.dimension = _DIMENSIONS.get(noun, clause.dimension)
            clause.manners |= {noun} & {"colour"}
            if not self.take("of") or not (clause.subject or clause.has_material):
                return True
        elif self.peek(-1) != "like" and not (self.peek(-1) == "copy" and self.take("of")):
            return False
        for filler in (["that", "of"], *(["the", each, "of"] for each in _DIMENSIONS)):
            self.take_all(*filler)
        if self.peek() in DEFINITE:
            clause.model = self.reference(clause.subject is not None)
        return True

    def _is_a_base(self) -> bool:
        """Read "as the base of a" or "the centre of a", which make the subject a place."""
        clause, start = self._clause, self.at
        self.take("the")
        if (part := self.take("bottom", "middle")) and self.take_all("of", "a"):
            place = Place("on" if part == "bottom" else "around", clause.subject)
            clause.verb, clause.subject, clause.places = "add", None, [place]
            return True
        self.at = start
        return False

    def _material(self) -> bool:
        """Read "three more red blocks", "a blue wall" or "green"."""
        has_article = bool(self.take("a"))
        number = self.number()
        manners = set()
        while manner := self.take(
            "more", "new", "#2", "#3", "#4", "smaller", "bigger", "flat", "vertical"
        ):
            manners.add(manner)
        colour = COLOURS.index(self.take(*COLOUR_WORDS) or "empty")
        noun = self.take("block", "one", "cell", *SHAPES)
        is_plural = bool(self.take(PLURAL))
        clause = self._clause
        is_sized = (
            clause.sides or clause.sizes or {"size", "by", "wide", "side"} & {*self._ahead()[:6]}
        )
        if noun == "cube" and (is_plural or not (is_sized or self.peek() == "of")):
            noun = "block"
        if noun == "diagonal" and self.peek() in (*WAYS, "beside", "to", "from") and clause.colours:
            return True  # "A block diagonally north-east of it"
        is_like_last = (
            noun == "one" and not is_plural and bool(clause.sites or not clause.has_material)
        )
        last = next((each for each in self.clauses[::-1] if each.has_material), clause)
        is_like_last &= self.peek() != "onto" and last.verb in ADDING
        shape = noun if noun in SHAPES else last.shape * is_like_last
        if not (number or colour or noun):
            if not (has_article and clause.sites and self.peek() in ("on", "onto", "at", "to")):
                return False
            number = 1  # "And another on the left"
        if self._separator == "with":
            manners.add("with")
        number = number or int(
            has_article and not shape and not is_plural and self._is_single(noun)
        )
        if self._is_another(number, colour, shape):
            verb = clause.verb if clause.verb in ADDING | {"remove"} else "add"
            self._begin(verb if self._separator != "with" else "add")
            self._clause.manners |= {"listed"} if self._separator != "then" else set()
            clause = self._clause
        clause.manners |= manners
        if shape and is_like_last:
            clause.sizes, clause.sides = dict(last.sizes), last.sides
            clause.count = last.count or sum(number for _, number in last.colours)
        if noun in SHAPES | {"block"}:
            self._last_noun = noun
        if clause.verb in ADDING and not clause.subject:
            self._topic = None
        if shape:
            is_square_wall = clause.shape and {shape, clause.shape} & {"square", "row", "layer"}
            if not is_square_wall or clause.shape in ("square", "row", "layer", "floor"):
                clause.shape = shape
            clause.copies = number if number and is_plural else clause.copies
            number = 0 if is_plural or number == 1 else number
        if noun == "one" and has_article and not (colour or shape or last.has_material):
            clause.manners.add("same")  # "Another one" of an existing shape
        if (noun, number) == ("block", 1):
            clause.manners.add("single")
        if (colour, 0) in clause.colours and (self.peek() == "#1" or "alternate" in clause.manners):
            clause.colours.sort(key=lambda run: run[0] != colour)  # "Red and blue, blue first"
        elif colour and not (number and [(colour, 0)] == clause.colours):
            clause.colours.append((colour, number))
        elif number and not (number == 1 and clause.sites and clause.colours):
            clause.count = number
        return True

    def _is_single(self, noun: str) -> bool:
        """Tell "a red block" from "a red and blue tower" and "a red 2 by 2 square"."""
        if noun:
            return self.peek() not in SHAPES
        rest = [token for token in self._ahead() if token not in COLOUR_WORDS | {",", "and"}]
        return not rest or not (rest[0] in SHAPES | MANNERS or rest[0].isdigit())

    def _is_another(self, number: int, colour: int, shape: str) -> bool:
        """Tell whether new material begins a clause, as in "and a blue one on top"."""
        clause, start = self._clause, self.at
        is_listed = self.peek(-1) == "block" and bool(clause.sites) and clause.verb in ADDING
        if not clause.has_material or not (
            is_listed or self._separator in (",", "and", "then", "with")
        ):
            return False
        if self._separator == "then" and number and clause.offsets and clause.shape != "l":
            return True
        place = self.place()
        self.at = start
        is_placed = place is not None and bool(place.anchor or place.relation == "onto")
        if place and place.is_for_each and clause.sites and not colour:
            return False  # ", one on each side" only explains.
        if "stripes" in clause.manners or (is_placed and _is_bottom(place)):
            return False
        is_on_it = place in (Place("onto", Reference("it")), Place("on", Reference("it")))
        if is_on_it and self._separator == "with" and clause.colours:
            return True
        if place and place.relation == "onto" and not place.anchor and clause.colours:
            if not clause.sites and (later := self._place_after_top()):
                clause.places.append(later)
            return True
        if shape:
            return bool(clause.shape or (clause.sites and clause.colours))
        is_whole = bool(clause.sites or clause.subject) and bool(clause.colours)
        return is_whole and bool((number and (colour or is_placed)) or (colour and is_placed))

    def _place_after_top(self) -> Place | None:
        """Take the place out of "a tower with a red block on top, in the corner"."""
        start = self.at
        self.at += 1
        self.take(",")
        found = self.place()
        del self._tokens[start + 1 : self.at if found else start]
        self.at = start
        return found


def _is_bottom(place: Place | None) -> bool:
    return bool(place and place.anchor and place.anchor == Reference(traits=["bottom"]))
