"""A participant's pages: the team, its tokens and its submissions."""

import datetime as dt
import secrets

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tiltyard.results.records import to_json
from tiltyard.results.store import Store
from tiltyard.server import deadlines, queue, standings, submissions, teams, uploads
from tiltyard.server.models import Extension, Phase, Standing, Team
from tiltyard.server.views.access import MAX_ID, full_link, own_submission, own_team, user_of
from tiltyard.server.views.public import ROWS_PER_PAGE


@login_required
@require_safe
def team(request: HttpRequest) -> HttpResponse:
    """Show the visitor's team, or the form that creates one."""
    return _team_page(request, None)


def _team_page(request: HttpRequest, token: str | None) -> HttpResponse:
    found = teams.team_of(request.user)
    link = found and full_link(request, f"/join/{found.code}/")
    values = {"team": found, "link": link, "token": token, "server": full_link(request, "")}
    return render(request, "team.html", values)


@login_required
@require_POST
def create_team(request: HttpRequest) -> HttpResponse:
    """Create a team."""
    teams.create(request.POST.get("name", ""), user_of(request))
    return redirect("submissions")


@login_required
@require_http_methods(["GET", "POST"])
def join_team(request: HttpRequest, code: str) -> HttpResponse:
    """Ask whether to join the team of a link, and do so."""
    found = get_object_or_404(Team, code=code)
    if request.method == "GET":
        return render(request, "join.html", {"team": found})
    teams.join(found, user_of(request))
    return redirect("team")


@login_required
@require_POST
def leave_team(request: HttpRequest) -> HttpResponse:
    """Leave the team. It keeps its submissions and its rank."""
    teams.leave(own_team(request), user_of(request))
    return redirect("team")


@login_required
@require_POST
def create_token(request: HttpRequest) -> HttpResponse:
    """Make a token, and show it this once."""
    token = teams.new_token(own_team(request), user_of(request), request.POST.get("label", ""))
    response = _team_page(request, token)
    response["Cache-Control"] = "no-store"
    return response


@login_required
@require_POST
def revoke_token(request: HttpRequest, number: int) -> HttpResponse:
    """Revoke one of the team's tokens."""
    if not own_team(request).tokens.filter(pk=min(number, MAX_ID)).delete()[0]:
        raise Http404
    messages.success(request, "The token has been revoked.")
    return redirect("team")


@login_required
@require_safe
def starter_kit(request: HttpRequest) -> FileResponse:
    """Give a submission that runs on the phase that is open."""
    version = (submissions.open_phases(None) or [standings.phase_of_board(None)])[0].version
    assert version
    return FileResponse(version.starter_kit.open("rb"), as_attachment=True)


@login_required
@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    """Show a quota and a form for each phase that takes the team's uploads, and its submissions."""
    if not (found := teams.team_of(request.user)):
        return redirect("team")
    forms = [
        {
            "phase": phase,
            "quota": submissions.quota(phase, found),
            "deadline": _deadline(request, phase),
            "last_chance": deadlines.last_chance(phase, deadlines.extensions_of(found)),
        }
        for phase in submissions.open_phases(found)
    ]
    rows = found.submissions.select_related("version__phase")
    values = {
        "team": found,
        "forms": forms,
        "key": secrets.token_hex(16),
        "page": Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "ranked": set(Standing.objects.filter(team=found).values_list("ranked", flat=True)),
    }
    return render(request, "submissions.html", values)


def _deadline(request: HttpRequest, phase: Phase) -> dt.datetime | None:
    own = Extension.objects.filter(phase=phase, student__user=user_of(request)).first()
    return own.until if own else phase.ends


@csrf_exempt  # The check reads the body, so it must wait until the upload has its handler.
@login_required
@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    """Take a package from the form."""
    found, key, phase = own_team(request), request.GET.get("key"), request.GET.get("phase")
    if (
        not key
        or not found.submissions.filter(key__startswith=key[:100].replace("\0", "")).exists()
    ):
        submissions.admitting_phase(found, phase)  # Before a byte is stored.
    with uploads.receiving(request) as package:

        @csrf_protect
        def accept(request: HttpRequest) -> HttpResponse:
            # A form that the browser's Back has restored may bring another file with its key.
            own_key = key and f"{key[:100]}-{package.sha256}"
            return redirect("submission", submissions.accept(found, package, own_key, phase).pk)

        return accept(request)


@login_required
@require_safe
def submission(request: HttpRequest, number: int) -> HttpResponse:
    """Show a submission's status and score."""
    found = own_submission(request, number)
    phase, is_ours = found.version.phase, teams.team_of(request.user) == found.team
    can_rank = standings.candidates(phase, found.team).filter(pk=found.pk).exists()
    values = {
        "submission": found,
        "explanation": found.is_pending and queue.explain(found),
        "runs": [name for name in ("trial", "scored") if Store.of(found.folder / name).is_used],
        "can_choose": is_ours and can_rank and phase.takes_uploads and phase.offers_choice,
        "is_outdated": phase.version and found.version.seal != phase.version.seal,
    }
    return render(request, "submission.html", values)


@login_required
@require_safe
def receipt(request: HttpRequest, number: int) -> HttpResponse:
    """Give the signed proof that the contest received a submission's upload."""
    content = to_json(submissions.receipt(own_submission(request, number)))
    name = {"Content-Disposition": f'attachment; filename="receipt-{number}.json"'}
    return HttpResponse(content, content_type="application/json", headers=name)


@login_required
@require_POST
def choose(request: HttpRequest, number: int) -> HttpResponse:
    """Make a submission the team's final one."""
    submissions.choose(own_submission(request, number, or_organiser=False))
    return redirect("submission", number)


@login_required
@require_POST
def cancel(request: HttpRequest, number: int) -> HttpResponse:
    """Stop a submission that is pending."""
    user = user_of(request)
    submissions.cancel(own_submission(request, number), user.username if user.is_staff else None)
    return redirect("submission", number)
