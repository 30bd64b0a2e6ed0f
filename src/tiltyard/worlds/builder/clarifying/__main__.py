"""Train the baseline `asker` of the track `iglu-clarify` on the `train` split of a dataset."""

import argparse
from pathlib import Path

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder import load_questions
from tiltyard.worlds.builder.clarifying.training import fit


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("tasks", type=Path, help="a dataset, such as iglu_singleturn.zip")
    parser.add_argument("output", type=Path, help="the .json file to write")
    arguments = parser.parse_args()
    try:
        tasks = load_questions(arguments.tasks, "train")
        arguments.output.write_bytes(msgspec.json.encode(fit(tasks)))
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"Wrote {arguments.output}, from {len(tasks):,} tasks.")


if __name__ == "__main__":
    main()
