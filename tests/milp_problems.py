"""What the tests of the MILP world share."""

from tiltyard.worlds import milp

KNAPSACK = """\\ Its optimum is 43.25, with a, d, f and half of y.
Maximize
 value: 16 a + 22 b + 12 c + 8 d + 11 e + 19 f + 3 g + 0.5 y
Subject To
 weight: 5 a + 7 b + 4 c + 3 d + 4 e + 6 f + 2 g + y <= 14.5
 volume: 4 a + 2 b + 5 c + 3 d + 6 e + 5 f + g <= 13
Bounds
 g <= 3
 y <= 1
Binaries
 a b c d e f
Generals
 g
End
"""


def bare(model):
    """Leave all the work to branching."""
    model.disable_presolve()
    model.disable_cuts()
    model.set_params({key: -1 for key in model.get_params() if _is_heuristic(key)})
    return model


def _is_heuristic(key):
    return key.startswith("heuristics/") and key.endswith("/freq")


def play(env, instance, choose=lambda transition: transition.action_set[0], seed=0):
    """Return all the transitions of an episode."""
    env.seed(seed)
    transitions = [env.reset(instance)]
    while not transitions[-1].done:
        transitions.append(env.step(choose(transitions[-1])))
    return transitions


def small_cover(seed=3):
    rng = milp.RandomGenerator(seed)
    return milp.instance.SetCoverGenerator.generate_instance(80, 60, 0.12, 3, rng)


def small_auction():
    """Return a maximum with a constant, some rounds of cuts, an early incumbent and a tree."""
    rng = milp.RandomGenerator(3)
    model = bare(next(milp.instance.CombinatorialAuctionGenerator(30, 90, rng=rng)))
    model.as_pyscipopt().addObjoffset(1000)
    model.set_params({"separating/gomory/freq": 0, "separating/zerohalf/freq": 0})
    model.set_params({"separating/maxroundsroot": 3, "separating/maxcutsroot": 4})
    model.set_params({"branching/pscost/priority": 10**6, "heuristics/simplerounding/freq": 1})
    return model
