"""A phase's ladders in the database: who plays, within which budget, and how each is rated."""

import datetime as dt
from collections.abc import Mapping

import msgspec
from django.utils import timezone

from tiltyard.api.ladders import Outcome
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.results.ladders import Skills
from tiltyard.results.matches import MatchResult
from tiltyard.results.ratings import Strength
from tiltyard.server.models import (
    PENDING,
    Ladder,
    Match,
    Phase,
    Rating,
    Standing,
    Submission,
    exclusively,
)

FIRST_MATCHES = 10
# Established entrants leave this share of a day's matches to new ones.
_RESERVE = 0.25


def entry_of(submission: Submission, played: Entrant) -> dict[str, object]:
    """Return the fields with which a submission joins. The same files keep their old rating."""
    ours = Submission.objects.filter(team=submission.team_id, version__seal=submission.version.seal)
    for earlier in ours.exclude(entrant=""):
        if record_of(earlier).identity() == played.identity():
            kept = ("entrant", "entrant_json", "score", "low", "high", "verified")
            return {name: getattr(earlier, name) for name in kept}
    named = msgspec.structs.replace(played, name=f"{submission.team.name} #{submission.pk}")
    return {"entrant": named.name, "entrant_json": msgspec.json.encode(named).decode()}


def record_of(submission: Submission) -> Entrant:
    """Return a submission as a ladder's entrant."""
    return msgspec.json.decode(submission.entrant_json, type=Entrant)


def players(phase: Phase) -> dict[str, Submission]:
    """Return the submission that plays for each team, by its name as an entrant."""
    standings = Standing.objects.filter(phase=phase, team__disqualified="").select_related("ranked")
    return {each.ranked.entrant: each.ranked for each in standings if each.ranked}


def is_decided(phase: Phase) -> bool:
    """Return whether the final has rated every team. One that is reinstated must play first."""
    final = phase.ladders.last()
    is_complete = bool(final and final.is_complete)
    return is_complete and all(each.score is not None for each in players(phase).values())


def due_ladder(phase: Phase) -> Ladder | None:
    """Return the ladder that should be playing now. New rules and the final each begin one."""
    assert phase.version
    latest = phase.ladders.last()
    is_over = phase.is_closed or bool(phase.source_id)
    is_final = is_over and not Submission.objects.filter(version__phase=phase, status__in=PENDING)
    if latest and (latest.seal, latest.is_final) == (phase.version.seal, is_final):
        return None if is_decided(phase) else latest
    if (is_over and not is_final) or not players(phase):
        return None
    return begin(phase, is_final=is_final)


def begin(phase: Phase, *, is_final: bool) -> Ladder:
    """Reset a phase's ratings, and start a new ladder."""
    assert phase.version
    with exclusively():
        forget_ratings(phase)
        return phase.ladders.create(seal=phase.version.seal, is_final=is_final)


def last_match(ladder: Ladder) -> MatchResult | None:
    """Return the latest match on the seeds that a ladder draws from."""
    found = Match.objects.filter(ladder__seal=ladder.seal, ladder__is_final=ladder.is_final).last()
    return found.result if found else None


def forget_ratings(phase: Phase) -> None:
    """Take every rating off the board."""
    rated = Submission.objects.filter(version__phase=phase)
    rated.update(score=None, low=None, high=None, verified=False)


def due_entrants(
    ladder: Ladder, names: list[str], skills: Skills, seats: int
) -> tuple[list[str], int]:
    """Return the entrants that should play more, and how many lineups the budget has room for."""
    phase = ladder.phase
    wanted = phase.final_matches if ladder.is_final else phase.matches_per_submission
    due = [name for name in names if skills.played[name] < wanted]
    if ladder.is_final:
        return due, len(due)
    new = [name for name in due if skills.played[name] < FIRST_MATCHES]
    since = timezone.now() - dt.timedelta(days=1)
    spent = Match.objects.filter(ladder__phase=phase, created__gt=since).count()
    budget = phase.matches_per_day * (1 if new else 1 - _RESERVE)
    return new or due, max(int(budget - spent) // seats, 0)


def store(ladder: Ladder, outcome: Outcome, skills: Skills) -> None:
    """Rate new matches in their order, and index them."""
    latest = {}
    with exclusively():
        for result, steps in zip(outcome.matches, outcome.steps, strict=True):
            skills.add(result)
            text = msgspec.json.encode(result).decode()
            match = ladder.matches.create(result_json=text, steps=steps)
            for name in sorted({each.entrant for each in result.seats}):
                rating, interval = latest[name] = skills.strength(name)
                assert interval
                low, high = interval
                Rating.objects.create(match=match, entrant=name, rating=rating, low=low, high=high)
        publish(ladder, latest)


def publish(ladder: Ladder, strengths: Mapping[str, Strength]) -> None:
    """Put entrants' ratings on the board."""
    ours = Submission.objects.filter(version__phase=ladder.phase_id)
    for name, (rating, interval) in strengths.items():
        low, high = interval or (None, None)
        ours.filter(entrant=name).update(score=rating, low=low, high=high, verified=True)
