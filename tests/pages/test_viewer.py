"""The viewer and the static site, in a real browser."""

import http.client
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import tiltyard
from browsing import MARKUP, PHONE, column, overflow
from quick import evaluate
from tiltyard import InputError
from tiltyard.api.viewing import serving
from tiltyard.worlds import builder

expect.set_options(timeout=60_000)

AUCTION = Path(__file__).parents[1] / "plugin/auction.toml"
QUICK = {"sandbox": "none", "workers": 0}
SECRET = "the secret dialog"
# It looks down, and then places a blue block or gives up.
BUILDER = """
class Policy:
    def __init__(self, *spaces): pass
    def reset(self, seed, seat): self.steps = 0
    def act(self, observation):
        self.steps += 1
        print("thinking of", observation["dialog"])
        if {crashes} and "tower" in observation["dialog"]: raise ValueError("no towers")
        return 14 if self.steps < 8 else 6 if self.steps == 8 else 18
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A folder with a set of entrants, its board, a hidden run and a tournament."""
    home = tmp_path_factory.mktemp("viewer")
    root, target = home / "all", builder.to_grid([[0, -1, 0, "blue"]])
    dialogs = ["one block", "a tower, please", MARKUP, "a cube"]
    tasks = [
        builder.Task(id=f"t{n}", group=f"g{n // 2}", dialog=each, target=target)
        for n, each in enumerate(dialogs)
    ]
    builder.save_tasks(tasks, home / "tasks.jsonl")
    builder.save_tasks(
        [builder.Task(id="secret-id", dialog=SECRET, target=target)], home / "secret.jsonl"
    )
    rules = "world = 'builder'\noptions = {max_steps = 20, end_action = true}\n"
    (home / "open.toml").write_text(f"{rules}tasks.path = 'tasks.jsonl'")
    (home / "hidden.toml").write_text(
        f"{rules}hidden = true\nseed = '{2**100}'\ntasks.path = 'secret.jsonl'"
    )
    policies = {"ann": BUILDER.format(crashes=False), "bob #1": BUILDER.format(crashes=True)}
    for name, text in (policies | {"cy": "import absent"}).items():
        (home / name).mkdir()
        (home / name / "policy.py").write_text(text)
    packages = [home / name for name in (*policies, "cy")]
    for name in ("open", "hidden"):
        tiltyard.evaluate_entrants(
            packages, track=home / f"{name}.toml", output_dir=root / name, playback=False, **QUICK
        )
    tiltyard.leaderboard(root / "open", output_dir=root / "board", workers=0)
    tiltyard.tournament(
        baselines=["steady", "miser", "random"],
        track=AUCTION,
        limit=1,
        output_dir=root / "cup",
        **QUICK,
    )
    return root


@pytest.fixture(scope="module")
def address(original):
    with serving(original, None, 0) as address:
        yield address


def test_a_board_leads_to_an_episode_and_back(address, visit):
    page = visit(address)
    assert column(page, "Name", "#listing") == ["board", "cup", "hidden", "open"]
    page.click("a:has-text('board')")
    expect(page.locator("#status")).to_have_text("Verified by replay")
    page.click("a:has-text('bob #1')")
    assert page.inner_text("h1") == "bob #1"
    expect(page.locator("#status")).to_have_text("Verified by replay")
    expect(page.locator(".excerpt").first).to_have_text("one block")
    page.fill("#search", "TOWER")
    assert (column(page, "Task"), column(page, "Status")) == (["t1"], ["crashed"])
    page.click("#table tbody td:last-child")
    expect(page.locator("#task p")).to_have_text("a tower, please")
    assert page.inner_text(".failure").endswith("ValueError: no towers")
    assert page.inner_text(".output pre").strip() == "thinking of a tower, please"
    page.go_back()
    assert page.input_value("#search") == "TOWER"
    page.fill("#search", "")
    page.select_option("[aria-label=Group]", "g1")
    assert column(page, "Task") == ["t2", "t3"]
    page.click("#row-2")
    expect(page.locator("#task p")).to_have_text(MARKUP)
    assert page.locator("nav a").all_inner_texts() == ["all", "open", "bob #1"]
    page.click("nav a:text-is('open')")
    expect(page.locator("#listing")).to_contain_text("No module named 'absent'")


