"""What the reference data leaves open: deep nodes, cuts, presolving, names and warnings."""

import copy
import pickle
import warnings

import numpy as np
import pytest

from milp_problems import bare, play, small_cover
from tiltyard.worlds import milp
from tiltyard.worlds.milp.environment import Branching
from tiltyard.worlds.milp.observation import (
    Hutter2011,
    Hutter2011Obs,
    Khalil2016,
    Khalil2016Obs,
    MilpBipartite,
    NodeBipartite,
    NodeBipartiteObs,
    Pseudocosts,
    StrongBranchingScores,
    VariableNames,
    best_action,
)
from tiltyard.worlds.milp.observation import node as observed
from tiltyard.worlds.milp.reward import LpIterations, NNodes
from tiltyard.worlds.milp.scip import Model, ScipError

VARIABLE, ROW = NodeBipartiteObs.VariableFeatures, NodeBipartiteObs.RowFeatures


def dense(edges):
    matrix = np.zeros(edges.shape)
    matrix[tuple(edges.indices)] = edges.values
    return matrix


@pytest.fixture
def with_cuts():
    """Presolved, shuffled, and cut at each node, so that its LP's rows keep changing."""
    model = small_cover()
    model.set_params({"separating/zerohalf/freq": 1, "separating/zerohalf/maxbounddist": 1})
    model.set_params({"separating/gomory/freq": 1, "separating/gomory/maxbounddist": 1})
    model.set_param("separating/maxlocalbounddist", 1)
    model.set_params({"separating/maxroundsroot": 1, "presolving/maxrestarts": 0})
    model.as_pyscipopt().setHeuristics(3)
    return model


def test_each_function_gives_none_outside_its_stage(cover):
    at_nodes = NodeBipartite(), Khalil2016(), Pseudocosts(), StrongBranchingScores()
    assert [function.extract(cover, False) for function in at_nodes] == [None] * 4
    assert Branching([MilpBipartite(), Hutter2011()]).reset(cover).observation == [None] * 2


class Afresh(NodeBipartite):
    def extract(self, model, done):
        observed._kept.clear()
        return super().extract(model, done)


def test_kept_edges_are_those_of_each_node_and_belong_to_the_caller(cover):
    kept, afresh = [], [each.observation for each in play(Branching(Afresh()), cover)[:-1]]

    def spoil(now):
        kept.append(copy.deepcopy(now.observation))
        now.observation.edge_features.values[:] = now.observation.edge_features.indices[:] = 0
        return now.action_set[0]

    play(Branching(), cover, spoil)
    assert len(kept) > 5
    for first, second in zip(kept, afresh, strict=True):
        np.testing.assert_equal(vars(first.edge_features), vars(second.edge_features))
        np.testing.assert_equal(first.row_features, second.row_features)


def test_the_graph_is_the_lp_of_each_node_cached_or_not(with_cuts):
    transitions = play(Branching([NodeBipartite(), NodeBipartite(cache=True)]), with_cuts)[:-1]
    assert len({len(each.observation[0].row_features) for each in transitions}) > 1
    for (graph, cached), action_set, *_ in transitions:
        variables, rows, edges = graph.variable_features, graph.row_features, graph.edge_features
        slack = rows[:, ROW.bias] - dense(edges) @ variables[:, VARIABLE.solution_value]
        assert slack.min() > -1e-6
        assert np.all(slack[rows[:, ROW.is_tight] == 1] < 1e-8)
        duals = rows[:, ROW.dual_solution_value]
        assert duals.min() < 0
        assert duals.max() < 1e-9
        assert not duals[slack > 1e-6].any()
        assert np.all(variables[action_set, VARIABLE.solution_frac] > 1e-6)
        np.testing.assert_equal(vars(cached.edge_features), vars(edges))
        np.testing.assert_equal(cached.row_features, rows)


def test_the_incumbent_is_nan_until_there_is_one(cover):
    first, *_, last, _ = play(Branching(), cover)
    assert np.isnan(first.observation.variable_features[:, VARIABLE.incumbent_value]).all()
    variables = last.observation.variable_features
    covered = dense(last.observation.edge_features) @ variables[:, VARIABLE.incumbent_value]
    assert np.all(covered <= last.observation.row_features[:, ROW.bias] + 1e-9)


def test_names_follow_the_variables_through_presolving_and_shuffling(with_cuts):
    costs = {each.name: each.getObj() for each in with_cuts.as_pyscipopt().getVars()}
    env = Branching([NodeBipartite(), Khalil2016(pseudo_candidates=True), VariableNames()])
    graph, khalil, names = env.reset(with_cuts).observation
    assert graph.variable_names == khalil.variable_names == names
    assert list(names) != [name for name in costs if name in names]
    assert khalil.features[:, Khalil2016Obs.Features.obj_coef].tolist() == [costs[n] for n in names]


