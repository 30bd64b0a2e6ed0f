"""Copies a track with all that it reads, and derives a phase's hidden and public ones."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import Any

import tomli_w

from tiltyard.core.errors import InputError
from tiltyard.core.files import blaming, read_toml
from tiltyard.core.records import fold_key
from tiltyard.core.track import Track, builtin_tracks, load_track

TRIAL_TASKS = 3

Table = dict[str, Any]
"""A track file's content, with its keys and those of `[tasks]` in their usual spelling."""


def find_track(name: str, folder: Path) -> tuple[Table, Track]:
    """Read a track file, whose path may be relative to a folder, or else a built-in track."""
    path = folder / Path(name.replace("\\", "/")).expanduser()
    track = load_track(path if path.exists() or path.suffix else name)
    table = read_toml(track.path) if track.path.is_file() else builtin_tracks()[track.name]
    assert isinstance(table, dict)
    table = {fold_key(key): value for key, value in table.items()}
    tasks = {fold_key(key): value for key, value in table.get("tasks", {}).items()}
    return table | {"name": track.name, "tasks": tasks}, track


def hidden_table(table: Table, track: Track, seed: str) -> Table:
    """Return a phase's own form of a track. A script must see its task, and so cannot be hidden."""
    return table | {"seed": seed, "hidden": not track.rules.script}


def trial_table(table: Table, track: Track) -> Table | None:
    """Return a few public tasks under the same rules, unless making them could reveal any."""
    has_own_levels = track.rules.names_code and (track.tasks_path or track.files)
    if has_own_levels or not _can_generate(track):
        return None
    public = {key: value for key, value in table.items() if key not in ("seed", "hidden")}
    return public | {"name": f"{track.name}-trial", "tasks": {"count": TRIAL_TASKS}}


def _can_generate(track: Track) -> bool:
    try:
        track.world.generate_task(0, "trial")
    except InputError:
        return False
    return True


def fingerprint(table: Table, track: Track) -> str:
    """Return a hash that changes with a track's table and with any file that it reads."""
    total = hashlib.sha256(tomli_w.dumps(table).encode() + repr(track.rules).encode())
    source = _tasks_of(table, track)
    for path in sorted(source.rglob("*")) if source and source.is_dir() else filter(None, [source]):
        if not path.is_dir():
            with blaming(path), path.open("rb") as file:
                total.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def copy_track(table: Table, track: Track, target: Path, name: str) -> Path:
    """Write a track and its files into a new folder, and return the track file."""
    files = track.own_files
    folder = track.folder.resolve() if files else Path()
    root = (
        Path(os.path.commonpath([folder, *(path.resolve() for path in files)])) if files else folder
    )
    home = target / folder.relative_to(root)
    home.mkdir(parents=True)
    for path in files:
        copy = target / path.resolve().relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    if source := _tasks_of(table, track):
        (copy := home / "tasks" / source.name).parent.mkdir(exist_ok=True)
        with blaming(source):
            if source.is_dir():
                shutil.copytree(source, copy, dirs_exist_ok=True)
            else:
                shutil.copyfile(source, copy)
        table = table | {"tasks": table["tasks"] | {"path": f"tasks/{source.name}"}}
    (home / name).write_text(tomli_w.dumps(table), encoding="utf-8")
    return home / name


def _tasks_of(table: Table, track: Track) -> Path | None:
    return track.tasks_path if "path" in table["tasks"] else None
