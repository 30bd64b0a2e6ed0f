"""The JSON routes under `/api/v1`."""

import datetime as dt
from http import HTTPStatus
from typing import Any, Literal

import msgspec
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Schema
from ninja.errors import AuthenticationError
from ninja.pagination import PageNumberPagination, paginate
from ninja.security import HttpBearer

from tiltyard.server import queue, standings, submissions, uploads
from tiltyard.server.middleware import as_refusal, refuse
from tiltyard.server.models import Submission, Team
from tiltyard.server.refusals import RefusedError
from tiltyard.server.teams import hashed
from tiltyard.server.views.access import MAX_ID, visible_board

_PACKAGE = {
    "type": "object",
    "required": [uploads.FIELD],
    "properties": {uploads.FIELD: {"type": "string", "format": "binary"}},
}
_UPLOAD = {
    "parameters": [{"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}],
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _PACKAGE}}},
}


class _TeamToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Team | None:
        return Team.objects.filter(tokens__sha256=hashed(token.strip())).first()


class Record(Schema):
    """A submission, as its team may see it."""

    id: int
    team: str
    phase: str
    status: Literal["queued", "running", "judged", "broken", "cancelled", "judge_failed"]
    score: float | None
    interval: tuple[float, float] | None
    message: str | None
    sha256: str
    created: dt.datetime
    receipt: dict[str, Any]

    @staticmethod
    def resolve_receipt(submission: Submission) -> dict[str, Any]:
        """Return the signed proof that the contest received its upload."""
        return submissions.receipt(submission)

    @staticmethod
    def resolve_team(submission: Submission) -> str:
        """Return the team's name."""
        return submission.team.name

    @staticmethod
    def resolve_phase(submission: Submission) -> str:
        """Return the phase's name."""
        return submission.version.phase.name

    @staticmethod
    def resolve_message(submission: Submission) -> str | None:
        """Return why it waits, how far it is, or what went wrong."""
        if submission.disqualified:
            return f"Disqualified: {submission.disqualified}"
        return queue.explain(submission) if submission.is_pending else submission.message or None


class Standing(Schema):
    """A team on the leaderboard. If it has no rank, `problem` says why."""

    rank: int | None
    name: str
    score: float | None
    interval: tuple[float, float] | None
    verified: bool
    problem: str | None


class Board(Schema):
    """A phase's leaderboard. `hash` is its seal: a hash of its rules, tasks and seed."""

    phase: str
    hash: str
    version: int
    mode: Literal["score", "ladder"]
    frozen: bool
    standings: list[Standing]


class Problem(Schema):
    """Why a request was refused."""

    detail: str


api = NinjaAPI(
    title="Tiltyard contest", version="1", docs_url=None, auth=_TeamToken(), urls_namespace="api"
)
_REFUSALS = frozenset({400, 401, 403, 404, 409, 411, 413, 422, 429, 503, 507})


@api.exception_handler(Exception)
def _refuse(request: HttpRequest, error: Any) -> HttpResponse:
    if not (refusal := as_refusal(error)):
        raise error
    return refuse(request, refusal)


@api.exception_handler(AuthenticationError)
def _refuse_token(request: HttpRequest, error: Any) -> HttpResponse:
    message = "The token is missing, wrong or revoked. Create one on the contest's Team page."
    response = refuse(request, RefusedError(HTTPStatus.UNAUTHORIZED, message))
    response["WWW-Authenticate"] = "Bearer"
    return response


def _own(request: Any) -> Any:
    return request.auth.submissions.select_related("team", "version__phase")


# Generated clients name their methods by `operation_id`, which would default to this module's path.
@api.post(
    "/submissions",
    response={201: Record, _REFUSALS: Problem},
    operation_id="submit",
    openapi_extra=_UPLOAD,
)
def submit(request: Any, phase: str | None = None) -> Any:
    """Upload a submission. Requests with the same `Idempotency-Key` count once."""
    key = request.headers.get("Idempotency-Key")
    if not submissions.repeated(request.auth, key):
        try:
            submissions.admitting_phase(request.auth, phase)  # Before a byte is stored.
        except RefusedError:
            if not submissions.repeated(request.auth, key):  # Its first try may just have ended.
                raise
    with uploads.receiving(request) as upload:
        submission = submissions.accept(request.auth, upload, key, phase)
    return api.create_response(request, Record.from_orm(submission).model_dump(), status=201)


@api.get("/submissions", response=list[Record], operation_id="list_submissions")
@paginate(PageNumberPagination, page_size=50)
def list_submissions(request: Any) -> Any:
    """List the team's submissions, newest first."""
    return _own(request)


@api.get(
    "/submissions/{int:number}",
    response={200: Record, _REFUSALS: Problem},
    operation_id="get_submission",
)
def get_submission(request: Any, number: int) -> Any:
    """Return one of the team's submissions."""
    if not (submission := _own(request).filter(pk=min(number, MAX_ID)).first()):
        raise RefusedError(HTTPStatus.NOT_FOUND, "Your team has no such submission.")
    return submission


@api.get("/board", auth=None, response={200: Board, _REFUSALS: Problem}, operation_id="get_board")
def board(request: HttpRequest, phase: str | None = None) -> HttpResponse:
    """Return the leaderboard of a phase: by default, of the last that has begun."""
    found = visible_board(request.user, phase, has_token=lambda: bool(_TeamToken()(request)))
    assert found.version
    names = list(Standing.model_fields)
    rows = [dict(zip(names, row, strict=False)) for row in standings.board(found, is_live=False)]
    head = {"phase": found.name, "hash": found.version.seal, "version": found.version.number}
    head |= {"mode": found.mode, "frozen": bool(found.frozen_at)}
    content = msgspec.json.encode(head | {"standings": rows})
    return HttpResponse(content, content_type="application/json")
