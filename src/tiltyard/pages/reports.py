"""The pages of a run, an episode, a leaderboard and a tournament, wherever they are shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tiltyard.core.files import MEGABYTE
from tiltyard.judge.episode.playback import Playback
from tiltyard.judge.episode.replay import EpisodeResult, Replayed
from tiltyard.judge.policy.usage import Usage
from tiltyard.pages import figures
from tiltyard.pages.playback import PAGE_BYTES, REPORT_BYTES, fitted
from tiltyard.pages.rendering import render
from tiltyard.pages.tables import episodes_table, number_of
from tiltyard.results.archives import Archive
from tiltyard.results.leaderboard import Leaderboard
from tiltyard.results.records import PublicResult, Result
from tiltyard.results.tournaments import Tournament

MAX_ROWS = 20_000
MAX_KINDS_OF_FAILURE = 30
_MAX_OUTPUT_BYTES, _REPORT_OUTPUTS_BYTES, _LAST_BYTES = 200_000, 4 * MEGABYTE, 2000


def featured(result: Result) -> dict[str, EpisodeResult]:
    """Return the episodes that a report plays back. A tie goes to the highest weight."""
    ranked = sorted(result.episodes, key=lambda each: each.score)
    middle = min(ranked, key=lambda each: abs(each.score - result.median))
    scores = {"Best": ranked[-1].score, "Median": middle.score, "Worst": ranked[0].score}
    chosen: dict[str, EpisodeResult] = {}
    for title, score in scores.items():
        equals = [each for each in ranked if each.score == score]
        chosen[title] = min(
            equals, key=lambda each: (each in chosen.values(), not each.steps, -each.weight)
        )
    return chosen


def report_page(
    result: Result,
    playbacks: Mapping[str, Playback],
    times: Mapping[str, Usage],
    texts: Mapping[str, str],
    folder: Path,
) -> bytes:
    """Return `report.html`. Playbacks and times are by log, and `folder` holds the logs."""
    episodes, names = result.episodes[:MAX_ROWS], {path.name for path in folder.glob("*/*.txt")}
    share = min(_LAST_BYTES, _REPORT_OUTPUTS_BYTES // max(len(names), 1))
    notes = {}
    for episode in episodes:
        path = (folder / episode.log).with_suffix(".txt")
        printed = last_output(path, max(share, 100)) if path.name in names else ""
        if printed or episode.message:
            notes[number_of(episode.log)] = episode.message, printed
    shown = {title: each for title, each in featured(result).items() if each.log in playbacks}
    reels = {
        number_of(each.log): reel(result, each, playback=fitted(playbacks[each.log], REPORT_BYTES))
        for each in shown.values()
    }
    table = episodes_table(result, episodes, times, texts, "#episode={}")
    data = {"table": table, "notes": notes, "reels": reels}
    return run_page(result, times, table.link, featured=shown, max_rows=MAX_ROWS, data=data)


def run_page(result: Result, times: Mapping[str, Usage], link: str, **values: Any) -> bytes:
    """Return the page of a run, whose episodes are at `link`."""
    failures = defaultdict(list)
    for episode in filter(lambda each: each.status != "ok", result.episodes):
        failures[episode.status, episode.message].append(episode)
    kinds = sorted(failures.values(), key=len, reverse=True)
    return render(
        "run.html",
        result=result,
        histogram=figures.histogram(result),
        limits=figures.closest_to_limits(result, times),
        failures=kinds[:MAX_KINDS_OF_FAILURE],
        more_failures=sum(map(len, kinds[MAX_KINDS_OF_FAILURE:])),
        opponent_failures=sum(bool(each.opponent_failure) for each in result.episodes),
        address=lambda episode: link.replace("{}", str(number_of(episode.log))),
        **values,
    )


def reel(result: Result, episode: EpisodeResult, **source: Any) -> dict[str, Any]:
    """Return a reel: what the player needs for one episode, given its `playback` or its `url`."""
    opponent = result.opponent.name if result.opponent else None
    return reel_of(episode.seat, result.submission.name, opponent, episode.steps, **source)


def reel_of(
    seat: str, name: str, opponent: str | None, steps: int, **source: Any
) -> dict[str, Any]:
    """Return a reel without a run. `opponent` plays every seat that `seated` does not name."""
    return {"seat": seat, "name": name, "opponent": opponent, "steps": steps, **source}


def log_page(replayed: Replayed, playback: Playback, text: str) -> bytes:
    """Return the page of a single log."""
    episode, entrants = replayed.result, replayed.header.entrants
    names = {seat: each.name for seat, each in entrants.items()}
    name = names.pop(episode.seat, episode.seat)
    source = {"playback": fitted(playback, PAGE_BYTES), "seated": names}
    shown = reel_of(episode.seat, name, None, episode.steps, **source)
    verdict = ("warn", "Drifted in replay") if episode.inexact else ("good", "Verified by replay")
    sides = [side_of(name, episode)]
    return episode_page(sides, [shown], text, eyebrow=replayed.header.rules.track, verdict=verdict)


def side_of(name: str, episode: EpisodeResult, **known: Any) -> dict[str, Any]:
    """Return what an episode's page says of one who played it."""
    return {"name": name, "episode": episode, "outputs": {}, "usage": None, "seats": []} | known


def episode_page(sides: Sequence[Any], reels: Sequence[Any], text: str, **values: Any) -> bytes:
    """Return the page of one episode or, with two sides, of how two runs played it."""
    values = {"verdict": None, "neighbours": {}} | values
    return render("episode.html", sides=sides, text=text, data={"reels": reels}, **values)


def public_page(result: PublicResult, **values: Any) -> bytes:
    """Return the page that a participant may see of a hidden run."""
    return render("public.html", result=result, **values)


def leaderboard_page(board: Leaderboard, links: Mapping[str, str], **values: Any) -> bytes:
    """Return the page of a leaderboard, given the address of each run that has one."""
    scale = _scale_of(each.interval or [each.score] for each in board.standings)
    return render("leaderboard.html", board=board, scale=scale, links=links, **values)


def archive_page(archive: Archive, links: Mapping[str, str]) -> bytes:
    """Return the front page of a contest's archive, given the address of each team's episodes."""
    scale = _scale_of(each.interval or [each.score] for each in archive.standings)
    return render("archive.html", archive=archive, scale=scale, links=links)


def tournament_page(
    tournament: Tournament, link: Callable[..., str] | None = None, **values: Any
) -> bytes:
    """Return the page of a tournament. It names no task.

    `link` gives the address of an entrant's matches, and with two names that of a pair's.
    """
    scale = _scale_of(each.interval or [each.rating] for each in tournament.ratings)
    values |= {"scale": scale, "shade": _scale_of(tournament.score_matrix or ()), "link": link}
    return render("tournament.html", tournament=tournament, **values)


def _scale_of(rows: Iterable[Iterable[float | None]]) -> figures.Scale:
    return figures.Scale.of(value for row in rows for value in row if value is not None)


def last_output(path: Path, size: int = _MAX_OUTPUT_BYTES) -> str:
    """Return the end of what a policy has printed."""
    with path.open("rb") as file:
        skipped = file.seek(max(path.stat().st_size - size, 0))
        return "…" * bool(skipped) + file.read(size).decode(errors="replace")
