"""Copies a run or a tournament for the public, without any text that a policy produced.

A traceback quotes its entrant's code, and printed output can hold anything. No score needs them.
"""

import shutil
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from tiltyard.judge.episode.log import TASKS_FOLDER, Failure, LogWriter, read_log
from tiltyard.results.matches import MatchResult
from tiltyard.results.records import Plan, Result
from tiltyard.results.runs import read_result, run_summaries
from tiltyard.results.store import PLAN_FILE, RESULT_FILE, REWARD_FILE, TOURNAMENT_FILE, Store
from tiltyard.results.tournaments import TASKS_FILE, Tournament

_LEFT_OUT = "the message is not published"


def copy_run(source: Store, target: Store, name: str) -> Result:
    """Copy a finished run under another name for its submission, and return the copy's result."""
    result = read_result(source)
    episodes = [
        replace(
            each,
            message=None if each.status == "ok" else _LEFT_OUT,
            opponent_failure=_cut(each.opponent_failure),
        )
        for each in result.episodes
    ]
    result = replace(result, episodes=episodes, submission=replace(result.submission, name=name))
    _copy_logs(source, target, (each.log for each in episodes), name)
    target.end({REWARD_FILE: run_summaries(result)[REWARD_FILE], RESULT_FILE: result})
    return result


def copy_ladder(source: Store, target: Store) -> Tournament:
    """Copy a ladder, and return the copy's record."""
    record = source.read(TOURNAMENT_FILE, Tournament)
    record = replace(record, matches=list(map(_without_messages, record.matches)))
    _copy_logs(source, target, (each.log for each in record.matches), None)
    kept: dict[str, Any] = {PLAN_FILE: source.read(PLAN_FILE, Plan)}
    target.end(kept | {TASKS_FILE: source.read(TASKS_FILE, list[str]), TOURNAMENT_FILE: record})
    return record


def _without_messages(match: MatchResult) -> MatchResult:
    return replace(
        match,
        failure=_cut(match.failure),
        opponent_failure=_cut(match.opponent_failure),
        seats=[replace(each, failure=_cut(each.failure)) for each in match.seats],
    )


def _cut(failure: str | None) -> str | None:
    return failure and f"{failure.partition(': ')[0]}: {_LEFT_OUT}"


def _copy_logs(source: Store, target: Store, logs: Iterable[str], name: str | None) -> None:
    target.path.mkdir(parents=True)
    if (source.path / TASKS_FOLDER).is_dir():
        shutil.copytree(source.path / TASKS_FOLDER, target.path / TASKS_FOLDER)
    for log in logs:
        (header, records), writer = read_log(source.path, log).open(), LogWriter()
        if name is not None:
            judged = replace(header.entrants[header.key.seat], name=name)
            header = replace(header, entrants=header.entrants | {header.key.seat: judged})
        writer.write(header)
        for each in records:
            writer.write(replace(each, message=_LEFT_OUT) if isinstance(each, Failure) else each)
        target.write(log, writer.data())
