"""Iterators of problems: four random families, and a folder's files."""

from tiltyard.worlds.milp.instance.auction import CombinatorialAuctionGenerator
from tiltyard.worlds.milp.instance.facility import CapacitatedFacilityLocationGenerator
from tiltyard.worlds.milp.instance.files import FileGenerator
from tiltyard.worlds.milp.instance.independent_set import IndependentSetGenerator
from tiltyard.worlds.milp.instance.set_cover import SetCoverGenerator

__all__ = [
    "CapacitatedFacilityLocationGenerator",
    "CombinatorialAuctionGenerator",
    "FileGenerator",
    "IndependentSetGenerator",
    "SetCoverGenerator",
]
