"""The solver's rewards. `tests/reward` has their algebra."""

import pickle
import time
from itertools import pairwise

import numpy as np
import pytest

from milp_problems import bare, play
from tiltyard import InputError
from tiltyard import reward as algebra
from tiltyard.worlds.milp import Default, reward
from tiltyard.worlds.milp.environment import Branching, Configuring
from tiltyard.worlds.milp.observation import StrongBranchingScores
from tiltyard.worlds.milp.reward import (
    DualIntegral,
    IsDone,
    LpIterations,
    NNodes,
    PrimalDualIntegral,
    PrimalIntegral,
    SolvingTime,
    StrongBranchingIterations,
    Work,
)
from tiltyard.worlds.milp.scip import Model


def rewards(function, model, **options):
    return np.array([each.reward for each in play(Branching(None, function), model, **options)])


def test_the_offset_and_the_steps_add_up_to_scips_counts(cover):
    env = Branching(None, [LpIterations(), NNodes(), StrongBranchingIterations(), Work()])
    paid = np.array([each.reward for each in play(env, cover, lambda _: Default)])
    solver = env.model.as_pyscipopt()
    counts = [solver.getNLPIterations(), solver.getNNodes(), solver.getNStrongbranchLPIterations()]
    assert paid.sum(axis=0).tolist() == [*counts, sum(counts)]
    assert min(counts) > 0
    assert paid[0, 1] == 1


def test_nodes_count_across_restarts(cover):
    env = Branching(None, NNodes(), scip_params={"presolving/maxrestarts": 1})

    def restart_once(now):
        solver = env.model.as_pyscipopt()
        if solver.getNTotalNodes() == 3:
            solver.restartSolve()
        return now.action_set[0]

    total = sum(each.reward for each in play(env, cover, restart_once))
    assert total == env.model.as_pyscipopt().getNNodes() + 3


def test_the_experts_iterations_are_work_but_no_lp_iterations(cover):
    functions = [LpIterations(), StrongBranchingIterations(), Work(), NNodes()]
    transitions = play(Branching(StrongBranchingScores(), functions), cover)
    iterations, strong, work, nodes = np.sum([each.reward for each in transitions], axis=0)
    assert iterations == rewards(LpIterations(), cover).sum()
    assert strong == work - iterations - nodes > 0


@pytest.mark.parametrize("make", [LpIterations, lambda: PrimalDualIntegral(over="work")])
def test_an_object_used_twice_is_extracted_once(make, cover):
    once, shared = rewards(make(), cover), make()
    assert once.any()
    assert rewards(shared + shared, cover).tolist() == (2 * once).tolist()
    transitions = play(Branching(None, [shared, -shared], {"again": shared}), cover)
    assert [each.reward for each in transitions] == [[value, -value] for value in once]
    assert [each.info["again"] for each in transitions] == once.tolist()


def test_arithmetic_covers_the_offset_and_starts_afresh(cover):
    nodes = rewards(NNodes(), cover)
    env = Branching(None, (NNodes() + 0.5).cumsum().named("total"))
    for _ in range(2):
        transitions = play(env, cover)
        assert [each.reward for each in transitions] == (nodes + 0.5).cumsum().tolist()
        assert transitions[-1].info == {"total": transitions[-1].reward}
    assert rewards("-NNodes() ** 2", cover).tolist() == (-(nodes**2)).tolist()
    with pytest.raises(ZeroDivisionError):
        Branching(None, 1 / IsDone()).reset(cover)


def test_rewards_print_as_written_and_pickle():
    text = "-LpIterations() + 2 * SolvingTime(wall=True) - DualIntegral(over='nodes').cumsum()"
    function = eval(text, vars(reward))
    assert repr(function) == repr(pickle.loads(pickle.dumps(function))) == text
    assert repr(algebra.parse(text, "milp")) == text


def test_wall_time_includes_the_agents_waiting_and_cpu_time_does_not(knapsack):
    env = Configuring(None, [SolvingTime(wall=True), SolvingTime()])
    env.reset(knapsack)
    time.sleep(0.2)
    wall, cpu = env.step({}).reward
    assert 0 < cpu < wall - 0.1


class Bounds:
    def before_reset(self, model):
        pass

    def extract(self, model, done):
        return model.primal_bound, model.dual_bound


@pytest.mark.parametrize("maximize", [False, True])
def test_integrals_lie_between_those_of_the_bounds_at_both_ends_of_each_step(
    maximize, cover, knapsack
):
    model = bare(Model.from_file(knapsack)) if maximize else cover
    sign, optimum, first_primal, first_dual = (-1, 43.25, 10, 60) if maximize else (1, 17, 30, 5)
    functions = [
        LpIterations(),
        PrimalIntegral(False, lambda _: (optimum, first_primal), over="lp_iterations"),
        DualIntegral(False, lambda _: (optimum, first_dual), over="lp_iterations"),
        PrimalDualIntegral(False, lambda _: (first_primal, first_dual), over="lp_iterations"),
    ]
    transitions = play(Branching(None, functions, Bounds()), model)
    assert len(transitions) > 3
    distances = [
        (min(sign * (primal - optimum), sign * (first_primal - optimum)), sign * (optimum - dual))
        for primal, dual in [(first_primal, first_dual), *(each.info for each in transitions)]
    ]
    # Until the first LP is solved, the given bounds hold.
    assert transitions[0].reward[3] == pytest.approx(transitions[0].reward[0] * sum(distances[0]))
    for now, (before, after) in zip(transitions[1:], pairwise(distances[1:]), strict=True):
        iterations, primal, dual, both = now.reward
        assert both == pytest.approx(primal + dual)
        assert iterations * after[0] - 1e-6 <= primal <= iterations * before[0] + 1e-6
        assert iterations * after[1] - 1e-6 <= dual <= iterations * distances[1][1] + 1e-6


def test_an_integral_over_time_runs_while_the_agent_thinks(cover):
    cover.as_pyscipopt().setObjlimit(40)
    env = Configuring(None, [SolvingTime(wall=True), PrimalIntegral(wall=True)])
    before = env.reset(cover).reward
    time.sleep(0.05)
    seconds, integral = np.add(before, env.step({"limits/nodes": 0}).reward)
    assert 40 * 0.05 <= integral < 40 * (seconds + 1)


def test_integrals_over_work_repeat_exactly_and_change_no_search(cover):
    functions = [LpIterations(), DualIntegral(bound_function=lambda _: (17, 0), over="nodes")]
    paid = rewards(functions, cover)
    assert paid.tolist() == rewards(functions, cover).tolist()
    assert paid[:, 0].tolist() == rewards(LpIterations(), cover).tolist()
    assert paid[:, 1].sum() > 0


def test_wrong_arguments_of_integrals(cover):
    with pytest.raises(InputError, match="Did you mean 'nodes'"):
        DualIntegral(over="node")
    with pytest.raises(InputError, match="not two numbers"):
        Branching(None, DualIntegral(bound_function=lambda _: 3)).reset(cover)
