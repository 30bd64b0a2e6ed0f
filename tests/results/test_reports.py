"""The pages, in a real browser."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import tiltyard
from tiltyard.worlds import builder

MARKUP = "</script><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a page offline. It must load nothing, raise no dialog and log no error."""
    page, events = browser.new_page(offline=True), []
    for kind in ("dialog", "pageerror", "console"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))

    def open_page(path):
        page.goto(path.as_uri())
        assert page.locator("img[src=x]").count() == 0
        return page

    yield open_page
    page.close()
    assert events == []


def test_a_report_shows_the_run_and_keeps_text_as_text(
    judge, make_package, tmp_path, output, visit
):
    tasks = [
        builder.Task(id=f"{n}{MARKUP}", dialog=MARKUP, target=builder.to_grid([[0, -1, 0, "blue"]]))
        for n in range(20)
    ]
    builder.save_tasks(tasks, tmp_path / "tasks.jsonl")
    act = f"""
    print({MARKUP!r})
    if self.seed % 4 == 0:
        raise ValueError({MARKUP!r})
    return 14 if self.steps < 8 else 6 if self.steps == 8 and self.seed % 2 else 18
    """
    package = make_package(act)
    (package / "submission.toml").write_text(f"name = '{MARKUP}'")
    result = judge(package=package, tasks=tmp_path / "tasks.jsonl", playback=True)
    page = visit(output / "report.html")
    assert page.inner_text("h1") == MARKUP
    assert page.inner_text(".score") == f"{result.score:.4f}"
    assert page.inner_text("#interval") == "95% interval: {:.4f} to {:.4f}".format(*result.interval)
    badges = ["Verified by replay", "Not isolated", f"{result.statuses['crashed']} crashed"]
    assert page.locator("header .badge").all_inner_texts() == badges
    assert page.locator("#distribution .bar").count() == 2
    assert page.inner_text("#failures pre").endswith(f"ValueError: {MARKUP}")
    assert MARKUP in page.text_content("#failures details details pre")

    assert page.inner_text("#reel-1 .text") == MARKUP
    pictures = page.locator("#reel-1 img")
    assert pictures.evaluate_all("all => all.map(each => each.naturalWidth)") == [256, 380, 380]
    at_the_end = pictures.last.get_attribute("src")
    page.fill("#reel-1 input", "0")
    assert pictures.last.get_attribute("src") != at_the_end
    page.click("#reel-1 button")
    page.wait_for_selector("#reel-1 :text('step 8 of 8')")
    page.click("button:text('Worst')")
    assert (page.is_visible("#reel-1"), page.is_visible("#reel-3")) == (False, True)

    scores = sorted(f"{episode.score:g}" for episode in result.episodes)
    for expected in (scores, scores[::-1]):
        page.click("th :text-is('Score')")
        assert page.locator("#episodes td:nth-child(4)").all_inner_texts() == expected[:15]
    page.click("button:text('Next')")
    assert page.locator("#episodes tbody tr").count() == 5


def test_view_plays_an_atari_game_and_saves_its_animation(judge, tmp_path, output, visit):
    pytest.importorskip("multi_agent_ale_py", reason="needs the extra atari")
    track = tmp_path / "pong.toml"
    track.write_text(
        "world='atari'\nforfeit=-21\ntasks.count=1\noptions={game='pong', max_cycles=60}"
    )
    episode, _ = judge(track=track, baseline="random", opponent="random").episodes
    html, gif = tiltyard.view(output / episode.log, output_dir=tmp_path / "seen")
    page = visit(html)
    assert page.get_attribute("input", "max") == str(episode.steps)
    assert "Points · first_0 0 · second_0 0" in page.inner_text("main")
    with Image.open(gif) as animation:
        assert (animation.size, animation.n_frames > 5) == ((160, 210), True)


def test_the_other_pages_keep_text_as_text(judge, make_package, auction, tmp_path, output, visit):
    name = "<img src=x onerror=alert(1)>"
    package = make_package("return 1", name=name)
    auction.write_text(
        f"name = '{MARKUP}'\nhidden = true\nseed = '{2**100}'\n{auction.read_text()}"
    )
    judge(track=auction, package=package, limit=1)
    assert visit(output / "public.html").inner_text("h1") == name
    tiltyard.leaderboard([output], output_dir=tmp_path, workers=0)
    assert visit(tmp_path / "leaderboard.html").inner_text("td b") == name
    arguments = {"track": auction, "limit": 1, "sandbox": "none", "workers": 0}
    tiltyard.tournament([package], baselines=["miser"], output_dir=tmp_path, **arguments)
    page = visit(tmp_path / "output/tournament.html")
    assert (page.inner_text("h1"), page.inner_text("td b")) == (MARKUP, name)
    assert page.locator("td.met").all_inner_texts() == ["100%", "0%"]