def test_the_player_works_by_keyboard_and_links_to_a_moment(address, visit):
    page = visit(f"{address}open/ann/")
    expect(page.locator("#status")).to_have_text("Verified by replay")
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "row-0":
            break
    page.keyboard.press("Enter")
    expect(page.locator("#player")).to_have_attribute("data-drawn", "all")
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert page.inner_text(".seat") == "ann\nScore so far: 0\nAction: look down"
    again = visit(page.url)
    expect(again.locator("#moment")).to_have_text("Step 2 of 8 · 0.1 s")
    expect(again.locator(".picture img")).to_have_attribute(
        "src", page.get_attribute(".picture img", "src")
    )
    page.keyboard.press("+")
    assert page.input_value("#speed") == "2"
    page.keyboard.press("Space")
    expect(page.locator(".so-far")).to_have_text("1")


def test_standings_lead_to_a_pair_and_a_match(address, visit):
    page = visit(f"{address}cup")
    page.click("[aria-label='steady (baseline) won 100% against miser (baseline)']")
    assert page.inner_text("h1") == "miser (baseline) against steady (baseline)"
    assert set(column(page, "Outcome")) == {"lost"}
    page.locator("#table tbody a").first.click()
    expect(page.locator("#player")).to_have_attribute("data-drawn", "all")
    assert {each.partition(" (")[0] for each in page.locator(".seat").all_inner_texts()} == {
        "miser",
        "steady",
    }
    assert not re.search("[0-9a-f]{12}", page.url + page.inner_text("body"))
    page.click("nav a:text-is('cup')")
    page.click("td a:has-text('steady')")
    assert set(column(page, "Opponent")) == {"miser (baseline)", "random (baseline)"}


def test_two_runs_stand_side_by_side_and_play_in_step(address, visit):
    page = visit(f"{address}open/")
    page.click("button:text('Compare')")
    expect(page.locator("h1")).to_have_text("ann and bob #1")
    assert (column(page, "Task")[0], column(page, "Apart by")) == ("t1", ["1", "0", "0", "0"])
    page.click("#row-0")
    expect(page.locator("#player")).to_have_attribute("data-drawn", "all")
    page.fill("#scrubber", "8")
    assert page.locator(".so-far").all_inner_texts() == ["1", "1"]
    page.fill("#scrubber", "7")
    assert page.locator(".so-far").all_inner_texts() == ["0", "0"]


@pytest.mark.parametrize(
    "path",
    [
        "",
        "board/",
        "cup/",
        "open/bob%20%231/",
        "open/ann/-/2.html",
        "-/compare.html?a=open/ann&b=hidden/ann",
    ],
)
def test_a_page_fits_a_phone_in_the_dark(address, visit, path):
    page = visit(address + path, **PHONE)
    if path.endswith("2.html"):
        page.wait_for_selector(".seat")
    assert overflow(page) == 0
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 19, 26)"


