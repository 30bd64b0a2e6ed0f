"""Entrants play each other."""

import math
from collections.abc import Sequence
from pathlib import Path

from tiltyard.api.progress import Progress, reporting
from tiltyard.api.session import Order, Session, open_session, schedule_for
from tiltyard.api.workshop import Staffing
from tiltyard.core.errors import InputError, JudgeError, require_count, require_list
from tiltyard.core.files import StrPath
from tiltyard.judge import entrants
from tiltyard.judge.referee import Side
from tiltyard.judge.schedule import Selection, fixtures
from tiltyard.judge.track import MAX_EPISODES, load_track
from tiltyard.judge.worker import Fault
from tiltyard.results import pairings, reports
from tiltyard.results.pairings import Bout, TournamentFolder
from tiltyard.results.ratings import MatchResult, Tournament, rate
from tiltyard.results.records import track_hash
from tiltyard.results.store import locked
from tiltyard.results.tables import ratings_csv
from tiltyard.sandbox import Grants, choose_sandbox


def tournament(
    packages: Sequence[StrPath] = (),
    *,
    track: StrPath,
    output_dir: StrPath,
    baselines: Sequence[str] = (),
    matches_per_entrant: int | None = None,
    tasks: StrPath | None = None,
    split: str | None = None,
    limit: int | None = None,
    episodes: int | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    sandbox: str = "auto",
    singularity_image: StrPath | None = None,
    grants: Grants | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Tournament:
    """Let every two entrants play the track's episodes, once in each seat, and rate them.

    `packages` are folders or zips, and `baselines` the built-in agents that join them. In place of
    a round robin, `matches_per_entrant` gives each at least so many matches. The other arguments
    are those of `evaluate`.

    Matches that lie in `output_dir` are kept, so a new entrant costs only its own, and `progress`
    counts only those. An entrant that cannot start is left out, and listed.
    """
    loaded, folder = load_track(track), TournamentFolder.of(output_dir)
    if len(loaded.world.seats) == 1:
        raise InputError(f"{loaded.name} has one seat. Rank runs on it with `tiltyard leaderboard`")
    if matches_per_entrant is not None:
        require_count("matches_per_entrant", matches_per_entrant)
    named = entrants.distinct_names(packages and require_list("packages", packages))
    sides = {
        f"{name.lower()} (baseline)": entrants.baseline_side(loaded, name, {})
        for name in baselines and require_list("baselines", baselines)
    }
    _require_two(len(named) + len(sides), {})
    confined = choose_sandbox(sandbox, singularity_image, grants or Grants(), needed=bool(named))
    schedule = schedule_for(loaded, Selection(tasks, split, limit, episodes, seed), [folder])
    with (
        open_session(
            loaded,
            schedule,
            confined,
            Staffing(workers, ray),
            outputs=[folder.path],
            packages=list(named.values()),
            pairings=math.comb(len(named) + len(sides), 2),
        ) as session,
        locked(folder.path),
    ):
        resume = folder.can_resume(session.plan(), overwrite=overwrite)
        admitted, excluded = _admit(session, named)
        sides |= admitted
        _require_two(len(sides), excluded)
        known = folder.finished_matches() if resume else {}
        folder.begin(session.plan(), schedule.tasks, resume=resume)
        names = {pairings.entrant_key(name, side.entrant): name for name, side in sides.items()}
        bouts = _draw(session, folder, list(names), matches_per_entrant)
        matches = _play(session, folder, bouts, names, sides, known, progress)
        return _finish(session, folder, list(sides), matches, excluded)


def _require_two(count: int, excluded: dict[str, str]) -> None:
    if count < 2:
        raise InputError("\n".join(["a tournament needs two entrants.", *excluded.values()]))


def _admit(session: Session, named: dict[str, Path]) -> tuple[dict[str, Side], dict[str, str]]:
    sides, excluded = {}, {}
    for name, package in sorted(named.items()):
        try:
            side = session.admit(package, named.values())
            session.start(session.pair(side, side))
            sides[name] = side
        except InputError as error:
            excluded[name] = str(error)
    return sides, excluded


def _draw(
    session: Session, folder: TournamentFolder, keys: list[str], matches_each: int | None
) -> list[Bout]:
    seats = len(session.track.world.seats)
    rounds = len(session.schedule.tasks) * session.schedule.episodes
    if matches_each is not None:
        least = math.ceil(matches_each / seats)
        bouts = pairings.draw_bouts(keys, rounds, least, folder.earlier_bouts())
    elif (count := math.comb(len(keys), 2) * rounds * seats) > MAX_EPISODES:
        raise InputError(f"a round robin has {count:,} matches. Pass --matches-per-entrant")
    else:
        bouts = pairings.round_robin(keys, rounds)
    folder.keep_bouts(bouts)
    return bouts


def _play(
    session: Session,
    folder: TournamentFolder,
    bouts: list[Bout],
    names: dict[str, str],
    sides: dict[str, Side],
    known: dict[str, MatchResult],
    progress: Progress | None,
) -> list[MatchResult]:
    seats = session.track.world.seats
    all_fixtures = list(fixtures(session.schedule, seats, shuffled=False))
    orders, players = [], {}
    for first, second, round_number in bouts:
        setup = session.pair(sides[names[first]], sides[names[second]])
        for fixture in all_fixtures[round_number * len(seats) : (round_number + 1) * len(seats)]:
            log = f"matches/{first}-{second}-{Path(fixture.log).name}"
            players[log] = names[first], names[second]
            if log not in known:
                orders.append(Order(setup, fixture, log))
    matches, faults = [known[log] for log in players if log in known], []
    for order, answer in reporting(session.collect(folder, lambda: orders), len(orders), progress):
        if isinstance(answer, Fault):
            faults.append(f"{order.log}: {answer.message}")
        else:
            matches.append(MatchResult.of(*players[order.log], answer.result))
    if faults:
        raise JudgeError(
            f"{len(faults)} matches failed on our side. The same command plays them again.\n"
            + faults[0]
        )
    return sorted(matches, key=lambda match: match.log)


def _finish(
    session: Session,
    folder: TournamentFolder,
    names: list[str],
    matches: list[MatchResult],
    excluded: dict[str, str],
) -> Tournament:
    plan, (ratings, win_matrix) = session.plan(), rate(names, matches)
    outcome = Tournament(
        track=plan.rules.track,
        track_hash=track_hash(plan.rules, plan.tasks, plan.seed),
        isolation=plan.isolation,
        ratings=ratings,
        win_matrix=win_matrix,
        excluded=excluded,
        matches=matches,
    )
    folder.write(pairings.PAGE_FILE, reports.tournament_page(outcome))
    folder.write(pairings.TABLE_FILE, ratings_csv(outcome))
    folder.write(pairings.TOURNAMENT_FILE, outcome.to_json())
    folder.end()
    return outcome
