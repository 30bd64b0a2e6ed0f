"""Grades a run without a server, for Gradescope's autograder."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tiltyard.api.evaluation import find_track
from tiltyard.api.playing import evaluate
from tiltyard.api.request import Request
from tiltyard.core.errors import InputError, PackageError
from tiltyard.core.files import blaming, read_toml
from tiltyard.core.records import convert
from tiltyard.core.writing import OccupiedError, writing
from tiltyard.judge.entrants.entrant import baseline_entrant
from tiltyard.results import Result
from tiltyard.results.grading import Grading
from tiltyard.results.records import to_json
from tiltyard.results.statistics import format_score

_SAME_EPISODES = ("track", "opponent", "tasks", "split", "limit", "episodes", "seed", "workers")
# What a policy prints, and what Tiltyard does, could name a hidden task.
_SETTINGS = {"output_format": "text", "stdout_visibility": "hidden"}


def baseline_scores(
    grading: Grading, keywords: Mapping[str, Any], folder: Path
) -> dict[str, float]:
    """Return the score of each baseline that earns points. Runs already in `folder` are reused."""
    same = {name: keywords.get(name) for name in _SAME_EPISODES} | {"playback": False}
    scores = {}
    for name in grading.baselines:
        own: dict[str, Any] = {"baseline": name, "output_dir": folder / name.lower(), **same}
        try:
            scores[name] = evaluate(**own).score
        except OccupiedError:
            scores[name] = evaluate(**own, overwrite=True).score
    return scores


def evaluate_for_gradescope(file: Path, scheme: Path | None, **keywords: Any) -> Result:
    """Call `evaluate`, and write Gradescope's `results.json`.

    A submission that cannot start also gets that file. After any other error there is none, so that
    Gradescope reports a fault of the autograder instead of giving the student no points.
    """
    if file.is_dir():
        raise InputError(f"{file} is a folder. Give a file, such as {file / 'results.json'}")
    file.unlink(missing_ok=True)
    with blaming(scheme):
        grading = convert(read_toml(scheme) if scheme else {}, Grading)
        if grading.late_days or grading.late_penalty:
            raise InputError(
                "Gradescope keeps the deadlines itself, so remove late_days and late_penalty"
            )
    track = find_track(Request.of(keywords), [keywords["package"]] if keywords["package"] else [])
    for name in grading.baselines:
        baseline_entrant(track, name, {})
    try:
        result = evaluate(**keywords)
    except PackageError as error:  # The policy has seen no task, so its traceback is safe to show.
        lowest = min(track.rules.forfeit, 0) if grading.most_points is None else 0
        _write(file, {"score": lowest, "output": f"The submission could not start.\n\n{error}"})
        raise
    with tempfile.TemporaryDirectory() as folder:
        scores = baseline_scores(grading, keywords | {"seed": result.seed}, Path(folder))
    _write(file, _results(result, grading, scores))
    return result


def _results(result: Result, grading: Grading, baselines: Mapping[str, float]) -> dict[str, Any]:
    bounds = " to ".join(map(format_score, result.interval or ()))
    statuses = ", ".join(f"{count:,} {status}" for status, count in result.statuses.items())
    lines = [f"Score: {format_score(result.score)}" + f" (95%: {bounds})" * bool(bounds)]
    lines.append(f"Episodes: {statuses}")
    if failed := next((each for each in result.episodes if each.status != "ok"), None):
        advice = "The tasks are hidden, so look for the cause on a public track."
        lines += ["", advice if result.rules.hidden else f"The first failure:\n{failed.message}"]
    tests = [
        {
            "name": f"{each.text} ({each.points:g} points)",
            "status": "passed" if each.is_met else "failed",
        }
        for each in grading.goals(result.score, baselines)
    ]
    return {
        "score": grading.grade(result.score, baselines),
        "output": "\n".join(lines),
        "tests": tests,
        "leaderboard": [{"name": "Score", "value": result.score}],
    }


def _write(file: Path, results: dict[str, Any]) -> None:
    with writing(file, overwrite=True) as unfinished:
        unfinished.write_bytes(to_json(results | _SETTINGS))
