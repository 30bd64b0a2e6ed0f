"""The thread of a worker that keeps one phase's ladder playing."""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress

import filelock
from django.db import DatabaseError, connection

from tiltyard.api import Judge
from tiltyard.api.ladders import LadderJudge
from tiltyard.api.request import Request
from tiltyard.core.errors import CancelledError, TiltyardError
from tiltyard.core.writing import OccupiedError
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.ladders import Skills
from tiltyard.results.ratings import Strength
from tiltyard.server import ladders
from tiltyard.server.config import UPLOADS, WORKERS, Contest
from tiltyard.server.faults import describe_fault, storable
from tiltyard.server.models import Action, Ladder, Phase, Submission, exclusively

_IDLE_SECONDS, _RETRY_SECONDS, _RECORD_SECONDS, _PAUSE_SECONDS = 0.5, 10, 60, 600
_MAX_FAULTS, _RECORD_SHARE = 3, 0.05
_PAUSED = "The judge has failed on {}, and will try again. The organiser can see why."
_BUDGET_SPENT = "The daily limit on matches has been reached, so the next matches must wait."

log = logging.getLogger(__name__)


class LadderThread(threading.Thread):
    """Every worker has one for each ladder, and the one that holds the ladder's lock plays it."""

    def __init__(
        self, contest: Contest, judge: Judge, phase: int, slots: int, stop: threading.Event
    ) -> None:
        super().__init__()
        self._contest, self._judge, self._phase = contest, judge, phase
        self._slots, self._ending = slots, stop
        self._batch: Batch | None = None
        self._faults, self._paused_until = Counter[str](), dict[str, float]()

    def cancel(self) -> None:
        """Cancel the matches that are being played. Call it once `stop` is set."""
        if batch := self._batch:
            batch.cancel()

    def run(self) -> None:
        lock = filelock.FileLock(self._contest.folder / WORKERS / f"ladder-{self._phase}.lock")
        while not self._ending.wait(_IDLE_SECONDS):
            ladder = None
            try:
                with suppress(filelock.Timeout, CancelledError), lock.acquire(blocking=False):
                    if ladder := self._due():
                        self._play_while_due(ladder)
            except Exception as error:
                log.error(
                    "The ladder failed, and will be tried again: %a", fault := describe_fault(error)
                )
                with suppress(DatabaseError):
                    if ladder:
                        _set_note(ladder, _PAUSED.format("the ladder"), fault)
                connection.close()
                self._ending.wait(_RETRY_SECONDS)
        connection.close()

    def _due(self) -> Ladder | None:
        phase = Phase.objects.select_related("version").filter(pk=self._phase).first()
        return ladders.due_ladder(phase) if phase and phase.is_ladder else None

    def _play_while_due(self, ladder: Ladder) -> None:
        """Play a ladder for as long as it is the one that is due."""
        contest, version = self._contest, ladder.phase.version
        assert version
        request = Request.of(
            contest.judging(version.track)
            | {"output_dir": ladder.folder, "package": contest.folder / UPLOADS}
        )
        Ladder.objects.filter(pk=ladder.pk).update(is_complete=False)
        matches = [each.result for each in ladder.matches.iterator()]
        with self._judge._batch(request, log.warning) as self._batch:
            try:
                last = ladders.last_match(ladder)
                judge = LadderJudge(self._batch, request, matches, last, is_final=ladder.is_final)
            except OccupiedError:
                text = f"reset the ladder of {ladder.phase.name}: the versions or sandbox changed"
                Action.objects.create(actor="a worker", text=text)
                ladders.begin(ladder.phase, is_final=ladder.is_final)
                return
            skills = Skills(matches, is_final=ladder.is_final)
            written, written_at, cost = 0, time.monotonic(), 0.0
            try:
                while not self._ending.is_set() and (due := self._due()) == ladder and due:
                    is_busy = self._play_some(due, judge, skills)
                    # The record grows with the ladder, so it is written less and less often.
                    pause = max(_RECORD_SECONDS * is_busy, cost / _RECORD_SHARE)
                    if len(matches) > written and (began := time.monotonic()) > written_at + pause:
                        _write(due, judge)
                        written, written_at = len(matches), time.monotonic()
                        cost = written_at - began
                    self._ending.wait(0 if is_busy else _IDLE_SECONDS)
            finally:
                if len(matches) > written and len(matches) == ladder.matches.count():
                    _write(ladder, judge)

    def _play_some(self, ladder: Ladder, judge: LadderJudge, skills: Skills) -> bool:
        """Play one lineup for each of the worker's slots, and return whether any was due."""
        players = ladders.players(ladder.phase)
        judge.keep_only(list(players))
        paused = [name for name in players if self._paused_until.get(name, 0) > time.monotonic()]
        active = [*(name for name in players if name not in paused), judge.anchor]
        eligible = [*active, *paused] if ladder.is_final else active[:-1]
        due, room = ladders.due_entrants(ladder, eligible, skills, judge.seats)
        if ladder.is_final and (not due or not players):
            _complete(ladder, judge)
            return False
        count = min(self._slots, room, judge.room)
        groups = skills.next_lineups(set(due) - set(paused), active, judge.seats, count)
        spent = _BUDGET_SPENT * bool(due and not count)
        _set_note(ladder, _PAUSED.format(", ".join(paused)) if paused else spent)
        for name in {name for group in groups for name in group} - {judge.anchor}:
            try:
                judge.admit(ladders.record_of(players[name]), players[name].upload)
            except CancelledError:
                raise
            except TiltyardError as error:
                self._blame(ladder, (name,), str(error))
                return True
        if groups:
            ladders.store(ladder, outcome := judge.play(groups), skills)
            for name in {each.entrant for match in outcome.matches for each in match.seats}:
                del self._faults[name]
            self._blame(ladder, outcome.spoilt, outcome.fault)
        return bool(groups)

    def _blame(self, ladder: Ladder, names: tuple[str, ...], fault: str) -> None:
        """Pause an entrant on whose matches the judge keeps failing, so that the others go on."""
        for name in set(names):
            log.error("The judge failed on a match of %a: %a", name, fault.rpartition("\n")[2])
            _set_note(ladder, ladder.note, fault)
            self._faults[name] += 1
            if self._faults[name] >= _MAX_FAULTS:
                self._paused_until[name] = time.monotonic() + _PAUSE_SECONDS


