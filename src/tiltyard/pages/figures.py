"""The figures beside a run's score: its distribution, and how close it came to its limits."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tiltyard.judge.policy.usage import Usage
from tiltyard.results.records import Result

_BINS = 30
_NEAR = 0.8
MEASURES = {
    "thinking_seconds": "Thinking (s)",
    "move_seconds": "Slowest move (s)",
    "memory_mb": "Memory (MB)",
    "processes": "Processes",
    "scratch_mb": "Scratch (MB)",
    "play_seconds": "Play (s)",
}


class Scale(NamedTuple):
    """Places values along a bar, in per cent."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Scale":
        listed = list(values) or [0.0]
        margin = (max(listed) - min(listed)) * 0.03 or max(abs(listed[0]), 1)
        return cls(min(listed) - margin, max(listed) + margin)

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def histogram(result: Result) -> dict[str, Any]:
    """Return the bars of the episodes' scores, and their scale."""
    scores = [episode.score for episode in result.episodes]
    scale = Scale.of(ends := [*scores, *(result.interval or ())])
    counts, edges = np.histogram([scale(each) for each in scores], _BINS, (0, 100))
    bounds = scale.low + edges / 100 * (scale.high - scale.low)
    bars = zip(edges.tolist(), counts.tolist(), bounds.tolist(), bounds[1:].tolist(), strict=False)
    ticks = sorted({min(ends), (min(ends) + max(ends)) / 2, max(ends)})
    return {"bars": list(bars), "tallest": int(counts.max()), "scale": scale, "ticks": ticks}


def closest_to_limits(result: Result, times: Mapping[str, Usage]) -> list[dict[str, Any]]:
    """Return, for each limit that binds a package, the episode that used the most of it."""
    allowed = msgspec.structs.asdict(result.limits)
    allowed["thinking_seconds"] = (
        result.limits.episode_seconds + result.limits.start_seconds * result.rules.script
    )
    tasks, rows = {episode.log: episode.task for episode in result.episodes}, []
    for field, title in MEASURES.items() if result.submission.sha256 else ():
        used = {
            log: each for log in tasks if (each := getattr(times.get(log), field, None)) is not None
        }
        if used and (limit := allowed.get(field)):
            log = max(used, key=used.__getitem__)
            near = sum(each > _NEAR * limit for each in used.values())
            rows.append(
                {
                    "title": title,
                    "limit": limit,
                    "most": used[log],
                    "task": tasks[log],
                    "near": near,
                }
            )
    return rows
