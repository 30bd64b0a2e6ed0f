"""Applies `contest.toml` to the database, and records each change of the rules as a version."""

import hashlib
import io
import logging
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec
from django.utils import timezone

from tiltyard import api
from tiltyard.api.ladders import require_rivals
from tiltyard.core.errors import InputError, unknown
from tiltyard.core.files import MEGABYTE, blaming, read_text
from tiltyard.core.track import Track, load_track
from tiltyard.judge.entrants.entrant import baseline_entrant
from tiltyard.judge.entrants.starter import starter_files
from tiltyard.server import standings, submissions, tracks
from tiltyard.server.config import CONFIG_FILE, DATABASE_FILE, VERSIONS, Contest, PhaseConfig
from tiltyard.server.models import Action, Installation, Phase, Submission, Version, exclusively
from tiltyard.server.startup import DATABASE_VARIABLE

_SETTINGS = (
    "opens",
    "closes",
    "scored_per_day",
    "attempts_per_day",
    "rank",
    "mode",
    "matches_per_day",
    "matches_per_submission",
    "final_matches",
)
_README = """\
This starter kit is a working submission. Edit policy.py, and keep any weights in this folder.

Try it on your own machine:  tiltyard evaluate --package . --track {track} --output-dir ../run
Upload it to the contest:    tiltyard submit . --server URL --token TOKEN --wait

You can also zip this folder, and upload it in the browser.
"""

log = logging.getLogger(__name__)


class _Copy(NamedTuple):
    """The fields of a `Version` that its tracks decide."""

    fingerprint: str
    seal: str
    track: str
    trial_track: str


def key_hash(contest: Contest) -> str:
    """Return what ties a database to a contest."""
    return hashlib.sha256(contest.secrets.key.encode()).hexdigest()


def require_own_database(contest: Contest) -> None:
    """Raise `InputError` if the database is empty, or another contest's."""
    if not (found := Installation.objects.first()) or found.key_hash != key_hash(contest):
        raise InputError(
            f"the database is empty, or belongs to another contest than {contest.folder}. "
            f"Set {DATABASE_VARIABLE} as it was for `contest init`, or put {DATABASE_FILE} back. "
            "To move a contest to another database, restore a backup"
        )


def require_empty_database() -> None:
    """Raise `InputError` if the database already belongs to a contest."""
    if Installation.objects.exists():
        raise InputError(
            f"the database already holds a contest. Point {DATABASE_VARIABLE} at an empty one"
        )


def description(contest: Contest) -> str:
    """Return the organiser's Markdown."""
    if not (name := contest.config.description):
        return ""
    with blaming(contest.path(name)):
        return read_text(contest.path(name), MEGABYTE)


def apply_config(contest: Contest) -> None:
    """Update the phases to match `contest.toml`. Nothing changes unless all of them are valid."""
    description(contest)
    with blaming(contest.folder / CONFIG_FILE):
        wanted = {each.name: (each, _copy_tracks(contest, each)) for each in contest.config.phases}
        with exclusively():
            for phase in Phase.objects.exclude(name__in=wanted):
                if Submission.objects.filter(version__phase=phase).exists():
                    raise InputError(
                        f"the phase {phase.name} has submissions, so it cannot be removed or "
                        "renamed. Put it back"
                    )
                phase.delete()
            for position, (config, copy) in enumerate(wanted.values()):
                _apply_phase(position, config, copy)


def named_phase(name: str) -> Phase:
    """Return the phase of that name, or raise `InputError`."""
    phases = {phase.name: phase for phase in Phase.objects.select_related("version")}
    if name not in phases:
        raise InputError(unknown("phase", name, phases))
    return phases[name]


def find_phase(name: str | None, fits: Callable[[Phase], object], if_none: str) -> Phase:
    """Return the named phase or else the first that `fits`. `if_none` begins the error."""
    if name is not None:
        return named_phase(name)
    phases = list(Phase.objects.select_related("version"))
    if not (phase := next(filter(fits, phases), None)):
        names = ", ".join(each.name for each in phases)
        raise InputError(f"{if_none}. Pass --phase with one of: {names}")
    return phase


def close(phase: Phase, actor: str) -> None:
    """End a phase now, also for late uploads. What is queued is still judged."""
    with exclusively():
        if Phase.objects.filter(pk=phase.pk, closed_at=None).update(closed_at=timezone.now()):
            Action.objects.create(actor=actor, text=f"closed the phase {phase.name}")


