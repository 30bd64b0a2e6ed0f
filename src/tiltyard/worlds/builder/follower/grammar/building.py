"""The verbs that put up something new."""

from dataclasses import replace

from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    UP,
    Cells,
    around,
    furthest,
    pieces,
    union,
)
from tiltyard.worlds.builder.follower.grammar import geometry, shapes
from tiltyard.worlds.builder.follower.grammar.board import GROUND, Board, UnclearError
from tiltyard.worlds.builder.follower.grammar.geometry import box, extent
from tiltyard.worlds.builder.follower.grammar.sites import (
    Site,
    neighbours,
    path,
    resting_on,
    sites_of,
)
from tiltyard.worlds.builder.follower.grammar.syntax import Clause, Place, Reference

_IT = Reference("it")


def add(clause: Clause, board: Board) -> None:
    """Build the clause's shape at each of its places."""
    if clause.model and "colour" in clause.manners:
        colour = board.colour_of(union(board.find(clause.model, True)))
        clause = replace(clause, colours=[(colour, 0)])
    elif clause.model and "count" in clause.manners:
        clause = replace(clause, count=union(board.find(clause.model, True)).bit_count())
    elif clause.model and (clause.dimension or clause.change):
        dimension = clause.dimension or ("tall" if clause.shape == "tower" else "long")
        size = compared_size(clause, board, UP if dimension == "tall" else 0)
        clause = replace(clause, sizes=clause.sizes | {dimension: size})
    found = sites(clause, board)
    if "until" in clause.manners and "tall" in clause.sizes and found:  # From the ground
        clause.sizes["tall"] += geometry.reach(found[0].cells, DOWN)
        found = found if clause.sizes["tall"] > 0 else []
    is_over_two = [site.way for site in found] == [UP, UP] and not _is_for_each(clause)
    if is_over_two and clause.shape in ("row", "bridge", "layer"):  # One beam over both
        found = [Site(path([site.cells for site in found]), found[0].anchor, UP, True)]
    if {"aloft", "floating"} & clause.manners and not any(p.offsets for p in clause.sites):
        height = clause.sizes.pop("tall", 0) or clause.by or 1
        found = [site._replace(cells=geometry.shifted(site.cells, UP, height)) for site in found]
    if "same" in clause.manners and clause.dimension == "tall" and found and found[0].anchor:
        clause = replace(clause, sizes={"tall": extent(found[0].anchor, UP)} | clause.sizes)
    build(clause, found, board)


def compared_size(clause: Clause, board: Board, axis: int) -> int:
    """Return the size that "as tall as it", "twice as long" or "one shorter than it" gives."""
    model = board.find(clause.model or _IT, True)[0]
    size = extent(model, axis or geometry.long_axis(model)) + clause.change * (clause.by or 1)
    return max(scaled(size, clause), 1)


def scaled(size: int, clause: Clause) -> int:
    """Return a size doubled, tripled or halved, as the clause says."""
    words = clause.manners | {clause.verb}
    return (
        size // 2
        if "halve" in words
        else size * (3 if "triple" in words else 1 + ("double" in words))
    )


def sites(clause: Clause, board: Board) -> list[Site]:
    """Return the sites that a clause names. Without any, it goes on from the last thing built."""
    places = [each for each in clause.sites if not _is_ground(each)]
    if any(each.relation == "across" and each.anchor == Reference("board") for each in places):
        middle = geometry.middle(GROUND)
        axis = next((way for way, _ in clause.offsets), EAST)
        return [
            Site(
                middle | geometry.beyond(middle, axis) | geometry.beyond(middle, -axis), 0, 0, True
            )
        ]
    starts = [each for each in places if each.relation == "from"]
    ends = [each.anchor for each in places if each.relation in ("to", "toward")] + [clause.limit]
    if starts and starts[0].anchor and ends[0]:
        return [_from_to(clause, board.find(starts[0].anchor), board.find(ends[0]), board)]
    start = starts[0].anchor if starts else None
    if start and clause.offsets and union(board.find(start)) & board.blocks:
        return sites_of(Place("offset", start, [(clause.offsets[0][0], 0)]), board)
    if len(places) > 1 and any(each.relation == "along" for each in places):
        return [_along(clause, places, board)]
    if places:
        return [site for place in places for site in sites_of(place, board)]
    if any(steps for _, steps in clause.offsets) and shapes.total(clause):
        anchor = _IT if board.focus else Reference(traits=["middle"])
        place, clause.places = Place("offset", anchor, clause.offsets), []
        return sites_of(place, board)
    if board.emptied and not board.placed:
        return [Site(board.emptied, is_area=True)]
    if board.focus and not clause.sites:
        ways = clause.offsets[:1]
        return sites_of(Place("offset" if ways else "to", _IT, ways), board)
    centre = geometry.middle(GROUND)
    return [Site(resting_on(centre, board.free))]


