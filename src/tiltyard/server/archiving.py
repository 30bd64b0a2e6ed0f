"""Writes a closed phase as a static site, which anyone can verify."""

import shutil
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any, cast

from msgspec.structs import replace

from tiltyard import api
from tiltyard.api.verification import spec_of
from tiltyard.api.viewing import write_pages
from tiltyard.core.errors import InputError, JudgeError
from tiltyard.core.files import source_hash
from tiltyard.core.progress import Progress
from tiltyard.core.track import load_track
from tiltyard.judge.episode.log import LogError
from tiltyard.pages import reports
from tiltyard.pages.viewer.addresses import INDEX, home_of, link, within
from tiltyard.pages.viewer.index import Index
from tiltyard.pages.viewer.site import Site
from tiltyard.results import archives, redaction
from tiltyard.results.archives import FINAL_FOLDER, RUNS_FOLDER, TRACK_FOLDER, Archive, Upload
from tiltyard.results.ratings import Strength
from tiltyard.results.records import FORMAT, to_json
from tiltyard.results.store import Store
from tiltyard.server import deadlines, ladders, phases, standings, submissions, teams
from tiltyard.server.config import Contest
from tiltyard.server.models import PENDING, Action, Phase, Status, Submission, Team
from tiltyard.server.startup import current


def require_settled(phase: Phase) -> None:
    """Raise `InputError` while a phase's board can still change, or its secrets still matter."""
    for each in filter(_is_not_over, (phase, phase.first)):
        raise InputError(
            f"the phase {each.name} is not over, and an archive would reveal its tasks and seed. "
            f"End it with: tiltyard contest close DIR --phase {each.name}"
        )
    if count := Submission.objects.filter(version__phase=phase, status__in=PENDING).count():
        raise InputError(
            f"{count:,} submissions are still waiting to be judged. "
            "Keep a worker running, and try again later"
        )
    if phase.is_ladder and ladders.players(phase) and not ladders.is_decided(phase):
        raise InputError(
            "the ladder's final has not finished. Keep a worker running, and try again later"
        )
    tasks = _task_files(phase)
    for other in Phase.objects.select_related("version").exclude(pk=phase.pk):
        if tasks & _task_files(other) and _is_not_over(other):
            raise InputError(
                f"the phase {other.name} has the same task files, which an archive would reveal. "
                "Close it first, or give it other tasks"
            )


def _is_not_over(phase: Phase) -> bool:
    return not phase.is_closed or deadlines.takes_uploads(phase)


def _task_files(phase: Phase) -> set[str]:
    assert phase.version
    track = load_track(current().folder / phase.version.track)
    source = track.tasks_path
    paths = [*source.rglob("*"), source] if source else []
    paths += track.data_files
    return {source_hash([path]) for path in paths if path.is_file()}


def write_archive(
    contest: Contest,
    phase: Phase,
    root: Path,
    actor: str,
    *,
    playback: bool,
    workers: int | None,
    progress: Progress | None,
) -> Archive:
    """Write a phase's archive into an empty folder, and verify it as anyone else would."""
    assert phase.version
    phases.close(phase, actor)  # So that no later edit or extension opens it again.
    try:
        archive = _copy_phase(contest, phase, root)
    except LogError as error:
        raise JudgeError(f"a log is damaged: {error}. Restore it from a backup") from None
    track = root / archive.track
    _write_pages(archive, root, progress, playback=playback)
    signed = contest.signer.sign(replace(archive, files=archives.file_hashes(root)))
    (root / archives.ARCHIVE_FILE).write_bytes(to_json(signed))
    audited = api.verify(
        root, track=track, track_hash=phase.version.seal, workers=workers, progress=progress
    )
    assert isinstance(audited, Archive)
    shown = {(row.name, row.rank) for row in standings.board(phase, is_live=True) if row.rank}
    if shown != {(each.name, each.rank) for each in audited.standings if each.rank}:
        audited = audited.with_problems(["the ranks from the logs differ from those on the site"])
    if not audited.verified:
        raise JudgeError(f"the archive does not verify, and is not written: {audited.problems[0]}")
    Action.objects.create(actor=actor, text=f"wrote an archive of {phase.name}")
    return audited


