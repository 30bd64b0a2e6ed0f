"""Who may see what. Every view that is not public goes through one of these."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, Concatenate, ParamSpec

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase

from tiltyard.server import standings
from tiltyard.server.models import Phase, Submission, Team
from tiltyard.server.refusals import RefusedError
from tiltyard.server.startup import current
from tiltyard.server.teams import team_of

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponseBase]

MAX_ID = 2**63 - 1


def user_of(request: HttpRequest) -> User:
    """Return the visitor of a view that needs a sign-in."""
    assert isinstance(request.user, User)
    return request.user


def for_organisers(view: View[P]) -> View[P]:
    """Let only an organiser use a view."""

    @wraps(view)
    def guarded(request: HttpRequest, /, *arguments: P.args, **keywords: P.kwargs) -> Any:
        if not user_of(request).is_staff:
            raise RefusedError(HTTPStatus.FORBIDDEN, "Only an organiser can do this.")
        return view(request, *arguments, **keywords)

    return login_required(guarded)


def own_team(request: HttpRequest) -> Team:
    """Return the visitor's team."""
    if not (team := team_of(request.user)):
        raise RefusedError(HTTPStatus.FORBIDDEN, "Form or join a team first.")
    return team


def own_submission(request: HttpRequest, number: int, *, or_organiser: bool = True) -> Submission:
    """Return a submission of the visitor's team. Any other gives 404, as if absent."""
    found = Submission.objects.select_related("team", "version__phase").filter(
        pk=min(number, MAX_ID)
    )
    if not (or_organiser and user_of(request).is_staff):
        found = found.filter(team__members__user=user_of(request))
    if not (submission := found.first()):
        raise Http404
    return submission


def visible_board(user: Any, name: str | None, has_token: Callable[[], bool] = bool) -> Phase:
    """Return a phase whose board the visitor may see."""
    audience = current().config.board
    is_admitted = audience == "public" or user.is_staff
    if not (is_admitted or (audience == "participants" and (user.is_authenticated or has_token()))):
        raise RefusedError(HTTPStatus.FORBIDDEN, f"Only {audience} can see the leaderboard.")
    try:
        return standings.phase_of_board(name)
    except Phase.DoesNotExist:
        raise RefusedError(HTTPStatus.NOT_FOUND, "There is no such phase.") from None


def full_link(request: HttpRequest, path: str) -> str:
    """Return the address of a path, for someone else to open."""
    url = current().config.url
    return url.rstrip("/") + path if url else request.build_absolute_uri(path)
