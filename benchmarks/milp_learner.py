"""Times the learned branching rule beside SCIP's own, on set covers that it has never seen.

python benchmarks/milp_learner.py agent [--rows 1000] [--instances 50] [--settings defaults]

Each instance is solved by each rule in turn, with the same seeds. SCIP's rules run without any
Python. The times are CPU seconds of the whole solve, with observations and inference.
"""

import argparse
import runpy
import time
from pathlib import Path

import numpy as np

from tiltyard.worlds import milp
from tiltyard.worlds.milp.options import Options
from tiltyard.worlds.milp.views import Viewer
from timing import row

GASSE = {"separating/maxrounds": 0, "presolving/maxrestarts": 0}
SETTINGS = {"gasse": GASSE, "defaults": {}, "no-cuts": GASSE | {"separating/maxroundsroot": 0}}
SCIPS_RULES = {"default": {}, "pscost": {"branching/pscost/priority": 10**6}}
FIRST_SEED = 1_000_000


def solve(policy, rule, problem, seed, parameters):
    """Return the seconds, the nodes and the optimum."""
    kind = milp.environment.Branching if rule == "learned" else milp.environment.Configuring
    env, viewer = kind(None, scip_params=parameters | SCIPS_RULES.get(rule, {})), Viewer(Options())
    env.seed(seed)
    began = time.process_time()
    _, action_set, _, done, _ = env.reset(problem)
    while not done:
        action = {}
        if rule == "learned":
            seen = viewer.of_node(env.model, action_set, None)
            action = policy.act(seen | {"progress": viewer.progress(env.model)})
        _, action_set, _, done, _ = env.step(action)
    seconds = time.process_time() - began
    return seconds, env.model.progress.counts().nodes, env.model.primal_bound


def shifted_geometric_mean(values, shift, axis=None):
    return np.exp(np.log(values + shift).mean(axis)) - shift


def report(results):
    seconds, nodes = (
        {rule: np.array(each)[:, k] for rule, each in results.items()} for k in (0, 1)
    )
    count = len(seconds["default"])
    draws = np.random.default_rng(0).integers(count, size=(2000, count))
    for rule in results:
        mean, default = (shifted_geometric_mean(seconds[each], 1) for each in (rule, "default"))
        ratios = np.divide(
            *(shifted_geometric_mean(seconds[r][draws], 1, 1) for r in (rule, "default"))
        )
        low, high = np.quantile(ratios, (0.025, 0.975))
        note = (
            f"{low:.2f} to {high:.2f}; {mean:.2f} s, "
            f"{shifted_geometric_mean(nodes[rule], 10):,.0f} nodes, faster on "
            f"{np.sum(seconds[rule] < seconds['default'])} of {count}"
        )
        row(f"`{rule}`, against the default rule's time", mean / default, note)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", type=Path, help="a folder that examples/milp/train.py wrote")
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--instances", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--settings", choices=SETTINGS, default="gasse")
    parser.add_argument("--pscost", action="store_true", help="time SCIP's pseudocost rule too")
    arguments = parser.parse_args()
    source = runpy.run_path(str(arguments.agent / "policy.py"))
    policy = source["Policy"](None, None, arguments.agent / source["WEIGHTS"])
    results = {rule: [] for rule in ("default", "learned", *["pscost"] * arguments.pscost)}
    small = next(milp.instance.SetCoverGenerator(300, 400, rng=milp.RandomGenerator(0)))
    solve(policy, "learned", small, 0, SETTINGS["no-cuts"])  # Loads the kernels.
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.instances):
        instances = milp.instance.SetCoverGenerator(arguments.rows, rng=milp.RandomGenerator(seed))
        problem = next(instances)
        for rule in list(results)[:: 1 if seed % 2 else -1]:
            results[rule].append(solve(policy, rule, problem, seed, SETTINGS[arguments.settings]))
        latest = {rule: each[-1] for rule, each in results.items()}
        assert len({round(optimum) for *_, optimum in latest.values()}) == 1, latest
        print(seed, *(f"{r}: {s:.2f} s, {n} nodes;" for r, (s, n, _) in latest.items()), flush=True)
    report(results)


if __name__ == "__main__":
    main()
