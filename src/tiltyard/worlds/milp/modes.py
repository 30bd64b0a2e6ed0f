"""The episode of each mode: its actions as a policy gives them, and when it ends."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.errors import ActionError, show
from tiltyard.worlds.milp import dynamics
from tiltyard.worlds.milp.allowed import plain
from tiltyard.worlds.milp.default import Default
from tiltyard.worlds.milp.dynamics.base import checked_assignment, checked_index, checked_subset
from tiltyard.worlds.milp.episode import MilpEpisode
from tiltyard.worlds.milp.observation.scores import strong_branch
from tiltyard.worlds.milp.options import Options
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.views import View


class BranchingEpisode(MilpEpisode):
    """An action is a variable, or one of two extra indices: SCIP's choice, or strong branching.

    Strong branching scores all candidates and stays at the node. It is an action so that the log
    records where it ran, and the replay counts its work.
    """

    def _make_dynamics(self) -> Any:
        return dynamics.BranchingDynamics(self._options.pseudo_candidates)

    def idle_action(self, seat: str) -> int:
        return self._options.max_variables

    def action_name(self, seat: str, action: int) -> str:
        others = ("let SCIP choose", "look ahead by strong branching")
        beyond = action - self._options.max_variables
        return others[beyond] if beyond >= 0 else f"branch on the variable {action}"

    def refusal(self, seat: str, action: int) -> str | None:
        if action > self._options.max_variables and self._strong_scores is not None:
            return "strong branching has already run at this node. Choose a variable"
        if action < self._options.max_variables and action not in self._action_set:
            offered = show(self._action_set.tolist())
            return f"the variable {action} is not in the observation's action_set, {offered}"
        return None

    def _apply(self, action: int) -> None:
        if action > self._options.max_variables:
            self._strong_scores = strong_branch(self.model, self._action_set)
            self._arrive(False, self._action_set)
        else:
            self._strong_scores = None
            super()._apply(Default if action == self._options.max_variables else action)

    def action_mask(self) -> NDArray[np.int8]:
        extras = np.array([True, self._strong_scores is None], np.int8)
        return np.concatenate((super().action_mask(), extras))


class PrimalEpisode(MilpEpisode):
    """Each action is a partial solution, tried at the root. The search goes no deeper."""

    def _make_dynamics(self) -> Any:
        return dynamics.PrimalSearchDynamics(trials_per_node=-1, depth_stop=0)

    def idle_action(self, seat: str) -> tuple[Any, Any]:
        return (), ()

    def action_name(self, seat: str, action: tuple[Any, Any]) -> str:
        return f"try values for {len(action[0]):,} variables"

    def refusal(self, seat: str, action: tuple[Any, Any]) -> str | None:
        try:
            checked_assignment(action, self._action_set)
        except ActionError as error:
            return str(error)
        return None

    def begin(self) -> None:
        # Without a pause at the root, as when its LP fails, SCIP must not solve on by itself.
        self.model.set_param("limits/nodes", 2)
        super().begin()

    def _arrive(self, done: bool, action_set: NDArray[np.uint64] | None) -> None:
        super()._arrive(done, action_set)
        if self._steps == self._options.max_trials or self._standing().is_solved:
            self._is_running = False


class ConfigEpisode(MilpEpisode):
    """The one action sets parameters, under which the problem is solved."""

    def _make_dynamics(self) -> Any:
        return dynamics.ConfiguringDynamics()

    def idle_action(self, seat: str) -> dict[str, Any]:
        return {}

    def action_name(self, seat: str, action: Mapping[str, Any]) -> str:
        settings = (f"{name} = {value}" for name, value in plain(action).items())
        return ", ".join(settings) or "keep SCIP's defaults"

    def _apply(self, action: Mapping[str, Any]) -> None:
        super()._apply(plain(action))

    def _view(self) -> View:
        return self._viewer.of_problem(self.model)


class _ChoosingEpisode(MilpEpisode):
    """The index after the last leaves the choice to SCIP."""

    _noun: str

    def refusal(self, seat: str, action: Any) -> str | None:
        try:
            if not self._leaves_to_scip(action):
                check_action = checked_subset if np.ndim(action) else checked_index
                check_action(action, self._action_set, self._noun)
        except ActionError as error:
            return str(error)
        return None

    def idle_action(self, seat: str) -> Any:
        return np.array([self._options.max_variables])

    def action_name(self, seat: str, action: Any) -> str:
        if self._leaves_to_scip(action):
            return "let SCIP choose"
        if np.ndim(action):
            return f"choose {len(action):,} {self._noun}{'s' * (len(action) != 1)}"
        return f"choose the {self._noun} {action}"

    def action_mask(self) -> NDArray[np.int8]:
        return np.append(super().action_mask(), np.int8(1))

    def _leaves_to_scip(self, action: Any) -> bool:
        return bool(np.ravel(action).tolist() == [self._options.max_variables])

    def _apply(self, action: Any) -> None:
        super()._apply(Default if self._leaves_to_scip(action) else action)


class NodesEpisode(_ChoosingEpisode):
    """An action is the open node to solve next."""

    _noun = "open node"

    def _make_dynamics(self) -> Any:
        return dynamics.NodeSelectionDynamics()

    def idle_action(self, seat: str) -> int:
        return self._options.max_variables


class CutsEpisode(_ChoosingEpisode):
    """An action is a list of the cuts to add."""

    _noun = "cut"

    def _make_dynamics(self) -> Any:
        return dynamics.CutSelectionDynamics()


class NeighborhoodEpisode(_ChoosingEpisode):
    """An action is a list of the variables to free. SCIP's choice is to solve its next node."""

    _noun = "variable"

    def _make_dynamics(self) -> Any:
        return dynamics.NeighborhoodSearchDynamics(trials_per_node=-1)

    def _arrive(self, done: bool, action_set: NDArray[np.uint64] | None) -> None:
        super()._arrive(done, action_set)
        is_spent = self.model.progress.counts().trials == self._options.max_trials
        if is_spent or self._standing().is_solved:
            self._is_running = False


def new_episode(options: Options, model: Model, seed: int) -> MilpEpisode:
    """Return the episode of the options' mode, before its `begin`."""
    kinds: dict[str, Callable[..., MilpEpisode]] = {
        "branching": BranchingEpisode,
        "primal": PrimalEpisode,
        "config": ConfigEpisode,
        "nodes": NodesEpisode,
        "cuts": CutsEpisode,
        "neighborhood": NeighborhoodEpisode,
    }
    return kinds[options.mode](options, model, seed)
