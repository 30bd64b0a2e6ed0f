"""Choosing nodes, cuts and neighbourhoods. Lifetimes and tracks are tested with the others."""

import pickle

import numpy as np
import pytest

from milp_problems import play, small_auction, small_cover
from tiltyard import ActionError
from tiltyard.worlds.milp import Default, observation, reward
from tiltyard.worlds.milp.environment import (
    Configuring,
    CutSelection,
    NeighborhoodSearch,
    NodeSelection,
)

NODE, CUT, VARIABLE = (
    each.Features
    for each in (observation.OpenNodesObs, observation.CandidateCutsObs, observation.IncumbentObs)
)
EVERYTHING = (
    *(observation.OpenNodes(), observation.CandidateCuts(), observation.Incumbent()),
    observation.NodeBipartite(),
)
TOTALS = reward.NNodes().cumsum(), reward.LpIterations().cumsum()


@pytest.fixture(scope="module")
def auction():
    return small_auction()


@pytest.fixture(scope="module")
def by_itself(auction):
    """The totals and the optimum of SCIP without any pause."""
    env = Configuring(reward_function=TOTALS)
    return play(env, auction, lambda _: {})[-1].reward, pytest.approx(env.model.primal_bound)


def at_random(kind):
    random = np.random.default_rng(0)
    if kind is NodeSelection:
        return lambda now: random.choice(now.action_set)
    return lambda now: random.permutation(now.action_set)[: len(now.action_set) // 2]


@pytest.mark.parametrize("kind", [NodeSelection, CutSelection, NeighborhoodSearch])
def test_default_is_scips_own_search_however_much_is_observed(kind, auction, by_itself):
    transitions = play(kind(EVERYTHING, TOTALS), auction, lambda _: Default)
    assert len(transitions) > 3
    assert transitions[-1].reward == by_itself[0]
    for record in filter(None, transitions[1].observation[:3]):
        np.testing.assert_equal(pickle.loads(pickle.dumps(record)).features, record.features)


@pytest.mark.parametrize("kind", [NodeSelection, CutSelection, NeighborhoodSearch])
def test_any_choices_reach_the_optimum_and_repeat_exactly(kind, auction, by_itself):
    envs = kind(reward_function=TOTALS), kind(None, TOTALS)
    watched, unwatched = ([t.reward for t in play(env, auction, at_random(kind))] for env in envs)
    assert watched == unwatched
    assert watched[-1] != by_itself[0]
    assert envs[0].model.is_solved
    assert envs[0].model.primal_bound == by_itself[1]


def test_the_chosen_node_comes_next_and_its_features_are_scips(auction):
    env, chosen, solved = NodeSelection(), [], []

    def choose(now):
        solver, features = env.model.as_pyscipopt(), now.observation.features
        leaves, children, siblings = solver.getOpenNodes()
        nodes = sorted([*leaves, *children, *siblings], key=lambda node: node.getNumber())
        assert now.action_set.tolist() == list(range(len(nodes)))
        for node, row in zip(nodes, features, strict=True):
            known = node.getNumber(), node.getDepth(), node.getLowerbound(), node.getEstimate()
            assert (*row[:4], *row[6:8]) == (*known, node in children, node in siblings)
            (variable,), _, (side,) = node.getParentBranchings()
            name = env.model.variable_names[int(row[NODE.branching_variable])]
            assert (f"t_{name}", row[NODE.is_up_branch]) == (variable.name, side == 0)
        assert features[:, NODE.relative_bound].min() >= 0
        solved.append(solver.getCurrentNode().getNumber())
        chosen.append(features[0, NODE.number])
        return 0

    play(env, auction, choose)
    assert len(chosen) > 5
    assert solved[1:6] == chosen[:5]


def dense(edges):
    matrix = np.zeros(edges.shape)
    matrix[tuple(edges.indices)] = edges.values
    return matrix


def test_the_first_cuts_of_the_action_enter_the_lp():
    functions = observation.CandidateCuts(), observation.NodeBipartite()
    env = CutSelection(functions, scip_params={"separating/maxcutsroot": 4})
    env.seed(0)
    (cuts, before), action_set, *_ = env.reset(small_cover())
    matrix, variables = dense(cuts.edge_features), before.variable_features
    violations = matrix @ variables[:, before.VariableFeatures.solution_value]
    violations -= cuts.features[:, CUT.bias]
    assert violations.min() > 0
    np.testing.assert_allclose(cuts.features[:, CUT.efficacy], violations)
    parallelism = abs(matrix @ variables[:, before.VariableFeatures.objective])
    np.testing.assert_allclose(cuts.features[:, CUT.objective_parallelism], parallelism)
    np.testing.assert_allclose(cuts.features[:, CUT.support], (matrix != 0).mean(axis=1))
    assert np.all(cuts.features[:, CUT.directed_cutoff_distance] >= violations - 1e-6)
    assert cuts.max_selected == 4 < len(action_set)
    action = [action_set[-1], *action_set[::-1]]
    after = env.step(action).observation[1]
    added = dense(after.edge_features)[len(before.row_features) :]
    np.testing.assert_allclose(added, matrix[::-1][:4], atol=1e-9)


def test_without_any_cut_the_root_keeps_its_bound(auction):
    def root_bound(choose):
        env = CutSelection(scip_params={"limits/nodes": 1})
        first = play(env, auction, choose)[0]
        assert not first.done
        return env.model.dual_bound

    assert root_bound(lambda _: []) > root_bound(lambda now: now.action_set) + 1


def test_a_neighbourhood_changes_only_what_is_freed_and_its_work_counts(auction, by_itself):
    env = NeighborhoodSearch(reward_function=TOTALS, trials_per_node=-1, max_nodes=-1)
    env.seed(0)
    first, bound = env.reset(auction), env.model.primal_bound
    assert env.step([]).reward == first.reward
    assert env.model.primal_bound == bound
    features = first.observation.features
    freed = first.action_set[features[first.action_set, VARIABLE.distance] > 1e-6]
    second = env.step(set(freed.tolist()))
    changes = (second.observation.features - features)[:, VARIABLE.incumbent_value]
    assert set() < set(np.flatnonzero(changes.round())) <= set(freed)
    assert env.model.primal_bound > bound
    assert second.reward[1] > first.reward[1]
    env.step(second.action_set)
    assert env.model.primal_bound == by_itself[1]
    assert env.model.as_pyscipopt().getNNodes() == 1


def test_neighbourhoods_wait_for_an_incumbent_and_keep_to_their_nodes(auction):
    env = NeighborhoodSearch(reward_function=reward.NNodes(), trials_per_node=2, max_nodes=2)
    env.scip_params = {"heuristics/simplerounding/freq": -1}
    env.seed(0)
    first = env.reset(auction)
    assert first.reward > 1
    assert not np.isnan(first.observation.features[:, VARIABLE.incumbent_value]).any()
    assert 1 <= env.step(first.action_set).reward <= 2


@pytest.mark.parametrize(
    ("kind", "refusals"),
    [
        (NodeSelection, {"node 2 is not in": 2, "must be an index": [0]}),
        (CutSelection, {"cut 999 is not in": [0, 999], "list of indices": 0, "mask": [True]}),
        (NeighborhoodSearch, {"variable -1 is not in": [-1], "list of": [[0], [1, 2]]}),
    ],
)
def test_a_wrong_action_leaves_the_episode_as_it_was(kind, refusals, auction, by_itself):
    env = kind(None, TOTALS)
    env.seed(0)
    now = env.reset(auction)
    for message, action in refusals.items():
        with pytest.raises(ActionError, match=message):
            env.step(action)
    while not now.done:
        now = env.step("Default")
    assert now.reward == by_itself[0]
