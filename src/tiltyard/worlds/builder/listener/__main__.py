"""Train the baseline `listener` on the `train` split of a dataset of dialogs."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from tiltyard.core.errors import InputError, require_count
from tiltyard.worlds.builder import load_tasks


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("tasks", type=Path, help="the Minecraft Dialogue Corpus, or similar tasks")
    parser.add_argument("output", type=Path, help="the .npz file to write")
    parser.add_argument("--epochs", type=int, default=8, help="passes over the data (default: 8)")
    arguments = parser.parse_args()
    if not find_spec("torch"):
        parser.exit(2, "error: training needs PyTorch. Run: pip install torch\n")
    from tiltyard.worlds.builder.listener.training import example_of, fit

    try:
        epochs, tasks = (
            require_count("--epochs", arguments.epochs),
            load_tasks(arguments.tasks, "train"),
        )
        with arguments.output.open("wb") as file:
            fit([*map(example_of, tasks)], epochs, _report).save(file)
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"Wrote {arguments.output}, from {len(tasks):,} tasks.")


def _report(epoch: int, loss: float) -> None:
    print(f"Epoch {epoch}: loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main()
