"""Runs the benchmarks beside their peers, and prints the table of ratios. Linux only.

    pip install ".[bench]"
    python benchmarks/run.py [PART ...] [--tasks iglu_singleturn.zip]

The peers that need a Python of their own are installed into this one's folder when first needed,
Ecole with micromamba.
"""

import argparse
import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PEERS = Path(sys.prefix, "tools")


def ecole():
    if not (python := PEERS / "ecole/bin/python").exists():
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p", PEERS / "ecole"]
        subprocess.run([*create, "ecole=0.8.2", "python=3.11"], check=True, stdout=sys.stderr)
    return python


def trifinger_simulation():
    if not (python := PEERS / "challenge/bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / "challenge"], check=True)
        install = [python, "-m", "pip", "install", "-q", "trifinger-simulation==2.0.0"]
        subprocess.run(install, check=True, stdout=sys.stderr)
    return python


PARTS = {
    "builder": lambda tasks: [tasks],
    "reward": lambda tasks: [tasks, ecole()],
    "atari": lambda _: [],
    "trifinger": lambda _: [trifinger_simulation()],
    "milp": lambda _: [ecole()],
    "judge": lambda _: [],
    "ray": lambda _: [],
    "scaling": lambda _: [],
    "viewer": lambda _: [],
    "server": lambda _: [],
}


def run_part(name, folder, arguments):
    os.chdir(folder)
    importlib.import_module(f"{name}_speed").main(*arguments)


def main():
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--tasks", type=Path, help="the builder's, in place of generated ones")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}. Choose from {', '.join(PARTS)}")
    tasks, failed = arguments.tasks and arguments.tasks.absolute(), []
    print("| Measure | Figure | Details |\n|---|---|---|")
    for name in arguments.parts or PARTS:
        print(f"| **{name}** | | |", flush=True)
        # Each part gets a new process and an empty folder, so that none inherits another's memory.
        with tempfile.TemporaryDirectory() as folder:
            job = (name, folder, PARTS[name](tasks))
            process = multiprocessing.get_context("spawn").Process(target=run_part, args=job)
            process.start()
            process.join()
        failed += [name] * bool(process.exitcode)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
