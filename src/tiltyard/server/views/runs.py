"""A submission's runs in the viewer. A team sees its trial, and only an organiser the rest."""

import threading
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from typing import Any

import msgspec
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from tiltyard.core.errors import TiltyardError
from tiltyard.core.track import load_track
from tiltyard.pages.loopback import Request
from tiltyard.pages.viewer.addresses import INDEX, Address, home_of, link
from tiltyard.pages.viewer.folders import PAGES, Folder
from tiltyard.pages.viewer.index import Index
from tiltyard.pages.viewer.serving import answer
from tiltyard.pages.viewer.site import Site
from tiltyard.server.config import RUNS
from tiltyard.server.models import Version
from tiltyard.server.startup import current
from tiltyard.server.views.access import own_submission, user_of

_starting = threading.Lock()


class _RunSite(Site):
    """Its pages lead back to their submission, and to no other run."""

    def frame(self, folder: Folder, here: Address, *more: tuple[str, Address]) -> dict[str, Any]:
        number, name = folder.parts
        own = [(name.title(), link(here, home_of(folder)))] * (here != home_of(folder))
        trail = [
            (current().config.name, "/"),
            (f"Submission {number}", f"/submissions/{number}/"),
            *own,
        ]
        return super().frame(folder, here) | {"trail": trail, "script_address": "/static/page.js"}


def run_site() -> Site:
    """Return the viewer of the contest's runs, which is started when it is first needed."""
    with _starting:
        return _site()


@cache
def _site() -> Site:
    tracks = [
        load_track(current().folder / path)
        for each in Version.objects.all()
        for path in (each.track, each.trial_track)
        if path
    ]
    return _RunSite(Index(current().folder / RUNS, tracks), is_served=True, reveals=True)


@login_required
@require_safe
def page(request: HttpRequest, number: int, name: str, rest: str) -> HttpResponse:
    """Answer for one of the viewer's pages."""
    submission, inner = own_submission(request, int(number)), tuple(rest.split("/"))
    is_hidden = name != "trial" and not user_of(request).is_staff
    if is_hidden or not (rest in ("", INDEX) or inner[0] == PAGES):
        raise Http404
    asked = Request((str(submission.pk), name, *inner), request.GET.dict(), None)
    return respond(lambda: answer(run_site(), asked))


def respond(find: Callable[[], object]) -> HttpResponse:
    """Return a page or the data that the viewer gives."""
    try:
        found = find()
    except KeyError:
        raise Http404 from None
    except TiltyardError as error:
        return HttpResponse(str(error), "text/plain", HTTPStatus.UNPROCESSABLE_ENTITY)
    if isinstance(found, bytes):
        return HttpResponse(found)
    return HttpResponse(msgspec.json.encode(found), "application/json")
