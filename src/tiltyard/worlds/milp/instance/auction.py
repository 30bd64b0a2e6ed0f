"""Combinatorial auctions with arbitrary relationships, after Leyton-Brown et al. (2000)."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from tiltyard.worlds.milp.engine import drawing
from tiltyard.worlds.milp.engine.binding import Floats, Integers
from tiltyard.worlds.milp.engine.native import INFINITY
from tiltyard.worlds.milp.instance.base import (
    RandomFamily,
    require_number,
    require_size,
    require_whole,
)
from tiltyard.worlds.milp.problem import Columns, Problem, Rows
from tiltyard.worlds.milp.randomness import RandomGenerator

_MAX_ITEMS = 10_000

_Bids = dict[tuple[int, ...], float]


@dataclass(frozen=True, eq=False)
class CombinatorialAuctionGenerator(RandomFamily):
    """Generates combinatorial auctions: accept the best-paying bids, selling no item twice.

    Attributes:
        n_items: The number of items.
        n_bids: The number of bids, each on a bundle of items.
        min_value: The minimum of an item's common value.
        max_value: The maximum of an item's common value.
        value_deviation: How far a bidder's private values deviate from the common ones, as a
            fraction of `max_value`.
        add_item_prob: The probability that a bundle grows by one more item.
        max_n_sub_bids: The maximum number of substitute bids that a bidder adds to the first.
        additivity: A bundle's size, to the power of `1 + additivity`, is added to its price.
        budget_factor: A substitute's price is at most this multiple of the first bid's price.
        resale_factor: A substitute's common value is at least this multiple of the first bundle's.
        integers: Whether to round prices down to integers.
        warnings: Whether to warn when a bidder is dropped because of a negative price.
        rng: The random generator, which is copied.
    """

    n_items: int = 100
    n_bids: int = 500
    min_value: int = 1
    max_value: int = 100
    value_deviation: float = 0.5
    add_item_prob: float = 0.65
    max_n_sub_bids: int = 5
    additivity: float = 0.2
    budget_factor: float = 1.5
    resale_factor: float = 0.5
    integers: bool = False
    warnings: bool = False
    rng: RandomGenerator | None = field(default=None, repr=False)

    def _check(self) -> None:
        require_whole("n_items", self.n_items, 1, _MAX_ITEMS)
        require_whole("n_bids", self.n_bids, 1)
        require_number("min_value", self.min_value, 0)
        require_number("max_value", self.max_value, self.min_value)
        require_number("value_deviation", self.value_deviation, 0, 1000)
        require_number("add_item_prob", self.add_item_prob, 0, 1)
        require_whole("max_n_sub_bids", self.max_n_sub_bids, 0)
        require_number("additivity", self.additivity, -3, 3)
        require_number("budget_factor", self.budget_factor, 0)
        require_number("resale_factor", self.resale_factor, 0)
        require_size(self.n_bids * (2 + 1 / max(1 - self.add_item_prob, 1 / self.n_items)))

    def draw(self, random: np.random.Generator) -> Problem:
        values = random.uniform(self.min_value, self.max_value, self.n_items)
        compatibilities = np.triu(1 - random.random((self.n_items, self.n_items)), 1)
        compatibilities += compatibilities.T
        if self.n_items > 1:
            compatibilities /= compatibilities.sum(axis=1, keepdims=True)
        bundles: list[tuple[int, ...]] = []
        prices: list[float] = []
        next_dummy = self.n_items
        while (room := self.n_bids - len(bundles)) > 0:
            bids = self._draw_bidder(random, values, compatibilities, room)
            # An item that all of a bidder's bundles have makes them exclude each other.
            dummy = (next_dummy,) if len(bids) > 2 else ()
            next_dummy += len(dummy)
            bundles += [bundle + dummy for bundle in bids]
            prices += bids.values()
        items = np.concatenate(bundles)
        bidders = np.repeat(np.arange(self.n_bids), list(map(len, bundles)))
        sizes = np.bincount(items)
        return Problem(
            f"CombinatorialAuction-{self.n_items}-{self.n_bids}",
            Columns.binary(np.array(prices)),
            Rows.of_sums(sizes[sizes > 0], bidders[np.argsort(items, kind="stable")], -INFINITY, 1),
            maximize=True,
        )

    def _draw_bidder(
        self, random: np.random.Generator, values: Floats, compatibilities: Floats, room: int
    ) -> _Bids:
        interests = 1 - random.random(self.n_items)
        own_values = values + self.max_value * self.value_deviation * (2 * interests - 1)
        totals, size = interests.cumsum(), 1
        first = totals.searchsorted(random.random(1) * totals[-1])
        while size < self.n_items and random.random() < self.add_item_prob:
            size += 1

        def grow(firsts: Integers) -> tuple[Integers, Floats]:
            draws = random.random((len(firsts), size - 1))
            bundles = drawing.grow_bundles(firsts, draws, interests, compatibilities)
            prices = own_values[bundles].sum(axis=1) + size ** (1 + self.additivity)
            return bundles, np.floor(prices) if self.integers else prices

        (bundle,), (price,) = grow(first)
        if price < 0:
            if self.warnings:
                warnings.warn("a bidder's price was negative, so it makes no bids", stacklevel=4)
            return {}
        bids = {tuple(bundle.tolist()): price}
        substitutes, prices = grow(bundle)
        is_fair = (prices >= 0) & (prices <= self.budget_factor * price)
        is_fair &= values[substitutes].sum(axis=1) >= self.resale_factor * values[bundle].sum()
        for each in np.argsort(-prices, kind="stable").tolist():
            if is_fair[each] and len(bids) < min(room, 1 + self.max_n_sub_bids):
                bids.setdefault(tuple(substitutes[each].tolist()), prices[each])
        return bids
