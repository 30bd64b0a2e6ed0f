"""Named state, and each seat's view from its own side."""

import pickle

import numpy as np
import pytest

import tiltyard
from tiltyard import InputError
from tiltyard.core.track import load_track
from tiltyard.worlds import atari
from tiltyard.worlds.atari.rewards import Variable

KNOWN = ("pong", "boxing", "tennis", "ice_hockey", "surround", "othello", "video_checkers")
SEATS = ("first_0", "second_0")
UP, RIGHT, LEFT, DOWN, UP_RIGHT = 2, 3, 4, 5, 6


def test_the_tracks_offer_what_their_games_have():
    for game in atari.GAMES:
        track = load_track(f"atari-{game}")
        has = "state" in track.choices["obs_type"], "scripted" in track.world.baselines
        assert has == (game in KNOWN,) * 2
        assert ("own_side" in track.choices) == (game in KNOWN and game != "othello")


@pytest.mark.parametrize("game", KNOWN)
def test_a_batch_a_single_game_and_a_reward_read_the_same_state(game):
    names = atari.state_names(game)
    options = {"obs_type": "state", "frame_skip": 30, "frame_stack": 2, "player_marker": True}
    options["reward_function"] = f"Variable('{names[1]}')"
    envs, env = atari.vector_env(game, 2, **options), atari.parallel_env(game, **options)
    envs.reset(seed=1), envs.action_space.seed(0)
    before = env.reset(seed=2)[0]
    for _ in range(12):
        actions = envs.action_space.sample()
        batch, paid, *_ = envs.step(actions)
        seen, rewards, *_ = env.step(dict(zip(SEATS, actions[1], strict=True)))
        assert batch in envs.observation_space
        for port, seat in enumerate(SEATS):
            variables = env._episode.state(seat).variables
            now = np.hstack([np.ravel(each) for each in variables.values()]).tolist()
            expected = [*before[seat][len(names) : -2], *now, 255 * (1 - port), 255 * port]
            assert seen[seat].tolist() == batch[1, port].tolist() == expected
            assert rewards[seat] == paid[1, port] == now[1]
            for name, rows in envs.states.variables.items():
                assert np.array_equal(rows[2 + port], variables[name])
        before = seen
    assert np.array_equal(
        *(each.step(actions)[0] for each in (pickle.loads(pickle.dumps(envs)), envs))
    )


@pytest.mark.parametrize(
    ("game", "action", "name", "sign"),
    [
        ("pong", LEFT, "{}_y", 1),
        ("boxing", RIGHT, "{}_x", 1),
        ("tennis", LEFT, "{}_x", -1),
        ("ice_hockey", DOWN, "{}_forward_y", 1),
        ("surround", UP, "{}_y", -1),
    ],
)
def test_an_action_moves_either_seat_the_same_way_in_its_own_view(game, action, name, sign):
    env = atari.parallel_env(game, obs_type="state", full_action_space=True, frame_skip=24)
    own, rival = (atari.state_names(game).index(name.format(who)) for who in ("own", "rival"))
    env.reset(seed=1)
    for _ in range(3):  # Ice Hockey begins with a pause.
        env.step(dict.fromkeys(SEATS, 0))
    start = env.save()
    still = env.step(dict.fromkeys(SEATS, 0))[0]
    for seat, other in (SEATS, SEATS[::-1]):
        env.restore(start)
        moved = env.step({seat: action, other: 0})[0]
        distance = moved[seat][own] - still[seat][own]
        assert sign * distance > 0
        assert abs(moved[other][rival] - still[other][rival]) == abs(distance)


@pytest.mark.parametrize("game", ["boxing", "ice_hockey"])
def test_the_named_clock_counts_seconds(game):
    env = atari.single_agent_env(game, obs_type="ram", frame_skip=600)
    env.reset(seed=1), env.step(0)
    assert env.state.variables["seconds_left"] == pytest.approx(
        170 - 60 * (game == "boxing"), abs=2
    )


