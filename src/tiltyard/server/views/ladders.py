"""A rating's history, and the matches that it leads to. They show no seed, output or traceback."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from msgspec.structs import replace

from tiltyard.core.track import load_track
from tiltyard.pages import reports
from tiltyard.pages.figures import Scale
from tiltyard.pages.rendering import render as render_page
from tiltyard.pages.viewer.serving import wanted_excerpt
from tiltyard.results.matches import outcome_for
from tiltyard.server.models import Match, Rating, Submission, Version
from tiltyard.server.startup import current
from tiltyard.server.views.access import MAX_ID, user_of, visible_board
from tiltyard.server.views.public import ROWS_PER_PAGE
from tiltyard.server.views.runs import respond, run_site

_CHART_POINTS = 300


@require_safe
def history(request: HttpRequest, number: int) -> HttpResponse:
    """Show how a submission's rating has moved, match by match."""
    entered = Submission.objects.exclude(entrant="").select_related("version__phase")
    submission = get_object_or_404(entered, pk=min(number, MAX_ID))
    phase, name = visible_board(request.user, submission.version.phase.name), submission.entrant
    ratings = Rating.objects.filter(entrant=name, match__ladder__phase=phase)
    page = Paginator(ratings.select_related("match__ladder").reverse(), ROWS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    rows = [
        {
            "rating": each,
            "outcome": outcome_for(name, result := each.match.result),
            "others": sorted({seat.entrant for seat in result.seats} - {name}),
        }
        for each in page
    ]
    latest = ratings.select_related("match").last()
    shown = ratings.filter(match__ladder=latest.match.ladder_id) if latest else ratings
    chart = _chart(list(shown.values_list("rating", "low", "high")))
    values = {"submission": submission, "phase": phase, "page": page, "rows": rows, "chart": chart}
    return render(request, "history.html", values)


def _chart(points: list[tuple[float, float, float]]) -> dict[str, Any] | None:
    """Return a line and a band, in a square of 100 by 100."""
    if len(points) < 2:
        return None
    scale, step = Scale.of(bound for _, *each in points for bound in each), 100 / (len(points) - 1)
    placed = list(enumerate(points))[:: -(-len(points) // _CHART_POINTS)]
    line, lows, highs = (
        [f"{at * step:.2f},{100 - scale(each[part]):.2f}" for at, each in placed]
        for part in range(3)
    )
    band = " ".join(lows + highs[::-1])
    return {"line": " ".join(line), "band": band, **scale._asdict(), "matches": len(points)}


@login_required
@require_safe
def match(request: HttpRequest, number: int) -> HttpResponse:
    """Show who sat where, and play the match unless that would give away a task."""
    found, plays = _visible_match(request, number)
    result, phase, is_staff = found.result, found.ladder.phase, user_of(request).is_staff
    seats = [
        each if is_staff else replace(each, failure=each.failure and each.failure.partition(":")[0])
        for each in result.seats
    ]
    seated = {each.seat: each.entrant for each in seats}
    reel = reports.reel_of(
        result.seat, result.entrant, None, found.steps, url="moments.json", seated=seated
    )
    page = render_page(
        "match.html",
        title=", ".join(dict.fromkeys(seated.values())),
        eyebrow=f"Match {found.pk} of {phase.name}",
        seats=seats,
        data={"reels": [reel]} if plays else None,
        trail=[(current().config.name, "/"), ("Leaderboard", f"/board/{phase.name}/")],
        script_address="/static/page.js",
    )
    return HttpResponse(page)


@login_required
@require_safe
def moments(request: HttpRequest, number: int) -> HttpResponse:
    """Draw the next part of a match."""
    (found, plays), index = _visible_match(request, number), run_site().index
    if not plays or not (folder := index.folder((found.ladder.folder.name,))):
        raise Http404
    query = request.GET.dict()
    return respond(
        lambda: index.playback(folder, found.result.log, wanted_excerpt(found.steps, query))
    )


def _visible_match(request: HttpRequest, number: int) -> tuple[Match, bool]:
    """Return a match, and whether the visitor may watch it."""
    found = get_object_or_404(Match.objects.select_related("ladder__phase"), pk=min(number, MAX_ID))
    visible_board(request.user, found.ladder.phase.name)
    version = Version.objects.filter(seal=found.ladder.seal).last()
    assert version
    return found, user_of(request).is_staff or not _has_secret_tasks(version.track)


@cache
def _has_secret_tasks(path: str) -> bool:
    """Seeds are never played twice, but tasks are."""
    track = load_track(current().folder / path)
    if track.tasks_path or track.files:
        return True
    tasks = (track.world.generate_task(seed, "task") for seed in range(8))
    return len(set(map(track.world.encode_task, tasks))) > 1
