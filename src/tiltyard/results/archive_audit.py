"""The audit of a contest's archive."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MEGABYTE, blaming, read_text
from tiltyard.core.progress import Progress
from tiltyard.judge.workers.pool import Batch
from tiltyard.results.archives import (
    ARCHIVE_FILE,
    CLAIMED,
    FINAL_FOLDER,
    RUNS_FOLDER,
    Archive,
    Receipt,
    TeamStanding,
    Upload,
    file_hashes,
    rank_teams,
)
from tiltyard.results.audit import TOLERANCE, differences
from tiltyard.results.entries import Entry, PlanCheck, audit_runs, runs_in
from tiltyard.results.ratings import Strength
from tiltyard.results.records import Plan
from tiltyard.results.signatures import is_signed, phase_seed
from tiltyard.results.store import Store
from tiltyard.results.tournament_audit import audit_tournament


class _Findings(NamedTuple):
    """What an archive's logs give. `scores` are by the numbers of the uploads."""

    scores: dict[int, Strength]
    faults: list[str]
    is_exact: bool = True
    notes: Sequence[str] = ()


def audit_archive(
    root: Path,
    batch: Batch,
    check: PlanCheck,
    published: str | None,
    receipts: Sequence[Path],
    progress: Progress | None,
) -> Archive:
    """Rebuild an archive's record from its logs, and list the problems in the stored one."""
    claimed, notes = Store(root).read(ARCHIVE_FILE, Archive), []
    problems = list(_record_faults(root, claimed, published))
    for path in receipts:
        upload, fault = _find_receipt(path, claimed)
        problems += [f"{path}: {fault}"] if fault else []
        notes += [f"{path} is upload {upload.number}, listed as {upload.status}"] if upload else []
    if claimed.spec.rules.names_code and not batch.context.track:
        raise InputError(
            f"verifying this archive would run the code that {root / claimed.track} names. "
            "If you trust that code, add --track with that file"
        )

    def check_plan(plan: Plan) -> Iterator[str]:
        yield from differences("the seal", plan.track_hash, claimed.track_hash)
        yield from check(plan)

    audit = _audit_final if claimed.mode == "ladder" else _audit_runs
    scores, faults, is_exact, more = audit(root, claimed, batch, check_plan, progress)
    standings = rank_teams(claimed, scores)
    if not is_exact:  # A log only claims its platform, so one that drifts earns no rank.
        faults.append(
            "some logs drift in replay here, so the leaderboard cannot be confirmed. Verify it "
            "with the versions and on the platform that its runs name"
        )
    faults = faults or _board_faults(claimed.standings, standings)
    result = replace(claimed, standings=standings, verified=is_exact, claimed=CLAIMED)
    return replace(result, problems=[], notes=[]).with_problems(faults + problems, [*notes, *more])


def _record_faults(root: Path, archive: Archive, published: str | None) -> Iterator[str]:
    if not is_signed(Store(root).read(ARCHIVE_FILE, dict[str, Any])):
        yield f"{ARCHIVE_FILE} has been changed since the contest signed it"
    if published not in (None, archive.spec.seal) or archive.track_hash != archive.spec.seal:
        yield "its rules, limits, opponent, tasks or seed are not those of the published hash"
    if archive.spec.seed != phase_seed(int(archive.salt, 16), archive.phase, archive.key):
        yield "its key or its phase is not the one that the seal covers"
    for place, upload in enumerate(archive.uploads, 1):
        if upload.number != place:
            yield f"upload {place} is missing from its list"
            break
    found = file_hashes(root)
    for name in sorted(found.keys() | archive.files.keys()):
        if found.get(name) != archive.files.get(name):
            yield f"{name} is {'not as the contest wrote it' if name in found else 'missing'}"


def _board_faults(claimed: list[TeamStanding], due: list[TeamStanding]) -> list[str]:
    listed = {each.name for each in claimed}
    dropped = [f"the leaderboard leaves out {each.name}" for each in due if each.name not in listed]
    stated, derived = ({each.name: each for each in board} for board in (claimed, due))
    changed = list(differences("", stated, derived, TOLERANCE))
    is_sorted = [each.name for each in claimed] == [each.name for each in due]
    return dropped or changed or ["the leaderboard's rows are out of order"] * (not is_sorted)


