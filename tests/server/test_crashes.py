"""Killing the site or a worker loses no upload, and changes no score."""

import random
import threading
import time
from contextlib import suppress

import requests

from hosting import LEAN, package, until


def test_a_killed_site_has_every_upload_that_it_acknowledged(server):
    server.edit("scored_per_day = 5", "scored_per_day = 9999")
    team = server.edit("attempts_per_day = 20", "attempts_per_day = 9999").add_team("steady")
    moments, acknowledged = random.Random(1), {}

    def send(key):
        content = random.Random(key).randbytes(200_000)
        acknowledged[team.upload(content, key=str(key))] = content

    for _ in range(3):
        server.serve(workers=0)
        send(len(acknowledged))  # It may have been stored, but not acknowledged.
        threading.Timer(moments.uniform(0.05, 0.4), server.site.kill).start()
        with suppress(requests.RequestException):
            while True:
                send(len(acknowledged))
        server.site.wait()
    server.serve(workers=0)
    send(len(acknowledged))
    listed = server.get("/api/v1/submissions", headers=team.headers).json()
    assert listed["count"] == len(acknowledged)
    for number, content in acknowledged.items():
        assert (server.folder / "uploads" / team.record(number)["sha256"]).read_bytes() == content
    assert list(server.folder.glob("uploads/.*")) == []


def test_a_killed_workers_job_resumes_and_gives_the_same_score(server):
    server.edit("count = 3", "count = 6", "tracks/hidden.toml")
    team, moments = server.serve(workers=0).add_team("steady"), random.Random(2)
    number = team.upload(package(f"time.sleep(0.012); {LEAN}"))
    run, finished = server.folder / f"runs/{number}/scored", {}
    for count in (1, 3):
        worker = server.work()
        until(lambda count=count: len(list(run.glob("output/episodes/*.tlog"))) >= count + 1)
        time.sleep(moments.uniform(0, 0.2))
        worker.kill()
        worker.wait()
        assert "No worker is running" in team.record(number)["message"]
        first = min(run.glob("output/episodes/*.tlog"))
        finished.setdefault(first, first.stat().st_mtime_ns)
    server.stop().serve()
    server.site.kill()  # Its worker hands the job back.
    server.site.wait()
    server.serve()
    record = team.verdict(number)
    assert (record["status"], record["score"]) == ("judged", team.judged(package(LEAN))["score"])
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    server.audit(record)
