"""A whole contest in a browser, from the invitations to the final board."""

import re
import zipfile
from pathlib import Path

import pytest

from browsing import PHONE, column, overflow
from extras import require
from hosting import TRACK, Server, package, press, set_password, upload
from quick import evaluate

MARKUP = "<img src=x onerror=alert(1)>"
TRACKS = {
    "builder": 'world = "builder"\n[tasks]\ncount = 4\n[options]\nmax_steps = 30\n',
    "gymnasium": TRACK,
    "atari": (Path(__file__).parents[1] / "promises/stored/0.1.0/inputs/atari.toml").read_text(),
}


@pytest.fixture(params=["builder", "gymnasium", pytest.param("atari", marks=pytest.mark.slow)])
def contest(request, tmp_path):
    require("server", request.param)
    track = TRACKS[request.param]
    made = Server(tmp_path).init(track).add_final_phase()
    yield made.edit("Write a policy", f"**Welcome** {MARKUP}", "rules.md").serve()
    made.stop()


def test_a_whole_contest(contest, visit, tmp_path):
    from playwright.sync_api import expect

    boss = visit(contest.address + contest.first_link)
    set_password(boss, "Set the password")
    boss.get_by_label("How many").fill("2")
    press(boss, "Make invitations")
    links = boss.inner_text("#links").split()
    first, second = visit(links[0], timezone_id="Asia/Tokyo"), visit(links[1], **PHONE)
    for page, name in ((first, "first"), (second, "second")):
        page.fill("[name=username]", name)
        set_password(page, "Sign up")
    first.get_by_label("The team's name").fill(MARKUP)
    press(first, "Form the team")
    expect(first.locator("#quota")).to_contain_text(re.compile("5 of 5 .* reset at .*9:00"))
    with first.expect_download() as download:
        press(first, "The starter kit")
    download.value.save_as(kit := tmp_path / "kit.zip")
    press(first, "Team")
    second.goto(first.inner_text("#link"))
    press(second, "Join")
    assert second.inner_text("#members") == "first, second"

    (tmp_path / "broken.zip").write_bytes(package(f"raise ValueError({MARKUP!r})"))
    upload(second, tmp_path / "broken.zip", "broken")
    assert re.search(
        f"(?s)Traceback.*ValueError: {re.escape(MARKUP)}", second.inner_text("#message")
    )
    assert overflow(second) == 0
    upload(first, kit, "judged")
    score = first.inner_text(".score")
    press(first, "Choose as our final submission")
    press(first, "Watch the trial")
    first.locator("#table tbody a").first.click()
    first.get_by_role("button", name="Play", exact=True).wait_for()
    with zipfile.ZipFile(kit) as archive:
        archive.extractall(home := tmp_path / "kit")
    # A kit has no trial if that needs the organiser's own environment.
    trial = next(home.glob("trial/track.toml"), tmp_path / "rules.toml")
    assert trial.is_relative_to(home) == ("gymnasium" not in trial.read_text())
    at_home = evaluate(package=home, track=trial, output_dir=tmp_path / "run")
    assert set(at_home.statuses) == {"ok"}

    press(boss, "Organise")
    boss.fill("textarea", f"*Last call* {MARKUP}")
    press(boss, "Post the announcement")
    assert boss.inner_text("#announcements em") == "Last call"
    assert MARKUP in boss.inner_text("#rules")
    press(second, "Board")
    assert (column(second, "Team", "#board"), column(second, "Score", "#board")) == (
        [MARKUP],
        [score],
    )
    assert overflow(second) == 0
    press(boss, "Organise")
    boss.evaluate("() => { window.confirm = () => true }")
    press(boss, "Close development")
    second.goto(f"{contest.address}/board/final/")
    second.locator("#board").get_by_text("verified").wait_for(timeout=200_000)
    boss.goto(f"{contest.address}/board/")
    press(boss, MARKUP)
    press(boss, "Full report")
    expect(boss.locator("#table tbody tr").first).to_be_visible()
