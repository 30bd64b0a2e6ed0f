"""Two runs side by side, and their episodes played in sync."""

from typing import Any
from urllib.parse import quote, urlencode

from tiltyard.core.errors import InputError
from tiltyard.judge.episode.replay import EpisodeResult
from tiltyard.pages import reports, tables
from tiltyard.pages.rendering import render
from tiltyard.pages.viewer.addresses import home_of, link
from tiltyard.pages.viewer.folders import Folder
from tiltyard.pages.viewer.site import COMPARISON, Site, label
from tiltyard.results.comparison import compare_runs
from tiltyard.results.records import Result


def comparison_page(site: Site, first: Folder, second: Folder, key: str | None) -> bytes:
    """Return the page of two runs or, given the key of one of the first's episodes, of that."""
    folders, root = (first, second), site.index.folder(())
    results = [each.findings.record for each in folders]
    if not root or not isinstance(results[0], Result) or not isinstance(results[1], Result):
        raise KeyError(key)
    theirs = {_identity(each): each for each in results[1].episodes}
    paths = (quote("/".join(each.parts), errors="surrogateescape") for each in folders)
    own = f"{COMPARISON[-1]}?{urlencode(dict(zip('ab', paths, strict=True)))}"
    trail = [(root.name, link(COMPARISON, home_of(root)))]
    if key is not None:
        other = theirs[_identity(site.episodes(first).played(key).episode)]
        trail.append((" and ".join(map(label, folders)), own))
        return _episode_page(
            site, [(first, key), (second, str(tables.number_of(other.log)))], trail
        )
    pairs = [
        (each, theirs[_identity(each)]) for each in results[0].episodes if _identity(each) in theirs
    ]
    try:
        comparison, objection = compare_runs({"A": results[0]}, {"B": results[1]}), None
    except InputError as error:
        comparison, objection = None, str(error)
    sides = [
        {
            "name": label(each),
            "address": link(COMPARISON, home_of(each)),
            "result": result,
            "status": site.status(each),
        }
        for each, result in zip(folders, results, strict=True)
    ]
    table = tables.differences_table(pairs, first.findings.texts, own + "&episode={}")
    watched = site.status(first, COMPARISON)._replace(label="", advice="")
    return render(
        "comparison.html",
        sides=sides,
        comparison=comparison,
        objection=objection,
        data={"table": table},
        trail=trail,
        status=watched,
        is_served=True,
    )


def _episode_page(site: Site, chosen: list[tuple[Folder, str]], trail: list[Any]) -> bytes:
    sides: list[dict[str, Any]] = []
    reels = []
    for folder, key in chosen:
        side, (reel,) = site.side(folder, COMPARISON, key)
        sides.append(side | {"name": label(folder)})
        reels.append(reel | {"name": label(folder)})
    episode = sides[0]["episode"]
    text = site.index.task_text(chosen[0][0], episode.task, episode.log)
    values = {"eyebrow": "Two runs side by side", "trail": trail, "is_served": True}
    return reports.episode_page(sides, reels, text, **values)


def _identity(episode: EpisodeResult) -> tuple[str, int, str]:
    return episode.task, episode.repeat, episode.seat
