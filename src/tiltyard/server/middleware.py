"""What every response gets: the security policy, and a clear answer in place of a failure."""

import errno
import logging
from collections.abc import Callable
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from tiltyard.server.refusals import RefusedError
from tiltyard.server.startup import current
from tiltyard.server.uploads import disk_full

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)

log = logging.getLogger(__name__)
View = Callable[[HttpRequest], HttpResponse]


def security_policy(respond: View) -> View:
    """Let pages run only the site's own scripts, and keep them out of shared caches."""

    def with_policy(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response["Content-Security-Policy"] = _POLICY
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    return with_policy


class Refusals(MiddlewareMixin):
    """Answers a refusal, a full disk, or a database that is down."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Return the answer, if it is one of those."""
        refusal = as_refusal(error)
        return refuse(request, refusal) if refusal else None


def as_refusal(error: Exception) -> RefusedError | None:
    """Return what to tell the visitor about an error, or None if it is a bug."""
    if isinstance(error, RefusedError):
        return error
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if not is_full and not isinstance(error, OperationalError | InterfaceError):
        return None
    log.error("A request has failed: %s", error)
    if is_full or "is full" in str(error) or "No space left" in str(error):
        return disk_full()
    message = "The server's database is not responding. Try again in a moment."
    return RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, message, 10)


def refuse(request: HttpRequest, refusal: RefusedError) -> HttpResponse:
    """Return a refusal as JSON or as a page. Neither needs the database."""
    headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": str(refusal)}, status=refusal.status, headers=headers)
    values = {"contest": current().config, "title": refusal.status.phrase, "text": str(refusal)}
    return HttpResponse(
        render_to_string("refused.html", values), status=refusal.status, headers=headers
    )
