"""Ecole's environments, dynamics and seeding."""

import copy
import pickle

import numpy as np
import pytest

from milp_problems import bare, play
from tiltyard import ActionError, InputError
from tiltyard.worlds import milp as ecole
from tiltyard.worlds.milp import data, observation
from tiltyard.worlds.milp.environment import Branching, Configuring, Environment, PrimalSearch
from tiltyard.worlds.milp.reward import IsDone, LpIterations, NNodes
from tiltyard.worlds.milp.scip import Model, ScipError, Stage

SEEDS = [f"randomization/{name}" for name in ("permutationseed", "randomseedshift", "lpseed")]


def trace(transitions):
    return [(each.reward, None if each.done else each.action_set.tolist()) for each in transitions]


def test_configuring_solves_in_its_one_step(knapsack):
    env = ecole.environment.Configuring(reward_function=-ecole.reward.LpIterations())
    first = env.reset(str(knapsack))
    assert first == (None, None, 0, False, {})
    assert str(first.reward) == "-0.0"
    assert env.model.stage is Stage.Problem
    last = env.step({"presolving/maxrounds": 0})
    assert last == (None, None, -env.model.as_pyscipopt().getNLPIterations(), True, {})
    assert last.reward < 0
    assert env.model.get_param("presolving/maxrounds") == 0
    assert env.model.primal_bound == env.model.dual_bound == pytest.approx(43.25)


@pytest.mark.parametrize("action", [{"limits/nodez": 1}, {"limits/nodes": 1.5}, 3, None])
def test_refused_parameters_leave_the_episode_running(action, knapsack):
    env = Configuring()
    env.reset(knapsack)
    with pytest.raises(ScipError):
        env.step(action)
    assert env.step({}).done


def test_branching_offers_the_fractional_variables_and_branches_on_the_one_given(cover):
    env = Branching()
    seen, action_set, *_ = env.reset(cover)
    solver = env.model.as_pyscipopt()
    assert (action_set.dtype, action_set.ndim) == (np.uint64, 1)
    names = [f"t_{seen.variable_names[index]}" for index in action_set]
    assert names == [variable.name for variable in solver.getLPBranchCands()[0]]
    env.step(action_set[-1])
    (variable,), _, _ = solver.getCurrentNode().getParentBranchings()
    assert variable.name == names[-1]


@pytest.mark.parametrize("pseudo", [False, True])
@pytest.mark.parametrize("choose", [lambda _: ecole.Default, lambda now: now.action_set[-1]])
def test_any_branching_reaches_the_optimum(choose, pseudo, cover):
    env = Branching(pseudo_candidates=pseudo)
    *_, last = transitions = play(env, cover, choose)
    assert [each.reward for each in transitions] == [0] * (len(transitions) - 1) + [1]
    assert (last.observation, last.action_set) == (None, None)
    assert env.model.is_solved
    assert env.model.primal_bound == pytest.approx(17)
    assert cover.stage is Stage.Problem


def test_pseudo_candidates_are_all_unfixed_integers(cover):
    env = Branching(pseudo_candidates=True)
    action_set = env.reset(cover).action_set
    variables = env.model.as_pyscipopt().getVars(transformed=True)
    unfixed = [j for j, each in enumerate(variables) if each.getLbLocal() < each.getUbLocal()]
    assert sorted(action_set) == unfixed


def test_a_refused_branching_changes_nothing(cover):
    expected = trace(play(Branching(reward_function=LpIterations()), cover))
    env = Branching(reward_function=LpIterations())

    def choose(now):
        outside = min(set(range(60)) - set(now.action_set.tolist()))
        for action in (outside, 60, 2**70):
            with pytest.raises(ValueError, match="not in the action set"):
                env.step(action)
        for action in (-1, 1.0, "0", None, True, [0]):
            with pytest.raises(TypeError, match="must be an index"):
                env.step(action)
        return now.action_set[0]

    assert trace(play(env, cover, choose)) == expected


def test_stepping_needs_a_running_episode(cover):
    env = Branching()
    with pytest.raises(ecole.MarkovError):
        env.step(0)
    play(env, cover)
    with pytest.raises(ecole.MarkovError):
        env.step(0)
    env.reset(cover)
    with pytest.raises(ScipError, match=r"nowhere\.lp"):
        env.reset("nowhere.lp")
    with pytest.raises(ecole.MarkovError):
        env.step(0)


