"""Audits every kind of folder, and checks it against a track or a published hash."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tiltyard.api.evaluation import Evaluation, given_seed
from tiltyard.api.request import Meter, Request
from tiltyard.core.errors import InputError, JudgeError, show
from tiltyard.core.files import legible
from tiltyard.core.track import TrackNeededError, load_track
from tiltyard.judge.episode.log import LogError, read_log
from tiltyard.judge.episode.replay import Replayed
from tiltyard.judge.spec.run_spec import NOT_IN_FIRST_SEAL, RunSpec
from tiltyard.judge.spec.schedule import Overrides, Schedule, episode_key, task_hash
from tiltyard.judge.workers.jobs import Replay
from tiltyard.judge.workers.pool import Batch
from tiltyard.results import entries as sets
from tiltyard.results import store as files
from tiltyard.results.audit import choice_faults, differences
from tiltyard.results.entries import Entries, Entry
from tiltyard.results.leaderboard import (
    BOARD_FILE,
    Leaderboard,
    UnrankedError,
    board_summaries,
    rank_runs,
)
from tiltyard.results.records import FORMAT, Plan, Result, Verdict, take
from tiltyard.results.runs import CLAIMED, audit_run, read_result
from tiltyard.results.store import Store
from tiltyard.results.tournaments import Tournament, audit_tournament


class Auditor:
    """Derives records from logs. A request's track and hash say what should have been played."""

    def __init__(self, batch: Batch, request: Request | None = None) -> None:
        self._batch, self._request = batch, request or Request(Overrides())
        self._track = None if self._request.track is None else load_track(self._request.track)
        self._specs: dict[int, tuple[RunSpec, Schedule]] = {}
        self.notes: list[str] = []
        if self._track:
            batch.context = batch.context._replace(track=self._track)
            if (seed := given_seed(self._track, self._request)) is not None:
                self._due(seed)  # A fault of the track is then never taken for one of a run.

    def log(self, path: Path) -> Verdict:
        """Replay a single log."""
        try:
            replayed: Replayed = self._batch.do(Replay(read_log(path.parent, path.name)))
        except LogError as error:
            hint = ". For the log of a script, pass --trajectory" * (path.suffix != ".tlog")
            return Verdict(problems=[legible(f"{path}: {error}{hint}")])
        verdict = Verdict.of(replayed.result, replayed.header)
        return verdict.with_problems([f"{path}: {fault}" for fault in self._log_faults(replayed)])

    def run(self, store: Store) -> Result:
        """Audit a run."""
        claimed = read_result(store)
        faults = list(self._plan_faults(take(Plan, claimed)))
        meter = Meter(self._request.progress, len(claimed.episodes))
        return audit_run(store, claimed, self._batch, meter).with_problems(faults, self.notes)

    def tournament(self, store: Store) -> Tournament:
        """Audit a tournament."""
        claimed = store.read(files.TOURNAMENT_FILE, Tournament)
        faults = list(self._plan_faults(store.read(files.PLAN_FILE, Plan)))
        meter = Meter(self._request.progress, len(claimed.matches))
        return audit_tournament(store, claimed, self._batch, meter).with_problems(
            faults, self.notes
        )

    def entrants(self, root: Path) -> Entries:
        """Audit a set of entrants, or any folder of runs."""
        roster = sets.read_roster(root)
        entries = self.entries(root, roster, {})
        problems = [
            f"{each.entrant}: {each.error}" for each in entries if each.status == "unverified"
        ]
        if roster and not problems:
            listed = entries[: len(roster)]
            for claim, entry in zip(roster.values(), listed, strict=True):
                claim = replace(claim, sha256=claim.sha256 or entry.sha256, error=entry.error)
                faults = differences(entry.entrant, claim, replace(entry, result=None))
                problems += (f"{sets.ROSTER_FILE}: {fault}" for fault in faults)
            if all(each.result.verified for each in listed if each.result):  # Else it has drifted.
                problems += Store(root).summary_faults({sets.TABLE_FILE: sets.entries_csv(listed)})
            self.notes += (
                f"{sets.TABLE_FILE} leaves out {each.entrant}" for each in entries[len(roster) :]
            )
        return Entries(
            format=FORMAT,
            verified=all(each.result.verified for each in entries if each.result),
            claimed=["package", "error", *(f"result.{key}" for key in CLAIMED)],
            entries=entries,
        ).with_problems(problems, self.notes)

    def entries(
        self, root: Path, roster: Mapping[str, Entry], fresh: Mapping[str, Entry]
    ) -> list[Entry]:
        """Return all entrants of a folder. But for the fresh ones, their runs are audited."""
        unlisted = {
            name: Entry(entrant=legible(name), package="", status="judged")
            for name in sets.runs_in(root)
        }
        entries = {**roster, **fresh}
        entries |= {name: each for name, each in unlisted.items() if name not in entries}
        due = [
            name
            for name, each in entries.items()
            if name not in fresh and each.status in ("judged", "unverified")
        ]
        for name, found in self._runs({name: root / name for name in due}).items():
            if isinstance(found, Result):
                entries[name] = entries[name].judged(found)
            else:
                is_new_and_broken = found.status == "broken" and name not in roster
                entries[name] = entries[name].failed(
                    found, "broken" if is_new_and_broken else "unverified"
                )
        return list(entries.values())

    def rank(self, runs: Mapping[str, Path], root: Path, *, allow_inexact: bool) -> Leaderboard:
        """Audit and rank runs, by name, for a leaderboard in a folder."""
        folders = {name: _relative(path, root) for name, path in runs.items()}
        return rank_runs(self._runs(runs), folders, allow_inexact=allow_inexact).with_problems(
            [], self.notes
        )

    def board(self, root: Path) -> Leaderboard:
        """Audit a leaderboard, by ranking its runs again."""
        claimed = Store(root).read(BOARD_FILE, Leaderboard)
        folders = {each.run: each.folder or "" for each in claimed.standings}
        if not all(folders.values()):
            raise InputError(
                f"{root / BOARD_FILE} does not say where its runs lie. "
                "Write it anew with `tiltyard leaderboard`"
            )
        audited = self._runs({run: root / folder for run, folder in folders.items()})
        for each in claimed.standings:  # The track with which the board was made may have said so.
            found = audited[each.run]
            if (
                each.status == "not_comparable"
                and isinstance(found, Result)
                and found.track_hash != claimed.track_hash
            ):
                audited[each.run] = UnrankedError(
                    each.status, "it has another seal", found.submission.sha256
                )
        board = rank_runs(audited, folders, allow_inexact=claimed.allow_inexact)
        ranked = {each.run for each in claimed.standings if each.rank}
        problems = [
            f"{each.run}: {each.problem}"
            for each in board.standings
            if each.run in ranked and each.problem
        ]
        problems = problems or list(Store(root).summary_faults(board_summaries(board)))
        return board.with_problems(problems, self.notes)

    def _runs(self, runs: Mapping[str, Path]) -> dict[str, Result | UnrankedError]:
        """Audit runs, of which a bad one costs itself alone."""
        meter, audited, trackless = Meter(self._request.progress, len(runs)), {}, []
        for name, path in runs.items():
            found: Result | UnrankedError
            try:
                found = self._current_run(path)
            except UnrankedError as error:
                found = error
            except (InputError, JudgeError) as error:
                found = UnrankedError(
                    "judge_failed" if isinstance(error, JudgeError) else "damaged",
                    legible(str(error)),
                )
                trackless += [error] * isinstance(error, TrackNeededError)
            audited[name] = found
            meter()
        if (
            trackless
            and not self._batch.context.track
            and not any(isinstance(each, Result) for each in audited.values())
        ):
            raise trackless[0]
        return audited

    def _current_run(self, path: Path) -> Result:
        """Return the result of a whole run that no later command has set out to replace."""
        store = Store.at(path)
        if not store or not store.has(files.REWARD_FILE) or store.is_unfinished:
            raise _why_no_run(path, store)
        claimed = read_result(store)
        sha256 = claimed.submission.sha256
        if fault := next(self._plan_faults(take(Plan, claimed)), None):
            raise UnrankedError("not_comparable", fault, sha256)
        result = audit_run(store, claimed, self._batch, lambda: None)
        if result.problems:
            raise UnrankedError("unverified", result.problems[0], sha256)
        self.notes += result.notes
        return result

    def _due(self, run_seed: int | None) -> tuple[RunSpec, Schedule]:
        """Return what the track prescribes."""
        track = self._track
        assert track
        if (seed := given_seed(track, self._request)) is None:
            # Such a track draws a new seed for each run, so only the run knows it.
            if (seed := run_seed) is None:
                raise InputError(
                    f"the hidden track {track.name} holds no seed. Pass the run's --seed"
                )
            self.notes.append(f"{track.path} holds no seed, so the run's own is not checked")
        if seed not in self._specs:
            evaluation = Evaluation(self._batch, self._request, track, seed)
            self._specs[seed] = (
                evaluation.spec(evaluation.opponent(is_to_play=False)),
                evaluation.schedule,
            )
        return self._specs[seed]

    def _plan_faults(self, plan: Plan) -> Iterator[str]:
        if (published := self._request.track_hash) == plan.first_seal:
            self.notes.append(
                f"this hash is of Tiltyard 0.1, and leaves out {NOT_IN_FIRST_SEAL}. "
                "--track checks those too"
            )
        elif published not in (None, plan.track_hash):
            yield "its rules, limits, opponent, tasks or seed are not those of the published hash"
        if self._track:
            yield from _spec_faults(plan, self._due(plan.seed)[0])

    def _log_faults(self, replayed: Replayed) -> Iterator[str]:
        if not self._track:
            return
        (spec, schedule), header, key = self._due(None), replayed.header, replayed.header.key
        yield from differences("rules", header.rules.completed(), spec.rules)
        for choices in header.choices.values():
            yield from choice_faults(choices, spec.choices)
        if (key.task, header.task_sha256) not in {
            (task.id, task_hash(task.data)) for task in schedule.tasks
        }:
            yield f"the task {show(key.task)} is not the track's. Was it given with --tasks?"
        elif not 0 <= key.repeat < schedule.episodes or key != episode_key(
            key.task, key.repeat, key.seat, schedule.seats, spec.seed
        ):
            yield "the episode's seeds are not the track's. Was it run with --seed or --episodes?"


