"""The organiser's page, and what can be done from it. Each action is recorded."""

from http import HTTPStatus

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from tiltyard.server import phases, queue, standings, submissions, teams
from tiltyard.server.models import (
    PENDING,
    Action,
    Announcement,
    Phase,
    Status,
    Submission,
    Team,
    exclusively,
)
from tiltyard.server.refusals import RefusedError, require_text
from tiltyard.server.views.access import MAX_ID, for_organisers, full_link, own_submission, user_of
from tiltyard.server.views.public import ROWS_PER_PAGE

MAX_INVITATIONS = 1000
_MAX_REASON_CHARACTERS, _MAX_ANNOUNCEMENT_CHARACTERS = 1000, 20_000


@for_organisers
@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    """Show the workers, the queue and the phases."""
    order = queue.waiting()
    pending = Submission.objects.select_related("team", "version__phase").filter(status__in=PENDING)
    first = pending.in_bulk(order[:ROWS_PER_PAGE])
    values = {
        "workers": queue.living_workers(),
        "queue": [
            *pending.filter(status=Status.RUNNING),
            *filter(None, map(first.get, order[:ROWS_PER_PAGE])),
        ],
        "waiting": len(order),
        "failed": Submission.objects.filter(status=Status.JUDGE_FAILED, is_replaced=False).count(),
        "phases": Phase.objects.all(),
    }
    return render(request, "organiser.html", values)


@for_organisers
@require_safe
def listing(request: HttpRequest, what: str) -> HttpResponse:
    """Show a page of all submissions, teams or recorded actions."""
    chosen = Submission.objects.select_related("team", "version__phase")
    if (status := request.GET.get("status")) in Status.values:
        chosen = chosen.filter(status=status)
    if (team := request.GET.get("team", "")).isdecimal():
        chosen = chosen.filter(team=int(team[:18]))
    rows = {
        "submissions": chosen,
        "teams": Team.objects.order_by("key").prefetch_related("members__user"),
        "actions": Action.objects.all(),
    }[what]
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, f"all_{what}.html", {"page": page, "statuses": Status.values})


@for_organisers
@require_POST
def invite(request: HttpRequest) -> HttpResponse:
    """Make links, each of which lets one person sign up."""
    count = request.POST.get("count", "1")
    if not count.isdecimal() or not 0 < int(count[:9]) <= MAX_INVITATIONS:
        raise RefusedError(
            HTTPStatus.UNPROCESSABLE_ENTITY, f"Ask for 1 to {MAX_INVITATIONS:,} invitations."
        )
    with exclusively():
        paths = [teams.new_link(None) for _ in range(int(count))]
        _record(request, f"made {len(paths):,} invitations")
    return _show_links(request, "Each of these links lets one person sign up.", paths)


@for_organisers
@require_POST
def reset_password(request: HttpRequest) -> HttpResponse:
    """Make a link by which a user sets a new password."""
    name = require_text("a user name", request.POST.get("name", ""), 150)
    if not (user := User.objects.filter(username__iexact=name).first()):
        raise RefusedError(HTTPStatus.NOT_FOUND, f"There is no user named {name}.")
    _record(request, f"made a link to reset the password of {user.username}")
    return _show_links(
        request, f"This link lets {user.username} set a password.", [teams.new_link(user)]
    )


@for_organisers
@require_POST
def announce(request: HttpRequest) -> HttpResponse:
    """Post an announcement."""
    text = require_text("a text", request.POST.get("text", ""), _MAX_ANNOUNCEMENT_CHARACTERS)
    with exclusively():
        Announcement.objects.create(text=text)
        _record(request, f"announced: {text}")
    return redirect("home")


@for_organisers
@require_POST
def change_phase(request: HttpRequest, name: str, verb: str) -> HttpResponse:
    """Close a phase, or freeze or unfreeze its board."""
    phase, actor = get_object_or_404(Phase, name=name), user_of(request).username
    if verb == "close":
        phases.close(phase, actor)
    else:
        standings.freeze(phase, actor, frozen=verb == "freeze")
    return redirect("organiser")


@for_organisers
@require_POST
def judge_again(request: HttpRequest, number: int) -> HttpResponse:
    """Judge an upload again, as a new submission."""
    repeat = submissions.judge_again(own_submission(request, number), user_of(request).username)
    messages.success(request, f"This new submission judges submission {number} again.")
    return redirect("submission", repeat.pk)


@for_organisers
@require_POST
def disqualify_submission(request: HttpRequest, number: int) -> HttpResponse:
    """Disqualify a submission, or reinstate it."""
    submissions.disqualify(
        own_submission(request, number), _reason(request), user_of(request).username
    )
    return redirect("submission", number)


@for_organisers
@require_POST
def disqualify_team(request: HttpRequest, number: int) -> HttpResponse:
    """Disqualify a team, or reinstate it."""
    team = get_object_or_404(Team, pk=min(number, MAX_ID))
    teams.disqualify(team, _reason(request), user_of(request).username)
    return redirect("all", "teams")


@for_organisers
@require_POST
def revoke_tokens(request: HttpRequest, number: int) -> HttpResponse:
    """Revoke all of a team's tokens. A team from `add-team` has no member to do it."""
    team = get_object_or_404(Team, pk=min(number, MAX_ID))
    with exclusively():
        team.tokens.all().delete()
        _record(request, f"revoked the tokens of {team.name}")
    messages.success(request, f"The tokens of {team.name} have been revoked.")
    return redirect("all", "teams")


@for_organisers
@require_safe
def download(request: HttpRequest, number: int) -> FileResponse:
    """Give a submission's file as it was uploaded."""
    if not (submission := own_submission(request, number)).upload.is_file():
        raise Http404
    name = f"{number}-{submission.file_name}"
    return FileResponse(
        submission.upload.open("rb"),
        as_attachment=True,
        filename=name,
        content_type="application/octet-stream",
    )


def _reason(request: HttpRequest) -> str:
    if "reinstate" in request.POST:
        return ""
    return require_text("a reason", request.POST.get("reason", ""), _MAX_REASON_CHARACTERS)


def _record(request: HttpRequest, text: str) -> None:
    Action.objects.create(actor=user_of(request).username, text=text)


def _show_links(request: HttpRequest, text: str, paths: list[str]) -> HttpResponse:
    values = {
        "text": text,
        "links": [full_link(request, each) for each in paths],
        "days": teams.LINK_DAYS,
    }
    response = render(request, "links.html", values)
    response["Cache-Control"] = "no-store"
    return response
