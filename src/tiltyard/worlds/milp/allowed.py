"""The SCIP parameters that a policy or a track may set, with their ranges.

Each changes how SCIP searches, but none changes what counts as solved. The list therefore has no
limits, gaps, tolerances or file names, and no plugin whose LP iterations SCIP does not count.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.worlds.milp.scip.parameters import Value

_SWITCH = (0, 1)
_PRIORITY = (-1_000_000, 1_000_000)
_FREQUENCY = (-1, 100)

_BRANCHING_RULES = ("relpscost", "pscost", "fullstrong", "inference", "mostinf", "random")
_NODE_SELECTORS = ("estimate", "hybridestim", "bfs", "dfs", "restartdfs")
_SEPARATORS = ("aggregation", "clique", "gomory", "impliedbounds", "mcf", "zerohalf")
_HEURISTICS = (
    *("rounding", "simplerounding", "randrounding", "zirounding", "shifting", "intshifting"),
    *("oneopt", "feaspump", "adaptivediving", "coefdiving", "conflictdiving", "farkasdiving"),
    *("distributiondiving", "fracdiving", "guideddiving", "linesearchdiving", "objpscostdiving"),
    *("pscostdiving", "rootsoldiving", "veclendiving"),
)

RANGES: dict[str, tuple[int, int] | tuple[float, float] | str] = {
    **{f"branching/{rule}/priority": _PRIORITY for rule in _BRANCHING_RULES},
    "branching/scorefunc": "spq",
    "branching/scorefac": (0.0, 1.0),
    "branching/preferbinary": _SWITCH,
    "branching/lpgainnormalize": "dls",
    "branching/relpscost/minreliable": (0.0, 100.0),
    "branching/relpscost/maxreliable": (0.0, 100.0),
    "branching/relpscost/sbiterquot": (0.0, 10.0),
    "branching/relpscost/sbiterofs": (0, 1_000_000),
    "branching/relpscost/maxlookahead": (1, 100),
    "branching/relpscost/initcand": (0, 1000),
    **{f"nodeselection/{selector}/stdpriority": _PRIORITY for selector in _NODE_SELECTORS},
    "nodeselection/childsel": "dupilrh",
    "lp/pricing": "lafpsqd",
    "lp/colagelimit": (-1, 1000),
    "lp/rowagelimit": (-1, 1000),
    **{f"separating/{separator}/freq": _FREQUENCY for separator in _SEPARATORS},
    "separating/maxrounds": (-1, 100),
    "separating/maxroundsroot": (-1, 1000),
    "separating/maxstallroundsroot": (0, 100),
    "separating/maxcuts": (0, 1000),
    "separating/maxcutsroot": (0, 10_000),
    "separating/cutagelimit": (-1, 1000),
    "separating/poolfreq": _FREQUENCY,
    **{f"heuristics/{heuristic}/freq": _FREQUENCY for heuristic in _HEURISTICS},
    "presolving/maxrounds": (-1, 100),
    "presolving/maxrestarts": (-1, 10),
    "propagating/maxrounds": (0, 1000),
    "propagating/maxroundsroot": (0, 1000),
    "conflict/enable": _SWITCH,
}
"""For each parameter, its minimum and maximum, or the letters that it may be."""


class _AnyKeys(spaces.Dict):
    """A dict in which any of the keys may be left out."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, Mapping) and all(
            key in self.spaces and self[key].contains(value) for key, value in x.items()
        )


def parameter_space() -> spaces.Dict:
    """Return a new space of the dicts that set any of the allowed parameters."""
    return _AnyKeys({name: _space_of(allowed) for name, allowed in RANGES.items()})


def _space_of(allowed: tuple[float, float] | str) -> spaces.Space[Any]:
    if isinstance(allowed, str):
        return spaces.Text(1, charset=allowed)
    low, high = allowed
    if isinstance(low, int):
        return spaces.Discrete(int(high) - low + 1, start=low)
    return spaces.Box(low, high, (), np.float64)


def plain(parameters: Mapping[str, Any]) -> dict[str, Value]:
    """Return checked parameters as plain Python numbers and strings."""
    return {name: np.asarray(value).item() for name, value in parameters.items()}
