"""What anyone can open: the rules, the boards, and the links that work once."""

from functools import cache
from http import HTTPStatus
from pathlib import Path

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import SetPasswordForm
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from tiltyard.pages import rendering
from tiltyard.server import phases, queue, standings, submissions, teams
from tiltyard.server.accounts import INVITATION
from tiltyard.server.middleware import refuse
from tiltyard.server.models import Announcement, Installation, Phase, exclusively
from tiltyard.server.refusals import RefusedError
from tiltyard.server.startup import current
from tiltyard.server.views.access import visible_board

ROWS_PER_PAGE = 50
_ASSETS = Path(__file__).parents[1] / "assets"
_SPENT = "This link has been used, or has expired. Ask the organiser for a new one."


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    """Show the rules, the announcements, and each phase with its seal and its versions."""
    listed = [
        (phase, phase.source and not phase.is_seeded and submissions.waiting_reason(phase))
        for phase in Phase.objects.select_related("version", "source").prefetch_related("versions")
    ]
    values = {"phases": listed, "announcements": Announcement.objects.all()[:50]}
    return render(request, "home.html", values | {"rules": _rules(), "key": current().signer.key})


@cache
def _rules() -> str:
    return phases.description(current())


@require_safe
def board(request: HttpRequest, name: str | None = None) -> HttpResponse:
    """Show a page of a board. An organiser sees the live scores even if it is frozen."""
    phase = visible_board(request.user, name)
    rows, team = standings.board(phase, is_live=request.user.is_staff), teams.team_of(request.user)
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    own = next((row for row in rows if row.name == team.name), None) if team else None
    values = {"phase": phase, "phases": Phase.objects.all(), "page": page, "own": own}
    if phase.is_ladder:
        values |= {"ladder": phase.ladders.last(), "has_worker": bool(queue.living_workers())}
    return render(request, "board.html", values)


@require_safe
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Lead to the sign-up form. Only signing up spends the link, so a preview does not."""
    if not teams.valid_links(secret).filter(user=None).exists():
        raise RefusedError(HTTPStatus.NOT_FOUND, _SPENT)
    request.session[INVITATION] = secret
    return redirect("account_signup")


@require_http_methods(["GET", "POST"])
def password(request: HttpRequest, secret: str) -> HttpResponse:
    """Let a user set their password, and sign them in."""
    links = teams.valid_links(secret).exclude(user=None)
    if not (link := links.first()) or not link.user:
        raise RefusedError(HTTPStatus.NOT_FOUND, _SPENT)
    form = SetPasswordForm(link.user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "password.html", {"form": form, "name": link.user.username})
    form.save(commit=False)  # Hashing is slow, and must not hold the lock.
    with exclusively():
        if not links.delete()[0]:
            raise RefusedError(HTTPStatus.NOT_FOUND, _SPENT)
        link.user.save()
    login(request, link.user)
    messages.success(request, f"Your password is set. Your user name is {link.user.username}.")
    return redirect("organiser" if link.user.is_staff else "home")


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Answer 200 if the database does."""
    Installation.objects.exists()
    return HttpResponse("ok\n", content_type="text/plain")


@require_safe
def asset(request: HttpRequest, name: str) -> HttpResponse:
    """Give the style, or one of the two scripts."""
    if name not in (texts := _assets()):
        raise Http404
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return HttpResponse(
        texts[name], content_type=f"{kind}; charset=utf-8", headers={"Cache-Control": "max-age=300"}
    )


@cache
def _assets() -> dict[str, str]:
    style, script = (
        (_ASSETS / name).read_text(encoding="utf-8") for name in ("site.css", "site.js")
    )
    return {"site.css": rendering.style() + style, "site.js": script, "page.js": rendering.script()}


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer an address that leads nowhere."""
    return refuse(request, RefusedError(HTTPStatus.NOT_FOUND, "There is no such page."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer a request that Django cannot read."""
    text = "The request is malformed, or its host does not match `url` in contest.toml."
    return refuse(request, RefusedError(HTTPStatus.BAD_REQUEST, text))
