import json
from pathlib import Path

import pytest

import tiltyard
from quick import verify
from tiltyard import InputError

SEED = "0x5c0ffee5c0ffee5c0ffee5c0ffee5c0f"


@pytest.fixture
def track(tmp_path):
    (tmp_path / "tasks.jsonl").write_text("\n".join(f'{{"id": "riddle-{n}"}}' for n in range(5)))
    (tmp_path / "hidden.toml").write_text(
        f"seed = '{SEED}'\nworld = 'gymnasium'\nhidden = true\nforfeit = 0\n"
        "tasks.path = 'tasks.jsonl'\noptions.id = 'CartPole-v1'\n"
    )
    return tmp_path / "hidden.toml"


def counts(output):
    return [int(path.read_text()) for path in sorted(output.glob("episodes/*.txt"))]


def test_each_episode_gets_a_fresh_process_or_a_secret_order(judge, make_package, track, output):
    act = "if self.steps == 1: print(next(count))\nreturn 0"
    package = make_package(act, top="import itertools; count = itertools.count()")
    fresh = judge(package=package)
    assert counts(output) == [0] * 5
    track.write_text(f"{track.read_text()}limits.fresh_process = false")
    assert judge(package=package).episodes == fresh.episodes
    assert counts(output) != sorted(counts(output)) == [0, 1, 2, 3, 4]


def test_the_public_result_reveals_nothing(judge, make_package, track, output):
    track.write_text(f"{track.read_text()}limits.fresh_process = false")
    result = judge(package=make_package("print('tell-tale'); raise ValueError('tell-tale')"))
    for name in ("public.json", "public.html"):
        text = (output / name).read_text(encoding="utf-8")
        assert result.track_hash in text
        for secret in ("riddle", "tasks.jsonl", "tell-tale", SEED[2:], str(result.seed)):
            assert secret not in text
    assert json.loads((output / "public.json").read_text())["statuses"] == {"crashed": 5}


def test_a_released_run_verifies_against_the_published_hash(judge, tmp_path, output):
    track = tmp_path / "auction.toml"
    auction = (Path(__file__).parents[1] / "plugin/auction.toml").read_text()
    track.write_text(f"hidden = true\n{auction}")
    with pytest.raises(InputError, match='add: seed = "0x'):
        tiltyard.seal(track)
    published = tiltyard.seal(track, seed=SEED)
    judge(track=track, baseline="steady", seed=SEED)
    assert verify(output, track_hash=f" {published.upper()}\n").verified
    for departure in ({"seed": SEED[:-1]}, {"seed": SEED, "limit": 2}):
        other = judge(track=track, baseline="steady", **departure)
        assert "not those of the published hash" in verify(output, track_hash=published).problems[0]
        stored = output / "result.json"
        stored.write_text(stored.read_text().replace(other.track_hash, published))
        assert "track_hash is given as" in verify(output, track_hash=published).problems[0]


def test_a_drawn_seed_stays_with_its_folder(judge, track, tmp_path):
    track.write_text(track.read_text().partition("\n")[2])
    with pytest.warns(UserWarning, match="gets its own"):
        first = judge(baseline="random")
    assert first.seed > 2**96
    assert judge(baseline="random", overwrite=False) == judge(baseline="random") == first
    with pytest.warns(UserWarning, match="gets its own"):
        assert judge(baseline="random", output_dir=tmp_path / "another").seed != first.seed
