import csv
from pathlib import Path

import numpy as np
import pytest

import tiltyard
from tiltyard import InputError
from tiltyard.results.tables import to_csv


class Diarist:
    """Keeps what it sees and does, to compare with what replay rebuilds."""

    def __init__(self, actions):
        self.actions, self.episodes = actions, []

    def reset(self, seed, seat):
        self.random = np.random.default_rng(seed)
        self.episodes.append(([], [], []))

    def act(self, observation):
        observations, actions, _ = self.episodes[-1]
        observations.append(observation)
        actions.append(self.actions(self.random, observation))
        return actions[-1]

    def observe(self, reward, done, info):
        self.episodes[-1][2].append(reward)


def test_minari_and_npz_hold_exactly_what_the_policy_met(judge, track, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari", reason="needs the extra minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    track.write_text(f"reveal_reward = true\n{track.read_text()}")
    policy, run = Diarist(lambda random, _: random.choice([14, 14, 6, 13])), tmp_path / "run"
    judge(policy=policy)
    tiltyard.export(run, minari="builder/mine-v0", npz=tmp_path / "data.npz")
    dataset = minari.load_dataset("builder/mine-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (3, 60)
    with np.load(tmp_path / "data.npz") as arrays:
        for stored, (observations, actions, rewards) in zip(dataset, policy.episodes, strict=True):
            name = f"episode_{stored.id}"
            for key in observations[0]:
                seen = [each[key] for each in observations]
                assert np.array_equal(stored.observations[key][:-1], seen)
                assert np.array_equal(arrays[f"{name}/observations/{key}"][:-1], seen)
            assert stored.actions.tolist() == arrays[f"{name}/actions"].tolist() == actions
            assert stored.rewards.tolist() == arrays[f"{name}/rewards"].tolist() == rewards
            assert stored.truncations.tolist() == [False] * 19 + [True]
    assert any(any(rewards) for *_, rewards in policy.episodes)
    for target in ({"minari": "builder/mine-v0"}, {"npz": tmp_path / "data.npz"}):
        with pytest.raises(InputError, match="Pass --overwrite"):
            tiltyard.export(run, **target)


def test_a_game_with_turns_exports_the_judged_seats_moves(judge, tmp_path):
    track = Path(__file__).parents[1] / "foreign/connect-four.toml"
    policy = Diarist(lambda random, seen: random.choice(np.flatnonzero(seen["action_mask"])))
    result = judge(track=track, policy=policy, limit=1)
    tiltyard.export(tmp_path / "run", npz=tmp_path / "d.npz", csv=tmp_path / "d.csv", track=track)
    with np.load(tmp_path / "d.npz") as arrays:
        for number, (observations, actions, _) in enumerate(policy.episodes):
            boards = arrays[f"episode_{number}/observations/observation"]
            assert np.array_equal(boards[:-1], [each["observation"] for each in observations])
            assert arrays[f"episode_{number}/actions"].tolist() == actions
            assert arrays[f"episode_{number}/rewards"].sum() == result.episodes[number].score
    with (tmp_path / "d.csv").open(encoding="utf-8-sig", newline="") as table:
        assert [row["seat"] for row in csv.DictReader(table)] == ["player_0", "player_1"]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\n=1"])
def test_no_text_becomes_a_formula(text):
    assert to_csv([{"a": text, "b": -1}]).decode("utf-8-sig") == f'"a","b"\r\n"\'{text}",-1\r\n'
