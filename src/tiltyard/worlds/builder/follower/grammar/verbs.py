"""Decides what each clause does, and does it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from tiltyard.worlds.builder.engine.layout import Grid
from tiltyard.worlds.builder.follower.cells import DOWN, UP, Cells, union
from tiltyard.worlds.builder.follower.grammar import building, changing, moving, resizing
from tiltyard.worlds.builder.follower.grammar.board import GROUND, Board, UnclearError
from tiltyard.worlds.builder.follower.grammar.clauses import ClauseReader
from tiltyard.worlds.builder.follower.grammar.shapes import total
from tiltyard.worlds.builder.follower.grammar.syntax import ADDING, Clause, Place, Reference
from tiltyard.worlds.builder.follower.grammar.words import UNKNOWN, tokens

Action = Callable[[Clause, Board], None]

_SCALING = {"double", "triple", "halve"}
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("remove", "gone"), changing.remove),
    **dict.fromkeys(("move", "copy"), moving.move),
    **dict.fromkeys(("rotate", "flip", "topple"), moving.turn),
    **dict.fromkeys(("grow", "raise", "shrink", "lower", "level", "flatten"), resizing.resize),
    **dict.fromkeys(_SCALING, resizing.resize),
    **dict.fromkeys(("cover", "give"), building.cover),
    **dict.fromkeys(("surround", "flank"), building.surround),
    "replace": changing.paint,
    "keep": changing.keep,
    "swap": moving.swap,
    "mirror": moving.mirror,
    "hollow": changing.hollow,
    "fill": building.fill,
    "connect": building.connect,
}


class Reading(NamedTuple):
    """The grid that an instruction leads to, and the numbers of odd and of failed parts in it."""

    grid: Grid
    doubts: int
    failures: int


def parse(instruction: str) -> list[Clause]:
    """Return the clauses of an instruction."""
    return ClauseReader(tokens(instruction)).clauses


def follow(instruction: str, grid: Grid, recent: Cells = 0) -> Reading:
    """Carry out an instruction, skipping the clauses that refer to something that is not there.

    `recent` is the blocks that were placed last, which "it" means at first.
    """
    reader, board = ClauseReader(tokens(instruction)), Board(grid)
    board.placed, board.focus = recent, [recent] if recent else []
    clauses, failures = _joined(reader.clauses), 0
    for clause, following in pairwise([*clauses, Clause()]):
        focus = board.focus
        try:
            _carry_out(clause, board)
        except UnclearError:
            failures += 1
        if "listed" in following.manners and _ways_from_it(clause) - _ways_from_it(following):
            board.focus = focus if _ways_from_it(following) else board.focus
    return Reading(board.grid, reader.doubts + sum(map(_is_odd, clauses)), failures)


def _is_odd(clause: Clause) -> bool:
    """Tell whether a clause lacks what its verb needs, or has what that cannot use."""
    if clause.verb == "remove":
        return clause.has_material
    if clause.verb in ADDING and not clause.subject:
        return not (clause.colours and clause.sites)
    return not clause.verb


def _ways_from_it(clause: Clause) -> set[int]:
    """In "one north of it and one east of it", both times "it" is the same."""
    places = [place for place in clause.sites if place.anchor and place.anchor.noun == "it"]
    return {way for place in places for way, _ in place.offsets}


def _joined(clauses: list[Clause]) -> list[Clause]:
    """Make one clause of "take it and put it there", and of "halve it by removing the top"."""
    joined: list[Clause] = []
    for clause in clauses:
        last, subject = joined[-1] if joined else Clause(), clause.subject
        is_carried = clause.verb in ADDING | {"move"} and subject and subject.noun == "it"
        is_taken = last.verb == "remove" or (last.verb == "move" and last.offsets == [(UP, 0)])
        if "listed" in clause.manners and not clause.sites and last.sites and last.sites[0].offsets:
            for place in clause.places:  # "One left of the tower, and one to the right"
                place.anchor = last.sites[0].anchor
        if is_taken and is_carried and clause.places:
            joined[-1] = replace(clause, verb="move", subject=last.subject)
        elif last.verb == "remove" and _is_in_its_place(clause):
            joined[-1] = replace(clause, subject=last.subject)
        elif (last.verb, clause.verb) == ("keep", "remove") and subject == Reference("rest"):
            last.manners.add("only")
        elif "how" not in clause.manners or not last.subject:
            joined.append(clause)
        elif (
            (subject and clause.verb not in ("grow", "shrink") and not _is_vague(subject))
            or total(clause)
            or clause.shape
        ):
            if subject and not (subject.whole or subject.colours):
                subject.whole = last.subject
            joined[-1:] = [Clause(subject=last.subject), clause]
        else:
            last.change = last.change or (-1 if clause.verb in ("remove", "shrink") else 0)
            last.colours += clause.colours
            last.places += [Place("at", subject)] if subject and subject.traits else []
    return joined


def _is_vague(subject: Reference) -> bool:
    """Tell whether it is like "blue blocks", in "even them out by removing blue blocks"."""
    return subject.is_bare and subject == Reference("block", subject.colours, is_plural=True)


def _is_in_its_place(clause: Clause) -> bool:
    """Tell whether it is like the end of "remove the tower, and rebuild it in red"."""
    if clause.verb == "replace":
        return not (clause.subject and clause.subject.colours)
    return clause.verb == "paint" and clause.subject is not None and clause.subject.noun == "it"


def _carry_out(clause: Clause, board: Board) -> None:
    verb, subject = clause.verb, clause.subject
    lowered = clause.by or dict(clause.offsets).get(DOWN, 0)
    if verb == "dont":
        return
    if verb == "find":
        board.focus = board.find(subject) if subject else board.focus
        return
    if verb == "raise" and "aloft" in clause.manners:
        clause = replace(clause, verb="move")
    elif verb in ("raise", "lower") and not subject and clause.has_material:
        clause = replace(clause, verb="add")
    elif verb in ("raise", "lower") and subject and subject.noun == "block" and not clause.model:
        is_loose = verb == "raise" or not union(board.find(subject)) & GROUND
        if is_loose and union(board.find(subject)).bit_count() == 1 and not clause.sizes:
            way = Place("offset", None, [(UP if verb == "raise" else DOWN, 0)])
            clause = replace(clause, verb="move", places=[way, *clause.places])
    elif (
        verb in ("shrink", "lower")
        and subject
        and ((subject.count and subject.whole) or _is_kept(clause))
    ):
        kept = clause.kept or clause.limit or next((p.anchor for p in clause.sites), None)
        clause = Clause("remove", subject, kept=kept)
    elif verb == "remove" and (
        clause.sizes or clause.model or lowered or "halve" in clause.manners
    ):
        clause = replace(clause, verb="shrink", by=lowered)  # "Take it down a notch"
    elif verb == "cover" and subject and "until" in clause.manners:
        clause = replace(clause, verb="raise")
    elif verb == "remove" and subject and _goes_somewhere(clause):
        clause = replace(clause, verb="move")
    elif verb in ADDING and not subject and _is_a_copy(clause):
        model = clause.model or next(place.anchor for place in clause.sites if place.anchor)
        clause = replace(clause, verb="copy", subject=model)
    if action := _ACTIONS.get(clause.verb) or _implied(clause):
        action(clause, board)
    elif subject:
        board.focus = board.find(subject)


def _goes_somewhere(clause: Clause) -> bool:
    """Tell "take it to the corner" and "pull it two cells north" from a removal."""
    has_goal = any(place.relation in ("to", "toward", "onto") for place in clause.sites)
    return has_goal or any(steps for _, steps in clause.offsets)


def _is_kept(clause: Clause) -> bool:
    """Tell whether it names what is to be left, as in "cut it down to its bottom row"."""
    ends = [place.anchor for place in clause.sites if place.relation == "to"]
    parts = [each for each in (*ends, clause.kept, clause.limit) if each]
    return any(part.whole is not None and part.whole.noun == "it" for part in parts)


def _is_a_copy(clause: Clause) -> bool:
    """Tell whether it asks for "another just like it"."""
    is_alike = clause.model or (
        {"same", "copy"} & clause.manners and any(p.anchor for p in clause.sites)
    )
    is_partly = (clause.model and (clause.dimension or clause.change)) or {
        "colour",
        "count",
    } & clause.manners
    return bool(is_alike and not is_partly and not clause.sizes)


def _paint_and_resize(clause: Clause, board: Board) -> None:
    changing.paint(Clause("paint", clause.subject, colours=clause.colours), board)
    resizing.resize(replace(clause, subject=None), board)


def _implied(clause: Clause) -> Action | None:
    """Return what "make", "put" or "turn" means, which the rest of the clause tells."""
    manners = clause.manners
    if not clause.subject:
        if clause.shape == "bridge" and any(
            p.relation in ("between", "from") for p in clause.sites
        ):
            return building.connect
        return building.add if clause.has_material or clause.sides else None
    ways = {way for way, _ in clause.offsets}
    is_lined_up = len(ways) == 2 and not sum(ways) and not clause.has_material  # "To run east-west"
    if is_lined_up or ("vertical" in manners and not clause.has_material):
        return moving.turn
    if {"degrees", "clockwise", "anticlockwise", "flip", "topple"} & manners:
        return moving.turn
    is_resized = clause.sizes or clause.change or _SCALING & manners or "same" in manners
    sites = [place for place in clause.sites if place.relation != "emptied"]
    if (UNKNOWN in manners or clause.verb in ("add", "stack")) and total(clause) and clause.colours:
        return building.cover
    if clause.verb == "paint" and clause.shape and clause.count and not sites:
        return changing.paint
    is_recoloured = clause.verb == "paint" or clause.subject.noun == "block"
    if is_recoloured and clause.model and not (clause.dimension or clause.change):
        return changing.paint
    if clause.colours and (is_resized or clause.dimension) and clause.verb == "make":
        return resizing.resize if "with" in manners or total(clause) else _paint_and_resize
    if "colour" in manners or (clause.colours and not sites and not clause.change):
        return changing.paint
    if is_resized or clause.model or clause.limit or (clause.count and not clause.places):
        return resizing.resize
    if "hollow" in manners:
        return changing.hollow
    if "flat" in manners and not clause.sites:
        return moving.turn
    if (clause.colours or clause.shape) and clause.sites:
        return building.cover
    if clause.places and (clause.verb or UNKNOWN in manners):
        return moving.move
    if manners == {UNKNOWN}:  # Most verbs that need nothing but an object mean this.
        return changing.remove
    return changing.keep if "only" in manners else None
