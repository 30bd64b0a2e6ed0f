"""The archive of a contest's phase: every upload, and the board that follows from them."""

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from tiltyard.core.files import source_hash
from tiltyard.judge.spec import RunSpec
from tiltyard.results.ratings import Strength
from tiltyard.results.records import Audited, Record
from tiltyard.results.statistics import Interval

ARCHIVE_FILE, RUNS_FOLDER, FINAL_FOLDER, TRACK_FOLDER = "archive.json", "runs", "final", "track"
CLAIMED = ["mode", "rank", "final_matches", "disqualified", "uploads.status", "uploads.is_chosen"]
CLAIMED += ["which files an upload held"]

Status = Literal[
    "judged",
    "broken",
    "cancelled",
    "judge_failed",
    "late",
    "outdated",
    "disqualified",
    "not_chosen",
]

_Time = Annotated[dt.datetime, msgspec.Meta(tz=True)]


class Receipt(Record, frozen=True):
    """What a contest signs when it receives an upload.

    Attributes:
        number: The upload's position in its phase, from 1. A gap shows that one was left out.
        sha256: The hash of the file as it was sent.
    """

    phase: str
    number: int
    team: str
    sha256: str
    uploaded: _Time


class Upload(Receipt, frozen=True, kw_only=True):
    """An upload, and what became of it. Only a `judged` upload can be ranked.

    Attributes:
        files_sha256: The hash of its unpacked files, which its logs also record.
        entrant: On a ladder, the name under which it played.
    """

    status: Status
    is_chosen: bool = False
    files_sha256: str | None = None
    entrant: str | None = None


class TeamStanding(Record, frozen=True, kw_only=True):
    """A team on an archive's leaderboard. If it has no rank, `problem` says why.

    Attributes:
        upload: The number of the team's ranked upload.
    """

    rank: int | None = None
    name: str
    score: float | None = None
    interval: Interval | None = None
    upload: int | None = None
    problem: str | None = None


class Archive(Audited, frozen=True, kw_only=True):
    """The published record of a contest's closed phase, as stored in `archive.json`.

    Attributes:
        contest: The contest's name.
        phase: The phase's name.
        source: For a final, the earlier phase whose uploads it judged again.
        mode: `ladder` if the teams played each other, and otherwise `score`.
        rank: Which of a team's uploads is ranked.
        track: The path of the track file within the archive.
        track_hash: The seal, which is the hash of `spec`.
        spec: Everything that decides a score: the rules, limits, opponent, tasks and seed.
        salt: The phase's secret. The seed is derived from it, `phase` and `key`, so the seal
            covers those too.
        key: The contest's public Ed25519 key, in hexadecimal.
        standings: The leaderboard, from best to worst. Each row has `rank`, `name`, `score`,
            `interval`, the number of the ranked `upload`, and a `problem` if it has no rank.
        uploads: Every upload in order. Each has the fields of its receipt, its `status`,
            `is_chosen`, the `files_sha256` of its unpacked files and, on a ladder, its `entrant`.
        disqualified: The reason for each disqualification, by the team's name.
        final_matches: The fewest matches that each team played in a ladder's final.
        files: The hash of each other part of the archive, by its path.
        signature: The contest's signature of all the other fields.
    """

    contest: str
    phase: str
    source: str | None
    mode: Literal["score", "ladder"]
    rank: Literal["best", "last", "chosen"]
    track: str
    track_hash: str
    spec: RunSpec
    salt: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}\\Z")]
    key: str
    standings: list[TeamStanding]
    uploads: list[Upload]
    disqualified: dict[str, str]
    final_matches: int | None = None
    files: dict[str, str]
    signature: str = ""

    def __repr__(self) -> str:
        return f"<Archive of {self.phase}: {len(self.standings)} teams>"


def rank_teams(archive: Archive, scores: Mapping[int, Strength]) -> list[TeamStanding]:
    """Return the board that an archive's uploads give. `scores` are by their numbers."""

    def merit(upload: Upload) -> tuple[float, ...]:
        if archive.rank == "last":
            return (upload.number,)
        is_chosen = upload.is_chosen and archive.rank == "chosen"
        return is_chosen, scores[upload.number].rating, -upload.number

    scored: dict[str, list[Upload]] = defaultdict(list)
    for upload in archive.uploads:
        scored[upload.team] += [upload] * (upload.number in scores)
    picks = [
        max(uploads, key=merit)
        for team, uploads in scored.items()
        if uploads and team not in archive.disqualified
    ]
    ranked: list[TeamStanding] = []
    for each in sorted(picks, key=lambda each: (-scores[each.number].rating, each.number)):
        score, interval = scores[each.number]
        rank = ranked[-1].rank if ranked and ranked[-1].score == score else len(ranked) + 1
        figures: dict[str, Any] = {"score": score, "interval": interval, "upload": each.number}
        ranked.append(TeamStanding(rank=rank, name=each.team, **figures))
    reasons = {team: f"disqualified: {why}" for team, why in archive.disqualified.items()}
    others = sorted(scored.keys() - {each.team for each in picks})
    return ranked + [TeamStanding(name=t, problem=reasons.get(t, "no score")) for t in others]


def file_hashes(root: Path) -> dict[str, str]:
    """Return a hash of the front page, of the track, and of each run with its pages."""
    parts = [*root.glob("*.html"), root / TRACK_FOLDER, root / FINAL_FOLDER]
    hashes = {}
    for part in sorted(filter(Path.exists, (*parts, *root.glob(f"{RUNS_FOLDER}/[!.]*")))):
        # File managers and Python leave files of their own, which nothing here reads.
        files = (each for each in (part, *part.rglob("[!.]*")) if each.is_file())
        kept = (each for each in files if "__pycache__" not in each.relative_to(root).parts)
        lines = sorted(
            f"{each.relative_to(root).as_posix()} {source_hash([each])}" for each in kept
        )
        digest = hashlib.sha256("\n".join(lines).encode(errors="replace"))
        hashes[part.relative_to(root).as_posix()] = digest.hexdigest()
    return hashes
