"""The parts of a parsed instruction."""

from dataclasses import dataclass, field

from tiltyard.worlds.builder.follower.grammar.words import (
    words,
)

ADDING = words("add stack make")


@dataclass
class Reference:
    """Some blocks or cells, as in "the top two blocks of each red tower".

    Attributes:
        noun: One of `NOUNS`, `it`, or nothing as in "the middle".
        colours: Those that it may have.
        traits: The words that pick among several, such as `north`, `taller` and `#2`.
        count: How many to pick, or 0.
        size: 3 for "the tower that is three high", or 0.
        is_plural: It has "each" or a plural.
        is_each: It has "each" before a singular, so that its things count one by one.
        is_bare: It has no article.
        is_recent: It has "this" or "that".
        is_built: It is of blocks, and so no part of the board.
        point: The (x, y, z) that it gives, if any.
        whole: What it is a part of.
        where: The places in which it lies.
        also: What follows "and".
        but: What follows "except".
        antecedent: What "its" may stand for, if that is still there.
    """

    noun: str = ""
    colours: list[int] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)
    count: int = 0
    size: int = 0
    is_plural: bool = False
    is_each: bool = False
    is_bare: bool = field(default=False, compare=False)
    is_recent: bool = False
    is_built: bool = False
    point: tuple[int, ...] = ()
    whole: "Reference | None" = None
    where: list["Place"] = field(default_factory=list)
    also: "Reference | None" = None
    but: "Reference | None" = None
    antecedent: "Reference | None" = None


@dataclass
class Place:
    """Somewhere, as in "between the towers" or "two cells north of it".

    Attributes:
        relation: A preposition, `offset`, `sides` or `midway`.
        anchor: What it is relative to. A direction alone has none.
        offsets: Each direction, with its distance or else 0.
        is_negated: It follows "not".
        is_for_each: It has the word "each", so that a count holds for each of its cells.
    """

    relation: str
    anchor: Reference | None = None
    offsets: list[tuple[int, int]] = field(default_factory=list)
    is_negated: bool = False
    is_for_each: bool = False


@dataclass
class Clause:
    """One thing to do.

    Attributes:
        verb: One of `VERBS`, or nothing.
        subject: The existing blocks to act on.
        partner: A second such thing, as after "swap it with".
        model: What it is to be like, or as tall as.
        kept: What is to be left.
        shape: The noun of what is to be built, if it is more than blocks.
        copies: How many of that shape.
        count: The blocks in each, or 0.
        colours: Each colour named for new blocks, with their number or else 0.
        sizes: The extents that are given as `tall`, `long` or `wide`.
        sides: The numbers of "3 by 4".
        dimension: The extent that is to change.
        change: 1 for "taller", and -1 for "shorter".
        by: The amount of the change, or 0.
        places: Where, and in which directions.
        limit: How far, as after "until".
        manners: The other words that matter, such as `hollow`.
    """

    verb: str = ""
    subject: Reference | None = None
    partner: Reference | None = None
    model: Reference | None = None
    kept: Reference | None = None
    shape: str = ""
    copies: int = 1
    count: int = 0
    colours: list[tuple[int, int]] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    sides: list[int] = field(default_factory=list)
    dimension: str = ""
    change: int = 0
    by: int = 0
    places: list[Place] = field(default_factory=list)
    limit: Reference | None = None
    manners: set[str] = field(default_factory=set)

    @property
    def has_material(self) -> bool:
        """Whether it names anything new."""
        return bool(self.shape or self.count or self.colours)

    @property
    def sites(self) -> list[Place]:
        """The places that are more than a direction."""
        return [place for place in self.places if place.anchor or place.relation == "onto"]

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """The directions that have no anchor, each with its distance or else 0."""
        return [each for place in self.places if not place.anchor for each in place.offsets]
