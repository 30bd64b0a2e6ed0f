"""Reads places, such as "between the towers" and "two cells north of it"."""

from tiltyard.worlds.builder.follower.grammar.references import DEFINITE, ReferenceReader
from tiltyard.worlds.builder.follower.grammar.syntax import Place, Reference
from tiltyard.worlds.builder.follower.grammar.words import (
    COLOUR_WORDS,
    COMPASS,
    NOUNS,
    PARTS,
    PLURAL,
    TRAITS,
    WAYS,
    words,
)

_RELATIONS = words("onto on at to toward from beside around between along across inside where")

_BARE = TRAITS | PARTS | {"ground"}


class PlaceReader(ReferenceReader):
    """Reads places, and the references in them."""

    def place(self) -> Place | None:
        """Read a place, or a direction alone."""
        start = self.at
        for read in (self._sides, self._offsets, self._relation):
            if found := read():
                found.is_for_each = "each" in self._tokens[start : self.at + 1]
                return found
            self.at = start
        return None

    def _sides(self) -> Place | None:
        """Read "on both sides of it" or "on the east and west sides of it"."""
        if not self.take("on", "at", "to", "onto", "around", "beside", "along", "from"):
            return None
        is_each, has_its = bool(self.take("each")), self.take("the", "its") == "its"
        count, ways = self.number(), []
        while way := self.take(*COMPASS):
            ways.append((WAYS[way], 0))
            self._conjunction()
        if not self.take("side", *(("edge",) if has_its else ())):
            return None
        is_plural = bool(self.take(PLURAL))
        anchor = self.reference() if self.take("of") else None
        anchor = anchor or (None if has_its or not ways else self._last_thing)
        if anchor.noun == "board" if anchor else ways and not has_its and not is_plural:
            return None
        anchor = anchor or Reference("it")
        if len(ways) == 1 or (ways and not is_plural and "and" not in self._tokens):
            return Place("offset", anchor, ways)
        if not (ways or is_each):
            return Place("beside", anchor)
        return Place("sides", anchor, ways or [(way, 0) for way in COMPASS.values()] * (count == 4))

    def _offsets(self) -> Place | None:
        """Read "two cells north and one to the east of it", "up by two" or "to its left"."""
        found, is_listed = Place("offset"), False
        first = end = self.at
        while True:
            joined = bool(found.offsets) and self._conjunction()
            self.take("by")
            distance = 0 if self.peek(-1) == "of" else self.amount()
            self.take("apart")
            self.take("more")
            self.take("going")
            preposition = self.take("to", "toward", "on", "at")
            article = self.take("the", "its")
            has_its = article == "its"
            if article and (self._is_adjective() or (preposition == "at" and not has_its)):
                break
            if not (way := self.take(*WAYS)):
                break
            start = self.at
            if not distance:
                self.take("by", "for")
                distance = self.amount()
                if not distance or self.peek() in (*WAYS, *COLOUR_WORDS, "tall", "long", "wide"):
                    distance, self.at = 0, start
            if found.offsets and not joined and not distance:  # As in "two cells north-east".
                distance = found.offsets[-1][1]
            is_listed |= joined and not distance
            found.offsets.append((WAYS[way], distance))
            found.anchor, end = Reference("it") if has_its else found.anchor, self.at
        self.at = end
        if not found.offsets:
            return None
        is_going = "going" in self._tokens[first:end]
        if self.take("of") or (found.offsets[0][1] and not is_going and self.take("from")):
            found.anchor = self.reference()
            self.at = self.at if found.anchor else end + (self._tokens[end] == "of")
            found.anchor = found.anchor or (Reference("it") if self.at > end else None)
        found.relation = "sides" if is_listed and found.anchor else "offset"
        return found

    def _is_adjective(self) -> bool:
        """Tell "the north and south corners" from "the north of it"."""
        ahead = 0
        while self.peek(ahead) in COMPASS or (
            ahead and self.peek(ahead) in (",", "and") and self.peek(ahead + 1) in COMPASS
        ):
            ahead += 1
        return self.peek(ahead) in NOUNS | COLOUR_WORDS | TRAITS | {"most"}

    def _relation(self) -> Place | None:
        if not (relation := self.take(*_RELATIONS)):
            return None
        if relation == "between" and self.take("middle"):
            relation = "midway"
        self.take(*(("of",) if relation == "inside" else ()))
        is_bare = self.peek() not in DEFINITE | {"that"} and not self.peek().startswith("@")
        if is_bare and relation in ("at", "to", "from") and self.peek() not in _BARE:
            return None  # As in "in red", "in a row" and "to three blocks".
        anchor = self.reference(relation != "from")
        if anchor and relation in ("between", "midway") and not anchor.also and self.take("and"):
            anchor.also = self.reference()
        if relation == "where":
            return Place("emptied" if self.take("was") or _is_it(anchor) else "on", anchor)
        if anchor or relation == "onto":
            return Place(relation, anchor)
        is_open = relation in ("beside", "around", "between", "inside")
        return Place(relation, Reference("it")) if is_open else None


def _is_it(reference: Reference | None) -> bool:
    return reference is not None and reference.noun == "it"
