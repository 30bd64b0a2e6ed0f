"""Train the follower's ranker on the `train` split of a dataset, and on generated tasks."""

import argparse
from pathlib import Path

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder import generate_tasks, load_tasks
from tiltyard.worlds.builder.follower.training import examples_of, fit

_REAL_TASKS_PER_GENERATED = 4


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("tasks", type=Path, help="a dataset, such as iglu_singleturn.zip")
    parser.add_argument("output", type=Path, help="the .npz file to write")
    arguments = parser.parse_args()
    try:
        tasks = load_tasks(arguments.tasks, "train")
        tasks += generate_tasks(1 + len(tasks) // _REAL_TASKS_PER_GENERATED, seed=1)
        ranker = fit([example for task in tasks for example in examples_of(task)])
        with arguments.output.open("wb") as file:
            ranker.save(file)
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"Wrote {arguments.output}, from {len(tasks):,} tasks.")


if __name__ == "__main__":
    main()
