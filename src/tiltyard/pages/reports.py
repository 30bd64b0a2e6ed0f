"""Fills the templates."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import msgspec
import numpy as np

from tiltyard.core.files import MEGABYTE
from tiltyard.judge.episode.playback import Playback
from tiltyard.judge.episode.replay import EpisodeResult, Replayed
from tiltyard.judge.policy.usage import Usage
from tiltyard.pages.playback import playback_data
from tiltyard.results.leaderboard import Leaderboard
from tiltyard.results.records import PublicResult, Result
from tiltyard.results.statistics import Interval, format_score
from tiltyard.results.tournaments import Tournament

MAX_ROWS = 20_000
MAX_KINDS_OF_FAILURE = 30
_REPORT_PLAYBACK_BYTES, _VIEW_PLAYBACK_BYTES = 3 * MEGABYTE // 2, 30 * MEGABYTE
_BINS, _SHOWN_CHARACTERS = 30, 8000
_NEAR = 0.8
_MEASURES = {
    "thinking_seconds": "Thinking (s)",
    "move_seconds": "Slowest move (s)",
    "memory_mb": "Memory (MB)",
    "processes": "Processes",
    "scratch_mb": "Scratch (MB)",
    "play_seconds": "Play (s)",
}
_TEMPLATES = Path(__file__).with_name("templates")


class _Scale(NamedTuple):
    """Places values along a bar, in per cent."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "_Scale":
        listed = list(values) or [0.0]
        margin = (max(listed) - min(listed)) * 0.03 or max(abs(listed[0]), 1)
        return cls(min(listed) - margin, max(listed) + margin)

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def featured(result: Result) -> dict[str, EpisodeResult]:
    """Return the episodes that a report plays back. Of equals, it takes the weightiest."""
    ranked = sorted(result.episodes, key=lambda each: each.score)
    middle = min(ranked, key=lambda each: abs(each.score - result.median))
    scores = {"Best": ranked[-1].score, "Median": middle.score}
    scores["Worst"] = ranked[0].score
    chosen: dict[str, EpisodeResult] = {}
    for title, score in scores.items():
        equals = [each for each in ranked if each.score == score]
        chosen[title] = min(
            equals, key=lambda each: (each in chosen.values(), not each.steps, -each.weight)
        )
    return chosen


def run_page(
    result: Result,
    playbacks: Mapping[str, Playback],
    times: Mapping[str, Usage],
    folder: Path,
) -> bytes:
    """Return `report.html`. Playbacks and times are by log, and `folder` holds the logs."""
    printed = partial(_printed, folder)
    reels = [
        {"title": title, "episode": each, "printed": printed(each.log)}
        for title, each in featured(result).items()
        if each.log in playbacks
    ]
    failures = defaultdict(list)
    for episode in filter(lambda each: each.status != "ok", result.episodes):
        failures[episode.status, episode.message].append(episode)
    kinds = sorted(failures.values(), key=len, reverse=True)
    return _render(
        "run.html",
        result=result,
        histogram=_histogram(result),
        limits=_closest_to_limits(result, times),
        reels=reels,
        failures=[(each, printed(each[0].log)) for each in kinds[:MAX_KINDS_OF_FAILURE]],
        more_failures=sum(map(len, kinds[MAX_KINDS_OF_FAILURE:])),
        max_rows=MAX_ROWS,
        data={
            "playbacks": {
                log: playback_data(playbacks[log], _REPORT_PLAYBACK_BYTES)
                for log in sorted(playbacks)
            },
            "table": _table(result, times),
        },
    )


def episode_page(replayed: Replayed, playback: Playback) -> bytes:
    """Return the page of one episode."""
    data = {"playbacks": {replayed.result.log: playback_data(playback, _VIEW_PLAYBACK_BYTES)}}
    return _render("episode.html", episode=replayed.result, header=replayed.header, data=data)


def public_page(result: PublicResult) -> bytes:
    """Return the page that a participant may see of a hidden run."""
    return _render("public.html", result=result)


def leaderboard_page(board: Leaderboard) -> bytes:
    """Return the page of a leaderboard. Give it the record that names no task."""
    ranges = (each.interval or [each.score] for each in board.standings)
    scale = _Scale.of(value for values in ranges for value in values if value is not None)
    return _render("leaderboard.html", board=board, scale=scale)


def tournament_page(tournament: Tournament) -> bytes:
    """Return the page of a tournament. It names no task."""
    scale = _Scale.of(bound for each in tournament.ratings for bound in each.interval)
    return _render(
        "tournament.html", tournament=tournament, matches=len(tournament.matches), scale=scale
    )


def _printed(folder: Path, log: str) -> str:
    path = (folder / log).with_suffix(".txt")
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    is_cut = len(text) > _SHOWN_CHARACTERS
    return text[:_SHOWN_CHARACTERS] + f"\n[{path.name} has more]" * is_cut


def _histogram(result: Result) -> dict[str, Any]:
    scores = [episode.score for episode in result.episodes]
    scale = _Scale.of(scores)
    counts, edges = np.histogram([scale(each) for each in scores], _BINS, (0, 100))
    bounds = scale.low + edges / 100 * (scale.high - scale.low)
    bars = zip(edges.tolist(), counts.tolist(), bounds.tolist(), bounds[1:].tolist(), strict=False)
    ticks = sorted({min(scores), (min(scores) + max(scores)) / 2, max(scores)})
    return {"bars": list(bars), "tallest": int(counts.max()), "scale": scale, "ticks": ticks}


def _table(result: Result, times: Mapping[str, Usage]) -> dict[str, Any]:
    has_seats = result.opponent is not None
    measures = [
        field
        for field in _MEASURES
        if any(getattr(each, field) is not None for each in times.values())
    ]
    columns = ["Task", *["Seat"] * has_seats, "Status", "Steps", "Score", *result.metrics]
    rows = [
        [
            each.task,
            *[each.seat] * has_seats,
            "inexact" if each.inexact else each.status,
            each.steps,
            each.score,
            *map(each.metrics.get, result.metrics),
            *(_figure(times.get(each.log), field) for field in measures),
            each.log.rpartition("/")[2].partition("-")[0],
        ]
        for each in result.episodes[:MAX_ROWS]
    ]
    return {"columns": [*columns, *map(_MEASURES.get, measures), "Log"], "rows": rows}


def _figure(usage: Usage | None, field: str) -> float | None:
    return None if (value := getattr(usage, field, None)) is None else round(value, 4)


def _closest_to_limits(result: Result, times: Mapping[str, Usage]) -> list[dict[str, Any]]:
    """Return, for each limit that binds a package, the episode that used the most of it."""
    allowed = msgspec.structs.asdict(result.limits)
    allowed["thinking_seconds"] = (
        result.limits.episode_seconds + result.limits.start_seconds * result.rules.script
    )
    tasks, rows = {episode.log: episode.task for episode in result.episodes}, []
    for field, title in _MEASURES.items() if result.submission.sha256 else ():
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


def _render(template: str, **values: object) -> bytes:
    return _environment().get_template(template).render(values).encode(errors="backslashreplace")


def _range_text(interval: Interval) -> str:
    return " to ".join(map(format_score, interval))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"score": format_score, "range": _range_text, "count": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # The browser runs the script of this hash, and no other.
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"script": script, "script_hash": digest}
    return environment