def _is_ground(place: Place) -> bool:
    anchor = place.anchor
    is_plain = anchor is not None and not (anchor.colours or anchor.traits)
    is_ground = anchor is not None and anchor.noun in ("ground", "floor", "board")
    return is_plain and is_ground and place.relation in ("on", "at", "onto", "to")


def _from_to(clause: Clause, starts: list[Cells], ends: list[Cells], board: Board) -> Site:
    start, end = union(starts), union(ends)
    line = path([start, end])
    if (start | end) & board.blocks and extent(start | end, UP) > 1 and not line & board.free:
        line = resting_on(line, board.free)
    if shapes.total(clause) or "long" in clause.sizes:
        first = geometry.points_of(line & start or line)[0]
        way = max(
            geometry.VECTORS,
            key=lambda way: (geometry.points_of(line) - first).sum(axis=0) @ geometry.VECTORS[way],
        )
        clause.places = [*clause.places, Place("offset", None, [(way, 0)])]
        return Site(line & start if start & board.free else line & around(start) & board.free)
    clause.shape = "row" if clause.shape == "diagonal" else clause.shape
    return Site(line & board.free, 0, 0, True)


def _along(clause: Clause, places: list[Place], board: Board) -> Site:
    """Return the site of "along the north edge, from the corner"."""
    line, start = (
        union(site.cells for place in group for site in sites_of(place, board))
        for group in (
            [p for p in places if (p.relation == "along") == flag] for flag in (True, False)
        )
    )
    if not start or not line:
        raise UnclearError
    axis, start = geometry.long_axis(line), start & line or start
    if not clause.offsets and start & (furthest(line, axis) | furthest(line, -axis)):
        way = -axis if start & furthest(line, axis) else axis
        clause.places = [*clause.places, Place("offset", None, [(way, 0)])]
    is_sized = shapes.total(clause) or "long" in clause.sizes
    return Site(start) if is_sized and clause.offsets else Site(line, is_area=True)


def build(clause: Clause, found: list[Site], board: Board) -> None:
    """Build the clause's shape at each site, where the cells are free."""
    count, found = shapes.total(clause), [site for site in found if site.cells]
    if len(found) == 1 and found[0].is_area and found[0].anchor and count > 1:
        touching = neighbours(found[0])
        is_ring = not found[0].cells & box(found[0].anchor)
        found = touching if is_ring and len(touching) == count else found
    if len(found) == count > 1 and not clause.shape and not _is_for_each(clause):
        colours = [colour for colour, number in clause.colours for _ in range(number or 1)]
        clause = replace(clause, count=1, colours=[(colour, 1) for colour in colours[:1]])
    if not found:
        raise UnclearError
    if len(found) > 1:
        clause = replace(clause, copies=1 if clause.shape != "layer" else clause.copies)
    free, built = board.free, []
    if clause.kept:
        spared = union(board.find(replace(clause.kept, whole=clause.kept.whole or clause.subject)))
        free &= ~(spared | resting_on(spared, free))
    for site in found:
        usual = board.colour_of(site.anchor) or board.colour or board.colour_of(board.blocks) or 1
        by_colour = shapes.coloured(clause, shapes.layout(clause, site, board), usual)
        for colour, cells in by_colour.items():
            board.paint(cells & free, colour)
        built.append(union(by_colour.values()) & free)
    board.placed, board.focus = union(built), [each for each in built if each]
    if not board.placed:
        raise UnclearError


