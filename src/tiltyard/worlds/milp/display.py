"""What the viewer shows of a search: its bounds and gap over the work done, and its tree."""

from typing import Any

from tiltyard.core.scenes import Drawing
from tiltyard.worlds.milp.engine.native import INFINITY
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.scip.progress import gap

_WORK = "Work (nodes and LP iterations)"


class SearchTree:
    """The nodes at which the policy has been asked, as `(parent's index, depth)`."""

    def __init__(self) -> None:
        self.nodes: list[tuple[int | None, int]] = []
        self._indices: dict[int, int] = {}

    def visit(self, model: Model) -> None:
        """Add the solver's current node."""
        node = model.as_pyscipopt().getCurrentNode()
        if node is None or self._indices.get(node.getNumber()) == len(self.nodes) - 1:
            return
        above = node.getParent()
        while above is not None and above.getNumber() not in self._indices:
            above = above.getParent()
        if above is None:  # After a restart, SCIP gives the same numbers again.
            self._indices.clear()
        parent = None if above is None else self._indices[above.getNumber()]
        self._indices[node.getNumber()] = len(self.nodes)
        self.nodes.append((parent, node.getDepth()))


def drawings(model: Model, tree: SearchTree | None) -> dict[str, Drawing]:
    """Return the curves, and the tree if the policy branches."""
    progress = model.progress
    points = [(each.counts.work, each.primal, each.dual) for each in progress.trail]
    points.append((progress.counts().work, *points[-1][1:]))
    bounds: list[tuple[Any, ...]] = [
        (work, *(value if abs(value) < INFINITY else None for value in pair))
        for work, *pair in points
    ]
    gaps = [(work, 100 * gap(primal, dual)) for work, primal, dual in points]
    lines = ["best solution", "proven bound"]
    shown = {
        "Bounds": Drawing("curves", bounds, {"x": _WORK, "y": "Objective", "lines": lines}),
        "Gap": Drawing("curves", gaps, {"x": _WORK, "y": "Gap (%)", "lines": ["Gap"]}),
    }
    return shown | ({"Search tree": Drawing("tree", list(tree.nodes), {})} if tree else {})
