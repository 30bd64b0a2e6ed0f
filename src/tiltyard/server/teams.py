"""Teams, their tokens, and the links that work once."""

import datetime as dt
import hashlib
import re
import secrets
import unicodedata
from http import HTTPStatus

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from tiltyard.server.models import Action, Link, Member, Team, Token, exclusively
from tiltyard.server.refusals import RefusedError, require_text
from tiltyard.server.startup import current

MAX_NAME_CHARACTERS, MAX_TOKENS = 60, 50
LINK_DAYS = 14
EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+(\.[\w-]+)+")


def hashed(secret: str) -> str:
    """Return what is stored of a secret. It is random, so a quick hash will do."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def team_of(user: object) -> Team | None:
    """Return the team of a visitor who has signed in, if any."""
    return Team.objects.filter(members__user=user).first() if isinstance(user, User) else None


def key_of(name: str) -> str:
    """Return a team's name as it is compared with others."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def create(name: str, founder: User | None) -> Team:
    """Make a team, with its founder in it."""
    name = " ".join(require_text("a name", name, MAX_NAME_CHARACTERS).split())
    if EMAIL.search(name):
        message = "Team names are public. Choose one without an e-mail address."
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, message)
    key = key_of(name)
    with exclusively():
        if Team.objects.filter(key=key).exists():
            raise RefusedError(
                HTTPStatus.CONFLICT, f"There is already a team named {name}. Choose another name."
            )
        team = Team.objects.create(name=name, key=key, code=secrets.token_urlsafe(18))
        if founder:
            join(team, founder)
        return team


def join(team: Team, user: User) -> None:
    """Add a user who has no team to one that has room."""
    with exclusively():
        if team_of(user):
            raise RefusedError(HTTPStatus.CONFLICT, "You are already in a team. Leave it first.")
        if team.members.count() >= (size := current().config.team_size):
            raise RefusedError(
                HTTPStatus.CONFLICT, f"That team is full: it may have at most {size} members."
            )
        Member.objects.create(team=team, user=user)


def leave(team: Team, user: User) -> None:
    """Remove a user from a team, revoke their tokens, and replace the link for joining it."""
    with exclusively():
        if Team.objects.filter(pk=team.pk).exclude(disqualified="").exists():
            raise RefusedError(HTTPStatus.FORBIDDEN, "You cannot leave a disqualified team.")
        Member.objects.filter(user=user).delete()
        Token.objects.filter(user=user).delete()
        Team.objects.filter(pk=team.pk).update(code=secrets.token_urlsafe(18))


def disqualify(team: Team, reason: str, organiser: str) -> None:
    """Take a team's rank and its right to upload or, without a reason, give them back."""
    with exclusively():
        Team.objects.filter(pk=team.pk).update(disqualified=reason)
        text = f"disqualified {team.name}: {reason}" if reason else f"reinstated {team.name}"
        Action.objects.create(actor=organiser, text=text)


def new_token(team: Team, user: User | None, label: str) -> str:
    """Return a new token. It cannot be shown again."""
    label = require_text("a label", label, MAX_NAME_CHARACTERS)
    secret = f"tt_{secrets.token_hex(24)}"
    if team.tokens.count() >= MAX_TOKENS:
        message = f"A team may have at most {MAX_TOKENS} tokens. Revoke one first."
        raise RefusedError(HTTPStatus.CONFLICT, message)
    team.tokens.create(user=user, label=label, sha256=hashed(secret))
    return secret


def new_link(user: User | None) -> str:
    """Return the path of a link that sets a user's password or, without one, invites someone."""
    secret, expires = secrets.token_urlsafe(24), timezone.now() + dt.timedelta(days=LINK_DAYS)
    if user:
        Link.objects.filter(user=user).delete()
    Link.objects.create(sha256=hashed(secret), user=user, expires=expires)
    return f"/{'password' if user else 'invitation'}/{secret}/"


def valid_links(secret: str) -> QuerySet[Link]:
    """Return the link with that secret, unless it is used or has expired."""
    return Link.objects.filter(sha256=hashed(secret), expires__gt=timezone.now())
