"""A person plays in a real browser."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

import tiltyard
from browsing import PHONE, overflow
from extras import require
from quick import verify
from tiltyard.worlds import atari, builder

expect.set_options(timeout=60_000)


def command(track, folder, *more):
    return [
        sys.executable,
        "-m",
        "tiltyard",
        "play",
        "--track",
        track,
        "-o",
        folder,
        "--no-browser",
        *more,
    ]


@contextmanager
def playing(*arguments):
    with subprocess.Popen(command(*arguments), stdout=subprocess.PIPE, text=True) as game:
        try:
            yield game.stdout.readline().split()[-1]
            assert game.wait(60) == 0
        finally:
            game.terminate()


@pytest.mark.parametrize("space", ["walking", "flying"])
def test_a_person_builds_and_it_is_a_demonstration(tmp_path, visit, space):
    task = builder.Task(
        dialog="Put down a blue block.", target=builder.to_grid([[0, -1, 0, "blue"]])
    )
    builder.save_tasks([task], tmp_path / "tasks.jsonl")
    track = tmp_path / "one.toml"
    track.write_text(f"world='builder'\ntasks.path='tasks.jsonl'\noptions.action_space='{space}'")
    with playing(track, tmp_path / "run", "--name", "Ada") as address:
        page = visit(address, **PHONE)
        expect(page.locator("#keys")).to_contain_text("place blue")
        assert "Put down a blue block." in page.inner_text("#game")
        assert (page.locator("canvas").count(), overflow(page)) == (0, 0), "no target is shown"
        for step in range(1, 8):
            page.keyboard.press("ArrowDown")
            expect(page.locator("#position")).to_contain_text(f"step {step}")
            if step == 3:
                page.reload()
                expect(page.locator(".action")).to_have_text("Action: look down")
        page.tap("button:has-text('place blue')")
        expect(page.locator("#summary")).to_contain_text("you scored 1.0000")
    result = verify(tmp_path / "run", track=track)
    assert (result.verified, result.score, result.submission.name) == (True, 1, "Ada")
    (path,) = tiltyard.export(tmp_path / "run", npz=tmp_path / "demonstration.npz")
    with np.load(path) as arrays:
        assert arrays["episode_0/observations/pov"].shape == (9, 64, 64, 3)
        assert space == "flying" or arrays["episode_0/actions"].tolist() == [14] * 7 + [6]


def test_a_person_plays_pong_against_a_package_and_gives_up(tmp_path, visit, make_package):
    require("atari")
    track = tmp_path / "pong.toml"
    track.write_text(
        "world='atari'\nforfeit=-21\ntasks.count=1\noptions={game='pong', max_cycles=90}"
    )
    rival = make_package("return 1", name="rival")
    with playing(track, tmp_path / "run", "--opponent", rival, "--sandbox=none") as address:
        page = visit(address)
        expect(page.locator(".seat").last).to_contain_text("rival on the left")
        page.keyboard.down("ArrowUp")
        expect(page.locator("#position")).to_have_text("Episode 2 of 2 · step 0")
        page.keyboard.up("ArrowUp")
        page.click("button:text('Give up')")
        expect(page.locator("#summary")).to_contain_text("you gave up")
    result = verify(tmp_path / "run")
    assert (result.verified, [each.status for each in result.episodes]) == (
        True,
        ["ok", "resigned"],
    )
    tiltyard.export(tmp_path / "run", npz=tmp_path / "d.npz")
    with np.load(tmp_path / "d.npz") as arrays:
        screens = arrays["episode_0/observations"]
    # The rows of the court in which the right paddle shows.
    first, last = (np.flatnonzero(screens[at, 35:190, 141, 1] > 150).mean() for at in (3, 12))
    assert last < first, "the key up moves the paddle up"


def test_a_track_that_no_person_can_play_is_refused(tmp_path):
    track = tmp_path / "swing.toml"
    track.write_text("world='gymnasium'\nforfeit=-1e4\ntasks.count=1\noptions.id='Pendulum-v1'")
    refused = subprocess.run(command(track, tmp_path / "run"), capture_output=True, text=True)
    assert (refused.returncode, (tmp_path / "run").exists()) == (2, False)
    assert "a person cannot play the track swing" in refused.stderr


def test_a_parallel_game_shows_each_step_in_a_window(monkeypatch):
    require("atari")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    env = atari.parallel_env("pong", render_mode="human")
    env.reset(seed=0)
    for _ in range(5):
        observations, *_ = env.step(dict.fromkeys(env.agents, 2))
        shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        assert np.array_equal(shown[::2, ::2], observations["first_0"])
    env.close()
    assert pygame.display.get_surface() is None
