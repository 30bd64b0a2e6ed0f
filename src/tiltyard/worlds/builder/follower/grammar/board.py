"""The grid while an instruction is carried out, and what its references point at."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tiltyard.worlds.builder.engine.layout import WIDTH, Grid
from tiltyard.worlds.builder.follower.cells import (
    DOWN,
    EAST,
    LAYERS,
    PLANES,
    SOUTH,
    UP,
    ZONE,
    Cells,
    around,
    as_mask,
    cells_of,
    furthest,
    moved,
    pieces,
    union,
)
from tiltyard.worlds.builder.follower.grammar import geometry
from tiltyard.worlds.builder.follower.grammar.geometry import (
    AXES,
    beyond,
    box,
    distance,
    extent,
    long_axis,
    reach,
)
from tiltyard.worlds.builder.follower.grammar.parts import SIDES, ends, fits, is_wide, parts
from tiltyard.worlds.builder.follower.grammar.syntax import Place, Reference
from tiltyard.worlds.builder.follower.grammar.words import COMPARED, COMPASS, RANKS
from tiltyard.worlds.builder.grids import grid_index

GROUND = LAYERS[0]
_ON_A_MAP = {"top": "north", "bottom": "south"}


class UnclearError(Exception):
    """The words do not fit the grid, or the grammar."""


class Board:
    """A grid that changes, with the things that the instruction has mentioned.

    Attributes:
        grid: The blocks now.
        focus: What "it" means.
        placed: The cells that were last filled.
        emptied: The cells that were last emptied.
        repainted: All the cells that were recoloured.
        colour: The colour that was last placed, or 0.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid.copy()
        self.focus: list[Cells] = []
        self.placed = self.emptied = self.repainted = self.colour = 0

    @property
    def blocks(self) -> Cells:
        """All the blocks."""
        return cells_of(self.grid)

    @property
    def free(self) -> Cells:
        """The empty cells."""
        return ZONE & ~self.blocks

    def paint(self, cells: Cells, colour: int) -> None:
        """Give cells a colour, or empty them if it is 0."""
        self.grid[as_mask(cells)] = colour
        self.colour = colour or self.colour

    def colour_of(self, cells: Cells) -> int:
        """Return the commonest colour in some cells, or 0 if they are empty."""
        counts = np.bincount(self.grid[as_mask(cells)], minlength=2)
        return int(counts[1:].argmax()) + 1 if counts[1:].any() else 0

    def find(self, reference: Reference, is_built: bool = False) -> list[Cells]:
        """Return each thing that a reference points at. With `is_built`, those are blocks."""
        found = [group for group in self._find(reference, is_built or reference.is_built) if group]
        if reference.but:
            spared = union(self.find(reference.but, True))
            found = [group & ~spared for group in found if group & ~spared]
        if not found:
            raise UnclearError
        if reference.noun in ("", "block") and not (reference.is_plural or reference.count):
            found = list(pieces(union(found)))
        if reference.also:
            also, whole = reference.also, reference.also.whole
            if whole and not reference.whole and not reference.colours:  # "The top and the foot of"
                found = self.find(replace(reference, whole=whole, also=None), is_built)
            found += self.find(also, is_built)
        return found

    def _find(self, reference: Reference, is_built: bool) -> list[Cells]:
        noun, whole = reference.noun, reference.whole
        if reference.point:
            x, y, z = reference.point
            return [geometry.cells_at([grid_index((x, y, z))])]
        if noun == "it":
            with suppress(UnclearError):
                if reference.antecedent:
                    return self.find(reference.antecedent)
            return list(self.focus or pieces(self.blocks))
        if noun in ("board", "ground") or (noun == "floor" and not self._things(reference)):
            return [self.blocks & (ZONE if noun == "board" else GROUND) if is_built else GROUND]
        if reference.is_recent and not whole:
            named = cells_of(np.isin(self.grid, reference.colours)) if reference.colours else ZONE
            if recent := [group & named for group in self.focus if group & named]:
                return recent
        if noun == "gap" and reference.where and (anchor := reference.where[0].anchor):
            groups = self.find(anchor)
            return [geometry.between(groups, self.free) or box(union(groups)) & self.free]
        if noun == "rest" and not (whole or reference.colours):
            return [self.blocks & ~union(self.focus)]
        if whole and whole.noun not in ("board", "ground"):
            if (
                noun in ("", "block")
                and not reference.is_plural
                and _names_things(whole, reference)
            ):
                return self._pick(reference, self.find(whole, True))  # "The taller of the towers"
            wholes = self.find(whole, is_built)
            if (
                not whole.is_each
                and union(wholes).bit_count() == len(wholes)
                and whole.noun != "corner"
            ):
                wholes = list(pieces(union(wholes)))
            found = [part for each in wholes for part in self._within(reference, each)]
            is_other = reference.colours and whole.colours  # "The red ones off the green ones"
            return found or (self._within(reference, self.blocks) if is_other else [])
        is_a_spot = noun == "square" and _is_on_board(reference) and not reference.colours
        if is_a_spot and not any(fits(noun, piece) for piece in pieces(self.blocks)):
            reference, noun = replace(reference, noun="cell"), "cell"
        is_of_board = noun in ("", "cell", "corner", "edge", "side", "half")
        if is_of_board and not reference.colours and (noun or _is_on_board(reference)):
            as_on_a_map = [_ON_A_MAP.get(trait, trait) for trait in reference.traits]
            cells = self._within(
                reference if is_built else replace(reference, traits=as_on_a_map), GROUND
            )
            if not is_built:
                return cells
            if standing := self.blocks & (union(cells) | beyond(union(cells), UP)):
                return [standing]
        return self._within(reference, self.blocks)

    def _things(self, reference: Reference) -> bool:
        """Tell "the green floor" from the ground."""
        return bool(reference.colours or reference.traits)

    def _within(self, reference: Reference, whole: Cells) -> list[Cells]:
        if reference.colours:
            whole &= cells_of(np.isin(self.grid, reference.colours))
            whole = whole & ~self.repainted or whole  # "Make red blue, and blue red"
        if not whole:
            return []
        if len(reference.colours) > 1:
            singles = (replace(reference, colours=[colour]) for colour in reference.colours)
            return [part for single in singles for part in self._within(single, whole)]
        if "and" in (traits := reference.traits):
            at = traits.index("and")
            halves = (replace(reference, traits=part) for part in (traits[:at], traits[at + 1 :]))
            return [part for half in halves for part in self._within(half, whole)]
        if reference.noun in ("", "cell") and traits == ["middle"] and reference.count < 2:
            return [geometry.middle(whole)]
        if (
            whole == GROUND and not reference.noun and len(traits) == 1 and traits[0] in SIDES
        ):  # "In the north"
            return [furthest(whole, SIDES[traits[0]])]
        return self._pick(reference, [*filter(None, parts(reference, whole, self.grid))])

    def _pick(self, reference: Reference, groups: list[Cells]) -> list[Cells]:
        """Keep the groups that have a reference's traits."""
        for place in reference.where:
            groups = self._lying(groups, place, reference)
        if reference.size:
            groups = [each for each in groups if extent(each, long_axis(each)) == reference.size]
        if not groups:
            return []
        cells, count = union(groups), reference.count
        rank = next((int(trait[1:]) for trait in reference.traits if trait in RANKS), 0)
        if reference.noun in ("edge", "side", "half") and len(groups) == 1:
            return groups
        start = DOWN if (axis := long_axis(cells)) == UP else -axis
        if all(extent(group, UP) > 1 for group in groups):
            start = -long_axis(cells, AXES[1:])
        orders: list[Callable[[Cells], float]] = []
        for trait in reference.traits:
            if order := _order(trait, cells, start):
                orders.append(order)
            else:
                groups = self._having(groups, trait, start, rank)
                rank = 0 if trait == "alternate" else rank
        if not orders and (rank or 0 < count < len(groups)):
            if count > 1 and (exact := [p for p in pieces(cells) if p.bit_count() == count]):
                return [group for group in groups if group & exact[0]]
            orders = [lambda group: reach(group, start if rank else -start)]
        groups.sort(key=lambda group: [-order(group) for order in orders])
        if rank or (count and orders):
            return groups[rank - 1 : rank - 1 + (count or 1)] if rank else groups[:count]
        marks = [[order(group) for order in orders] for group in groups]
        return [group for group, mark in zip(groups, marks, strict=True) if mark == marks[0]]

    def _having(self, groups: list[Cells], trait: str, start: int, rank: int) -> list[Cells]:
        cells, blocks = union(groups), self.blocks
        if trait == "alternate":
            return sorted(groups, key=lambda group: -reach(group, start))[rank != 1 :: 2]
        wanted = {
            "other": cells & ~union(each for each in groups if each & self._near_focus()),
            "new": self.placed,
            "flat": union(group for group in groups if extent(group, UP) == 1),
            "vertical": union(group for group in groups if extent(group, UP) > 1),
            "vacant": cells & ~blocks,
            "lone": cells & ~around(blocks),
            "floating": cells & ~GROUND & ~moved(blocks, UP),
            "outer": cells & ~geometry.interior(cells),
            "end": ends(cells, long_axis(cells)),
            "corner": ends(cells, EAST) & ends(cells, SOUTH),
        }.get(trait, cells)
        return [group for group in groups if group & wanted] or groups

    def _near_focus(self) -> Cells:
        focus = union(self.focus)
        return focus | moved(focus, DOWN)

    def _lying(self, groups: list[Cells], place: Place, reference: Reference) -> list[Cells]:
        """Keep the groups that lie in a place."""
        if not groups or not place.anchor:
            return groups
        anchors = self.find(place.anchor)
        anchor, relation = union(anchors), place.relation
        if relation in ("nearest", "furthest"):
            sign = 1 if relation == "nearest" else -1
            apart = [group for group in groups if not group & anchor & self.blocks] or groups
            return sorted(apart, key=lambda g: sign * distance(g, anchor))[: reference.count or 1]
        if relation == "offset" or (relation in ("on", "onto") and not anchor & self.free):
            region = anchor
            for way, steps in place.offsets or [(UP, 0)]:
                is_next = steps or not (reference.is_plural or reference.count > 1)
                line = geometry.shifted(region, way, steps or 1) if is_next else beyond(region, way)
                region = line if line & union(groups) & ~anchor else _half_space(region, way)
            region &= ~anchor
        elif relation in ("beside", "around", "sides"):
            region = around(anchor) & ~anchor
        elif relation in ("between", "midway"):
            region = geometry.between(anchors)
        elif relation == "inside":
            region = box(anchor) & ~anchor
        else:
            region = (
                anchor if anchor == GROUND or not anchor & GROUND else anchor | beyond(anchor, UP)
            )
        found = [group for group in groups if bool(group & region) != place.is_negated]
        if found or relation not in ("at", "on") or anchor.bit_count() > WIDTH:
            return found
        return [min(groups, key=lambda group: distance(group, anchor))]


