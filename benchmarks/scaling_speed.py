"""Time and memory at a usual size, and at ten times that.

Each function prepares a job of some size, in a process of its own. A short job runs twice,
and the second run is timed.
"""

import sys
import timeit

import gymnasium

import tiltyard
from judge_speed import write_package, write_short_track
from tiltyard.worlds import atari, builder, milp
from timing import row, run


def stepping(envs, steps):
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(steps)]
    return lambda: [envs.step(each) and None for each in actions]


def builders(size):
    tasks = builder.generate_tasks(100, seed=0)
    return stepping(
        gymnasium.make_vec("tiltyard/Builder-v0", size, tasks=tasks, num_threads=1), 251
    )


def games(size):
    return stepping(atari.vector_env("pong", size, preprocess=True, num_threads=1), 200)


def robots(size):
    envs = gymnasium.make_vec("tiltyard/TriFinger-v0", size, step_size=20, num_threads=1)
    return stepping(envs, 50)


def task_file(size):
    builder.save_tasks(builder.generate_tasks(size, seed=0), "tasks.jsonl")
    return lambda: builder.load_tasks("tasks.jsonl")


def problem(size):
    def job():
        for _ in range(5):
            model = next(milp.instance.SetCoverGenerator(size, rng=milp.RandomGenerator(0)))
            model.write_problem("problem.lp")
            milp.observation.MilpBipartite().extract(milp.scip.Model.from_file("problem.lp"), False)

    return job


def judged(size):
    package, track = write_package(), write_short_track(size)

    def job():
        tiltyard.evaluate(package=package, track=track, output_dir=f"run{size}", overwrite=True)

    return job


def audited(size):
    """Reads the runs of `judged`."""

    def job():
        runs = [f"run{size}"] * 2
        assert tiltyard.verify(runs[0], track=write_short_track(size)).verified
        assert tiltyard.compare(*runs).difference == 0

    return job


CASES = {
    builders: ("builders with frames", 256),
    games: ("preprocessed games of Pong", 8),
    robots: ("TriFingers", 16),
    task_file: ("builder tasks, read from a file", 3595),
    problem: ("rows of set cover: generated, written, read and observed", 500),
    judged: ("short episodes, sandboxed and reported", 10_000),
    audited: ("of those, verified and compared", 10_000),
}


def main():
    for case, (what, size) in CASES.items():
        runs = [run(sys.executable, __file__, case.__name__, each) for each in (size, 10 * size)]
        small, large = (float(each.printed.split()[-1]) for each in runs)
        note = f"{large:.1f} s and {runs[1].megabytes:,.0f} MB, up from {runs[0].megabytes:,.0f} MB"
        row(f"{10 * size:,} {what}", large / small, note)


if __name__ == "__main__":
    work = globals()[sys.argv[1]](int(sys.argv[2]))
    seconds = timeit.timeit(work, "gc.enable()", number=1)
    print(seconds if seconds > 10 else timeit.timeit(work, "gc.enable()", number=1))