def test_reset_can_be_terminal(knapsack):
    assert Branching().reset(knapsack) == (None, None, 1, True, {})


def test_a_limit_ends_the_episode_unsolved(cover):
    env = Branching(reward_function=NNodes(), scip_params={"limits/totalnodes": 3})
    assert sum(each.reward for each in play(env, cover)) == 3
    assert not env.model.is_solved
    assert env.model.dual_bound < 17


def test_primal_search_hands_feasible_solutions_to_scip(cover):
    env = PrimalSearch(trials_per_node=-1)
    before, action_set, *_ = env.reset(cover)
    for values in (0, 0.5, 2):
        env.step((action_set, np.full(len(action_set), values)))
        assert env.model.primal_bound == 1e20
    after = env.step((action_set, np.ones(len(action_set))))
    variables = env.model.as_pyscipopt().getVars()
    assert env.model.primal_bound == sum(variable.getObj() for variable in variables)
    assert sorted(after.action_set) == sorted(action_set)
    assert env.model.as_pyscipopt().getNNodes() == 1
    solutions = (each.variable_features[:, 8] for each in (before, after.observation))
    np.testing.assert_allclose(*solutions, atol=1e-9)


def test_the_lp_completes_a_partial_solution(knapsack):
    env = PrimalSearch(trials_per_node=2)
    seen = env.reset(bare(Model.from_file(knapsack))).observation
    chosen = {name: name in "adf" for name in "abcdefg"}
    env.step(([seen.variable_names.index(name) for name in chosen], list(chosen.values())))
    assert env.model.primal_bound == pytest.approx(43.25)


@pytest.mark.parametrize(
    ("options", "depths"),
    [
        ({"depth_stop": 0, "trials_per_node": 3}, {0}),
        ({"depth_start": 1, "depth_stop": 2}, {1, 2}),
        ({"depth_freq": 2, "depth_stop": 3}, {0, 2}),
        ({"trials_per_node": 0}, set()),
    ],
)
def test_where_primal_search_pauses(options, depths, cover):
    cover.set_param("branching/leastinf/priority", 10**6)
    env, nodes = PrimalSearch(**options), []

    def choose(_):
        node = env.model.as_pyscipopt().getCurrentNode()
        nodes.append((node.getNumber(), node.getDepth()))
        return [], []

    play(env, cover, choose)
    assert {depth for _, depth in nodes} == depths
    assert all(nodes.count(node) == options.get("trials_per_node", 1) for node in nodes)
    assert env.model.primal_bound == pytest.approx(17)


def test_unlimited_trials_end_at_a_limit(cover):
    env = PrimalSearch(trials_per_node=-1, scip_params={"limits/solutions": 1})
    action_set = env.reset(cover).action_set
    assert not env.step(([], [])).done
    assert env.step((action_set, np.ones(len(action_set)))).done


@pytest.mark.parametrize(
    "action", [([0, 1], [1]), ([60], [1]), ([-1], [1]), ([0.5], [1]), ([0], [np.nan]), 3, ([0],)]
)
def test_a_refused_trial_leaves_the_episode_running(action, cover):
    env = PrimalSearch()
    env.reset(cover)
    with pytest.raises(ActionError):
        env.step(action)
    assert not env.step(([], [])).done


def test_too_few_trials_are_refused():
    with pytest.raises(ValueError, match="trials_per_node is -2"):
        PrimalSearch(trials_per_node=-2)


class Spy:
    def __init__(self, name, calls):
        self.name, self.calls = name, calls

    def before_reset(self, model):
        self.calls.append(f"prepare {self.name}")

    def extract(self, model, done):
        self.calls.append(self.name)
        return 1.0


def test_custom_dynamics_and_the_order_of_calls(knapsack):
    calls = []

    class Dynamics(ecole.dynamics.ConfiguringDynamics):
        def __init__(self, nodes):
            self.nodes = nodes

        def reset_dynamics(self, model, note):
            calls.append(note)
            return False, "anything"

        def step_dynamics(self, model, action, *, note):
            calls.append(note)
            return super().step_dynamics(model, {action: self.nodes})

    class Custom(Environment):
        __Dynamics__ = Dynamics

    env = Custom(*(Spy(name, calls) for name in ("observation", "reward", "info")), nodes=7)
    assert env.reset(knapsack, "reset").action_set == "anything"
    env.step("limits/nodes", note="step")
    assert calls == [
        *("prepare reward", "prepare observation", "prepare info"),
        *("reset", "reward", "observation", "info"),
        *("step", "reward", "info"),
    ]
    assert env.model.get_param("limits/nodes") == 7


