"""Reads references to existing blocks, such as "the top two blocks of each red tower"."""

from abc import ABC, abstractmethod
from dataclasses import replace

from tiltyard.worlds.builder.follower.cells import DOWN, UP
from tiltyard.worlds.builder.follower.grammar.cursor import Cursor
from tiltyard.worlds.builder.follower.grammar.syntax import Place, Reference
from tiltyard.worlds.builder.follower.grammar.words import (
    COLOUR_WORDS,
    COMPARED,
    COMPASS,
    NOUNS,
    PARTS,
    PLURAL,
    RANKS,
    SHAPES,
    TRAITS,
    UNKNOWN,
    WAYS,
    words,
)
from tiltyard.worlds.builder.grids import COLOURS

DEFINITE = words("the each it them this its whichever")
_WITH = words("replace swap cover surround grow raise paint fill connect")
_MAX_DEPTH = 6


class ReferenceReader(Cursor, ABC):
    """Reads references, and remembers what "one" and "its" would stand for."""

    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self._depth = 0
        self._last_noun = "block"
        self._topic: Reference | None = None
        self._last_thing: Reference | None = None
        self._clause_number = self._topic_clause = 0

    @abstractmethod
    def place(self) -> Place | None:
        """Read a place, or a direction alone."""

    def reference(self, with_places: bool = True) -> Reference | None:
        """Read a reference. Without `with_places`, a place after it is left for the verb."""
        if self._depth > _MAX_DEPTH or not (found := self._head()):
            return None
        self._depth += 1
        while self.take("'s") and not self.take("tall", "long") and (part := self._head()):
            part.whole, found = found, part
        start = self.at
        if self.peek() == "of" and found.noun in SHAPES and self.peek(1).isdigit():
            self.at += 1  # "The tower of three red blocks"
            found.size, colour = self.number(), self.take(*COLOUR_WORDS)
            found.colours += [COLOURS.index(colour)] if colour else []
            self.take("block")
            self.take(PLURAL)
        elif not found.whole and self.take("of"):
            found.whole = self.reference(with_places)
            self.at = self.at if found.whole else start
        while self._qualify(found, with_places):
            pass
        start = self.at
        if self.take("except"):
            self.take("for")
            found.but = self.reference()
            if found.but and not (found.noun or found.colours or found.whole):
                found.whole = found.but.whole  # "All but the top of the tower"
            elif found.but and found.but.traits and not (found.but.whole or found.but.colours):
                found.but.whole = replace(found, but=None)  # "The tower except the top"
        elif self._conjunction() and self.peek() in ("the", "each", "its"):
            found.also = self.reference(with_places)
            if self.peek() in COLOUR_WORDS | {"make", "gone"} and not self._is_first_object(start):
                found.also = None
        if not (found.but or found.also):
            self.at = start
        self._depth -= 1
        if found.noun in SHAPES and not found.whole:
            self._topic = self._last_thing = found
            self._topic_clause = self._clause_number
        elif (
            self._last_thing and self.peek(-1) == "most" and found == Reference(traits=found.traits)
        ):
            found.noun = self._last_thing.noun  # "And another on the eastern"
        elif found.noun in ("end", "side") and not (found.whole or found.colours):
            found.whole = self._last_thing  # "And another at the west end"
        return found

    def _is_first_object(self, position: int) -> bool:
        return self._depth == 1 and self._tokens[position - 1] not in COLOUR_WORDS

    def _head(self) -> Reference | None:
        """Read a noun with the words before it."""
        start, found = self.at, Reference()
        self.take("only")
        if self.peek().startswith("@"):
            return Reference(point=tuple(map(int, self.take(self.peek())[1:].split(","))))
        is_alone = self.peek(1) not in NOUNS | TRAITS | COLOUR_WORDS and not self.peek(1).isdigit()
        if pronoun := self.take("it", "them", *(("this", "that") if is_alone else ())):
            antecedent = self._topic if self._topic_clause == self._clause_number else None
            return Reference("it", is_plural=pronoun == "them", antecedent=antecedent)
        while determiner := self.take(*DEFINITE - {"it", "them"}, "that", "a", "same"):
            found.is_plural |= determiner == "each"
            found.is_recent |= determiner in ("this", "that")
            found.count = int(determiner == "a")
            if determiner == "its":
                found.whole = Reference("it", antecedent=self._topic)
        if found.is_plural and self.take("them", "it"):
            return Reference("it", is_plural=True, is_each=True)
        found.is_bare = self.at == start
        self._modifiers(found)
        found.noun = self.take(*NOUNS)
        if found.noun and self.take("block", "structure", "cell", "cube") in ("block", "cube"):
            found.is_built = True
        elif found.noun in ("diagonal", "corner", "end", "ring") and self.peek() in (
            "row",
            "tower",
        ):
            found.traits += [found.noun]
            found.noun = self.take("row", "tower")
        found.is_each = found.is_plural and self.peek() != PLURAL
        found.is_plural |= bool(self.take(PLURAL))
        found.count *= not (found.count == 1 and found.is_plural)  # "Each single block"
        if found.noun == "one":
            is_compared = self._last_noun == "block" and COMPARED & {*found.traits}
            found.noun = "structure" if is_compared else self._last_noun
        elif (
            found == Reference(found.noun)
            and self._last_thing
            and self._last_thing.noun == found.noun
        ):
            found.colours, found.traits = [*self._last_thing.colours], [*self._last_thing.traits]
        elif found.noun in SHAPES | {"block", "corner"}:
            self._last_noun = found.noun
        if "alternate" in found.traits and "#2" not in self._tokens:
            found.traits += ["#1"] * bool({"from", "#1"} & {*self._tokens})
        if found.noun or found.colours or found.traits or found.count:
            return found
        if found.is_plural:
            return found
        self.at = start
        return None

    def _modifiers(self, found: Reference) -> None:
        while True:
            token, after = self.peek(), self.peek(1)
            if token.isdigit():
                start, number = self.at, self.amount()
                if self.take("by"):
                    self.number()
                    self.at += 2 * (self.peek() == "by")
                    self.take("of")
                elif self.take("tall", "long"):
                    found.size = number
                elif found.colours and after not in NOUNS:
                    self.at = start
                    return
                else:
                    found.count, self.at = number, start + 1
                continue
            if token in COLOUR_WORDS and self._is_new_colour():
                return
            if token in COLOUR_WORDS and (not found.colours or self._is_in_list()):
                found.colours.append(COLOURS.index(token))
            elif token in RANKS or (
                token in TRAITS and (not found.colours or after in NOUNS | TRAITS)
            ):
                found.traits.append(token)
            elif token == "not" and after in COLOUR_WORDS:
                found.but = Reference(colours=[COLOURS.index(after)], is_plural=True)
                self.at += 1
            elif not self._joins_modifiers(found, token, after):
                return
            self.at += 1

    def _is_in_list(self) -> bool:
        """Tell the "red" of "the blue red and green blocks" from that of "paint the blue red"."""
        ahead = 0
        while self.peek(ahead) in COLOUR_WORDS | {"and"}:
            ahead += 1
        return self.peek(-1) in (",", "and") or (ahead > 1 and self.peek(ahead) in NOUNS)

    def _is_new_colour(self) -> bool:
        """Tell whether the next colour is one to paint with, and so ends a reference."""
        return False

    def _joins_modifiers(self, found: Reference, token: str, after: str) -> bool:
        """Tell whether a token is the "and" of "the red and blue blocks", or the like."""
        if token == "most":
            return True
        if token == UNKNOWN:
            return after in NOUNS | COLOUR_WORDS | TRAITS and not found.colours
        if token not in (",", "and"):
            return False
        if self.peek(-1) in COLOUR_WORDS or self.peek(-1) == ",":
            return bool(found.colours) and (after in COLOUR_WORDS or (token, after) == (",", "and"))
        if (
            token == "and"
            and self.peek(-1) in TRAITS | RANKS | {"most"}
            and after in TRAITS | RANKS | {"the"}
        ):
            if after == "the" and self.peek(2) not in TRAITS | RANKS:
                return False
            self.at += after == "the"
            found.traits.append("and")
            return True
        return False

    def _qualify(self, found: Reference, with_places: bool) -> bool:
        """Read one of the phrases that can follow a noun, such as "from the top"."""
        start, is_relative = self.at, bool(self.take("that"))
        is_negated = bool(self.take("not"))
        if self.peek() in COLOUR_WORDS and (is_relative or is_negated):
            colours = Reference(is_plural=True)
            self._modifiers(colours)
            found.colours, found.but = (
                (found.colours, colours) if is_negated else (colours.colours, None)
            )
            return True
        if trait := self.take("new", "lone", "floating"):
            found.traits.append(trait)
            return True
        if (
            found.noun in ("", "block")
            and found.is_plural
            and with_places
            and self.peek(1) == "like"
        ):
            way = {"taller": UP, "lower": DOWN}.get(self.peek())
            self.at += 2
            if way and (anchor := self.reference()):
                found.where.append(Place("offset", anchor, [(way, 0)]))
                return True
            self.at -= 2
        if (is_relative or "whichever" in self._tokens[max(start - 3, 0) : start]) and (
            trait := self.take(*COMPARED)
        ):
            found.traits.append(trait)
            return True
        if (with_places or is_relative) and found.is_plural and self.take("aloft"):
            found.where.append(Place("on", Reference("ground"), is_negated=not is_negated))
            return True
        if trait := self.take("nearest", "furthest"):
            self.take("to", "from")
            self.at += (
                self.peek() == "the" and self.peek(1) in COMPASS and self.peek(2) not in NOUNS
            )
            if bearing := self.take(*COMPASS):
                found.traits += [bearing, *filter(None, [self.take(*COMPASS)])]
                return True
            if anchor := self.reference(False):
                found.where.append(Place(trait, anchor))
                return True
        if "whichever" in self._tokens[max(start - 3, 0) : start] and self.take("more", "furthest"):
            found.traits += filter(None, [self.take(*COMPASS)])
            return True
        is_sized = (
            self.peek(1).isdigit() and self.peek(2) == "block" and not _WITH & {*self._tokens}
        )
        if found.noun in SHAPES and is_sized and self.take("with"):
            found.size = self.amount()
            return True
        if is_relative and (size := self.amount()) and self.take("tall", "long"):
            found.size = size
            return True
        if is_relative and (trait := self.take("tall", "long", "flat", "vertical")):
            found.traits.append(trait)
            return True
        self.at = start + is_relative + is_negated
        is_source = self.peek() == "from"
        if found.noun not in ("it", "ground", "board") and (
            with_places or is_relative or is_source
        ):
            place = self.place()
            if place and self._narrows(found, place):
                place.is_negated = is_negated
                return True
        self.at = start
        return False

    def _narrows(self, found: Reference, place: Place) -> bool:
        """Add a place to a reference, if it can tell which blocks are meant."""
        anchor, names = place.anchor, {step: name for name, step in WAYS.items()}
        if anchor is None:
            if place.relation == "onto":
                found.traits.append("top")
            elif self.peek(-2) == "the" and not any(distance for _, distance in place.offsets):
                found.traits += [names[way] for way, _ in place.offsets]
            else:
                return False
        elif place.relation == "from" and found.noun in PARTS:
            return False  # "Along the edge, from the corner"
        elif place.relation in ("at", "on", "from") and _is_a_side(anchor):
            found.traits += anchor.traits or ["end"]
            found.whole, found.also = found.whole or anchor.whole, anchor.also
        elif place.relation == "from" and not found.whole and not anchor.point:
            found.whole = anchor
        elif place.relation in ("to", "toward", "emptied", "across") or (
            anchor.noun == "it" and place.relation in ("offset", "sides") and found.colours
        ):
            return False
        else:
            found.where.append(place)
        return True


def _is_a_side(reference: Reference) -> bool:
    """Tell whether it is like "the top", "the left side" or "its east end"."""
    is_part = reference.noun in ("", "side", "end") and not reference.colours
    is_part &= not COMPARED & {*reference.traits}
    return is_part and bool(reference.traits or reference.noun == "end")
