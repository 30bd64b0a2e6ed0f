"""A problem and the solver that holds it."""

import os
import threading
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np

from tiltyard.core.errors import show
from tiltyard.core.files import MEGABYTE, StrPath
from tiltyard.worlds.milp.engine import native as c
from tiltyard.worlds.milp.engine.binding import address_of
from tiltyard.worlds.milp.errors import ScipError, ScipInputError, check
from tiltyard.worlds.milp.scip import callback, copies, files, parameters
from tiltyard.worlds.milp.scip.callback import PLUGIN
from tiltyard.worlds.milp.scip.names import VariableNames
from tiltyard.worlds.milp.scip.plugins import include_pauses
from tiltyard.worlds.milp.scip.progress import Progress, include_watcher
from tiltyard.worlds.milp.scip.search import Search
from tiltyard.worlds.milp.scip.stage import Stage

T = TypeVar("T")

# Once glibc has freed a block of this size, it keeps up to twice as much freed memory for reuse.
# Otherwise each model and each observation gets fresh pages, which takes as long as filling them.
np.empty(16 * MEGABYTE, np.uint8)


class Model:
    """A SCIP solver with its problem. It prints nothing, and is stopped and freed when deleted.

    Create one with `from_file`, `prob_basic` or `from_pyscipopt`.
    """

    def __init__(self, solver: Any) -> None:
        if not isinstance(solver, c.pyscipopt().Model):
            raise ScipInputError(f"{show(solver)} is not a pyscipopt.Model. Try Model.from_file")
        self._solver, self._address = solver, address_of(solver)
        self._search: Search | None = None
        self._progress = Progress(solver)
        self._names = VariableNames()
        self._copying = threading.Lock()
        solver.hideOutput()
        # SCIP would swallow Ctrl-C, even while paused.
        solver.setParam("misc/catchctrlc", False)

    @classmethod
    def prob_basic(cls, name: str = "Model") -> Self:
        """Return an empty problem."""
        return cls(c.pyscipopt().Model(name))

    @classmethod
    def from_file(cls, filepath: StrPath) -> Self:
        """Read an LP or MPS file, or another that SCIP knows, plain or compressed."""
        if not isinstance(filepath, str | os.PathLike):
            raise ScipInputError(f"{show(filepath)} is neither a path nor a scip.Model")
        model = cls.prob_basic()
        files.read_problem(model._solver, Path(filepath).expanduser())
        return model

    @classmethod
    def from_pyscipopt(cls, model: Any) -> Self:
        """Wrap a PySCIPOpt model without copying it. The original stays usable."""
        return cls(model)

    def as_pyscipopt(self) -> Any:
        """Return the same solver as a PySCIPOpt model, whose methods do not check the stage."""
        if self._search:
            self._search.settle()
        try:
            self._solver.to_ptr(False)
        except ValueError:
            raise ScipError("this model has been freed through PySCIPOpt") from None
        return self._solver

    @property
    def address(self) -> int:
        """Internal. The `SCIP*`, for C functions."""
        self.as_pyscipopt()
        return self._address

    @property
    def progress(self) -> Progress:
        """Internal. The counts and the bounds."""
        self.as_pyscipopt()
        return self._progress

    def copy_orig(self) -> Self:
        """Return the original problem and the parameters, in a new solver with all its plugins."""
        source, solver, copy = self._with_problem(), self._solver, self.prob_basic(self.name)
        if c.SCIPgetObjsense(source) == c.MAXIMIZE:
            copy._solver.setMaximize()
        copy._solver.addObjoffset(c.SCIPgetOrigObjoffset(source))
        if abs(solver.getObjlimit()) < c.INFINITY:
            copy._solver.setObjlimit(solver.getObjlimit())
        with self._copying:
            copies.copy_original(source, copy.address)
        return copy

    def __reduce__(self) -> Any:
        raise TypeError("a Model cannot be pickled. Use write_problem, or copy_orig for a copy")

    @property
    def name(self) -> str:
        """The problem's name."""
        self._with_problem()
        return str(self._solver.getProbName())

    @name.setter
    def name(self, name: str) -> None:
        self._with_problem()
        self._solver.setProbName(name)

    @property
    def stage(self) -> Stage:
        """The solver's current stage."""
        return Stage(c.SCIPgetStage(self.address))

    @property
    def is_solved(self) -> bool:
        """Whether optimality, infeasibility or unboundedness is proved. False after a limit."""
        return self.stage is Stage.Solved

    @property
    def primal_bound(self) -> float:
        """The objective value of the best solution, or the worst value (±1e20) if there is none."""
        return self.progress.bounds()[0]

    @property
    def dual_bound(self) -> float:
        """The best proven bound on the optimal objective value."""
        return self.progress.bounds()[1]

    @property
    def variable_names(self) -> tuple[str, ...]:
        """The file's name for each variable, in the order that actions and observations use now.

        A variable that was created by presolving has the name that SCIP gave it.
        """
        return self._names.of(self._with_problem())

    def get_param(self, name: str) -> parameters.Value:
        """Return a parameter's value."""
        parameters.find(self.as_pyscipopt(), name)
        value: parameters.Value = self._solver.getParam(name)
        return value

    def get_params(self) -> dict[str, parameters.Value]:
        """Return all parameters."""
        values = self.as_pyscipopt().getParams()
        return {key: value for key, value in values.items() if f"/{PLUGIN}/" not in key}

    def set_param(self, name: str, value: parameters.Value) -> None:
        """Set a parameter. A value that would have to be rounded is refused."""
        self.set_params({name: value})

    def set_params(self, name_values: Mapping[str, parameters.Value]) -> None:
        """Set several parameters. If one is refused, none is set."""
        if not isinstance(name_values, Mapping):
            raise ScipInputError(f"the parameters are {show(name_values)}, but must be a dict")
        solver = self.as_pyscipopt()
        values = {key: parameters.checked(solver, key, v) for key, v in name_values.items()}
        before = {key: solver.getParam(key) for key in values}
        for key, value in values.items():
            try:
                if value != before[key]:
                    solver.setParam(key, value)
            except Exception:  # A few parameters have rules of their own.
                self.set_params(before)
                raise ScipInputError(
                    f"SCIP refuses {show(value)} for {key} in its current state"
                ) from None

    def disable_cuts(self) -> None:
        """Turn off all separators."""
        self.as_pyscipopt().setSeparating(c.pyscipopt().SCIP_PARAMSETTING.OFF)

    def disable_presolve(self) -> None:
        """Turn off presolving."""
        self.as_pyscipopt().setPresolve(c.pyscipopt().SCIP_PARAMSETTING.OFF)

    def set_messagehdlr_quiet(self, quiet: bool) -> None:
        """Hide or show SCIP's log."""
        self.as_pyscipopt().hideOutput(quiet)

    def write_problem(self, filepath: StrPath) -> None:
        """Write the original problem, with its names. The extension gives the format."""
        self._with_problem()
        files.write_problem(self._solver, Path(filepath).expanduser())

    def transform_prob(self) -> None:
        """Make the transformed problem, unless it exists."""
        if self.stage <= Stage.Problem:
            self._call_in_thread(c.SCIPtransformProb)

    def presolve(self) -> None:
        """Presolve, unless that is done."""
        if self.stage < Stage.Presolved:
            self._call_in_thread(c.SCIPpresolve)

    def solve(self) -> None:
        """Solve to the end, or to a limit."""
        self.solve_iter()

    def solve_iter(self, *constructors: callback.Constructor) -> callback.Call | None:
        """Solve until SCIP calls one of the callbacks. Return that call, or None at the end."""
        pauses = tuple(map(self._enable, constructors))
        return self._start(self._solver.optimizeNogil, pauses)

    def solve_iter_continue(self, result: callback.Result) -> callback.Call | None:
        """Tell SCIP what was done during the pause, and solve until the next pause."""
        search = self.paused_search()
        assert search.pause
        if result not in (answers := search.pause.answers()):
            names = ", ".join(answer.name for answer in answers)
            raise ScipInputError(f"the result is {show(result)}, but must be one of {names}")
        # SCIP would drop the node, and take what is left for the whole problem.
        if result == callback.Result.Branched and not c.SCIPgetNChildren(self.address):
            raise ScipInputError("the result is Branched, but the node has no children")
        return search.resume(callback.Result(result))

    @property
    def search(self) -> Search | None:
        """Internal. The search, if it is waiting in a callback."""
        return self._search if self._search and self._search.pause else None

    def paused_search(self) -> Search:
        """Internal. Return the search, which must be waiting in a callback."""
        self.as_pyscipopt()
        if not (search := self.search):
            raise ScipError("the solver is not paused. Call solve_iter, or reset the environment")
        return search

    def stop(self) -> None:
        """Internal. End a paused search. The model stays readable."""
        if self._search:
            self._search.stop()

    def watch_bounds(self) -> Progress:
        """Internal. Have `progress` record the bounds from now on, and return it."""
        self._include_plugins()
        self._progress.watch()
        return self._progress

    def _with_problem(self) -> int:
        if self.stage is Stage.Init:
            raise ScipError("the model's problem has been freed through PySCIPOpt")
        return self._address

    def _include_plugins(self) -> None:
        scip = self._with_problem()
        if c.SCIPfindEventhdlr(scip, PLUGIN.encode()):
            return
        if self.stage is not Stage.Problem:
            raise ScipError("PySCIPOpt has begun to solve this model. Use its copy_orig() instead")
        include_pauses(scip)
        include_watcher(scip)

    def _enable(self, wanted: callback.Constructor) -> type[callback.Call]:
        self._include_plugins()
        match wanted:
            case callback.BranchruleConstructor(priority, depth, distance):
                values = {"priority": priority, "maxdepth": depth, "maxbounddist": distance}
                self.set_params({f"branching/{PLUGIN}/{key}": v for key, v in values.items()})
                return callback.BranchruleCall
            case callback.HeuristicConstructor(priority, every, offset, depth, timing):
                values = {"priority": priority, "freq": every, "freqofs": offset, "maxdepth": depth}
                self.set_params({f"heuristics/{PLUGIN}/{key}": v for key, v in values.items()})
                c.SCIPheurSetTimingmask(c.SCIPfindHeur(self.address, PLUGIN.encode()), timing)
                return callback.HeuristicCall
            case callback.NodeselConstructor():
                self.set_param(f"nodeselection/{PLUGIN}/stdpriority", callback.priority_max)
                return callback.NodeselCall
            case callback.CutselConstructor():
                self.set_param(f"cutselection/{PLUGIN}/priority", callback.priority_max)
                return callback.CutselCall
        raise ScipInputError(
            f"{show(wanted)} is not a BranchruleConstructor or HeuristicConstructor"
        )

    def _call_in_thread(self, function: Callable[[int], int]) -> None:
        solver = self._solver
        self._start(lambda: check(function(address_of(solver))), ())

    def _start(
        self, job: Callable[[], None], pauses: tuple[type[callback.Call], ...]
    ) -> callback.Call | None:
        if self.search:
            raise ScipError("the solver is paused. Call solve_iter_continue, or stop")
        if self.stage <= Stage.Problem:  # A later `solve_iter` could not add the plugins.
            self._include_plugins()
        self._search = Search(self.address, job, pauses)
        weakref.finalize(self, self._search.stop)
        return self._search.start()


def own_model(instance: Model | StrPath) -> Model:
    """Return a new model that an episode may solve: a copy of a model, or a file's problem."""
    return instance.copy_orig() if isinstance(instance, Model) else Model.from_file(instance)


class PerModel(weakref.WeakKeyDictionary[Model, T], Generic[T]):
    """A data function's memory of each live model, so that environments can share the function.

    A copy is empty.
    """

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()

    def __deepcopy__(self, memo: object) -> Self:
        return type(self)()
