"""Tells django-allauth who may sign up. No mail is ever sent."""

from http import HTTPStatus
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.db.models import QuerySet
from django.http import HttpRequest

from tiltyard.server.models import Link, exclusively
from tiltyard.server.refusals import RefusedError
from tiltyard.server.startup import current
from tiltyard.server.teams import valid_links

INVITATION = "invitation"
"""The key under which a session keeps the secret of its invitation."""


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    """An invitation admits one person."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return current().config.join == "open" or _invitation(request).exists()

    def save_user(self, request: HttpRequest, *arguments: Any, **keywords: Any) -> Any:
        with exclusively():
            if not _invitation(request).delete()[0] and current().config.join != "open":
                message = "Someone has just used this invitation. Ask the organiser for a new one."
                raise RefusedError(HTTPStatus.FORBIDDEN, message)
            return super().save_user(request, *arguments, **keywords)


def _invitation(request: HttpRequest) -> QuerySet[Link]:
    return valid_links(request.session.get(INVITATION, "")).filter(user=None)
