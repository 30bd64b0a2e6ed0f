"""How often the 95% intervals hold the true figure, in simulated runs.

    python benchmarks/interval_coverage.py [iglu_singleturn.zip]

A cell gives the coverage in per cent among the runs that get an interval. In brackets stands the
share of runs that get none, if any. The range of the scores is not known to the method, as with an
organiser's own environment.
"""

import math
import sys
from collections import namedtuple

import numpy as np

from tiltyard.results.intervals import Design, pairwise_signs, rank_range
from tiltyard.worlds import builder
from tiltyard.worlds.builder.world import BuilderWorld

SIZES, RUNS = (2, 3, 5, 10, 30, 100), 4000
Episode = namedtuple("Episode", "task group weight")
random = np.random.default_rng(2027)

# How to draw so many scores, and their true mean.
KINDS = {
    "Uniform": (random.random, 0.5),
    "Win or lose, 50%": (lambda n: 1.0 * (random.random(n) < 0.5), 0.5),
    "Win or lose, 20%": (lambda n: 1.0 * (random.random(n) < 0.2), 0.2),
    "Skewed: exponential": (lambda n: random.exponential(size=n), 1),
    "Skewed: log-normal": (lambda n: random.lognormal(size=n), math.exp(0.5)),
    "Nearly constant: 1 in 20 is lower": (
        lambda n: np.where(random.random(n) < 0.05, random.random(n), 1),
        0.975,
    ),
    "Nearly constant: small noise": (lambda n: random.normal(1, 1e-4, n), 1),
}


def plain(size):
    return Design(np.ones(size), np.arange(size))


def cell(estimates, truth):
    found = [ends for each in estimates if (ends := each.interval())]
    covered = 100 * np.mean([low <= truth <= high for low, high in found])
    none = 100 * (1 - len(found) / RUNS)
    return f"{covered:.1f}" + f" ({none:.0f})" * (none >= 0.5)


def table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(map(str, columns))} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def scores(draw, size):
    return (plain(size).estimate(draw(size)) for _ in range(RUNS))


def differences(draw, size):
    return (one.minus(two) for one, two in zip(scores(draw, size), scores(draw, size), strict=True))


def right_boards(draw, size, entrants=10):
    """All entrants are equal, so a board is right only if each could hold every rank."""
    right = 0
    for _ in range(boards := RUNS // 4):
        signs = pairwise_signs({n: plain(size).estimate(draw(size)) for n in range(entrants)})
        right += all(rank_range(each) == (1, entrants) for each in signs.values())
    return f"{100 * right / boards:.1f}"


def iglu(path):
    """Under IGLU's own groups and weights, a task shares some of its score with its structure."""
    world, designs = BuilderWorld({}), {}
    for split in (None, "test"):
        tasks = builder.load_tasks(path, split)
        design = Design.of([Episode(*world.describe_task(task)) for task in tasks])
        for share in (0, 0.5, 1):
            designs[f"{design.units.max() + 1} groups, sharing {share:.0%}"] = design, share

    def run(draw, design, share):
        shared = draw(design.units.max() + 1)[design.units]
        return design.estimate(share * shared + (1 - share) * draw(len(design.units)))

    rows = (
        (name, [cell((run(draw, *each) for _ in range(RUNS)), mean) for each in designs.values()])
        for name, (draw, mean) in KINDS.items()
    )
    table("A score on IGLU", designs, rows)


def main(tasks=None):
    cells = {
        "A score, by units": lambda draw, mean, size: cell(scores(draw, size), mean),
        "A paired difference": lambda draw, _, size: cell(differences(draw, size), 0),
        "All ties of a board of 10": lambda draw, _, size: right_boards(draw, size),
    }
    for title, measure in cells.items():
        rows = ((name, [measure(*kind, size) for size in SIZES]) for name, kind in KINDS.items())
        table(title, SIZES, rows)
    if tasks:
        iglu(tasks)


if __name__ == "__main__":
    main(*sys.argv[1:])
