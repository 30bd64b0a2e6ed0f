"""Until when a team may upload. In a course, that can be after its phase has closed."""

import datetime as dt

from django.db.models import Max, QuerySet
from django.utils import timezone

from tiltyard.server.models import Extension, Phase, Team


def last_chance(phase: Phase, extensions: QuerySet[Extension]) -> dt.datetime | None:
    """Return when late uploads end for whoever has the longest of these extensions."""
    if not phase.closes:
        return phase.closed_at
    until = extensions.filter(phase=phase).aggregate(until=Max("until"))["until"] or phase.closes
    last: dt.datetime = max(until, phase.closes) + dt.timedelta(days=phase.scheme.late_days)
    return min(last, phase.closed_at or last)


def extensions_of(team: Team) -> QuerySet[Extension]:
    """Return the extensions of a team's members."""
    return Extension.objects.filter(student__user__member__team=team)


def takes_uploads(phase: Phase, team: Team | None = None) -> bool:
    """Return whether a team, or else any, may upload to a phase now, in time or late."""
    if phase.takes_uploads or phase.source_id or not phase.has_begun:
        return phase.takes_uploads
    last = last_chance(phase, extensions_of(team) if team else Extension.objects.all())
    return bool(last and timezone.now() < last)
