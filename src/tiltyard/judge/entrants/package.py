"""Checks a submission, and stages a copy of it that holds no secret.

Masking a secret inside a readable folder is fragile, so the policy gets only the copy.
"""

import filecmp
import hashlib
import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, Annotated, Any, NamedTuple

import msgspec

from tiltyard.core.archives import MAX_UNPACKED_BYTES, FileTree, archive_stem
from tiltyard.core.errors import InputError, show
from tiltyard.core.files import MAX_TREE_FILES, MEGABYTE, blaming, legible, read_toml
from tiltyard.core.records import convert, fold_key
from tiltyard.core.track import Track
from tiltyard.judge.entrants import requirements
from tiltyard.judge.entrants.entrant import Entrant
from tiltyard.judge.policy import guest
from tiltyard.judge.policy.script import SCRIPT_FILE, build_workspace
from tiltyard.judge.policy.stage import GUEST_MODULE, PACKAGE_FOLDER, REQUIREMENTS_FOLDER, Stage

POLICY_FILE, SETTINGS_FILE = "policy.py", "submission.toml"

_IGNORED = {"__pycache__", "__MACOSX", ".DS_Store", ".git", ".hg", ".ipynb_checkpoints"}
_IGNORED |= {".lock", ".table.lock", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_KEY_FILE = re.compile("policy|submission", re.IGNORECASE)
_ENVIRONMENT_OR_RUN = re.compile(
    r"(.+/(?=pyvenv)|(?:.*/)?output/)(?:pyvenv\.cfg|plan\.json|episodes/.*\.tlog)"
)


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    options: dict[str, Any] = {}


class _File(NamedTuple):
    name: str
    chunks: Iterator[bytes]


def require_package(package: Path) -> None:
    """Raise `InputError` unless a path may be a submission's folder or archive."""
    if not package.exists():
        raise InputError(f"{package}: no such folder or zip. `tiltyard init` writes a submission")
    if package.suffix.lower() == ".py":
        raise InputError(f"{package}: give the folder that holds {package.name}, not the file")


def stage_package(package: Path, stage: Path, track: Track, secrets: Sequence[Path]) -> Entrant:
    """Copy a folder or archive, and the guest's code, into a new folder.

    Args:
        package: The submission.
        stage: The folder to make.
        track: What the submission's choices are checked against.
        secrets: Files and folders to leave out, under whatever name the package holds them.
    """
    require_package(package)
    copy, entry = stage / PACKAGE_FOLDER, SCRIPT_FILE if track.rules.script else POLICY_FILE
    files = (
        _folder_files(package, entry, secrets)
        if package.is_dir()
        else _archive_files(package, entry)
    )
    with closing(files):
        sha256 = _copy(files, copy, package, list(filter(Path.is_file, secrets)))
    shutil.copytree(Path(guest.__file__).parent, stage / GUEST_MODULE)
    settings = _Settings()
    with blaming(package / SETTINGS_FILE):
        for path in copy.iterdir():
            if path.name.lower() == SETTINGS_FILE:
                settings = _read_settings(path, track)
            elif path.name.lower() == f"{SETTINGS_FILE}.txt":
                raise InputError(f"it is named {path.name}. Take the .txt off")
        choices = track.choose(settings.options)
    name = legible(package.resolve().name if package.is_dir() else archive_stem(package))
    if track.rules.script:
        return Entrant(settings.name or name, "script", sha256, {})
    return Entrant(settings.name or name, "package", sha256, choices)


def install_needs(package: Path, entrant: Entrant, stage: Stage) -> Entrant:
    """Install a staged package's requirements, or build its workspace, where the track allows."""
    listing = stage.package / requirements.REQUIREMENTS_FILE
    if listing.is_file() and stage.limits.requirements and not stage.sandbox.image:
        with blaming(package / listing.name):
            if wanted := requirements.read_requirements(listing):
                installed = requirements.install(wanted, stage.python)
                (stage.folder / REQUIREMENTS_FOLDER).write_bytes(bytes(installed.resolve()))
                pinned = requirements.installed_in(installed)
                entrant = msgspec.structs.replace(entrant, requirements=pinned)
    if entrant.kind == "script" and stage.sandbox.image:
        with blaming(package):
            build_workspace(stage)
    return entrant


def write_zip(folder: Path, target: IO[bytes]) -> None:
    """Pack the files of a folder that the judge would take from it."""
    entry = SCRIPT_FILE if has_script(folder) else POLICY_FILE
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in _folder_files(folder, entry, ()):
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(chunks)


def has_script(package: Path) -> bool:
    """Return whether a package brings its own script."""
    require_package(package)
    if package.is_dir():
        return (package / SCRIPT_FILE).is_file()
    with FileTree(package) as tree:
        return bool(tree.find(SCRIPT_FILE))


def _read_settings(path: Path, track: Track) -> _Settings:
    settings = read_toml(path)
    for key in filter(lambda key: fold_key(key) in track.choices, settings):
        raise InputError(f"put {key} under a line that reads [options]")
    return convert(settings, _Settings)


def _copy(files: Iterator[_File], folder: Path, package: Path, secrets: list[Path]) -> str:
    """Write all but copies of the secrets, and return a hash of their names and contents."""
    hashes, size = {}, 0
    sizes = defaultdict(list)
    for secret in secrets:
        sizes[secret.stat().st_size].append(secret)
    for name, chunks in files:
        content = hashlib.sha256()
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as copy:
            for chunk in chunks:
                if (size := size + len(chunk)) > MAX_UNPACKED_BYTES:
                    raise InputError(f"{package}: over the limit of {MAX_UNPACKED_BYTES >> 30} GB")
                content.update(chunk)
                copy.write(chunk)
        written = (folder / name).stat().st_size
        if written and any(filecmp.cmp(folder / name, each, False) for each in sizes[written]):
            (folder / name).unlink()
            continue
        (folder / name).chmod(0o755)  # A zip made on Windows cannot say which are programs.
        hashes[os.fsencode(name)] = content.digest()
        if len(hashes) > MAX_TREE_FILES:
            raise InputError(f"{package}: holds more than {MAX_TREE_FILES:,} files")
    return hashlib.sha256(msgspec.msgpack.encode(sorted(hashes.items()))).hexdigest()


def _root(package: Path, entry: str, names: Collection[str]) -> str:
    """Return the folder of the one file named `entry` nearest the top, with a final slash."""
    near = [name for name in names if POLICY_FILE in name.rpartition("/")[2].lower()]
    entries = [name for name in near if name.rpartition("/")[2] == entry]
    depths = [name.count("/") for name in entries]
    if not entries or depths.count(min(depths)) > 1:
        hint = f"It has {', '.join(sorted(near)[:5])}" if near else "`tiltyard init` writes one"
        raise InputError(f"{package}: needs one {entry} at its top. {hint}")
    root = entries[depths.index(min(depths))].removesuffix(entry)
    above = {(parent / SETTINGS_FILE).as_posix().lower() for parent in Path(root).parents}
    for name in filter(lambda name: name.lower() in above, names):
        raise InputError(
            f"{package}: {name} is in a folder above {root}{entry}. Put them side by side"
        )
    return root


def _archive_files(package: Path, entry: str) -> Generator[_File, None, None]:
    with FileTree(package) as tree:
        root = _root(package, entry, list(tree))
        ordered = (name for name in tree.in_stored_order() if name.startswith(root))
        names = dict.fromkeys(name.removeprefix(root) for name in ordered)
        unwanted = tuple({found[1] for found in map(_ENVIRONMENT_OR_RUN.fullmatch, names) if found})
        for name in names:
            parts = name.split("/")
            parents = accumulate(parts[:-1], "{}/{}".format)
            is_odd = {"", ".", ".."}.intersection(parts) or ":" in parts[0] or "\0" in name
            if is_odd or not names.keys().isdisjoint(parents):
                raise InputError(f"{package}: {name!r} is not a plain path inside the archive")
            if max(map(len, map(os.fsencode, parts))) > 255 or len(os.fsencode(name)) > 1000:
                raise InputError(f"{package}: the name {show(name)} is too long")
            if _IGNORED.isdisjoint(parts) and not name.startswith(unwanted):
                yield _File(name, _chunks(tree.open(root + name)))


def _folder_files(
    package: Path, entry: str, secrets: Iterable[Path]
) -> Generator[_File, None, None]:
    root, secrets = package.resolve(), {path.resolve() for path in secrets if path.exists()}
    with blaming(package):
        nearby = (path for depth in ("*", "*/*", "*/*/*") for path in root.glob(depth))
        files = filter(Path.is_file, (path for path in nearby if _KEY_FILE.search(path.name)))
        # Not through a link, which could lead to another's package.
        inner = (path for path in files if path.parent.resolve() == path.parent)
        nested = _root(package, entry, [path.relative_to(root).as_posix() for path in inner])
    package, root = package / nested, root / nested
    if inside := [path for path in secrets if root.is_relative_to(path)]:
        raise InputError(f"{package} is inside {inside[0]}, which a policy must not read. Move it")
    hidden = set(map(_identity, secrets))
    pending: list[tuple[Path, tuple[Path, ...]]] = [(root, (root,))]
    while pending:
        folder, real_parents = pending.pop()
        with blaming(folder):
            paths = list(folder.iterdir())
        for path in paths:
            if path.name in _IGNORED or not path.exists() or _identity(path) in hidden:
                continue
            real = path.resolve()
            if _is_environment_or_run(path) or not secrets.isdisjoint((real, *real.parents)):
                continue
            name = path.relative_to(root).as_posix()
            if not real.is_relative_to(root):
                raise InputError(
                    f"{package / name} links outside the package. Replace the link with a copy of "
                    "its target"
                )
            if path.is_file():
                yield _File(name, _chunks(_open(path, package / name)))
            elif path.is_dir() and real not in real_parents:
                pending.append((path, (*real_parents, real)))


def _chunks(opened: AbstractContextManager[IO[bytes]]) -> Iterator[bytes]:
    """Read here, so that an error in reading is blamed on the file, and one in writing is not."""
    with opened as stream:
        yield from iter(partial(stream.read, MEGABYTE), b"")


@contextmanager
def _open(path: Path, shown: Path) -> Iterator[IO[bytes]]:
    with blaming(shown), path.open("rb") as stream:
        yield stream


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_environment_or_run(path: Path) -> bool:
    """Return whether a folder is a virtual environment, or holds an earlier run's tasks."""
    is_run = path.name == "output" and (
        (path / "plan.json").is_file() or any(path.glob("episodes/*.tlog"))
    )
    return is_run or (path / "pyvenv.cfg").is_file()
