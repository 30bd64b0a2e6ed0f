"""Times the MILP world beside Ecole, on set cover with 500 rows and 1,000 columns.

Each library runs this same file in a process of its own. A job yields seconds and units of work in
small pieces, and the two take turns, so that a machine's changing mood affects both alike.
"""

import importlib
import json
import mmap
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from time import perf_counter

import numpy as np

from timing import row

OURS, PEER = "tiltyard.worlds.milp", "ecole"
INSTANCES = 8
NO_CUTS = {"separating/maxrounds": 0, "separating/maxroundsroot": 0, "presolving/maxrestarts": 0}
GENERATORS = {
    "SetCoverGenerator": {},
    "CombinatorialAuctionGenerator": {},
    # Ecole's build crashes on the default, which has as many customers as facilities.
    "CapacitatedFacilityLocationGenerator": {"n_customers": 100, "n_facilities": 99},
    "IndependentSetGenerator": {},
}


def generation(library, name, seed):
    generator = getattr(library.instance, name)(**GENERATORS[name])
    generator.seed(seed)
    for _ in range(10):
        began = perf_counter()
        next(generator)
        yield perf_counter() - began, 1


def extraction(library, name, path):
    """Observe the first 100 nodes of a search."""
    timed = library.data.TimedFunction(getattr(library.observation, name)(), wall=True)
    env = library.environment.Branching(timed, scip_params=NO_CUTS | {"limits/nodes": 100})
    env.seed(0)
    seconds, action_set, _, done, _ = env.reset(path)
    while not done:
        yield seconds, 1
        seconds, action_set, _, done, _ = env.step(action_set[0])


def episode(library, path):
    """Read a file, and branch on pseudocosts to its end, with the graph of each node."""
    observations = library.observation.NodeBipartite(), library.observation.Pseudocosts()
    env = library.environment.Branching(observations, library.reward.NNodes(), scip_params=NO_CUTS)
    env.seed(0)
    began = perf_counter()
    seen, action_set, nodes, done, _ = env.reset(path)
    while not done:
        yield perf_counter() - began, nodes
        began = perf_counter()
        seen, action_set, nodes, done, _ = env.step(action_set[seen[1][action_set].argmax()])
    yield perf_counter() - began, nodes


def collection(library, path, threads):
    """Take the graph and the expert's scores at three nodes, in each of two equal episodes."""

    def collect(_):
        functions = library.observation.NodeBipartite(), library.observation.StrongBranchingScores()
        env = library.environment.Branching(functions, scip_params=NO_CUTS)
        env.seed(0)
        seen = env.reset(path)[0]
        for _ in range(2):
            seen = env.step(np.nanargmax(seen[1]))[0]

    began = perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(collect, range(2)))
    yield perf_counter() - began, 6


def memory(library):
    """Play 1,000 small episodes, and abandon every other. Yield the resident MB after each 100."""
    instances = library.instance.SetCoverGenerator(150, 100, 0.1)
    instances.seed(0)
    functions = library.observation.NodeBipartite(cache=True), library.observation.Khalil2016()
    for number in range(1, 1001):
        reward = library.reward.PrimalDualIntegral()
        env = library.environment.Branching(functions, reward, scip_params=NO_CUTS)
        instance = next(instances)
        instance.disable_presolve()
        _, action_set, _, done, _ = env.reset(instance)
        while not done and number % 2:
            _, action_set, _, done, _ = env.step(action_set[0])
        if not number % 100:
            yield int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20


class Worker:
    """Runs the jobs above with one library, and starts again after a crash."""

    def __init__(self, python, library):
        self.command, self.process = [python, __file__, library], None

    def __call__(self, job, *arguments):
        if not self.process or self.process.poll() is not None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self.process = subprocess.Popen(self.command, text=True, bufsize=1, **pipes)
        request = [job.__name__, *arguments]
        while True:
            print(json.dumps(request), file=self.process.stdin)
            if not (reply := self.process.stdout.readline()):
                print(f"{self.command[-1]} ended with {self.process.wait()}", file=sys.stderr)
                assert self.command[-1] == PEER, "only the peer's crashes are passed over"
                return
            if (piece := json.loads(reply)) is None:
                return
            yield piece
            request = None


def serve(library):
    for line in sys.stdin:
        if request := json.loads(line):
            job = globals()[request[0]](library, *request[1:])
        print(json.dumps(next(job, None)), flush=True)


def report(measure, pairs):
    """Run pairs of jobs by turns, and print the ratio of their times for a unit."""
    runs = (list(zip_longest(*jobs, fillvalue=(0, 0))) for jobs in pairs)
    totals = np.array([np.sum(run, axis=0) for run in runs if run])
    totals = totals[totals.all(axis=(1, 2))]  # A job may have crashed before its first piece.
    if not len(totals):
        row(measure, np.nan, "Ecole crashed in each case")
        return
    seconds, units = totals.sum(axis=0).T
    first, second = 1000 * seconds / units
    note = f"{first:,.2f} and {second:,.2f} ms, in {len(totals)} cases"
    row(measure, first / second, note)


def main(peer_python):
    milp = importlib.import_module(OURS)
    instances = milp.instance.SetCoverGenerator(rng=milp.RandomGenerator(0))
    paths = [f"{number}.lp" for number in range(INSTANCES)]
    for path in paths:
        next(instances).write_problem(path)
    ours, peer = Worker(sys.executable, OURS), Worker(peer_python, PEER)

    def compare(title, job, cases):
        list(ours(job, *cases[1]))  # Loads the kernels.
        pairs = [(ours(job, *case), peer(job, *case)) for case in cases]
        report(f"Time of {title}, relative to Ecole's", pairs)

    for name in GENERATORS:
        compare(f"`{name}`", generation, [(name, seed) for seed in range(5)])
    compare("a node in a `Branching` episode", episode, [(path,) for path in paths])
    compare("a strong-branching sample", collection, [(path, 1) for path in paths[:3]])
    # Ecole's Khalil2016 writes outside its array, so it comes last.
    for name in ("NodeBipartite", "Khalil2016"):
        compare(f"`{name}`", extraction, [(name, path) for path in paths])
    threaded = [[list(ours(collection, path, count)) for count in (1, 2)] for path in paths[:5]]
    report("Speed of collecting strong-branching samples on two threads, relative to one", threaded)
    first, *_, last = Worker(sys.executable, OURS)(memory)
    row(
        "Growth of memory from episode 100 to 1,000, with half of them abandoned",
        last - first,
        unit=" MB",
    )


if __name__ == "__main__":
    serve(importlib.import_module(sys.argv[1]))
