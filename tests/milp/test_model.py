"""`scip.Model`: its stages, parameters, copies and pauses."""

import numpy as np
import pytest

from tiltyard.worlds import milp
from tiltyard.worlds.milp.scip import Model, ScipError, Stage, callback


def test_stages_and_bounds(knapsack, capfd):
    model = Model.from_file(knapsack)
    assert (model.name, model.stage) == ("knapsack.lp", Stage.Problem)
    assert (model.primal_bound, model.dual_bound) == (-1e20, 1e20)
    model.transform_prob()
    assert model.stage is Stage.Transformed
    model.presolve()
    assert (model.stage, model.is_solved) == (Stage.Presolved, False)
    model.solve()
    assert model.is_solved
    assert model.primal_bound == model.dual_bound == pytest.approx(43.25)
    assert capfd.readouterr() == ("", "")


def test_an_empty_problem():
    model = Model.prob_basic()
    assert (model.name, model.primal_bound, model.dual_bound) == ("Model", 1e20, -1e20)
    model.name = "mine"
    assert model.as_pyscipopt().getProbName() == "mine"


def test_pyscipopt_shares_the_solver():
    solver = pytest.importorskip("pyscipopt", reason="needs the extra milp").Model()
    model = Model.from_pyscipopt(solver)
    solver.addVar("late", vtype="I", ub=3.5, obj=-2)
    model.solve()
    assert model.as_pyscipopt() is solver
    assert solver.getObjVal() == model.primal_bound == -6


def test_a_copy_has_the_original_problem_and_all_parameters(knapsack):
    model = Model.from_file(knapsack)
    model.as_pyscipopt().addObjoffset(100)
    model.set_params({"limits/nodes": 50, "propagating/symmetry/maxgenerators": 7})
    model.solve()
    twin = model.copy_orig()
    assert (twin.name, twin.stage) == (model.name, Stage.Problem)
    assert twin.get_params() == model.get_params()
    assert sorted(twin.variable_names) == list("abcdefgy")
    twin.solve()
    assert twin.primal_bound == pytest.approx(143.25)


@pytest.mark.parametrize(
    ("name", "value", "stored"),
    [
        ("limits/nodes", 3.0, 3),
        ("limits/nodes", np.uint8(3), 3),
        ("limits/time", 2, 2.0),
        ("limits/time", np.inf, 1e20),
        ("lp/pricing", "d", "d"),
        ("conflict/enable", 0, False),
        ("heuristics/undercover/fixingalts", "ln", "ln"),
    ],
)
def test_parameters_take_their_own_type(name, value, stored):
    model = Model.prob_basic()
    model.set_param(name, value)
    assert (model.get_param(name), type(model.get_params()[name])) == (stored, type(stored))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("limits/node", 1, "Did you mean 'limits/nodes'"),
        ("limits/nodes", 1.5, "a whole number"),
        ("limits/nodes", -2, "from -1"),
        ("limits/nodes", "3", "a whole number"),
        ("limits/time", np.nan, "from 0"),
        ("lp/pricing", "z", "one of 'l'"),
        ("conflict/enable", 2, "True or False"),
    ],
)
def test_one_wrong_parameter_sets_none(name, value, message, capfd):
    model = Model.prob_basic()
    with pytest.raises(ScipError, match=message):
        model.set_params({"limits/gap": 0.5, name: value})
    assert model.get_param("limits/gap") == 0
    assert capfd.readouterr() == ("", "")


def test_solve_iter_pauses_in_both_kinds_of_callback(cover):
    calls = [cover.solve_iter(callback.BranchruleConstructor(), callback.HeuristicConstructor())]
    while calls[-1]:
        calls.append(cover.solve_iter_continue(callback.Result.DidNotRun))
    assert callback.BranchruleCall(True, callback.BranchruleCall.Where.LP) in calls
    assert any(isinstance(call, callback.HeuristicCall) for call in calls)
    assert cover.get_param(f"heuristics/{callback.name(callback.Type.Heuristic)}/freq") == 1
    assert cover.primal_bound == pytest.approx(17)
    with pytest.raises(ScipError, match="not paused"):
        cover.solve_iter_continue(callback.Result.DidNotRun)


def test_a_result_must_be_possible_and_true(cover):
    cover.solve_iter(callback.BranchruleConstructor(max_depth=0))
    with pytest.raises(ScipError, match="must be one of DidNotRun"):
        cover.solve_iter_continue(callback.Result.FoundSol)
    with pytest.raises(ScipError, match="no children"):
        cover.solve_iter_continue(callback.Result.Branched)
    solver = cover.as_pyscipopt()
    solver.branchVar(solver.getLPBranchCands()[0][0])
    assert cover.solve_iter_continue(callback.Result.Branched) is None
    assert cover.primal_bound == pytest.approx(17)


def test_versions():
    assert milp.version.get_scip_lib_version().major == 10
    assert ".".join(map(str, milp.version.get_ecole_lib_version())) == milp.__version__