def test_khalils_history_is_scips_at_deep_nodes(cover):
    env, columns, cutoffs = Branching(Khalil2016()), Khalil2016Obs.Features, []

    def choose(now):
        solver, features = env.model.as_pyscipopt(), now.observation.features
        assert np.flatnonzero(~np.isnan(features).any(axis=1)).tolist() == sorted(now.action_set)
        for index, variable in zip(now.action_set, solver.getLPBranchCands()[0], strict=True):
            up = (1 - variable.getLPSol() % 1) * solver.getVarPseudocost(variable, 1)
            assert features[index, columns.pseudocost_up] == pytest.approx(up)
        cutoffs.append(np.nansum(features[:, [columns.n_cutoff_up, columns.n_cutoff_down]]))
        return now.action_set[0]

    play(env, cover, choose)
    assert cutoffs[0] == 0 < max(cutoffs)


@pytest.mark.parametrize("pseudo", [False, True])
def test_the_expert_leaves_the_search_untouched(pseudo, with_cuts):
    def search(expert):
        env = Branching([NodeBipartite(), expert], [LpIterations(), NNodes()])
        return [
            (each.reward, each.done or each.observation[0].variable_features.tobytes())
            for each in play(env, with_cuts)
        ]

    assert search(StrongBranchingScores(pseudo)) == search(None)


def test_the_experts_scores_are_scips_own_at_deep_nodes(cover):
    env, cutoffs = Branching(StrongBranchingScores()), set()

    def choose(now):
        solver = env.model.as_pyscipopt()
        value, expected = solver.getLPObjVal(), []
        solver.startStrongbranch()
        for variable in solver.getLPBranchCands()[0]:
            children = solver.getVarStrongbranch(variable, 2**31 - 1, idempotent=True)[:2]
            gains = [max(child - value, 0) for child in children]
            expected.append(solver.getBranchScoreMultiple(variable, gains))
        solver.endStrongbranch()
        np.testing.assert_allclose(now.observation[now.action_set], expected, 1e-5, 1e-9)
        cutoffs.add(env.model.primal_bound)
        return now.action_set[0]

    play(env, cover, choose)
    assert len(cutoffs) > 1


@pytest.mark.parametrize(
    ("function", "fix"),
    [
        (StrongBranchingScores(), "pseudo_candidates=True"),
        (Khalil2016(), "pseudo_candidates=True"),
        (Pseudocosts(), "nanargmax"),
    ],
)
def test_scores_that_leave_part_of_the_action_set_nan_warn(function, fix, cover):
    with pytest.warns(RuntimeWarning, match=fix):
        Branching(function, pseudo_candidates=True).reset(cover)
    with warnings.catch_warnings(action="error"):
        Branching(function).reset(cover)


def test_the_best_action_passes_over_nan(cover):
    scores, action_set, *_ = Branching(StrongBranchingScores()).reset(cover)
    assert np.isnan(scores[scores.argmax()])
    assert best_action(scores) == best_action(scores, action_set) == np.nanargmax(scores)
    assert best_action([np.nan, 9, np.nan, -1], [0, 3]) == 3
    assert best_action([np.nan] * 3, [2, 1]) == 2
    with pytest.raises(ValueError, match="one score for each index"):
        best_action(scores[action_set], action_set)


def test_observations_pickle(cover):
    static = [function.extract(cover, False) for function in (MilpBipartite(), Hutter2011())]
    for record in static + Branching([NodeBipartite(), Khalil2016()]).reset(cover).observation:
        twin = pickle.loads(pickle.dumps(record))
        assert repr(twin) == repr(record)
        assert twin.variable_names == record.variable_names


def test_the_columns_have_ecoles_names_and_numbers():
    assert [len(each) for each in (VARIABLE, ROW)] == [19, 5]
    assert (Khalil2016Obs.n_static_features, Khalil2016Obs.n_dynamic_features) == (18, 54)
    assert Khalil2016Obs.Features.active_coef_weight4_max == 71
    assert Hutter2011Obs.Features.ratio_continuous_vars == 32


def test_a_presolved_problem_is_written_over_its_active_variables(tmp_path):
    (path := tmp_path / "linked.lp").write_text(
        "Maximize\n 5 a + 4 b + 3 c + 2 d\nSubject To\n a + b = 9\n 2 a + 3 c + 5 d <= 22\n"
        " 7 b + 2 c + 3 d <= 40\nBounds\n a <= 9\n b <= 9\nGenerals\n a b c d\nEnd\n"
    )
    model = Model.from_file(path)
    before = Hutter2011().extract(model, False).features
    model.presolve()
    graph, after = MilpBipartite().extract(model, False), Hutter2011().extract(model, False)
    assert len(graph.variable_names) == graph.edge_features.shape[1] == 3
    model.solve()
    lp_value = Hutter2011Obs.Features.lp_objective_value
    assert model.primal_bound - 1e-6 <= after.features[lp_value] <= before[lp_value] + 1e-6


def test_a_constraint_that_is_not_linear_is_refused(knapsack):
    model = Model.from_file(knapsack)
    first, second, *_ = model.as_pyscipopt().getVars()
    model.as_pyscipopt().addCons(first * second <= 0, name="either")
    with pytest.raises(ScipError, match="'either' is not linear"):
        MilpBipartite().extract(model, False)
    env = milp.environment.Branching()
    play(env, bare(model))
    assert env.model.is_solved
