"""The options of the judge's tracks and of the Gymnasium environment."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from tiltyard.core.actions import action_checker
from tiltyard.core.errors import InputError, unknown
from tiltyard.worlds.milp import instance
from tiltyard.worlds.milp.allowed import parameter_space
from tiltyard.worlds.milp.instance.base import RandomFamily
from tiltyard.worlds.milp.randomness import RandomGenerator

TRACKS = Path(__file__).with_name("tracks")

_FAMILIES: dict[str, Any] = {
    "set_cover": instance.SetCoverGenerator,
    "combinatorial_auction": instance.CombinatorialAuctionGenerator,
    "facility_location": instance.CapacitatedFacilityLocationGenerator,
    "independent_set": instance.IndependentSetGenerator,
}


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The track options that `docs/milp.md` describes."""

    mode: Literal["branching", "primal", "config", "nodes", "cuts", "neighborhood"] = "branching"
    observation: Literal["graph", "features", "none"] = "graph"
    pseudo_candidates: bool = False
    max_work: Annotated[int, msgspec.Meta(ge=1, le=10**12)] = 1_000_000
    max_trials: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 100
    max_variables: Annotated[int, msgspec.Meta(ge=1, le=10_000_000)] = 100_000
    heuristics: bool = True
    parameters: dict[str, Any] = {}
    family: Literal[
        "set_cover", "combinatorial_auction", "facility_location", "independent_set"
    ] = "set_cover"
    generator: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.parameters:
            action_checker(parameter_space(), "parameters")(self.parameters)
        self.make_generator()

    @property
    def seeks_solutions(self) -> bool:
        """Whether any feasible solution counts as a success, even without a proof of optimality."""
        return self.mode in ("primal", "neighborhood")

    @property
    def ranks_on_work(self) -> bool:
        """Whether a success costs its work, and not its gap integral."""
        return self.mode in ("branching", "nodes", "cuts")

    def make_generator(self) -> RandomFamily:
        """Return the generator that is used when no instances are given."""
        family = _FAMILIES[self.family]
        known = [field.name for field in dataclasses.fields(family) if field.name != "rng"]
        for key in self.generator.keys() - known:
            raise InputError(unknown(f"parameter of {self.family}:", key, known))
        generator: RandomFamily = family(**self.generator, rng=RandomGenerator())
        return generator