def test_functions_nest(cover):
    timed = data.TimedFunction(observation.NodeBipartite(), wall=True)
    env = Branching(
        {"both": (ecole.Default, None), "number": 3},
        [IsDone(), {"nodes": NNodes()}],
        {"seconds": timed, "default": ecole.Default},
    )
    seen, _, paid, _, info = env.reset(cover)
    assert isinstance(seen["both"][0], observation.NodeBipartiteObs)
    assert seen == {"both": [seen["both"][0], None], "number": 3}
    assert paid == [0, {"nodes": 1}]
    assert info["seconds"] > 0
    assert info["default"] == {}


@pytest.mark.parametrize(
    ("function", "message"),
    [(observation.Pseudocosts, r"Call it: Pseudocosts\(\)"), ({1: None}, "is not a data function")],
)
def test_what_is_no_function_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        Branching(function)


def test_the_generator_is_the_standard_mersenne_twister():
    rng = ecole.RandomGenerator()
    rng.discard(9999)
    for twin in (copy.copy(rng), copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))):
        assert twin == rng
        assert twin() == 4123659995  # The C++ standard's check value.
        assert twin != rng


def test_a_seed_fixes_all_later_episodes(cover):
    def two_episodes(seed):
        env = Branching(reward_function=LpIterations())
        first = trace(play(env, cover, seed=seed))
        return first, env.reset(cover).action_set.tolist()

    first, second = two_episodes(1)
    assert two_episodes(1) == (first, second) != two_episodes(2)
    assert first[0][1] != second


def test_a_seed_gives_scip_the_seeds_that_ecole_gives_it(knapsack):
    env = Configuring()
    env.seed(42)
    env.reset(knapsack)
    assert [env.model.get_param(name) for name in SEEDS] == [804318771, 1710563033, 2041643438]
    assert env.model.get_param("randomization/permutevars") is True


def test_given_seeds_win_over_drawn_ones(knapsack):
    env = Configuring(scip_params={SEEDS[2]: 5, "randomization/permutevars": False})
    env.reset(knapsack)
    assert env.model.get_param(SEEDS[2]) == 5
    assert env.model.get_param("randomization/permutevars") is False


def test_the_global_seed_fixes_what_is_made_after_it(monkeypatch):
    monkeypatch.setattr(ecole.randomness, "_global_seed", None)
    assert Branching().rng != Branching().rng
    made = []
    for _ in range(2):
        ecole.seed(3)
        made.append([Branching().rng, ecole.instance.SetCoverGenerator().rng])
    assert made[0] == made[1]
    assert made[0][0] != made[0][1]


def test_a_file_and_its_model_are_searched_alike(cover, tmp_path):
    cover.write_problem(path := tmp_path / "cover.mps")
    env = Branching(None, LpIterations(), scip_params=cover.get_params())
    from_file = trace(play(env, path))
    assert len(from_file) > 1
    assert trace(play(env, Model.from_file(path))) == from_file


def test_an_environment_pickles_in_mid_episode_as_its_settings_and_seed(cover):
    functions = observation.NodeBipartite(cache=True), observation.Khalil2016()
    env = Branching(functions, -LpIterations().cumsum() + ecole.reward.DualIntegral(over="nodes"))
    env.reset(cover)
    twin = pickle.loads(pickle.dumps(env))
    assert twin.model is None
    assert twin.rng == env.rng
    assert trace(play(twin, cover)) == trace(play(env, cover))


def test_the_text_default_is_the_default(cover):
    default = ecole.observation.Nothing()
    assert ecole.data.parse("Default", default) is default
    env = ecole.environment.Branching("Default", "Default", {"nested": ["Default"]})
    graph, _, reward, _, info = env.reset(cover)
    assert (len(graph.variable_features), reward, info) == (60, 0, {"nested": [{}]})
