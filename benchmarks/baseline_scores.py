"""Judges the built-in baselines, and prints their scores.

    python benchmarks/baseline_scores.py runs --data DIR [TRACK ...]

DIR holds iglu_singleturn.zip and minecraft_dialogue_corpus.zip. The runs stay in the folder
`runs`, so the same command continues where it was stopped.
"""

import argparse
from pathlib import Path

import tiltyard
from tiltyard.results.statistics import format_score

INSTRUCTIONS = Path(__file__).parents[1] / "tests/builder/instructions.jsonl"


def cases(data):
    """Yield each track, its baselines, and the task file and split that replace its own tasks."""
    iglu, dialogs = data / "iglu_singleturn.zip", data / "minecraft_dialogue_corpus.zip"
    yield "builder", "idle random follower", iglu, "test"
    yield "builder-state", "follower", iglu, "test"
    yield "builder-oracle", "oracle", iglu, "test"
    yield "builder-blocks", "follower", INSTRUCTIONS, "val"
    yield "builder-blocks", "follower listener", dialogs, "test"
    yield "iglu-clarify", "idle random asker", iglu, "test"
    for track, baselines in {
        "builder-clarify": "follower always-asker asker",
        "trifinger": "idle random grasp planner",
        "trifinger-robust": "grasp planner",
        "trifinger-reach": "idle kinematics",
        "trifinger-push": "idle grasp planner",
        "trifinger-lift": "idle grasp planner",
        "milp-primal": "random default",
        "milp-config": "default pseudocost",
        "milp-nodes": "random depth-first default",
        "milp-cuts": "random default efficacy",
        "milp-neighborhood": "random default rins",
        "milp-branching": "pseudocost default random strong",
    }.items():
        yield track, baselines, None, None


def main(runs, data, tracks, workers):
    print("| Track | Tasks | Baseline | Score | 95% interval | Metrics |\n" + "|---" * 6 + "|")
    for track, baselines, tasks, split in cases(data):
        for baseline in baselines.split() if track in (tracks or [track]) else ():
            source = tasks.stem if tasks else "generated"
            result = tiltyard.evaluate(
                track=track,
                baseline=baseline,
                tasks=tasks,
                split=split,
                output_dir=runs / track / source / baseline,
                workers=workers,
                playback=False,
            )
            interval = " to ".join(map(format_score, result.interval or ()))
            metrics = ", ".join(f"{key} {format_score(v)}" for key, v in result.metrics.items())
            cells = (track, source, baseline, format_score(result.score), interval, metrics)
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("runs", type=Path)
    parser.add_argument("tracks", nargs="*", metavar="TRACK", help="by default, all")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--workers", type=int)
    main(**vars(parser.parse_intermixed_args()))