def _audit_runs(
    root: Path, archive: Archive, batch: Batch, check: PlanCheck, progress: Progress | None
) -> _Findings:
    judged = {str(each.number): each for each in archive.uploads if each.status == "judged"}
    strays = set(runs_in(root / RUNS_FOLDER)) - judged.keys()
    faults = [
        f"{RUNS_FOLDER}/{name} belongs to no upload listed as judged" for name in sorted(strays)
    ]
    due = ((Entry(entrant=name), root / RUNS_FOLDER / name) for name in judged)
    scores, is_exact = {}, True
    for entry in audit_runs(due, batch, check, progress):
        upload, result = judged[entry.entrant], entry.result
        where = f"{RUNS_FOLDER}/{entry.entrant} of {upload.team}"
        if not result:
            faults.append(f"{where}: {entry.error}")
        elif (result.submission.name, entry.sha256) != (upload.team, upload.files_sha256):
            faults.append(f"{where}: it was played by other files, or by another team")
        else:
            scores[upload.number] = Strength(result.score, result.interval)
            is_exact &= result.verified
    return _Findings(scores, faults, is_exact)


def _audit_final(
    root: Path, archive: Archive, batch: Batch, check: PlanCheck, progress: Progress | None
) -> _Findings:
    judged = [each for each in archive.uploads if each.status == "judged"]
    latest = {each.team: each for each in judged if each.team not in archive.disqualified}
    if not latest and not (root / FINAL_FOLDER).exists():
        return _Findings({}, [])
    try:
        final = audit_tournament(Store.of(root / FINAL_FOLDER), batch, check, progress)
    except InputError as error:
        return _Findings({}, [str(error)])
    faults = final.problems + ["its matches are not a ladder's final"] * (final.ladder != "final")
    faults += differences("final_matches", archive.final_matches, final.matches_per_entrant)
    rated, scores = {each.entrant: each for each in final.ratings}, {}
    for upload in latest.values() if rated else ():
        played = final.entrants.get(name := upload.entrant or "")
        is_ours = re.fullmatch(rf"{re.escape(upload.team)} #\d+", name)
        if (
            not played
            or not is_ours
            or played.sha256 != upload.files_sha256
            or name in final.excluded
        ):
            faults.append(f"the last upload of {upload.team} has not played the final")
        else:
            scores[upload.number] = Strength(rated[name].rating, rated[name].interval)
    known = {each.entrant for each in archive.uploads}
    packages = (name for name, each in final.entrants.items() if each.sha256)
    faults += (
        f"{name} played, but matches no listed upload" for name in packages if name not in known
    )
    return _Findings(scores, faults, final.verified or bool(final.problems), final.notes)


def _find_receipt(path: Path, archive: Archive) -> tuple[Upload | None, str | None]:
    """Return the upload of a receipt, or else how the archive contradicts it."""
    with blaming(path):
        try:
            content = msgspec.json.decode(read_text(path, MEGABYTE), type=dict[str, Any])
            content = content.get("receipt", content)  # A submission's record holds one.
            receipt = msgspec.convert(content, Receipt)
        except msgspec.MsgspecError as error:
            raise InputError(
                f"not a receipt: {error}. Download it from the submission's page"
            ) from None
        if not is_signed(content):
            raise InputError("its signature is wrong, so it proves nothing. Download it again")
        if content["key"] != archive.key:
            raise InputError("its key is not the archive's. Give a receipt from this contest")
        if receipt.phase not in (archive.source, archive.phase):
            raise InputError(f"it is for the phase {show(receipt.phase)}. Use that phase's archive")
    for upload in archive.uploads[receipt.number - 1 : receipt.number]:
        if all(
            getattr(upload, name) == getattr(receipt, name) for name in Receipt.__struct_fields__
        ):
            return upload, None
    return None, f"the contest received this upload of {receipt.team}, but the archive omits it"
