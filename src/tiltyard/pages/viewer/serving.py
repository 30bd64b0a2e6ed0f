"""Answers a browser's requests for a site's pages, their status and their episodes' moments."""

from collections.abc import Mapping
from urllib.parse import quote, unquote

import msgspec

from tiltyard.core.errors import InputError
from tiltyard.judge.episode.playback import Excerpt
from tiltyard.pages import playback
from tiltyard.pages.loopback import Redirect, Request
from tiltyard.pages.viewer.addresses import INDEX, Address
from tiltyard.pages.viewer.comparing import comparison_page
from tiltyard.pages.viewer.folders import PAGES, Folder
from tiltyard.pages.viewer.site import COMPARISON, STATUS_FILE, Site

_MAX_SECONDS = 2.0


class _Wanted(msgspec.Struct):
    first: int = 0
    seconds: float = 0.0


def answer(site: Site, request: Request) -> object:
    """Return what a request asks for, or raise `KeyError`."""
    here, query = request.parts, request.query
    if request.body is not None or not here:
        raise KeyError(here)
    if here == COMPARISON:
        paths = (unquote(query[side], errors="surrogateescape") for side in "ab")
        first, second = (_folder(site, tuple(filter(None, path.split("/")))) for path in paths)
        return comparison_page(site, first, second, query.get("episode"))
    if PAGES not in here and here[-1] not in ("", INDEX):
        _folder(site, here)
        return Redirect(f"./{quote(here[-1], safe='', errors='surrogateescape')}/")
    here = (*here[:-1], here[-1] or INDEX)
    folder = _folder(site, here[: here.index(PAGES)] if PAGES in here else here[:-1])
    inner = "/".join(here[len(folder.parts) + 1 :])
    if inner == STATUS_FILE:
        status = site.status(folder)
        return {"version": status.version, "label": status.label, "tone": status.tone}
    if not inner.endswith(".json"):
        return site.page(folder, here)
    episode = site.episodes(folder).played(inner.removesuffix(".json")).episode
    return site.index.playback(folder, episode.log, wanted_excerpt(episode.steps, query))


def wanted_excerpt(steps: int, query: Mapping[str, str]) -> Excerpt:
    """Return the part of an episode that the player asks for."""
    try:
        wanted = msgspec.convert(query, _Wanted, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
    return playback.for_viewer(steps, wanted.first, min(_MAX_SECONDS, wanted.seconds))


def _folder(site: Site, parts: Address) -> Folder:
    if not (folder := site.index.folder(parts)):
        raise KeyError(parts)
    return folder