def _is_on_board(reference: Reference) -> bool:
    """Tell whether a reference without a noun is like "the centre" or "the north-west"."""
    is_place = {*reference.traits} <= {"middle", *COMPASS} and not reference.count
    return bool(reference.traits) and is_place


def _names_things(whole: Reference, part: Reference) -> bool:
    is_compared = not {"top", "bottom"} & {*part.traits} and bool(part.traits or part.count)
    is_several = (whole.is_plural or whole.count > 1) and whole.noun not in ("", "block")
    is_several &= not whole.is_each
    return is_compared and is_several and (not part.noun or COMPARED & {*part.traits} != set())


def _half_space(cells: Cells, way: int) -> Cells:
    return union(PLANES[way][: -reach(cells, way)])


def _order(trait: str, cells: Cells, start: int) -> Callable[[Cells], float] | None:
    """Return what is greatest in the group that a trait picks, if it compares them."""
    if trait in ("bottom", "lower"):
        return lambda group: reach(group, DOWN) - reach(group, UP) / 100
    if way := SIDES.get(trait) or {"taller": UP, "tall": UP, "last": -start}.get(trait):
        return lambda group: reach(group, way)
    if trait in ("longer", "long", "wider", "bigger", "shorter", "smaller"):
        return lambda group: group.bit_count() * (-1 if trait in ("shorter", "smaller") else 1)
    if trait == "middle":
        centre = geometry.points_of(box(cells)).mean(axis=0)
        level = np.array([not is_wide(cells) or extent(cells, UP) % 2, 1, 1])
        return lambda group: (
            -float(
                np.linalg.norm((geometry.points_of(group).mean(axis=0) - centre) * level).round(6)
            )
        )
    return None
