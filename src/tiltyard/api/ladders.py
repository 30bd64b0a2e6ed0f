"""Plays the matches that a ladder asks for, into a tournament's folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tiltyard.api.evaluation import Evaluation, find_track, seed_to_play
from tiltyard.api.judge import judging
from tiltyard.api.request import Request
from tiltyard.api.tournaments import baseline_name, begin_tournament, end_tournament
from tiltyard.core.errors import InputError, JudgeError, WorldError
from tiltyard.core.track import Track
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.workers.jobs import inspect
from tiltyard.judge.workers.pool import Batch
from tiltyard.results import tournaments
from tiltyard.results.audit import Tally
from tiltyard.results.ladders import ladder_rounds, ladder_schedule, round_of
from tiltyard.results.lineups import Lineup, entrant_key
from tiltyard.results.matches import MatchResult
from tiltyard.results.store import Store
from tiltyard.results.tournaments import Tournament

_TRIES_FOR_A_SEED = 2


def require_rivals(track: Track) -> None:
    """Raise `InputError` unless a track's seats play against each other."""
    with judging(Request.of({"workers": 0})) as batch:
        batch.context = batch.context._replace(track=track)
        teams = batch.do(inspect(track.rules, [])).teams
    if tournaments.is_cooperative(teams):
        kind = "has one seat" if len(teams) == 1 else "is cooperative"
        raise InputError(f'{track.name} {kind}, but a ladder needs opponents. Use mode = "score"')


class Outcome(NamedTuple):
    """The result of playing some lineups.

    Attributes:
        matches: The finished matches. They stop before the first lineup that the judge failed on,
            so that later lineups keep the order of their seeds.
        steps: The number of steps in each match.
        spoilt: The entrants of the lineup that the judge failed on.
        fault: Why the judge failed.
    """

    matches: list[MatchResult]
    steps: list[int]
    spoilt: tuple[str, ...] = ()
    fault: str = ""


class LadderJudge:
    """Keeps a ladder's submissions ready between its matches. Only one may use a folder.

    Args:
        batch: The workers. It must stay open for as long as this object is used.
        request: Gives the track, the sandbox and the output folder. Its `package` is the folder
            that holds all submissions.
        matches: The matches that count so far. New ones are appended, and other logs are deleted.
        last: The latest match of this ladder or an earlier one. Play continues with the next seed.
        is_final: Whether this is the final, which uses different seeds from the live ladder.

    Attributes:
        anchor: The name of the track's opponent, which is always available to play against.

    Raises:
        OccupiedError: The matches so far were played with other versions, or in another sandbox.
    """

    def __init__(
        self,
        batch: Batch,
        request: Request,
        matches: list[MatchResult],
        last: MatchResult | None,
        *,
        is_final: bool,
    ) -> None:
        track, self._store = find_track(request, []), Store.of(request.output_dir)
        seed, packages = seed_to_play(track, request, [], batch), filter(None, [request.package])
        self._evaluation = Evaluation(batch, request, track, seed, [*packages], [self._store.path])
        self._schedule = ladder_schedule(self._evaluation.schedule)
        self._evaluation.prepare(len(self._schedule))
        self._evaluation.find_opponent(plays=False)
        self._plan, self._is_final, self.matches = self._evaluation.plan(None), is_final, matches
        self._teams = batch.do(inspect(track.rules, [])).teams
        self._rounds = ladder_rounds(self._schedule, is_final=is_final)
        played = round_of(last) if last else -1
        self._place = self._rounds.index(played) + 1 if played in self._rounds else 0
        self._tries = 0
        assert self._plan.opponent
        self.anchor = baseline_name(self._plan.opponent.name)
        self._ready = {self.anchor: self._plan.opponent}
        self._store.path.mkdir(parents=True, exist_ok=True)
        resume = self._store.can_resume(self._plan, overwrite=not matches)
        begin_tournament(self._store, self._plan, self._schedule, resume=resume)
        self._remove(self._store.log_names() - {each.log for each in matches})

    @property
    def seats(self) -> int:
        """The number of seats, and so of a lineup's matches."""
        return len(self._teams)

    @property
    def room(self) -> int:
        """The number of lineups for which there are seeds left."""
        return len(self._rounds) - self._place

    def admit(self, entrant: Entrant, package: Path) -> None:
        """Unpack a package, unless it is ready. It plays under the entrant's name."""
        if entrant.name not in self._ready:
            self._evaluation.admit(package)
            self._ready[entrant.name] = entrant

    def keep_only(self, names: Sequence[str]) -> None:
        """Free the packages of all other entrants."""
        gone = [self._ready.pop(name) for name in self._ready.keys() - {*names, self.anchor}]
        for entrant in gone:  # Two teams may have sent the same files.
            if all(each.sha256 != entrant.sha256 for each in self._ready.values()):
                self._evaluation.dismiss(entrant)

    def play(self, groups: Sequence[tuple[str, ...]]) -> Outcome:
        """Play the next lineups, given by their entrants' names."""
        keys = {name: entrant_key(name, self._ready[name]) for each in groups for name in each}
        names, rounds = (
            {key: name for name, key in keys.items()},
            self._rounds[self._place : self._place + len(groups)],
        )
        lineups = [
            Lineup(tuple(map(keys.__getitem__, group)), round_)
            for group, round_ in zip(groups, rounds, strict=False)
        ]
        entrants, tally = {key: self._ready[name] for key, name in names.items()}, Tally(self._plan)
        jobs = [
            list(tournaments.tournament_jobs(self._plan, self._schedule, [each], entrants))
            for each in lineups
        ]
        due = [job for each in jobs for job in each]
        try:
            self._store.play(tally, due, self._evaluation.batch, lambda: None)
        except (WorldError, JudgeError) as error:
            tally.faults[""] = str(error)
        is_whole = [all(job.log in tally.episodes for job in each) for each in jobs]
        whole = [*is_whole, False].index(False)
        matches = tournaments.counted_matches(tally, lineups, names, self._teams, "mixed")
        kept = matches[: whole * self.seats]
        self._remove({each.log for each in matches[len(kept) :]})
        self.matches += kept
        steps = [tally.episodes[each.log].steps for each in kept]
        self._place, self._tries = self._place + whole, 0 if whole else self._tries
        if whole == len(groups):
            return Outcome(kept, steps)
        if (tries := self._tries + 1) >= _TRIES_FOR_A_SEED:  # The world may fail on this very seed.
            self._place, tries = self._place + 1, 0
        self._tries = tries
        return Outcome(kept, steps, groups[whole], min(tally.faults.values()))

    def write(
        self, entrants: Mapping[str, Entrant], excluded: dict[str, str], least: int | None
    ) -> Tournament:
        """Write the record of the matches so far. `entrants` has each package that played."""
        known = {**entrants, self.anchor: self._ready[self.anchor]}
        names = sorted({seat.entrant for match in self.matches for seat in match.seats})
        record = tournaments.new_tournament(
            self._plan,
            entrants={name: known[name] for name in names},
            excluded=excluded,
            table="mixed",
            ladder="final" if self._is_final else "live",
            matches_per_entrant=least,
        )
        record = replace(tournaments.rated(record, self._plan, names, self.matches), verified=True)
        end_tournament(self._store, record, hidden=self._plan.rules.hidden)
        return record

    def _remove(self, logs: set[str]) -> None:
        for log in logs:
            (self._store.path / log).unlink()
