"""The contest server beside `evaluate`, its board at ten times the size, and a large upload."""

import re
import statistics
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tiltyard.api.submitting import Client
from tiltyard.server import startup
from timing import rates, ratio, row, run

TILTYARD = (sys.executable, "-m", "tiltyard")
TEAMS, SUBMISSIONS_EACH, UPLOAD_MB = 500, 40, 500


@contextmanager
def serving(folder, workers):
    command = [*TILTYARD, "serve", folder, "--port=0", f"--workers={workers}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as site:
        try:
            yield site, site.stdout.readline().split()[-1]
        finally:
            site.terminate()


def make(folder):
    run(*TILTYARD, "contest", "init", folder, "--track", "builder")
    return run(*TILTYARD, "contest", "add-team", folder, "team").printed


def verdict():
    token, ours, theirs = make("idle"), [], []
    run(*TILTYARD, "init", "agent", "--track", "builder")
    (track,) = Path("idle").glob("versions/*/scored/track.toml")
    with serving("idle", 1) as (_, address):
        for number in range(3):
            evaluate = (
                "evaluate",
                "--package=agent",
                f"--track={track}",
                f"--output-dir=run{number}",
            )
            theirs.append(run(*TILTYARD, *evaluate, "--workers=1").seconds)
            submit = ("submit", "agent", "--server", address, "--token", token, "--wait")
            ours.append(run(*TILTYARD, *submit).seconds)
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    note = f"{ours:.1f} and {theirs:.1f} s, on the track `builder`"
    row(
        "Time from upload to score, relative to `evaluate`",
        ours / theirs,
        note,
    )


def fill(folder, teams):
    """Index made-up scores. A process can set Django up for one contest only."""
    contest = startup.start(Path(folder))
    from django.db import connection
    from django.test import Client as Browser
    from django.test.utils import CaptureQueriesContext

    from tiltyard.server import standings
    from tiltyard.server.models import Phase, Submission, Team, exclusively

    phase = Phase.objects.get(name=contest.config.phases[0].name)
    with exclusively():
        for number in range(teams):
            team = Team.objects.create(name=f"t{number}", key=f"t{number}", code=f"t{number}")
            fields = {
                "team": team,
                "version": phase.version,
                "status": "judged",
                "low": 0,
                "high": 1,
            }
            scores = (hash((number, each)) % 1000 / 1000 for each in range(SUBMISSIONS_EACH))
            Submission.objects.bulk_create(Submission(score=each, **fields) for each in scores)
            standings.update(phase, team.pk)
    with CaptureQueriesContext(connection) as queries:
        Browser(SERVER_NAME="localhost").get("/board/")
    print(len(queries))


def board():
    queries = []
    for folder, teams in (("large", TEAMS), ("small", TEAMS // 10)):
        make(folder)
        queries.append(int(run(sys.executable, __file__, folder, teams).printed))

    def job(address):
        return lambda: sum(bool(urllib.request.urlopen(address).read()) for _ in range(50))

    with serving("large", 0) as (_, large), serving("small", 0) as (_, small):
        for what, path in (("page", "board/"), ("JSON", "api/v1/board")):
            found = rates({"large": job(large + path), "small": job(small + path)})
            size = f"{TEAMS} teams and {TEAMS * SUBMISSIONS_EACH:,} submissions"
            note = f"{1000 / statistics.median(found['large']):.1f} ms"
            note += f". {queries[0]} and {queries[1]} queries" * (what == "page")
            measure = f"Time of the leaderboard's {what} with {size}, relative to a tenth as many"
            row(measure, ratio(found["small"], found["large"]), note)


def upload():
    token = make("roomy")
    with Path("large.zip").open("wb") as file:
        file.truncate(UPLOAD_MB * 10**6)
    with serving("roomy", 0) as (site, address):

        def peak():
            return int(
                re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{site.pid}/status").read_text())[1]
            )

        urllib.request.urlopen(f"{address}api/v1/board").close()
        before, began = peak(), time.perf_counter()
        Client(address, token).submit(Path("large.zip"), None)
        note = f"{time.perf_counter() - began:.1f} s"
        measure = f"What an upload of {UPLOAD_MB} MB adds to the site's peak memory"
        row(measure, (peak() - before) / 1024, note, unit=" MB")


def main():
    verdict()
    board()
    upload()


if __name__ == "__main__":
    fill(sys.argv[1], int(sys.argv[2]))