def _set_note(ladder: Ladder, note: str, fault: str | None = None) -> None:
    if note != ladder.note or fault:
        changes = {"note": note, "fault": storable(fault or ladder.fault)}
        Ladder.objects.filter(pk=ladder.pk).update(**changes)


def _write(ladder: Ladder, judge: LadderJudge) -> dict[str, Strength]:
    """Bring the ladder's folder up to date, and return the ratings that count."""
    entered = Submission.objects.filter(version__seal=ladder.seal).exclude(entrant="")
    entrants = {each.entrant: ladders.record_of(each) for each in entered}
    least, excluded = None, {}
    if ladder.is_final:
        played = Skills(judge.matches).played
        stayed = {*ladders.players(ladder.phase), judge.anchor}
        excluded = dict.fromkeys(sorted(played.keys() - stayed), "it was disqualified")
        counts = (played[name] for name in stayed & played.keys())
        least = min([ladder.phase.final_matches, *counts])
    record = judge.write(entrants, excluded, least)
    ranked = (each for each in record.ratings if each.entrant not in excluded)
    return {each.entrant: Strength(each.rating, each.interval) for each in ranked}


def _complete(ladder: Ladder, judge: LadderJudge) -> None:
    strengths = _write(ladder, judge) if judge.matches else {}
    with exclusively():
        ladders.forget_ratings(ladder.phase)
        ladders.publish(ladder, strengths)
        Ladder.objects.filter(pk=ladder.pk).update(is_complete=True, note="")
