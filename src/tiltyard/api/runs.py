"""One submission's run: from its episodes to the files of its `output` folder."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from time import perf_counter
from typing import Any

import msgspec

from tiltyard.api.progress import Progress, reporting
from tiltyard.api.session import Order, Session
from tiltyard.core.errors import JudgeError, TiltyardError
from tiltyard.judge.film import Film
from tiltyard.judge.log import read_log
from tiltyard.judge.referee import Setup
from tiltyard.judge.replay import EpisodeResult, Replayed
from tiltyard.judge.schedule import fixtures
from tiltyard.judge.worker import Fault, Shoot
from tiltyard.results import reports
from tiltyard.results.folder import RunFolder, Timing
from tiltyard.results.records import Plan, Result, figures, track_hash


def play_run(
    session: Session,
    setup: Setup,
    folder: RunFolder,
    progress: Progress | None,
    *,
    overwrite: bool,
    afresh: bool,
    playback: bool,
) -> Result:
    """Play the episodes that the folder lacks, and write the run. The caller holds its lock.

    With `overwrite`, another run gives way to this one. With `afresh`, so does this very run.
    """
    began, plan = perf_counter(), session.plan(setup)
    resume = folder.can_resume(plan, overwrite=overwrite) and not afresh
    session.start(setup)
    folder.begin(plan, session.schedule.tasks, resume=resume)  # Only now is an old run given up.
    seats = session.track.world.seats

    def orders() -> Iterator[Order]:
        for fixture in fixtures(session.schedule, seats, shuffled=plan.rules.hidden):
            yield Order(setup, fixture, fixture.log)

    tally, total = _Tally(plan), session.schedule.size(seats)
    for order, answer in reporting(session.collect(folder, orders), total, progress):
        tally.add(order, answer)
    # A built-in world knows its own worst score, but of another's environment only its track tells.
    if tally.raised and plan.rules.names_code:
        warnings.warn(
            f"{tally.raised:,} finished episodes scored below the track's forfeit = "
            f"{plan.rules.forfeit:g}, and were raised to it. Lower it to tell them apart",
            stacklevel=1,
        )
    if tally.episodes:
        result = tally.result()
        timing = Timing(perf_counter() - began, folder.times())
        folder.finish(result, timing, _films(session, folder, result) if playback else {})
    if tally.problems:
        raise JudgeError(
            f"{len(tally.problems)} of {total} episodes failed on our side, and not the policy's. "
            f"The same command plays them again.\n{min(tally.problems)}"
        )
    return result


class _Tally:
    """Keeps little of each episode, in whatever order they end."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.episodes: dict[int, EpisodeResult] = {}
        self.problems: list[str] = []
        self.raised = 0
        self._engines: dict[str, str] = {}
        self._choices: dict[str, list[Any]] = {}

    def add(self, order: Order, answer: Replayed | Fault) -> None:
        if isinstance(answer, Fault):
            self.problems.append(f"{order.log}: {answer.message}")
            return
        self.episodes[order.fixture.number] = answer.result
        self.raised += answer.was_raised
        # A script's engine and choices are known only from its logs.
        if order.setup.submission.entrant.kind == "script" and answer.result.status == "ok":
            self._engines |= answer.header.versions.engines
            for key, value in answer.header.choices[answer.result.seat].items():
                if value not in self._choices.setdefault(key, []):
                    self._choices[key].append(value)

    def result(self) -> Result:
        plan, replace = self._plan, msgspec.structs.replace
        assert plan.submission
        if self._engines or self._choices:
            choices = {k: sorted(v, key=str) if v[1:] else v[0] for k, v in self._choices.items()}
            versions = replace(plan.versions, engines=dict(sorted(self._engines.items())))
            submission = replace(plan.submission, choices=choices)
            plan = replace(plan, versions=versions, submission=submission)
        episodes = [episode for _, episode in sorted(self.episodes.items())]
        return Result(
            **figures(plan.rules, episodes)._asdict(),
            **msgspec.structs.asdict(plan),
            verified=not self.problems and not any(episode.inexact for episode in episodes),
            problems=sorted(self.problems),
            track_hash=track_hash(plan.rules, plan.tasks, plan.seed),
            episodes=episodes,
        )


def _films(session: Session, folder: RunFolder, result: Result) -> dict[str, Film]:
    """Film the report's episodes, by their logs. A film that fails must not cost the run."""
    pool, _, voucher = session.workshop
    steps = {episode.log: episode.steps for episode in reports.featured(result).values()}
    jobs = ((log, Shoot(read_log(folder.path, log), voucher, steps[log])) for log in steps)
    with suppress(TiltyardError):
        return {log: film for log, film in pool.run(jobs) if isinstance(film, Film)}
    return {}