def _copy_phase(contest: Contest, phase: Phase, root: Path) -> Archive:
    """Copy the track and the logs, and return the record of it all."""
    assert phase.version
    parts = PurePosixPath(phase.version.track).parts
    shutil.copytree(
        contest.folder.joinpath(*parts[:3]),
        root / TRACK_FOLDER,
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    final, least = phase.ladders.last(), None
    if final and final.is_final and final.matches.exists():
        stores = Store.of(final.folder), Store.of(root / FINAL_FOLDER)
        least = redaction.copy_ladder(*stores).matches_per_entrant
    uploads, scores = _copy_runs(phase, root)
    excluded = Team.objects.filter(name__in={each.team for each in uploads}).exclude(
        disqualified=""
    )
    settings: dict[str, Any] = {"mode": phase.mode, "rank": phase.rank}
    archive = Archive(
        format=FORMAT,
        verified=True,
        claimed=archives.CLAIMED,
        contest=contest.config.name,
        phase=phase.name,
        source=phase.first.name if phase.source else None,
        track="/".join((TRACK_FOLDER, *parts[3:])),
        track_hash=phase.version.seal,
        spec=spec_of(contest.folder / phase.version.track, {}),
        salt=f"{contest.salt_of(phase.name):032x}",
        key=contest.signer.key,
        standings=[],
        uploads=uploads,
        disqualified={each.name: teams.EMAIL.sub("…", each.disqualified) for each in excluded},
        final_matches=least,
        files={},
        **settings,
    )
    return replace(archive, standings=archives.rank_teams(archive, scores))


def _copy_runs(phase: Phase, root: Path) -> tuple[list[Upload], dict[int, Strength]]:
    """Return the uploads as the phase has judged them, and their scores by their numbers."""

    def identity(each: Submission) -> tuple[object, ...]:
        return each.team_id, each.created, each.sha256

    in_phase = Submission.objects.filter(version__phase=phase).order_by("id")
    latest = {identity(each): each for each in in_phase}
    counted = {identity(each): each for each in standings.scored(phase).filter(is_late=False)}
    playing = ladders.players(phase) if phase.is_ladder else {}
    first, uploads, scores = phase.first, [], {}
    for number, sent in enumerate(submissions.uploads_to(first).select_related("team"), 1):
        judged = counted.get(identity(sent)) or latest.get(identity(sent))
        is_counted, facts = identity(sent) in counted, dict[str, Any]()
        if judged and judged.entrant:
            facts = {"entrant": judged.entrant, "files_sha256": ladders.record_of(judged).sha256}
        elif judged and is_counted:
            stores = Store.of(judged.folder / "scored"), Store.of(root / RUNS_FOLDER / str(number))
            result = redaction.copy_run(*stores, sent.team.name)
            facts = {"is_chosen": judged.is_chosen, "files_sha256": result.submission.sha256}
        can_rank = judged in playing.values() if phase.is_ladder else is_counted
        if judged and can_rank and judged.score is not None:
            scores[number] = Strength(judged.score, judged.interval)
        status: archives.Status = "judged" if is_counted else _why_not_counted(judged)
        receipt = first.name, number, sent.team.name, sent.sha256, sent.created
        uploads.append(Upload(*receipt, status=status, **facts))
    return uploads, scores


def _why_not_counted(submission: Submission | None) -> archives.Status:
    if not submission:
        return "not_chosen"
    if submission.disqualified or submission.is_late:
        return "disqualified" if submission.disqualified else "late"
    is_judged = submission.status == Status.JUDGED
    return "outdated" if is_judged else cast(archives.Status, submission.status)


def _write_pages(
    archive: Archive, root: Path, progress: Progress | None, *, playback: bool
) -> None:
    """Write pages for the ranked runs only. `tiltyard view` can show the others."""
    links, uploads = {}, {each.number: each for each in archive.uploads}
    with (
        Index(root, [load_track(root / archive.track)]) as index,
        # The viewer would take new files in a run's folder for a change, and check it again.
        tempfile.TemporaryDirectory(dir=root, prefix=".") as staging,
    ):
        site, pages = Site(index, is_served=False, reveals=True, plays=playback), {}
        for each in filter(lambda each: each.rank, archive.standings):
            is_ladder, upload = archive.mode == "ladder", uploads[each.upload or 0]
            folder = index.folder(
                (FINAL_FOLDER,) if is_ladder else (RUNS_FOLDER, str(upload.number))
            )
            assert folder
            if folder not in pages:
                index.check(folder)
                pages[folder] = [(folder, address) for address in site.addresses(folder)]
            slug = site.episodes(folder).slugs.get(upload.entrant or "")
            links[each.name] = link(
                (INDEX,), within(folder, slug, INDEX) if slug else home_of(folder)
            )
        if due := [page for each in pages.values() for page in each]:
            write_pages(site, due, Path(staging), progress)
        for _, address in due:
            root.joinpath(*address).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, *address).replace(root.joinpath(*address))
    (root / INDEX).write_bytes(reports.archive_page(archive, links))