def _apply_phase(position: int, config: PhaseConfig, copy: _Copy) -> None:
    values = {name: getattr(config, name) for name in _SETTINGS}
    values["source"] = Phase.objects.filter(name=config.source).first()
    before = Phase.objects.filter(name=config.name).first()
    changes = [
        f"`{name.replace('source', 'from')}` changed "
        f"from {_shown(getattr(before, name))} to {_shown(value)}"
        for name, value in values.items()
        if before and getattr(before, name) != value
    ]
    changes += ["the grading changed"] * bool(before and before.scheme != config.grading)
    is_used = Submission.objects.filter(version__phase__name=config.name).exists()
    if before and is_used and before.mode != config.mode:
        raise InputError(
            f"the phase {config.name} has submissions, so its mode cannot change. "
            f'Put mode = "{before.mode}" back'
        )
    values |= {"position": position, "grading": msgspec.json.encode(config.grading).decode()}
    phase, _ = Phase.objects.update_or_create(name=config.name, defaults=values)
    old = phase.version
    if old and is_used and phase.is_closed:  # Its track's file may since serve a later phase.
        copy = _Copy(old.fingerprint, old.seal, old.track, old.trial_track)
    if old and old.fingerprint != copy.fingerprint:
        changes.append(
            "the trial or the track's wording changed, and the scores still count"
            if old.seal == copy.seal
            else "the track changed, so each team's ranked submission is judged again"
        )
    if old and not changes:
        return
    if old and not is_used:
        old.delete()
        old, changes = None, []
    number, change = old.number + 1 if old else 1, "; ".join(changes)
    phase.version = Version.objects.create(
        phase=phase, number=number, change=change, **copy._asdict()
    )
    phase.save()
    if old:
        Action.objects.create(
            actor=CONFIG_FILE, text=f"made version {number} of {phase.name}: {change}"
        )
        late = Submission.objects.filter(version__phase=phase, is_late=True)
        if not phase.source:  # If the deadline has moved later, some of them are now on time.
            (late.filter(created__lt=phase.ends) if phase.ends else late).update(is_late=False)
        if old.seal != copy.seal:
            submissions.carry_over(phase)
        standings.update_all(phase)


def _shown(value: object) -> str:
    return value.name if isinstance(value, Phase) else "none" if value is None else str(value)


def _copy_tracks(contest: Contest, config: PhaseConfig) -> _Copy:
    """Copy a phase's tracks and seal them, unless that has been done for these very files."""
    with blaming(f"track of the phase {config.name}"):
        given, track = tracks.find_track(config.track, contest.folder)
        wanted = {
            "scored": (tracks.hidden_table(given, track, contest.seed_of(config.name)), track)
        }
        for name in config.grading.baselines:
            baseline_entrant(track, name, {})
        if config.mode == "ladder":
            require_rivals(track)
        if config.source and track.tasks_path and config.track == _source_track(contest, config):
            log.warning(
                "The phase %s has the same tasks as %s, because a new seed does not change a "
                "task file. Give it a track with new tasks.",
                config.name,
                config.source,
            )
    with blaming(f"trial_track of the phase {config.name}"):
        if config.trial_track:
            wanted["trial"] = tracks.find_track(config.trial_track, contest.folder)
            _require_public(wanted["trial"][1], track)
        elif not config.source and (derived := tracks.trial_table(given, track)):
            wanted["trial"] = derived, track
    with blaming(f"the phase {config.name}"):
        prints = [tracks.fingerprint(*each) for each in wanted.values()]
        fingerprint = hashlib.sha256("".join(prints).encode()).hexdigest()[:24]
        known = Version.objects.filter(fingerprint=fingerprint).first()
        if known and known.starter_kit.is_file():
            return _Copy(fingerprint, known.seal, known.track, known.trial_track)
        shutil.rmtree(folder := contest.folder / VERSIONS / fingerprint, ignore_errors=True)
        paths = {
            name: tracks.copy_track(*each, folder / name, "track.toml")
            for name, each in wanted.items()
        }
        seals = {name: api.seal(path) for name, path in paths.items()}
        for each in map(load_track, paths.values()):
            if len(each.world.seats) > 1 and not each.opponent:
                raise InputError(f"{each.name} has several players. Give the track an `opponent`")
        _write_starter_kit(Version(fingerprint=fingerprint).starter_kit, paths)
    names = {name: path.relative_to(contest.folder).as_posix() for name, path in paths.items()}
    return _Copy(fingerprint, seals["scored"], names["scored"], names.get("trial", ""))


def _source_track(contest: Contest, final: PhaseConfig) -> str:
    return next(each.track for each in contest.config.phases if each.name == final.source)


def _require_public(trial: Track, scored: Track) -> None:
    shares_tasks = trial.tasks_path and (trial.tasks_path, trial.split) == (
        scored.tasks_path,
        scored.split,
    )
    if trial.rules.hidden or shares_tasks:
        raise InputError(
            "teams can watch the trial, so it must not be hidden or have the tasks of `track`. "
            "Give a track with other, public tasks"
        )


def _write_starter_kit(target: Path, paths: dict[str, Path]) -> None:
    """Write the kit without the organiser's own code, and so without a trial that needs it."""
    track = load_track(paths["scored"])
    has_trial = "trial" in paths and not load_track(paths["trial"]).rules.names_code
    kit = io.BytesIO()
    with zipfile.ZipFile(kit, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in starter_files(None, track).items():
            archive.writestr(name, text)
        archive.writestr(
            "README.txt", _README.format(track="trial/track.toml" if has_trial else "TRACK")
        )
        for path in sorted(paths["trial"].parent.rglob("*")) if has_trial else ():
            archive.write(path, Path("trial", path.relative_to(paths["trial"].parent)))
    target.write_bytes(kit.getvalue())