def fetch(address, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_only_this_machines_pages_are_answered(address):
    assert fetch(address, "/", Host="localhost:1")[0] == 200
    assert fetch(address, "/", Host="rebound.example")[0] == 403
    assert fetch(address, "/", Origin="http://other.example")[0] == 403
    for path in (
        "/../",
        "/%2e%2e/ann/",
        "/..%2fann/",
        "/open/ann/output/result.json",
        "/open/ann/-/9.html",
        "/%00/",
        "/cup/-/nobody/",
        "/-/compare.html?a=..&b=open/ann",
        "/" + "x" * 500,
    ):
        assert fetch(address, path)[0] == 404, path
    assert fetch(address, "/open/ann/-/0.json?first=x")[0] == 422


def test_nothing_outside_the_folder_is_served(original, tmp_path):
    root = tmp_path / "shown"
    shutil.copytree(original / "open/ann", root / "ann")
    shutil.copytree(original / "board", root / "deep/board")
    (root / "linked").symlink_to(original / "hidden/ann")
    (root / "half").mkdir()
    (root / "half/output").symlink_to(original / "hidden/ann/output")
    (printed := root / "ann/output/episodes/000000-t0.txt").unlink()
    printed.symlink_to(original.parent / "secret.jsonl")
    board = json.loads((root / "deep/board/leaderboard.json").read_text())
    board["standings"][0]["folder"] = str(original / "hidden/ann")
    (root / "deep/board/leaderboard.json").write_text(json.dumps(board))
    with serving(root, None, 0) as address:
        paths = (
            "/",
            "/linked/",
            "/half/",
            "/half/-/0.html",
            "/half/output/",
            "/ann/-/0.html",
            "/deep/board/",
        )
        pages = [fetch(address, path) for path in paths]
    assert [status for status, _ in pages] == [200, 404, 200, 404, 404, 200, 200]
    assert not any("secret" in text for _, text in pages)


def test_damage_is_flagged_in_plain_words(original, tmp_path, visit):
    root = shutil.copytree(original / "open", tmp_path / "runs")
    (root / "ann/output/result.json").write_text("{")
    (log := root / "bob #1/output/episodes/000000-t0.tlog").write_bytes(log.read_bytes()[:-5])
    with serving(root, None, 0) as address:
        page = visit(address)
        expect(page.locator("#listing .badge")).to_have_text(
            ["Damaged", "Not verified", "Could not start"]
        )
        page.click("a:has-text('bob #1')")
        assert "these scores cannot be trusted" in page.inner_text("#flag h2")
        assert "it is cut short" in page.inner_text("#flag pre")
        assert column(page, "Status")[0] == "invalid_log"
        page.click("#row-0")
        expect(page.locator("#player .bad")).to_contain_text("does not replay beyond step 8")


def test_a_run_in_progress_updates_itself(track, tmp_path, visit):
    permits = threading.Semaphore(1)

    class Patient:
        def reset(self, seed, seat):
            assert permits.acquire(timeout=100)

        def act(self, observation):
            return 18

    (root := tmp_path / "live").mkdir()
    with serving(root, None, 0) as address, tiltyard.Judge(workers=0) as judge:
        page = visit(address)
        assert "no run here yet" in page.inner_text("main")
        judge.submit(policy=Patient(), track=track, output_dir=root / "run", playback=False)
        page.click("a:has-text('Patient')", timeout=60_000)
        for done in (1, 2):
            expect(page.locator("#status")).to_have_text(f"Unfinished: {done} of 3 played")
            expect(page.locator("#table tbody tr")).to_have_count(done)
            permits.release()
        expect(page.locator("#status")).to_have_text("Verified by replay")
        expect(page.locator("#table tbody tr")).to_have_count(3)


def test_a_static_site_leads_everywhere_and_keeps_secrets(original, tmp_path, visit):
    site = tmp_path / "site"
    tiltyard.view(original, output_dir=site, reveal=True, playback=False)
    assert SECRET in (site / "hidden/ann/-/0.html").read_text()
    (index,) = tiltyard.view(original, output_dir=site)
    pages = {path: path.read_text() for path in site.rglob("*.html")}
    for secret in (SECRET, "secret-id", str(2**100), str(original.parent)):
        assert [path for path, text in pages.items() if secret in text] == []
    assert "absent" not in pages[site / "hidden/cy/index.html"]
    page = visit(index)
    for text in ("board", "ann", "t3"):
        page.click(f"a:has-text('{text}')")
    page.wait_for_selector(".seat")
    page.keyboard.press("End")
    assert (page.inner_text("#status"), page.inner_text(".so-far")) == ("Verified by replay", "1")
    page.click("nav a:text-is('all')")
    page.click("a:has-text('cup')")
    page.locator(".matrix a").first.click()
    page.locator("#table tbody a").first.click()
    expect(page.locator(".seat")).to_have_count(2)
    with pytest.raises(InputError, match="is not empty"):
        tiltyard.view(original, output_dir=original)


def test_an_organisers_environment_needs_its_track(tmp_path, visit):
    track = Path(__file__).parents[1] / "foreign/cartpole.toml"
    evaluate(baseline="random", track=track, limit=1, output_dir=tmp_path)
    with serving(tmp_path, None, 0) as address:
        expect(visit(address).locator("#flag")).to_contain_text("Pass --track")
    with serving(tmp_path, track, 0) as address:
        page = visit(f"{address}-/0.html")
        expect(page.locator("#status")).to_have_text("Verified by replay")
        expect(page.locator(".picture img")).to_be_visible()


def test_the_command_serves_until_it_is_stopped(original):
    command = [sys.executable, "-m", "tiltyard", "view", original / "cup", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as viewer:
        address = viewer.stdout.readline().split()[-1]
        assert "Tournament of" in fetch(address, "/")[1]
        clash = subprocess.run(
            [*command, f"--port={urlsplit(address).port}"], capture_output=True, text=True
        )
        viewer.send_signal(signal.SIGINT)
        assert (viewer.wait(), viewer.stderr.read().strip()) == (0, "Stopped.")
    assert (clash.returncode, "is in use" in clash.stderr) == (2, True)