def _is_for_each(clause: Clause) -> bool:
    """Tell "two blocks on each tower" from "four blocks in the corners"."""
    return clause.verb == "stack" or any(place.is_for_each for place in clause.places)


def cover(clause: Clause, board: Board) -> None:
    """Put blocks on top of the subject, or where the clause's places say."""
    subject = clause.subject or _IT
    if clause.sites:
        board.focus = board.find(subject) if clause.subject else board.focus
        add(clause, board)
    elif clause.verb == "give" and clause.offsets:  # "Give it an arm to the north"
        add(replace(clause, places=[Place("offset", subject, clause.offsets)]), board)
    elif subject.noun in ("side", "edge") and subject.whole and subject.whole.noun != "board":
        add(replace(clause, places=[Place("on", subject)]), board)
    else:
        found = sites_of(Place("on", subject), board)
        is_one = clause.shape in ("", "layer") and shapes.total(clause) == 0
        build(clause, [site._replace(is_area=is_one) for site in found], board)


def surround(clause: Clause, board: Board) -> None:
    """Put a ring round the subject, or a block on each side if the clause says so."""
    board.focus = board.find(clause.subject or _IT)
    relation = "sides" if clause.verb == "flank" else "around"
    places = [each for each in clause.places if each.relation == "sides"]
    if subject := clause.subject:
        places += [each for each in subject.where if each.relation == "sides"]
    if union(board.focus) == GROUND:
        places = [Place("along", Reference("edge"))]
    add(replace(clause, places=places or [Place(relation, clause.subject or _IT)]), board)


def fill(clause: Clause, board: Board) -> None:
    """Fill a gap, the inside of the subject, or a part of the board."""
    subject = clause.subject or Reference("gap")
    places = [*subject.where, *clause.sites]
    if subject.noun in ("gap", "cell", "square", "") and places and not subject.colours:
        found = sites_of(places[0], board) if places[0].relation not in ("at", "on") else []
        subject = places[0].anchor or subject
        cells = union(site.cells for site in found)
    else:
        cells = 0
    if not cells:
        named = union(board.find(subject))
        cells = named & board.free or union(box(piece) for piece in pieces(named)) & board.free
        cells = cells or box(named) & board.free
    anchor = around(cells) & board.blocks
    colour = clause.colours[0][0] if clause.colours else board.colour_of(anchor)
    if len(clause.colours) > 1 or clause.sizes or 0 < shapes.total(clause) < cells.bit_count():
        build(clause, [Site(cells, anchor, 0, True)], board)
    else:
        board.paint(cells, colour)
        board.placed, board.focus = cells, [cells]


def connect(clause: Clause, board: Board) -> None:
    """Join things with a line. A bridge rests on their tops, and any other line lies between."""
    subject = clause.subject or _IT
    places = [place for place in (*subject.where, *clause.sites) if not _is_ground(place)]
    if subject.noun == "gap":
        subject = (places.pop(0).anchor if places else None) or _IT
    ends = [place.anchor for place in places if place.relation in ("to", "between", "from")]
    groups = [] if ends and not clause.subject else board.find(subject, True)
    for end in (*ends, clause.partner):
        groups += board.find(end, True) if end else []
    board.focus = groups
    is_over = any(place.relation in ("onto", "across", "on") for place in places)
    is_high = clause.shape in ("bridge", "arch") or any(
        place.anchor and "top" in place.anchor.traits for place in places
    )
    if is_over or is_high:
        groups = [furthest(group, UP) for group in groups]
    cells = geometry.between(groups, board.free) or path(groups) & board.free
    if is_over:
        cells = geometry.shifted(path(groups) | union(groups), UP, 1)
    elif clause.shape != "wall":
        cells = furthest(cells, DOWN) if geometry.between(groups) else cells
    plain = replace(clause, shape="wall" if clause.shape == "wall" else "", places=[])
    build(plain, [Site(cells, union(groups), UP * (clause.shape != "wall"), True)], board)
