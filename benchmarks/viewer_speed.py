"""How soon the viewer's pages appear in Chromium, once it has indexed their folder."""

import shutil
import statistics
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import tiltyard
from judge_speed import write_short_track
from tiltyard.api.viewing import serving
from timing import row

RUNS = {
    "builder": "follower",
    "atari-pong": "scripted",
    "trifinger": "grasp",
    "milp-branching": "default",
}
EPISODES = 100_000


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def load(page, address, selector):
    page.goto("about:blank")
    return seconds(lambda: (page.goto(address), page.wait_for_selector(selector)))


def indexed(page, address):
    page.goto(address)
    expect(page.locator("#status")).to_have_text("Verified by replay", timeout=3_600_000)


def first_frames(page):
    for track, baseline in RUNS.items():
        tiltyard.evaluate(track=track, baseline=baseline, limit=1, output_dir=track, playback=False)
        with serving(Path(track), None, 0) as address:
            indexed(page, address)
            times = []
            for _ in range(5):
                times.append(load(page, f"{address}-/0.html", ".seat"))
                page.goto("about:blank")
                time.sleep(1)  # A person takes a moment between two episodes.
        row(
            f"Time to the first frame of an episode of `{track}`",
            statistics.median(times),
            unit=" s",
        )


def large_run(page, folder, track):
    with serving(folder, track, 0) as address:
        spent = seconds(lambda: indexed(page, address))
        times = [load(page, address, "#table tbody tr") for _ in range(5)]
        note = f"Indexing and replaying it took {spent:.0f} s"
        row(
            f"Time to open a run of {EPISODES:,} episodes",
            statistics.median(times),
            note,
            unit=" s",
        )
        row("Time to sort that run by task", seconds(lambda: page.click("#sort-0")), unit=" s")
        row("Time to search it", seconds(lambda: page.fill("#search", "-9999")), unit=" s")


def main():
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        first_frames(page)
        track = write_short_track(EPISODES)
        tiltyard.evaluate(
            track=track, baseline="random", output_dir="large", workers=2, playback=False
        )
        large_run(page, Path("large"), track)
