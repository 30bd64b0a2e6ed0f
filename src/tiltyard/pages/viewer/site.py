"""The pages of each folder, for the server and for a static site alike."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from tiltyard.core.errors import TiltyardError
from tiltyard.core.files import legible
from tiltyard.judge.episode.playback import Playback
from tiltyard.pages import playback, reports, tables
from tiltyard.pages.rendering import render
from tiltyard.pages.viewer.addresses import INDEX, Address, home_of, link, within
from tiltyard.pages.viewer.episodes import Episodes, Played
from tiltyard.pages.viewer.folders import PAGES, Folder
from tiltyard.pages.viewer.index import Index
from tiltyard.pages.viewer.status import Status
from tiltyard.results.leaderboard import BOARD_FILE, Leaderboard, board_summaries
from tiltyard.results.matches import MatchResult
from tiltyard.results.records import PublicResult, Result
from tiltyard.results.tournaments import Tournament

COMPARISON = (PAGES, "compare.html")
STATUS_FILE = "status.json"

_TITLES = {"entrants": "Entrants", "folder": "Folder", "leaderboard": "Leaderboard"}


class Site:
    """Makes pages from an index.

    Args:
        index: Its folders.
        is_served: A server answers the pages' requests. If not, each page holds all that it needs.
        reveals: Show the tasks, episodes and output of hidden tracks too.
        plays: Episodes can be watched.
    """

    def __init__(self, index: Index, *, is_served: bool, reveals: bool, plays: bool = True) -> None:
        self.index, self._is_served, self._reveals, self._plays = index, is_served, reveals, plays
        self._episodes: dict[Folder, Episodes] = {}
        plans = () if reveals else [each.findings.plan for each in index.everything()]
        self._has_secrets = not any(plans) or any(plan and plan.rules.hidden for plan in plans)

    def addresses(self, folder: Folder) -> Iterator[Address]:
        """Yield all of a folder's pages."""
        yield home_of(folder)
        if not self._is_secret(folder):
            episodes = self.episodes(folder)
            for slug in sorted(episodes.pairs() | set(episodes.slugs.values())):
                yield within(folder, slug, INDEX)
            yield from (within(folder, *f"{key}.html".split("/")) for key in episodes.rows)

    def page(self, folder: Folder, here: Address) -> bytes:
        """Return one of a folder's pages, or raise `KeyError`."""
        match here[len(folder.parts) :]:
            case ("index.html",):
                return self._home(folder, here)
            case ("-", slug, "index.html"):
                return self._matches(folder, here, slug)
            case ("-", *parts) if parts and parts[-1].endswith(".html"):
                return self._episode(folder, here, "/".join(parts).removesuffix(".html"))
        raise KeyError(here)

    def episodes(self, folder: Folder) -> Episodes:
        """Return a folder's episodes as they are known now."""
        findings, known = folder.findings, self._episodes.get(folder)
        if not known or known.findings.record is not findings.record:
            known = self._episodes[folder] = Episodes(folder, findings)
        return known

    def status(self, folder: Folder, here: Address = ()) -> Status:
        """Return a folder's status, and have it and those that it lists checked."""
        below = self.index.below(folder)
        for each in (folder, *below) if self._is_served else ():
            self.index.check_later(each, urgent=each is folder)
        version = hash(tuple((each.parts, each.version) for each in (folder, *below)))
        address = link(here, within(folder, STATUS_FILE)) if here else ""
        return self._own_status(folder)._replace(version=str(version), address=address)

    def frame(self, folder: Folder, here: Address, *more: tuple[str, Address]) -> dict[str, Any]:
        """Return what every page has: its status, and the way back through the folders above."""
        above = (self.index.folder(folder.parts[:size]) for size in range(len(folder.parts) + 1))
        steps = [
            (each.name, home_of(each))
            for each in above
            if each and home_of(each) != here and (not each.parts or each.findings.kind != "folder")
        ]
        trail = [(name, link(here, address)) for name, address in (*steps, *more)]
        return {"status": self.status(folder, here), "trail": trail, "is_served": self._is_served}

    def side(self, folder: Folder, here: Address, key: str) -> tuple[dict[str, Any], list[Any]]:
        """Return what an episode's page says of it, and what its player needs, if it has one."""
        episodes = self.episodes(folder)
        episode, name, opponent, seats = played = episodes.played(key)
        outputs, usage = episodes.outputs(played), episodes.times.get(episode.log)
        side = reports.side_of(name, episode, outputs=outputs, usage=usage, seats=seats)
        if not self._plays:
            return side, []
        source: dict[str, Any] = {"url": link(here, within(folder, *f"{key}.json".split("/")))}
        if not self._is_served:
            source = {"playback": self._whole_playback(folder, played)}
        source["seated"] = {each.seat: each.entrant for each in seats}
        return side, [reports.reel_of(episode.seat, name, opponent, episode.steps, **source)]

    def _own_status(self, folder: Folder) -> Status:
        return Status.of(folder, gives_reasons=not self._is_secret(folder))

    def _is_secret(self, folder: Folder) -> bool:
        plan = folder.findings.plan
        return not self._reveals and (plan.rules.hidden if plan else self._has_secrets)

    def _home(self, folder: Folder, here: Address) -> bytes:
        frame, findings = self.frame(folder, here), folder.findings
        record, is_secret = findings.record, self._is_secret(folder)
        if isinstance(record, Result) and is_secret:
            return reports.public_page(PublicResult.of(record), **frame)
        if isinstance(record, Result):
            times, target = self.episodes(folder).times, link(here, within(folder, "{}.html"))
            table = tables.episodes_table(record, record.episodes, times, findings.texts, target)
            values = {
                "featured": reports.featured(record),
                "max_rows": None,
                "data": {"table": table},
            }
            return reports.run_page(record, times, target, **values, **frame)
        if isinstance(record, Tournament):
            slug = self.episodes(folder).slug

            def matches(*names: str) -> str:
                return link(here, within(folder, slug(*names), INDEX))

            return reports.tournament_page(record, None if is_secret else matches, **frame)
        if isinstance(record, Leaderboard):
            return self._board(folder, here, record, frame)
        listing = self._listing(here, self.index.below(folder))
        is_empty = findings.state == "plain" and not listing["rows"]
        note = "There is no run here yet. This page will show one as soon as it begins." * is_empty
        eyebrow = (
            findings.plan.rules.track
            if findings.plan
            else _TITLES.get(findings.kind, findings.kind.title())
        )
        return render(
            "folder.html", eyebrow=eyebrow, title=folder.name, note=note, **listing, **frame
        )

    def _board(
        self, folder: Folder, here: Address, board: Leaderboard, frame: dict[str, Any]
    ) -> bytes:
        inside = {name: path for name, path in folder.ranked_runs().items() if folder.holds(path)}
        found = {
            name: self.index.folder(path.relative_to(folder.root).parts)
            for name, path in inside.items()
        }
        runs = {name: each for name, each in found.items() if each and each.findings.kind == "run"}
        others = [each for each in self.index.below(folder) if each not in runs.values()]
        listing = self._listing(here, others) | {
            "runs": self._comparable([*runs.values(), *others])
        }
        if not self._reveals:
            board = replace(board, standings=board_summaries(board)[BOARD_FILE].standings)
        links = {name: link(here, home_of(each)) for name, each in runs.items()}
        return reports.leaderboard_page(board, links, **listing, **frame)

    def _listing(self, here: Address, folders: list[Folder]) -> dict[str, Any]:
        rows = []
        for folder in folders:
            findings, status = folder.findings, self._own_status(folder)
            record, plan = findings.record, findings.plan
            run = record if isinstance(record, Result) else None
            played = run.episodes if run else getattr(record, "matches", None)
            rows.append(
                {
                    "name": folder.name,
                    "path": legible("/".join(folder.parts[len(here) - 1 :])),
                    "address": link(here, home_of(folder)),
                    "kind": findings.kind,
                    "track": plan.rules.track if plan else getattr(record, "track", None) or "",
                    "score": run and run.score,
                    "interval": run and run.interval,
                    "episodes": played and len(played),
                    "failed": run and len(run.episodes) - run.statuses.get("ok", 0),
                    "label": status.label,
                    "tone": status.tone,
                    "reason": "".join(status.reasons[:1]).rpartition("\n")[2],
                }
            )
        compare = link(here, COMPARISON) if self._is_served else None
        return {"rows": rows, "runs": self._comparable(folders), "compare": compare}

    @staticmethod
    def _comparable(folders: list[Folder]) -> list[tuple[str, str]]:
        """Return the name and the path of each run that has episodes."""
        return [
            (label(each), quote("/".join(each.parts), errors="surrogateescape"))
            for each in folders
            if isinstance(each.findings.record, Result)
        ]

    def _matches(self, folder: Folder, here: Address, slug: str) -> bytes:
        episodes = self.episodes(folder)
        by_slug = {each: name for name, each in episodes.slugs.items()}
        names = [by_slug[each] for each in slug.split("+")]
        target = link(here, within(folder, "{}.html"))
        table = tables.matches_table(
            names[0], episodes.matches_of(*names), folder.findings.texts, target
        )
        values = {
            "eyebrow": _track_of(folder),
            "title": episodes.title(names),
            "entrant": names[0],
        }
        return render("matches.html", data={"table": table}, **values, **self.frame(folder, here))

    def _episode(self, folder: Folder, here: Address, key: str) -> bytes:
        side, reels = self.side(folder, here, key)
        episodes, episode = self.episodes(folder), side["episode"]
        row, pair = episodes.rows[key], []
        if isinstance(row, MatchResult) and len(row.seats) <= 2:
            names = sorted((row.entrant, row.opponent), key=episodes.slugs.__getitem__)
            pair = [(episodes.title(names), within(folder, episodes.slug(*names), INDEX))]
        neighbours = {
            name: link(here, within(folder, *f"{other}.html".split("/")))
            for name, other in episodes.neighbours(key).items()
        }
        text = self.index.task_text(folder, episode.task, episode.log)
        frame = self.frame(folder, here, *pair)
        return reports.episode_page(
            [side], reels, text, eyebrow=_track_of(folder), neighbours=neighbours, **frame
        )

    def _whole_playback(self, folder: Folder, played: Played) -> Playback:
        excerpt = playback.for_page(played.episode.steps)
        try:
            found = self.index.playback(folder, played.episode.log, excerpt)
        except TiltyardError as error:
            return Playback([], fault=str(error).replace(f"{folder.root}/", ""))
        return playback.fitted(found, playback.REPORT_BYTES)


def label(folder: Folder) -> str:
    """Return a run's name, with its folder's where that says more."""
    own = legible(folder.path.name)
    return folder.name + f" ({own})" * (own not in (folder.name, "output"))


def _track_of(folder: Folder) -> str:
    return plan.rules.track if (plan := folder.findings.plan) else ""
