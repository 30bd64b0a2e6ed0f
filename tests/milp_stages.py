"""Makes every call in every stage, and random runs of calls. A crash names the last one tried.

It runs in a process and a folder of its own. Give a number for more random runs.
"""

import contextlib
import faulthandler
import random
import sys
import warnings
from pathlib import Path

from milp_problems import KNAPSACK, small_auction
from tiltyard import TiltyardError
from tiltyard.worlds import milp
from tiltyard.worlds.milp import dynamics, observation, rewards
from tiltyard.worlds.milp.scip import Model, Stage, callback

SOURCE = Path("knapsack.lp")
AUCTION = small_auction()


def plain():
    model = Model.from_file(SOURCE)
    model.disable_presolve()
    model.disable_cuts()
    model.as_pyscipopt().setHeuristics(3)
    return model


def after(*calls, start=plain):
    def make():
        model = start()
        for call in calls:
            call(model)
        return model

    return make


def branch(model):
    model.solve_iter(callback.BranchruleConstructor())


def resetting(kind):
    return kind().reset_dynamics


def setting(name, value):
    return lambda model: model.set_param(name, value)


def in_heuristic(timing):
    return lambda model: model.solve_iter(callback.HeuristicConstructor(timing_mask=timing))


def infeasible(model):
    solver = model.as_pyscipopt()
    solver.addCons(sum(solver.getVars()) >= 9)


def unbounded(model):
    model.as_pyscipopt().addVar(obj=1, vtype="I")


def default():
    return Model.from_file(SOURCE)


STATES = {
    "empty": Model.prob_basic,
    "empty and solved": after(Model.solve, start=Model.prob_basic),
    "read": plain,
    "transformed": after(Model.transform_prob),
    "presolved": after(Model.presolve, start=default),
    "branching": after(branch),
    "choosing a node": after(resetting(dynamics.NodeSelectionDynamics), start=AUCTION.copy_orig),
    "choosing cuts": after(resetting(dynamics.CutSelectionDynamics), start=AUCTION.copy_orig),
    "choosing a neighbourhood": after(
        resetting(dynamics.NeighborhoodSearchDynamics), start=AUCTION.copy_orig
    ),
    "abandoned": after(branch, Model.stop),
    "out of time": after(setting("limits/time", 0), Model.solve),
    "out of nodes": after(setting("limits/nodes", 1), Model.solve),
    "out of iterations": after(setting("lp/rootiterlim", 0), branch),
    "without an LP": after(setting("lp/solvefreq", -1), branch),
    "solved": after(Model.solve),
    "solved by default": after(Model.solve, start=default),
    "infeasible": after(infeasible, Model.solve),
    "unbounded": after(unbounded, Model.solve),
    "untransformed": after(Model.solve, lambda model: model.as_pyscipopt().freeTransform()),
    "without a problem": after(lambda model: model.as_pyscipopt().freeProb()),
    "freed": after(lambda model: model.as_pyscipopt().free()),
    **{
        timing.name: after(setting("presolving/maxrounds", 1), in_heuristic(timing))
        for timing in milp.scip.HeurTiming
    },
}


def extracting(function):
    def call(model):
        function.before_reset(model)
        function.extract(model, False)

    return call


def stepping(kind, action):
    return lambda model: kind().step_dynamics(model, action)


def on_first_variables(kind, action_of):
    def call(model):
        for index in range(4):
            with contextlib.suppress(TiltyardError):
                kind(True).step_dynamics(model, action_of(index))

    return call


def step_the_others(model):
    for kind, action in (
        (dynamics.NodeSelectionDynamics, 0),
        (dynamics.CutSelectionDynamics, [0]),
        (dynamics.NeighborhoodSearchDynamics, [0, 1]),
    ):
        with contextlib.suppress(TiltyardError):
            kind().step_dynamics(model, action)


PROPERTIES = ("name", "stage", "is_solved", "primal_bound", "dual_bound", "variable_names")
READING = {
    **{name: getattr(Model, name).fget for name in PROPERTIES},
    "copy_orig": Model.copy_orig,
    "get_params": Model.get_params,
    "write_problem": lambda model: model.write_problem("written.mps"),
    **{
        repr(function): extracting(function)
        for function in (
            *(kind() for kind in rewards.BUILT_IN),
            *(observation.NodeBipartite(cache) for cache in (False, True)),
            *(observation.Khalil2016(pseudo) for pseudo in (False, True)),
            *(observation.StrongBranchingScores(pseudo) for pseudo in (False, True)),
            observation.Pseudocosts(),
            *(observation.OpenNodes(), observation.CandidateCuts(), observation.Incumbent()),
            observation.MilpBipartite(),
            observation.Hutter2011(),
        )
    },
}
CHANGING = {
    **{name: getattr(Model, name) for name in ("transform_prob", "presolve", "solve", "stop")},
    **{name: getattr(Model, name) for name in ("disable_cuts", "disable_presolve")},
    "rename": lambda model: setattr(model, "name", "other"),
    "set_param": setting("limits/nodes", 3),
    "solve_iter": branch,
    "go on": lambda model: model.solve_iter_continue(callback.Result.DidNotRun),
    "answer wrongly": lambda model: model.solve_iter_continue(callback.Result.Suspended),
    "claim a branching": lambda model: model.solve_iter_continue(callback.Result.Branched),
    "reset Branching": dynamics.BranchingDynamics().reset_dynamics,
    "reset PrimalSearch": dynamics.PrimalSearchDynamics().reset_dynamics,
    "reset NodeSelection": resetting(dynamics.NodeSelectionDynamics),
    "step the others": step_the_others,
    "step Configuring": stepping(dynamics.ConfiguringDynamics, {}),
    "step Branching": on_first_variables(dynamics.BranchingDynamics, int),
    "step PrimalSearch": on_first_variables(dynamics.PrimalSearchDynamics, lambda i: ([i], [0])),
}


def attempt(state, names):
    model = STATES[state]()
    for count, name in enumerate(names, 1):
        print(state, names[:count][-8:], flush=True)
        with contextlib.suppress(TiltyardError):
            (READING | CHANGING)[name](model)


def main(runs):
    faulthandler.enable()
    SOURCE.write_text(KNAPSACK)
    warnings.simplefilter("ignore", RuntimeWarning)
    stages = {STATES[state]().stage for state in STATES.keys() - {"freed"}}
    assert stages >= {Stage(number) for number in (0, 1, 3, 5, 7, 9, 10)}, stages
    assert all(STATES[state]().search for state in STATES if state.startswith("choosing"))
    for state in STATES:
        attempt(state, list(READING))
        for name in CHANGING:
            attempt(state, [name, "primal_bound", "NodeBipartite(cache=False)", "Work()"])
    draw = random.Random(0)
    for _ in range(runs):
        attempt(draw.choice(list(STATES)), draw.choices([*READING, *CHANGING, *CHANGING], k=8))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
