"""One solve, as the judge and the Gymnasium environment run it."""

import hashlib
import struct
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.scenes import Scene
from tiltyard.core.world import SEAT, Episode, Outcome, Panels
from tiltyard.worlds.milp import display, scoring
from tiltyard.worlds.milp.chart import draw_bounds
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.errors import check
from tiltyard.worlds.milp.options import Options
from tiltyard.worlds.milp.randomness import RandomGenerator
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.views import View, Viewer, blank, seat_spaces


class MilpEpisode(Episode):
    """Takes over a model that is not being solved yet. Call `begin` before anything else."""

    def __init__(self, options: Options, model: Model, seed: int) -> None:
        self.model = model
        self._options = options
        self._viewer = Viewer(options)
        self._dynamics = self._make_dynamics()
        self._action_set = np.empty(0, np.uint64)
        self._strong_scores: Floats | None = None
        self._tree = display.SearchTree() if options.mode in ("branching", "nodes") else None
        self._steps = 0
        self._is_running = False
        if not options.heuristics:
            model.as_pyscipopt().setHeuristics(c.pyscipopt().SCIP_PARAMSETTING.OFF)
        # SCIP does not count the work of the solvers that its plugins start.
        check(c.SCIPsetSubscipsOff(model.address, True))
        model.set_params(options.parameters)
        # The limit of work is checked between LPs, so no single one may go far past it.
        model.set_params(dict.fromkeys(("lp/rootiterlim", "lp/iterlim"), options.max_work))
        self._dynamics.set_dynamics_random_state(model, RandomGenerator(seed))
        model.watch_bounds().max_work = options.max_work

    @abstractmethod
    def _make_dynamics(self) -> Any: ...

    def begin(self) -> None:
        """Solve until the first decision."""
        self._arrive(*self._dynamics.reset_dynamics(self.model))

    @property
    def live(self) -> tuple[str, ...]:
        return (SEAT,) if self._is_running else ()

    def step(self, actions: Mapping[str, Any]) -> None:
        self._steps += 1
        self._is_running = False  # In case SCIP fails or the user interrupts it.
        self._apply(actions[SEAT])

    def _apply(self, action: Any) -> None:
        self._arrive(*self._dynamics.step_dynamics(self.model, action))

    def _arrive(self, done: bool, action_set: NDArray[np.uint64] | None) -> None:
        progress = self.model.progress
        progress.record(*progress.bounds())
        actions = np.empty(0, np.uint64) if action_set is None else action_set
        # Presolving can add variables, and nothing limits the number of nodes.
        self._action_set = actions[actions < self._options.max_variables]
        self._is_running = not done and not progress.is_exhausted()
        if self._tree and self._is_running:
            self._tree.visit(self.model)

    def observe(self, seat: str) -> View:
        view = self._view() if self._is_running else blank(seat_spaces(self._options).observation)
        return view | {"progress": self._viewer.progress(self.model)}

    def _view(self) -> View:
        view = self._viewer.of_node(self.model, self._action_set, self._strong_scores)
        return view | {"action_mask": self.action_mask()}

    def action_mask(self) -> NDArray[np.int8]:
        """Return 1 for each index on offer, and for each other action that is legal."""
        mask = np.zeros(self._options.max_variables, np.int8)
        mask[self._action_set] = 1
        return mask

    def state(self, seat: str) -> Model:
        return self.model

    def truncated(self, seat: str) -> bool:
        return not self._is_running and not self._standing().is_solved

    def digest(self) -> bytes:
        progress = self.model.progress
        state = struct.pack("<5q2d", self._steps, *progress.counts(), *progress.bounds())
        actions = self._action_set.astype("<u8").tobytes()
        return hashlib.blake2b(state + actions, digest_size=8).digest()

    def _standing(self) -> scoring.Standing:
        return scoring.standing(self.model, self._options.max_work)

    def outcome(self, seat: str) -> Outcome:
        reached, counts = self._standing(), self.model.progress.counts()
        metrics = {
            "solved": float(reached.is_solved),
            "has_solution": float(reached.has_solution),
            "gap": reached.gap,
            "gap_integral": reached.integral,
            "work": counts.work,
            **counts._asdict(),
        }
        if reached.has_solution:
            metrics["objective"] = self.model.primal_bound
        return Outcome(-scoring.cost(self._options, reached, counts.work), metrics)

    def picture(self) -> NDArray[np.uint8]:
        progress = self.model.progress
        return draw_bounds(progress.trail, progress.counts().work)

    def panels(self, seat: str) -> Panels:
        reached, counts = self._standing(), self.model.progress.counts()
        status = "Solved" if reached.is_solved else "Solving" if self._is_running else "Stopped"
        lines = (
            f"{status}, with a gap of {reached.gap:.2%}",
            f"Work: {counts.work:,} of {self._options.max_work:,}",
            f"Nodes: {counts.nodes:,}",
            f"LP iterations: {counts.lp_iterations:,}",
            f"Strong-branching iterations: {counts.strong_iterations:,}",
        )
        return Scene(
            texts={"Search": "\n".join(lines)},
            drawings=display.drawings(self.model, self._tree),
            stills=lambda: {"Bounds over work": self.picture()},
        )

    def close(self) -> None:
        self._is_running = False
        self.model.stop()