def _spec_faults(plan: Plan, due: RunSpec) -> Iterator[str]:
    """Find where a stored plan is not the spec that a track prescribes."""
    yield from differences("rules", plan.rules.completed(), due.rules)
    yield from differences("limits", plan.limits, due.limits)
    yield from differences("choices", plan.choices, due.choices) if plan.choices is not None else ()
    if plan.seed != due.seed:
        yield "the run's seed is not the track's. If that is intended, pass --seed"
    if plan.tasks.episodes != due.tasks.episodes:
        yield (
            f"the run has {plan.tasks.episodes} episodes for each task, not {due.tasks.episodes}. "
            "If that is intended, pass --episodes"
        )
    if plan.tasks.sha256 != due.tasks.sha256:
        yield (
            f"the run's {plan.tasks.count} tasks ({plan.tasks.source or 'generated'}) are not the "
            f"track's {due.tasks.count}. If that is intended, pass the run's --tasks, --split "
            "and --limit"
        )
    elif bool(plan.tasks.source) != bool(due.tasks.source) or plan.tasks.split != due.tasks.split:
        yield "tasks.source or tasks.split misnames the tasks"
    if (
        plan.submission
        and plan.opponent
        and due.opponent
        and plan.opponent.identity() != due.opponent.identity()
    ):
        yield (
            f"the run's opponent is {show(plan.opponent.name)}, not the track's "
            f"{show(due.opponent.name)}. If that is intended, pass --opponent"
        )


def _why_no_run(path: Path, store: Store | None) -> UnrankedError:
    entry = None
    with suppress(InputError):
        entry = (
            store.read(files.ERROR_FILE, Entry)
            if store
            else sets.read_roster(path.parent).get(path.name)
        )
    if entry and entry.status == "broken":
        return UnrankedError("broken", entry.error or "", entry.sha256)
    if store and store.is_unfinished:
        return UnrankedError("unfinished", "the run is unfinished. Give its command again")
    if store and store.has(files.RESULT_FILE):
        return UnrankedError(
            "unfinished",
            f"it has no {files.REWARD_FILE}: the run that was to replace it has failed",
        )
    return UnrankedError("damaged", f"it holds no output/{files.RESULT_FILE}")


def _relative(path: Path, root: Path) -> str:
    with suppress(ValueError):  # They lie on two drives.
        path = Path(os.path.relpath(path.resolve(), root.resolve()))
    return legible(path.as_posix())