@pytest.mark.parametrize("game", ["pong", "boxing", "tennis", "surround"])
def test_named_places_are_where_each_seat_sees_its_own_colour(game):
    """The first seat's colour, in the picture from each side, follows `own_x` or `own_y`."""
    colour, rows, axis, scale = {
        "pong": ((92, 186, 92), slice(34, 194), "y", 1),
        "boxing": ((214, 214, 214), slice(30, 180), "y", 1),
        "tennis": ((240, 128, 128), slice(15, 186), "x", 1),
        "surround": ((45, 50, 184), slice(30, 200), "x", 4),
    }[game]
    env, generator = atari.parallel_env(game, own_side=True, frame_skip=8), np.random.default_rng(0)
    env.reset(seed=1)
    places = {seat: [] for seat in SEATS}
    for _ in range(60):
        actions = {seat: generator.integers(5) for seat in SEATS}
        pictures = env.step(actions)[0]
        if game == "pong":  # A paddle comes to rest slowly.
            pictures = [env.step(dict.fromkeys(SEATS, 1))[0] for _ in range(2)][-1]
        for seat in SEATS:
            found = (pictures[seat][rows, 8:152] == colour).all(axis=-1)
            if game == "tennis":  # Its side lines have the players' colours.
                found = found & np.roll(found, 2, 1) & np.roll(found, 1, 1)
            # A paddle can go partly out of sight.
            if found.any() and (game != "pong" or found.sum() == 64):
                named = env._episode.state(seat).variables[f"own_{axis}"]
                places[seat].append(found.nonzero()[axis == "x"].mean() - scale * named)
    assert min(map(len, places.values())) > 10
    first, second = map(np.median, places.values())
    assert first == pytest.approx(second, abs=4)
    assert all(np.median(np.abs(each - np.median(each))) <= 4 for each in places.values())


def test_both_seats_of_checkers_begin_with_the_same_view():
    states = atari.parallel_env("video_checkers", obs_type="state").reset(seed=1)[0]
    first, second = (each[-64:].reshape(8, 8) for each in states.values())
    assert np.array_equal(first, second)
    assert first.sum(axis=1).tolist() == [-4, -4, -4, 0, 0, 4, 4, 4]
    pictures = atari.parallel_env("video_checkers", own_side=True).reset(seed=1)[0]
    first, second = (each[20:194, 24:152] for each in pictures.values())
    assert (first == second).mean() > 0.95


def test_the_board_of_surround_has_the_trails_on_the_screen():
    env, generator = atari.parallel_env("surround", frame_skip=15), np.random.default_rng(0)
    env.reset(seed=1)
    for _ in range(11):
        env.step(dict.fromkeys(SEATS, 0))
    picture = env.step({"first_0": 1, "second_0": 1 + 3 * generator.integers(2)})[0]["first_0"]
    board = env._episode.state("first_0").variables["board"]
    drawn = (picture[31::9, 2::4] == picture[31, 2]).all(axis=-1)
    assert board[1:-1, 1:-1].sum() > 15
    assert (board != drawn).sum() <= 2, "the screen is a frame behind"


def test_the_second_seats_pictures_are_mirrored_in_any_form():
    options = {"preprocess": True, "channels_first": True, "player_marker": True}
    plain, sided = (atari.vector_env("pong", 2, own_side=own, **options) for own in (False, True))
    judged = tiltyard.make_parallel(
        "atari-pong", options={"own_side": True, "channels_first": True}
    )
    plain.reset(seed=1), sided.reset(seed=1), plain.action_space.seed(0)
    for _ in range(30):
        actions = plain.action_space.sample()
        expected, found = plain.step(actions)[0], sided.step(actions)[0]
        assert np.array_equal(found[:, 0], expected[:, 0])
        # Away from the paddles and the scores, whose colours change places.
        court = (slice(None), 1, slice(None), slice(10, None), slice(12, 72))
        assert np.array_equal(found[court], expected[..., ::-1][court])
    first, second = judged.reset(seed=1)[0].values()
    assert np.array_equal(first[:, 14:, 12:72], second[:, 14:, 12:72][..., ::-1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: atari.parallel_env("joust", obs_type="state"), "only for pong, boxing"),
        (lambda: atari.parallel_env("pong", num_players=4, own_side=True), "default options"),
        (lambda: atari.parallel_env("pong", obs_type="ram", own_side=True), "is for images"),
        (lambda: atari.parallel_env("pong", obs_type="state", screen_size=9), "is for images"),
        (lambda: atari.parallel_env("othello", own_side=True), 'Use obs_type "state"'),
        (lambda: atari.state_names("joust"), "joust has no named state"),
        (lambda: Variable(3), "must be text"),
    ],
)
def test_what_a_game_lacks_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(("game", "message"), [("pong", "ball_x"), ("joust", "Read the RAM")])
def test_a_reward_names_a_variable_that_exists(game, message):
    with pytest.raises(tiltyard.TiltyardError, match=message):
        atari.parallel_env(game, reward_function=Variable("ballx")).reset(seed=1)
