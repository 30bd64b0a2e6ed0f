"""The fused pipeline against the same steps in plain NumPy, on raw frames."""

import numpy as np
import pytest

from tiltyard.worlds import atari


def area_weights(sources, targets):
    owners = np.arange(sources * targets) // targets
    return np.array([np.bincount(part, minlength=sources) for part in owners.reshape(targets, -1)])


def shrink(picture, size):
    height, width, _ = picture.shape
    sums = np.einsum(
        "yi,ijc,xj->yxc",
        area_weights(height, size),
        picture,
        area_weights(width, size),
        optimize=True,
    )
    return (sums + height * width // 2) // (height * width)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("boxing", {}),
        ("combat_tank", {"channels_first": True, "player_marker": True}),
        ("maze_craze", {"frame_skip": 1, "frame_stack": 2, "screen_size": 160}),
        (
            "warlords",
            {"grayscale": False, "screen_size": 33, "frame_skip": 3, "player_marker": True},
        ),
        (
            "space_invaders",
            {"max_pool": False, "screen_size": 0, "frame_stack": 1, "frame_skip": 2},
        ),
    ],
)
def test_each_part(game, options):
    settings = {"frame_skip": 4, "frame_stack": 4, "screen_size": 84, "max_pool": True} | options
    kind = "grayscale_image" if options.get("grayscale", True) else "rgb_image"
    raw = atari.parallel_env(game, obs_type=kind)
    fused = atari.parallel_env(game, preprocess=True, sticky_actions=0, **options)
    seats, generator = raw.possible_agents, np.random.default_rng(0)
    screens, pictures = [raw.reset(seed=3)[0]["first_0"]], []
    observations = fused.reset(seed=3)[0]
    for _ in range(25):
        picture = np.max(screens[-2:], axis=0) if settings["max_pool"] else screens[-1]
        picture = shrink(picture, settings["screen_size"]) if settings["screen_size"] else picture
        pictures = [
            *(pictures[1:] if pictures else [picture] * (settings["frame_stack"] - 1)),
            picture,
        ]
        for port, seat in enumerate(seats):
            marker = 255 * np.eye(len(seats))[port] * np.ones((*picture.shape[:2], 1))
            expected = np.concatenate(pictures + [marker] * ("player_marker" in options), axis=-1)
            expected = expected.transpose(2, 0, 1) if "channels_first" in options else expected
            assert np.array_equal(observations[seat], expected)
            assert observations[seat] in fused.observation_space(seat)
        actions = {seat: generator.integers(raw.action_space(seat).n) for seat in seats}
        screens += [raw.step(actions)[0]["first_0"] for _ in range(settings["frame_skip"])]
        observations = fused.step(actions)[0]


@pytest.mark.parametrize("game", ["entombed_competitive", "surround"])
def test_drawing_only_the_changes_equals_drawing_anew(game):
    """A screen that scrolls, and one that flashes, in a batch and in a game seen now and then."""
    options = {"preprocess": True, "frame_skip": 9, "screen_size": 50, "max_cycles": 300}
    envs, env = atari.vector_env(game, 1, **options), atari.parallel_env(game, **options)
    envs.reset(seed=1), env.reset(seed=1), envs.action_space.seed(0)
    for step in range(60):
        actions = envs.action_space.sample()
        batch = envs.step(actions)[0]
        if env._episode.live:
            env._episode.step(dict(zip(envs.seats, actions[0], strict=True)))
        else:
            env.reset()
        if step % 7 < 2:
            assert np.array_equal(batch[0], env._episode.observe_all())
            assert np.array_equal(batch[0, 0], env.restore(env.save())[0]["first_0"])


def test_frame_skip_sums_rewards_and_stops_at_the_limit():
    raw = atari.parallel_env("pong", obs_type="ram", max_cycles=1001)
    fused = atari.parallel_env(
        "pong", obs_type="ram", max_cycles=1001, frame_skip=100, frame_stack=2, player_marker=True
    )
    before = raw.reset(seed=1)[0]["first_0"]
    fused.reset(seed=1)
    actions, total = {"first_0": 4, "second_0": 1}, 0
    while fused.agents:
        frames = [raw.step(actions) for _ in range(100) if raw.agents]
        observations, rewards, _, truncations, _ = fused.step(actions)
        assert rewards["first_0"] == sum(frame[1]["first_0"] for frame in frames)
        assert observations["second_0"].tolist() == [*before, *raw.state(), 0, 255]
        before, total = raw.state(), total + abs(rewards["first_0"])
    assert (len(frames), all(truncations.values()), total > 0) == (1, True, True)


def test_each_player_sticks_by_itself_at_the_given_rate():
    env = atari.parallel_env("boxing", obs_type="ram", sticky_actions=0.25)
    env.reset(seed=1)
    held, stuck = env._episode._consoles.records["held"][0, :2], []
    for _ in range(4000):
        wanted = (held + 1) % 18
        env.step(dict(zip(env.agents, wanted, strict=True)))
        stuck.append(held != wanted)
    assert np.mean(stuck, axis=0) == pytest.approx([0.25, 0.25], abs=0.025)
    assert np.all(stuck, axis=1).mean() == pytest.approx(0.0625, abs=0.015)


def test_no_op_starts_take_from_0_to_so_many_idle_frames():
    raw = atari.parallel_env("wizard_of_wor", obs_type="ram", full_action_space=True)
    idle = [raw.reset(seed=1)[0]["first_0"].tobytes()]
    idle += [raw.step({"first_0": 0, "second_0": 0})[0]["first_0"].tobytes() for _ in range(5)]
    env = atari.parallel_env("wizard_of_wor", obs_type="ram", noop_max=5)
    assert {env.reset(seed=seed)[0]["first_0"].tobytes() for seed in range(60)} == set(idle)
    assert len(set(idle)) == 6
