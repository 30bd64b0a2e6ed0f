"""The pages that are files, in a real browser."""

import pytest
from PIL import Image
from playwright.sync_api import expect

import tiltyard
from browsing import MARKUP, PHONE, column, overflow
from extras import require
from tiltyard.judge.episode.playback import Growth, Moment
from tiltyard.worlds import builder


def test_a_report_shows_the_run_and_keeps_text_as_text(
    judge, make_package, tmp_path, output, visit
):
    tasks = [
        builder.Task(id=f"{n}{MARKUP}", dialog=MARKUP, target=builder.to_grid([[0, -1, 0, "blue"]]))
        for n in range(25)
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

    assert page.inner_text("#task p") == MARKUP
    assert page.inner_text(".legend:has(i)").startswith("✓ 1 right")
    result_view = page.locator("canvas.blocks").last
    at_the_end = result_view.screenshot()
    page.fill("#scrubber", "0")
    assert "1 still to add" in page.inner_text(".legend:has(i)")
    assert result_view.screenshot() != at_the_end
    page.click("#play")
    expect(page.locator("#moment")).to_have_text("Step 8 of 8 · 0.4 s")
    assert page.inner_text(".seat").endswith("Score so far: 1\nAction: place blue")
    for turn in (
        lambda: result_view.drag_to(page.locator(".picture")),
        lambda: result_view.press("ArrowUp"),
    ):
        before = result_view.evaluate("canvas => canvas.toDataURL()")
        turn()
        assert result_view.evaluate("canvas => canvas.toDataURL()") != before

    scores = sorted(f"{episode.score:g}" for episode in result.episodes)
    for expected in (scores, scores[::-1]):
        page.click("th :text-is('Score')")
        assert column(page, "Score") == expected[:20]
    page.click("button:text('Next')")
    assert len(column(page, "Score")) == 5
    page.select_option("[aria-label=Status]", "crashed")
    page.locator("#table tbody a").last.click()
    expect(page.locator("#failure pre")).to_contain_text(f"ValueError: {MARKUP}")
    assert page.inner_text("#printed pre").strip() == MARKUP
    assert overflow(visit(page.url, **PHONE)) == 0


def test_view_plays_an_atari_game_and_saves_its_animation(judge, tmp_path, output, visit):
    require("atari")
    track = tmp_path / "pong.toml"
    track.write_text(
        "world='atari'\nforfeit=-21\ntasks.count=1\noptions={game='pong', max_cycles=60}"
    )
    episode, _ = judge(track=track, baseline="random", opponent="idle").episodes
    html, gif = tiltyard.view(output / episode.log, output_dir=tmp_path / "seen")
    page = visit(html)
    page.keyboard.press("End")
    assert page.inner_text("#moment") == "Step 60 of 60 · 1.0 s"
    first, second = page.locator(".seat").all_inner_texts()
    assert first.startswith("random on the right")
    assert second.startswith("idle on the left")
    assert second.endswith("Action: nothing")
    page.keyboard.press("ArrowLeft")
    assert page.url.endswith("#step=59"), "every step has a moment"
    with Image.open(gif) as animation:
        assert (animation.size, animation.n_frames > 5) == ((160, 210), True)


@pytest.mark.parametrize(
    ("world", "track", "words"),
    [
        (
            "trifinger",
            "trifinger/short.toml",
            ["Goal 1 of", "Distance to the goal (mm)", "joint angles"],
        ),
        (
            "milp",
            "milp/tracks/branching.toml",
            ["proven bound", "Gap", "nodes branched on", "branch on the"],
        ),
    ],
)
def test_each_world_explains_itself(judge, request, tmp_path, output, visit, world, track, words):
    require(world)
    rules = (request.path.parents[1] / track).read_text()
    # Each picture of the robot takes a tenth of a second to draw.
    (short := tmp_path / "track.toml").write_text(rules.replace("length = 3000", "length = 200"))
    episode, *_ = judge(track=short, baseline="random", limit=1).episodes
    page = visit(tiltyard.view(output / episode.log, output_dir=output)[0], **PHONE)
    page.keyboard.press("End")
    assert [word for word in words if word not in page.inner_text("#player")] == []
    assert overflow(page) == 0
    if world == "milp":
        assert f"{episode.steps} nodes branched on" in page.inner_text("#player")


def test_moments_that_are_merged_give_the_same_drawing():
    def applied(items, moment):
        return items[: moment.drawings["a"].keep] + moment.drawings["a"].items

    start = [0, 1, 2]
    for keep in range(6):
        first, second = (
            Moment(0, drawings={"a": each}) for each in (Growth(2, [7, 8, 9]), Growth(keep, [5]))
        )
        assert applied(start, first.then(second)) == applied(applied(start, first), second)


def test_the_other_pages_keep_text_as_text(judge, make_package, auction, tmp_path, output, visit):
    name = "<img src=x onerror=alert(1)>"
    package = make_package("return 1", name=name)
    auction.write_text(
        f"name = '{MARKUP}'\nhidden = true\nseed = '{2**100}'\n{auction.read_text()}"
    )
    judge(track=auction, package=package, limit=1)
    assert visit(output / "public.html").inner_text("h1") == name
    tiltyard.leaderboard([output], output_dir=tmp_path, workers=0)
    page = visit(tmp_path / "leaderboard.html")
    assert page.inner_text("td b") == name
    page.click("td a")
    assert page.url == (output / "public.html").as_uri()
    arguments = {"track": auction, "limit": 1, "sandbox": "none", "workers": 0}
    tiltyard.tournament([package], baselines=["miser"], output_dir=tmp_path, **arguments)
    page = visit(tmp_path / "output/tournament.html")
    assert (page.inner_text("h1"), page.inner_text("td b")) == (MARKUP, name)
    assert page.locator("td.met").all_inner_texts() == ["100%", "0%"]
