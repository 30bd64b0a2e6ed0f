"""Which submission ranks for each team, and the boards. A board takes one query at any size."""

from http import HTTPStatus
from typing import NamedTuple

from django.db.models import F, QuerySet
from django.utils import timezone

from tiltyard.server.models import Action, Phase, Standing, Status, Submission, Team, exclusively
from tiltyard.server.refusals import RefusedError

_ORDERS = {
    "best": ("-score", "created", "id"),
    "last": ("-created", "-id"),
    "chosen": ("-is_chosen", "-score", "created", "id"),
}


class Row(NamedTuple):
    """A team on a board. Equal scores share a rank, and a team without one has a `problem`."""

    rank: int | None
    name: str
    score: float | None
    interval: tuple[float, float] | None
    verified: bool
    problem: str | None
    submission: int | None


def scored(phase: Phase) -> QuerySet[Submission]:
    """Return what counts under a phase's present rules, in the order that its `rank` gives."""
    assert phase.version
    return Submission.objects.filter(
        version__phase=phase,
        version__seal=phase.version.seal,
        status=Status.JUDGED,
        is_replaced=False,
        disqualified="",
    ).order_by(*_ORDERS[phase.rank])


def candidates(phase: Phase, team: Team | int) -> QuerySet[Submission]:
    """Return a team's submissions that are eligible for a rank. The first is the ranked one."""
    return scored(phase).filter(team=team, is_late=False)


def update(phase: Phase, team: int) -> None:
    """Recompute a team's ranked submission. Call it in any transaction that may change it."""
    ranked = candidates(phase, team).first()
    standing, _ = Standing.objects.get_or_create(phase=phase, team_id=team)
    standing.ranked = ranked
    # Even a frozen board must not show what no longer counts.
    if not phase.frozen_at:
        standing.shown = ranked
    elif standing.shown and not candidates(phase, team).filter(pk=standing.shown.pk).exists():
        standing.shown = candidates(phase, team).filter(created__lt=phase.frozen_at).first()
    standing.save()


def update_all(phase: Phase) -> None:
    """Do as `update` does for every team on the board."""
    for team in list(Standing.objects.filter(phase=phase).values_list("team", flat=True)):
        update(phase, team)


def freeze(phase: Phase, actor: str, *, frozen: bool) -> None:
    """Keep the board as participants see it now, or let it follow the scores again."""
    if phase.is_ladder:
        raise RefusedError(
            HTTPStatus.CONFLICT, "A ladder cannot be frozen, because its matches show the ratings."
        )
    with exclusively():
        Phase.objects.filter(pk=phase.pk).update(frozen_at=timezone.now() if frozen else None)
        if not frozen:
            Standing.objects.filter(phase=phase).update(shown=F("ranked"))
        verb = "froze" if frozen else "unfroze"
        Action.objects.create(actor=actor, text=f"{verb} the leaderboard of {phase.name}")


def board(phase: Phase, *, is_live: bool) -> list[Row]:
    """Return the teams from best to worst, and then those without a rank."""
    which = "ranked" if is_live else "shown"
    fields = (f"{which}__{name}" for name in ("score", "low", "high", "verified", "id"))
    found = Standing.objects.filter(phase=phase).order_by(
        F(f"{which}__score").desc(nulls_last=True), f"{which}__created", "team"
    )
    ranked: list[Row] = []
    others = []
    for name, reason, score, low, high, verified, number in found.values_list(
        "team__name", "team__disqualified", *fields
    ):
        if reason or score is None:
            problem = f"disqualified: {reason}" if reason else "no score yet"
            others.append(Row(None, name, None, None, False, problem, None))
            continue
        rank = ranked[-1].rank if ranked and ranked[-1].score == score else len(ranked) + 1
        interval = None if low is None else (low, high)
        ranked.append(Row(rank, name, score, interval, verified, None, number))
    return ranked + others


def phase_of_board(name: str | None) -> Phase:
    """Return the phase of that name or else the latest that has begun, or raise `DoesNotExist`."""
    phases = Phase.objects.select_related("version")
    if name:
        return phases.get(name=name.replace("\0", ""))
    listed = list(phases)
    return next((each for each in reversed(listed) if each.has_begun), listed[0])
