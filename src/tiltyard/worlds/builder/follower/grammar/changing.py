"""The verbs that remove and recolour existing blocks."""

from contextlib import suppress
from dataclasses import replace

from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    UP,
    Cells,
    furthest,
    pieces,
    union,
)
from tiltyard.worlds.builder.follower.grammar import building, geometry, shapes
from tiltyard.worlds.builder.follower.grammar.board import Board, UnclearError
from tiltyard.worlds.builder.follower.grammar.geometry import (
    extent,
    points_of,
)
from tiltyard.worlds.builder.follower.grammar.sites import Site
from tiltyard.worlds.builder.follower.grammar.syntax import Clause, Reference
from tiltyard.worlds.builder.follower.grammar.words import SHAPES


def subjects(clause: Clause, board: Board) -> list[Cells]:
    """Return the blocks of each thing that a clause acts on, which "it" then means."""
    subject = clause.subject or Reference("it")
    if not clause.subject and clause.verb == "remove":
        sources = [place.anchor for place in clause.sites if place.anchor]
        colours = [colour for colour, _ in clause.colours]
        if not (sources or colours):
            raise UnclearError
        whole = sources[0] if sources else None
        subject = Reference("block", colours, count=shapes.total(clause), whole=whole)
    if clause.verb == "remove" and not subject.colours:  # "The blocks that are coloured red"
        subject = replace(subject, colours=[colour for colour, _ in clause.colours])
    found = [group & board.blocks for group in board.find(subject, True)]
    if subject.noun in ("", "block", "cube") and union(found).bit_count() == len(found):
        found = list(pieces(union(found)))
    if clause.kept and clause.kept.colours:
        found = [group & ~union(board.find(clause.kept, True)) for group in found]
    board.focus = [group for group in found if group]
    if not board.focus:
        raise UnclearError
    return board.focus


def remove(clause: Clause, board: Board) -> None:
    """Take the subject away, but for what is to be left."""
    if clause.subject and clause.subject.noun == "gap":  # "Punch a hole in the wall"
        within = [place.anchor for place in clause.subject.where] + [clause.subject.whole]
        hollow(replace(clause, subject=within[0]), board)
        return
    if clause.limit:  # "Tear it down to its bottom row"
        clause = replace(clause, kept=clause.limit)
    groups = subjects(clause, board)
    cells = union(groups)
    if (kept := clause.kept) and not kept.colours:
        kept = replace(kept, whole=kept.whole or Reference("it"), traits=kept.traits or ["bottom"])
        cells &= ~union(board.find(kept, True))
    empty(cells, board)


def empty(cells: Cells, board: Board) -> None:
    """Take some blocks away, and note where they were."""
    board.paint(cells, 0)
    board.emptied, board.placed = cells, 0


def keep(clause: Clause, board: Board) -> None:
    """Take away all but the subject, if the clause says "only"."""
    if (subject := clause.subject) and subject.count and subject.whole:  # "Leave two of them"
        clause = replace(clause, subject=replace(subject, traits=subject.traits or ["bottom"]))
    elif "only" not in clause.manners:
        with suppress(UnclearError):
            subjects(clause, board)
        return
    if clause.subject:
        kept = union(subjects(clause, board))
        whole = None if "sole" in clause.manners else clause.subject.whole
        empty((union(board.find(whole, True)) if whole else board.blocks) & ~kept, board)


def hollow(clause: Clause, board: Board) -> None:
    """Take away the inside of the subject."""
    empty(union(geometry.interior(group) & group for group in subjects(clause, board)), board)


def paint(clause: Clause, board: Board) -> None:
    """Recolour the subject, or put another shape in its place."""
    groups = subjects(clause, board)
    cells, count = union(groups), shapes.total(clause)
    if (size := building.scaled(extent(cells, UP), clause)) != extent(cells, UP):
        clause = replace(clause, sizes={"tall": size})
    if model := clause.model or clause.partner:
        clause = replace(clause, colours=[(board.colour_of(union(board.find(model, True))), 0)])
    is_reshaped = bool(clause.sizes or clause.sides) or count not in (0, 1, cells.bit_count())
    is_reshaped |= clause.shape == "tower" and count > 1 and extent(cells, UP) == 1
    is_reshaped |= "single" in clause.manners and bool(
        clause.subject and clause.subject.noun in SHAPES
    )
    if is_reshaped and any(group.bit_count() != count for group in groups):
        colours = clause.colours or [(board.colour_of(cells), 0)]
        empty(cells, board)
        directions = [place for place in clause.places if not place.anchor]
        sites = [Site(furthest(group, DOWN)) for group in groups]
        building.build(replace(clause, colours=colours, places=directions), sites, board)
        return
    if not clause.colours:
        raise UnclearError
    if clause.kept and not clause.kept.colours:
        spared = union(board.find(replace(clause.kept, whole=clause.kept.whole or clause.subject)))
        groups = [group & ~spared for group in groups if group & ~spared]
    for group in groups:
        for colour, part in shapes.coloured(clause, points_of(group), 0).items():
            board.paint(part, colour)
    board.placed, board.repainted = cells, board.repainted | cells
