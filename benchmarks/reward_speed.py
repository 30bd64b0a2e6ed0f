"""What reward expressions cost: in a batch beside the default reward, and alone beside Ecole."""

import json
import statistics
import subprocess
import sys

import gymnasium

from builder_speed import real_or_generated
from timing import rates, ratio, row, vector_job

BATCHED = [
    "RightPlacements() - 0.1 * WrongPlacements() + 5 * F1Change() + 10 * Completion()"
    " - 0.01 * Steps()",
    "5 * F1Change() - 0.1 * WrongPlacements() + 10 * Completion() - 0.01 * Steps()"
    " + 0.1 * shaping(-Distance(), 0.99)",
]
SCALAR = [
    "-3.5 * IsDone() ** 2.1 + 4.4",
    "(3 - 2 * IsDone()).exp()",
    "4.0 * IsDone() ** 2 - 3 * IsDone() + IsDone().cumsum()",
]
# The same program times both libraries.
PROGRAM = """
import json, sys, timeit
if sys.argv[1] == "ecole":
    import ecole
    from ecole.reward import IsDone
    state = ecole.scip.Model.prob_basic()
else:
    from tiltyard.reward import IsDone
    state = None
microseconds = []
for text in sys.argv[2:]:
    expression = eval(text)
    expression.before_reset(state)
    seconds = timeit.repeat(lambda: expression.extract(state, True), number=20_000, repeat=5)
    microseconds.append(min(seconds) / 20_000 * 1e6)
print(json.dumps(microseconds))
"""


def batched(path):
    tasks = real_or_generated(path)
    options = {"tasks": tasks, "render": False, "vector_state": True, "num_threads": 1}
    speed = rates(
        {
            text: vector_job(
                gymnasium.make_vec("tiltyard/Builder-v0", 256, reward_function=text, **options), 502
            )
            for text in [None, *BATCHED]
        },
        rounds=41,
    )
    for text, name in zip(
        BATCHED, ("five terms", "five terms, including distance shaping"), strict=True
    ):
        share = ratio(speed[text], speed[None])
        row(f"Speed of 256 builders with {name}, relative to the default reward", share)


def scalar(ecole_python):
    pythons = {"tiltyard": sys.executable, "ecole": ecole_python}
    runs = {name: [] for name in pythons}
    for name, python in [*pythons.items()] * 3:
        runs[name].append(
            json.loads(subprocess.check_output([python, "-c", PROGRAM, name, *SCALAR]))
        )
    for index, text in enumerate(SCALAR):
        ours, theirs = (statistics.median(run[index] for run in runs[name]) for name in pythons)
        row(f"Time of `{text}`, relative to Ecole's", ours / theirs, f"{ours:.2f} µs")


def main(tasks, ecole_python):
    batched(tasks)
    scalar(ecole_python)
