"""Cuts tokens into clauses, and sorts the phrases of each by what they say."""

from tiltyard.worlds.builder.follower.grammar.materials import COMPARATIVES, MANNERS, MaterialReader
from tiltyard.worlds.builder.follower.grammar.references import DEFINITE
from tiltyard.worlds.builder.follower.grammar.syntax import ADDING, Clause, Place, Reference
from tiltyard.worlds.builder.follower.grammar.words import (
    COLOUR_WORDS,
    COMPASS,
    SHAPES,
    UNKNOWN,
    VERBS,
    words,
)

_SEPARATORS = words(", and then with for into except")
_IDLE = words("a the of to that at on by going each it them this from like was its #1 #2 last -s")
_MOVING = words("move copy mirror add stack swap connect rotate grow give cover")
_MAX_CLAUSES = 16


class ClauseReader(MaterialReader):
    """Reads a whole instruction.

    Attributes:
        doubts: The number of tokens that found no use.
    """

    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self.doubts = 0
        while not self.is_done and len(self.clauses) <= _MAX_CLAUSES:
            self._read_phrase()
        self.clauses = [each for each in self.clauses if each != Clause(each.verb)]
        for place in (place for clause in self.clauses for place in clause.sites):
            place.offsets = [
                (way, steps or self._gap + bool(self._gap)) for way, steps in place.offsets
            ]

    def _read_phrase(self) -> None:
        if separator := self.take(".", *_SEPARATORS):
            self._separator = "." if self._separator == "." else separator
            return
        if self._separator == "." and not self._goes_on():
            self._begin("")
        if self.peek() == "each" and self.peek(1).isdigit() and self._clause.has_material:
            self.at += 1  # "Two towers, each three high"
        start = self.at
        readers = [self._verb, self._measure, self._comparison, self._object, self._place]
        if self._clause == Clause("remove"):  # "Remove two lower blocks" compares nothing.
            readers.insert(1, self._object)
        for read in (*readers, self._material, self._manner):
            if read() and self.at > start:
                self._separator = ""
                return
            self.at = start
        self.doubts += self.peek() not in _IDLE
        self._separator = self._separator if self.peek() in ("a", UNKNOWN) else ""
        self.at += 1

    def _goes_on(self) -> bool:
        """Tell whether a sentence adds to the last, as "Make it red" does, and read its start."""
        clause, start = self._clause, self.at
        if clause.verb not in ADDING | {"paint"} or (clause.subject and clause.verb != "paint"):
            return not (clause.verb or clause.subject or clause.has_material)
        if (
            self.take_all("make", "it")
            or self.take_all("it", "make")
            or self.take_all("make", "them")
        ):
            is_open = not clause.colours if self.peek() in COLOUR_WORDS else self.peek().isdigit()
            if is_open and not (self.peek().isdigit() and {*COMPARATIVES} & {*self._ahead()}):
                return True
        elif self.take_all("add", "it") or self.take_all("add", "them"):
            if not clause.sites:
                return True
        elif not VERBS & {*self._ahead()} and self.peek() not in DEFINITE:
            self._separator = ""
            return True
        self.at = start
        return False

    def _verb(self) -> bool:
        clause, verb = self._clause, self.peek()
        if clause.verb == "dont" and not self._separator and verb in VERBS:
            return bool(self.take(verb))
        if self.take("how"):
            self._begin(self.take(*VERBS))
            self._clause.manners.add("how")
            return True
        if verb == UNKNOWN and clause == Clause() and self.peek(1) in DEFINITE:
            clause.manners.add(UNKNOWN)
        if verb == "raise" and self.peek(1) == "a":
            verb = "add"
        is_noun = self.peek(-1) in ("a", "the") or (
            self.peek(-1) in COLOUR_WORDS and verb in MANNERS
        )
        if verb not in VERBS or (is_noun and verb not in ("make", "gone")):
            return False
        is_bare = clause == Clause(clause.verb, places=clause.places, manners=clause.manners)
        if not clause.verb or (is_bare and clause.verb in ("make", "add") and not self._separator):
            if verb in ("hollow", "lower") and clause.has_material:
                return False
            clause.verb = verb
        elif (clause.verb, verb) == ("give", "paint"):  # "Give it a coat of paint"
            clause.verb, clause.shape = verb, ""
        elif verb == "gone":
            clause.verb = "remove"
        elif self._separator in (",", "and", "then", "except") or verb in (
            "remove",
            "cover",
            "dont",
        ):
            if verb == "lower" and self.peek(1) not in DEFINITE:
                return False
            self._begin(verb)
        elif clause.verb == "make" and verb in (
            "paint",
            "move",
            "replace",
            "swap",
            "grow",
            "shrink",
        ):
            clause.verb = verb
        elif verb == "add" and clause.colours and clause.sites and self.peek(1) == "a":
            self._begin(verb)
        elif verb not in ("make", "add", "stack", "paint"):
            return False
        self.at += 1
        return True

    def _is_new_colour(self) -> bool:
        clause, after = self._clause, self.peek(1)
        is_last = after in (".", "then") or (
            after in (",", "and") and self.peek(2) not in COLOUR_WORDS
        )
        is_wanted = clause.verb in ("make", "paint") and not clause.has_material
        return is_wanted and is_last and not clause.subject and self.peek(-1) != "the"

    def _object(self) -> bool:
        clause = self._clause
        is_definite = self.peek() in DEFINITE or (self.peek(), self.peek(1)) == ("only", "the")
        needs_one = clause.verb not in ADDING | {"", "cover", "give", "fill", "connect"}
        if self.peek() == "that" and clause.verb and not (clause.subject or clause.has_material):
            is_definite = True
        if clause == Clause() and self.peek() in COLOUR_WORDS:  # "Green should be yellow"
            is_definite = bool({"make", "gone", "paint"} & {*self._ahead()[:4]})
        if clause.verb == "remove" and self._separator in (",", "and") and self.peek().isdigit():
            is_definite = True
        if not is_definite and not (needs_one and not clause.subject and not clause.has_material):
            is_bare = clause.verb in ("swap", "connect") and not clause.partner
            is_bare &= not (clause.subject and clause.subject.noun)
            if not (is_bare and self.peek() in COLOUR_WORDS and clause.verb == "swap"):
                return False
        if self.peek() == "only":
            clause.manners.add("only")
        separator = self._separator
        if not (found := self.reference(clause.verb not in _MOVING)):
            return False
        if clause.subject and clause.verb in ("swap", "connect", "replace") and not clause.partner:
            clause.partner = found
        elif not clause.subject and not (clause.has_material and clause.verb in ADDING):
            clause.subject = found
        elif (
            not (clause.subject or clause.sites or clause.shape or separator)
            and found.noun in SHAPES
        ):
            clause.verb, clause.subject = "grow", found  # "Add blocks to make the tower six high"
        elif separator == "except":
            clause.kept = found
        elif separator in (",", "and", "then") and clause.subject and found.noun != "it":
            self._begin("" if self.peek() in VERBS else clause.verb)
            self._clause.subject = found
            if found.noun == clause.subject.noun and not (found.whole or found.colours):
                found.whole = clause.subject.whole
        else:
            self.doubts += found.noun != "it"
        return True

    def _place(self) -> bool:
        clause = self._clause
        is_counted = self.peek() == "a" or (self.peek().isdigit() and self.peek(1) != "cell")
        if is_counted and clause.verb in ADDING and not (clause.has_material or clause.subject):
            return False  # "Put two blocks north of it" gives no distance.
        if clause.verb == "cover" and clause.subject and self.take_all("down", "of"):
            return True  # "Bury it under two blocks"
        if self._separator == "." and self.take_all("middle", ","):
            clause.places.append(Place("at", Reference(traits=["middle"])))
            return True
        if not (found := self.place()):
            return False
        anchor = found.anchor
        if "stripes" in clause.manners and anchor and anchor.noun == "it":
            return True  # "And two red ones above them"
        is_level = not anchor or (not anchor.noun and not anchor.whole and len(anchor.traits) == 1)
        is_striped = clause.shape == "tower" or "alternate" in clause.manners
        if is_striped and is_level and found.relation in ("onto", "at", "on", "from"):
            level = anchor.traits[0] if anchor else "top"
            if level == "bottom" or "stripes" in clause.manners:
                clause.manners |= {"stripes"}
                return True
            if level == "top" and anchor:
                clause.manners |= {"stripes", "downwards"}
                return True
        if (
            self._separator in ("and", "then")
            and clause.sites
            and clause.colours
            and _is_next(found)
        ):
            self._begin(clause.verb)
            clause = self._clause
        elif (self._separator, self.peek()) == ("then", "with") and clause.colours and not anchor:
            self._begin("add")  # "Then up with two red ones"
            clause = self._clause
        if clause.sites and self._separator in ("", ",") and _refines(clause.sites[-1], found):
            clause.places.remove(clause.sites[-1])
        self.doubts += bool(clause.sites and found.anchor and not self._separator)
        clause.places.append(found)
        return True

    def _manner(self) -> bool:
        if manner := self.take(*MANNERS):
            self._clause.manners.add(manner)
        if manner in ("copy", "mirror") and self.take("of"):
            self._clause.verb, self._clause.subject = manner, self.reference(False)
        return bool(manner)


def _refines(last: Place, place: Place) -> bool:
    """Give a place the anchor of the last, if it only says more: "beside it, on its east side"."""
    anchor = place.anchor
    if last.relation == "between" and anchor == Reference(traits=["middle"]):
        place.relation, place.anchor = "midway", last.anchor
        return True
    if not last.anchor or last.relation not in (
        "beside",
        "around",
        "to",
        "on",
        "onto",
        "at",
        "inside",
    ):
        return False
    if anchor and anchor == last.anchor.whole:  # "At the foot of the tower, on the south side"
        return True
    if anchor and anchor.whole and anchor.whole.noun == "it":
        anchor.whole = last.anchor
    elif anchor.noun == "it" if anchor else last.relation == "beside" or place.relation == "onto":
        place.anchor, place.is_for_each = last.anchor, last.is_for_each
        if place.relation == "sides" and last.relation == "around" and not place.offsets:
            place.offsets = [(way, 0) for way in COMPASS.values()]
    else:
        return False
    return True


def _is_next(place: Place) -> bool:
    """Tell whether a place begins a clause, as in "and on top of that, a red one"."""
    return place.anchor is not None and (place.anchor.noun == "it" or place.anchor.is_recent)
