"""Shows episodes to people: one log as a page, or a whole folder as a site."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tiltyard.api.replays import load_if_given, naming
from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Meter, Progress
from tiltyard.core.track import Track, load_track
from tiltyard.core.writing import writing
from tiltyard.judge.episode.log import read_log
from tiltyard.judge.episode.playback import render
from tiltyard.judge.episode.replay import replaying
from tiltyard.pages import playback, reports
from tiltyard.pages.loopback import listening
from tiltyard.pages.viewer.addresses import INDEX, Address
from tiltyard.pages.viewer.folders import Folder
from tiltyard.pages.viewer.index import PLAYBACK_WORKERS, Index
from tiltyard.pages.viewer.serving import answer
from tiltyard.pages.viewer.site import Site

_SITE_MARK = ".tiltyard-site"


def view(
    log: StrPath,
    *,
    output_dir: StrPath = ".",
    track: StrPath | None = None,
    reveal: bool = False,
    playback: bool = True,
    progress: Progress | None = None,
) -> list[Path]:
    """Write web pages that show one log, or every episode in a folder.

    For a log, it writes a page and an animation, both named after the log. For a folder, it writes
    a static site, which replaces any earlier site in `output_dir`.

    Args:
        log: A `.tlog` file, or the folder of a run, a set of entrants, a tournament or a
            leaderboard, or a folder that holds these.
        output_dir: The folder to write to.
        track: The run's track file. It is needed only if the track names a Gymnasium or PettingZoo
            environment.
        reveal: Include the tasks, episodes and printed output of hidden tracks in a site.
        playback: Include the animations of episodes in a site. Each takes some seconds to draw.
        progress: Called with the number of a site's pages that are written, and their total.

    Returns:
        The files to open.

    Raises:
        InputError: The log is damaged, the folder holds no run, or `output_dir` holds other files
            than an earlier site.
    """
    path, target = Path(log).expanduser(), Path(output_dir).expanduser()
    if not path.is_dir():
        return _write_episode(path, target, load_if_given(track))
    with Index(path, [load_track(track)] if track else []) as index:
        site = Site(index, is_served=False, reveals=reveal, plays=playback)
        return [_write_site(site, target, progress)]


@contextmanager
def serving(folder: Path, track: StrPath | None, port: int) -> Iterator[str]:
    """Serve the viewer of a folder on loopback, and give its address."""
    with (
        Index(folder, [load_track(track)] if track else []) as index,
        listening(partial(answer, Site(index, is_served=True, reveals=True)), port) as address,
    ):
        threading.Thread(target=index.warm_up, daemon=True).start()
        yield address


def _write_episode(path: Path, folder: Path, track: Track | None) -> list[Path]:
    with naming(path):
        log = read_log(path.parent, path.name)
        with replaying(log, track) as run:
            replayed, text = run.finish(), run.match.world.task_text(run.match.task)
        shown, drawn = (
            render(log, track, excerpt(replayed.result.steps))
            for excerpt in (playback.for_page, playback.for_animation)
        )
    files = {"html": reports.log_page(replayed, shown, text)}
    files |= {"gif": playback.animation(drawn)} if drawn.moments[0].pictures else {}
    written = [folder / f"{path.stem}.{suffix}" for suffix in files]
    for target, content in zip(written, files.values(), strict=True):
        with writing(target, overwrite=True) as unfinished:
            unfinished.write_bytes(content)
    return written


def _write_site(site: Site, target: Path, progress: Progress | None) -> Path:
    index, folders = site.index, list(site.index.everything())
    if all(each.findings.state == "plain" for each in folders):
        raise InputError(f"{index.root} holds no run. Give the --output-dir of one, or a log")
    is_ours = (target / _SITE_MARK).is_file()
    if target.is_file() or (target.is_dir() and not is_ours and any(target.iterdir())):
        raise InputError(f"{target} is not empty. Write the site to a new folder")
    for folder in folders:
        index.check(folder)
    if is_ours:
        _remove_site(target)
    pages = [(folder, address) for folder in folders for address in site.addresses(folder)]
    with writing(target / _SITE_MARK, overwrite=True) as mark:
        mark.write_bytes(b"\0".join(bytes(Path(*address)) for _, address in pages))
    write_pages(site, pages, target, progress)
    return target / INDEX


def write_pages(
    site: Site, pages: Sequence[tuple[Folder, Address]], target: Path, progress: Progress | None
) -> None:
    """Write some of a site's pages into a folder."""

    def write(folder: Folder, address: Address) -> None:
        with writing(target.joinpath(*address), overwrite=True) as unfinished:
            unfinished.write_bytes(site.page(folder, address))

    meter, threads = Meter(progress, len(pages)), ThreadPoolExecutor(PLAYBACK_WORKERS)
    try:
        for _ in threads.map(write, *zip(*pages, strict=True)):
            meter()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _remove_site(target: Path) -> None:
    """Remove the pages of an earlier site, which may have revealed more. Other files stay."""
    for name in (target / _SITE_MARK).read_bytes().split(b"\0"):
        page = (target / os.fsdecode(name)).resolve()
        if page.is_relative_to(target.resolve()) and page.suffix == ".html":
            page.unlink(missing_ok=True)
