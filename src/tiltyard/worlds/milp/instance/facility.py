"""Capacitated facility location, after Cornuéjols, Sridharan and Thizy (1991)."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from tiltyard.core.errors import InputError, show
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.engine.native import CONTINUOUS, INFINITY
from tiltyard.worlds.milp.instance.base import (
    RandomFamily,
    require_number,
    require_size,
    require_whole,
)
from tiltyard.worlds.milp.problem import Columns, Problem, Rows
from tiltyard.worlds.milp.randomness import RandomGenerator

_COST_PER_DISTANCE = 10
_LEAST_OF_INTERVALS = {
    "demand_interval": 0,
    "capacity_interval": 1,
    "fixed_cost_cste_interval": 0,
    "fixed_cost_scale_interval": 0,
}


@dataclass(frozen=True, eq=False)
class CapacitatedFacilityLocationGenerator(RandomFamily):
    """Generates facility location problems: serve all customers at the lowest cost.

    The variable `f_j` opens facility j, and `s_i_j` is the fraction of customer i that it serves.
    Opening a facility costs `scale * sqrt(capacity) + cste`. Each interval is a range of integers
    that excludes its end.

    Attributes:
        n_customers: The number of customers.
        n_facilities: The number of facilities.
        continuous_assignment: Whether several facilities may share a customer.
        ratio: The total capacity divided by the total demand.
        demand_interval: The range of the customers' demands.
        capacity_interval: The range of the capacities, before they are scaled to `ratio`.
        fixed_cost_cste_interval: The range of `cste`.
        fixed_cost_scale_interval: The range of `scale`.
        rng: The random generator, which is copied.
    """

    n_customers: int = 100
    n_facilities: int = 100
    continuous_assignment: bool = True
    ratio: float = 5.0
    demand_interval: tuple[int, int] = (5, 36)
    capacity_interval: tuple[int, int] = (10, 161)
    fixed_cost_cste_interval: tuple[int, int] = (0, 91)
    fixed_cost_scale_interval: tuple[int, int] = (100, 111)
    rng: RandomGenerator | None = field(default=None, repr=False)

    def _check(self) -> None:
        require_whole("n_customers", self.n_customers, 1)
        require_whole("n_facilities", self.n_facilities, 1)
        require_number("ratio", self.ratio, 0, 1000)
        require_size(6 * self.n_customers * self.n_facilities)
        for name, least in _LEAST_OF_INTERVALS.items():
            interval = getattr(self, name)
            if not isinstance(interval, tuple | list) or len(interval) != 2:
                raise InputError(f"{name} is {show(interval)}, but must be (first, end)")
            require_whole(f"{name}[0]", interval[0], least)
            require_whole(f"{name}[1]", interval[1], interval[0] + 1)

    def draw(self, random: np.random.Generator) -> Problem:
        customers, facilities = self.n_customers, self.n_facilities
        demands = random.integers(*self.demand_interval, customers).astype(float)
        capacities = random.integers(*self.capacity_interval, facilities).astype(float)
        opening = random.integers(*self.fixed_cost_scale_interval, facilities) * np.sqrt(capacities)
        opening += random.integers(*self.fixed_cost_cste_interval, facilities)
        capacities = np.round(capacities * self.ratio * demands.sum() / capacities.sum())
        offsets = random.random((2, customers, 1)) - random.random((2, 1, facilities))
        serving = _COST_PER_DISTANCE * np.sqrt((offsets**2).sum(axis=0)) * demands[:, None]
        columns = Columns.binary(np.concatenate((opening, serving.ravel())))
        if self.continuous_assignment:
            columns.kinds[facilities:] = CONTINUOUS
        return Problem(
            f"CapacitatedFacilityLocation-{customers}-{facilities}",
            columns,
            _constraints(demands, capacities),
            variable_names=_names(customers, facilities),
        )


@lru_cache(maxsize=1)
def _names(customers: int, facilities: int) -> tuple[str, ...]:
    prefixes = ["f", *(f"s_{i}" for i in range(customers))]
    return tuple(f"{prefix}_{j}" for prefix in prefixes for j in range(facilities))


def _constraints(demands: Floats, capacities: Floats) -> Rows:
    opened = np.arange(len(capacities))
    shares = len(opened) + np.arange(len(demands) * len(opened)).reshape(len(demands), -1)
    loads = np.column_stack((np.tile(demands, (len(opened), 1)), -capacities))
    # Each block has rows of one length: their variables, coefficients and sides.
    blocks = [
        (shares, np.ones(1), 1.0, INFINITY),
        (np.column_stack((shares.T, opened)), loads, -INFINITY, 0.0),
        (opened[None], capacities, demands.sum(), INFINITY),
        (
            np.column_stack((shares.ravel(), np.tile(opened, len(demands)))),
            np.array([1.0, -1.0]),
            -INFINITY,
            0.0,
        ),
    ]
    indices, values, lhs, rhs = zip(*blocks, strict=True)
    counts, lengths = np.array([each.shape for each in indices]).T
    return Rows(
        np.repeat(lhs, counts),
        np.repeat(rhs, counts),
        np.concatenate(([0], np.repeat(lengths, counts).cumsum())),
        np.concatenate(indices, axis=None),
        np.concatenate(list(map(np.broadcast_to, values, map(np.shape, indices))), axis=None),
    )
