"""The scripted players, from both seats. `test_judging` has Pong's."""

import random

import numpy as np
import pytest
from gymnasium import spaces

from tiltyard import InputError
from tiltyard.core.track import load_track
from tiltyard.worlds import atari
from tiltyard.worlds.atari.scripted import checkers, othello

SEATS = ("first_0", "second_0")
# The frames to play, and the least lead over `random` by then.
LEADS = {"boxing": (1600, 5), "tennis": (1600, 4), "ice_hockey": (3000, 2), "surround": (1600, 2)}


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize("game", LEADS)
def test_it_leads_random_and_the_named_scores_say_so(game, seat):
    frames, lead = LEADS[game]
    rules = load_track(f"atari-{game}").rules.options | {"max_cycles": frames, "obs_type": "ram"}
    env = atari.single_agent_env(opponents="scripted", seat=seat, **rules)
    env.reset(seed=5), env.action_space.seed(5)
    while not any(env.step(env.action_space.sample())[2:4]):
        pass
    assert env.state.total_points <= -lead
    named = env.state.variables
    if game == "tennis":
        assert (named["own_games"], named["rival_games"]) == (0, 1)
    else:
        assert named["own_score"] - named["rival_score"] == env.state.total_points


class RandomOthello(othello.Othello):
    def choose(self, board):
        squares = [square for square, _ in othello.moves(board)]
        return random.Random(str(board)).choice(squares or [None])


class RandomCheckers(checkers.Checkers):
    def choose(self, board, only):
        legal = [move for move, _ in checkers.moves(board)]
        random.Random(str(board)).shuffle(legal)
        return next((move for move in legal if only in (None, move[0])), None)


@pytest.mark.parametrize(
    ("game", "rival", "seat"),
    [("othello", RandomOthello, "first_0"), ("video_checkers", RandomCheckers, "second_0")],
)
def test_it_beats_random_legal_moves_on_the_board_and_not_on_time(game, rival, seat):
    rules = load_track(f"atari-{game}").rules.options | {"obs_type": "ram"}
    env = atari.single_agent_env(
        **rules | {"full_action_space": True}, opponents="scripted", seat=seat
    )
    player = rival(env.observation_space, env.action_space)
    (observation, _), ends = env.reset(seed=5), ()
    player.reset(5, seat)
    while not any(ends):
        observation, _, *ends, _ = env.step(player.act(observation))
    board = env.state.variables["board"]
    assert env.state.terminated
    assert not env._episode._consoles.records["overtime"].any()
    if game == "othello":
        assert env.state.total_points == board.sum() < 0
    else:
        assert (env.state.total_points, board.max()) == (-1, 0)


def count_games(moves, board, depth):
    return sum(count_games(moves, after, depth - 1) for _, after in moves(board)) if depth else 1


@pytest.mark.parametrize(
    ("game", "moves", "counts"),
    [
        ("othello", othello.moves, [4, 12, 56, 244, 1396]),
        ("video_checkers", checkers.moves, [7, 49, 302, 1469, 7361]),
    ],
)
def test_the_rules_give_the_known_numbers_of_openings(game, moves, counts):
    env = atari.single_agent_env(game, obs_type="ram")
    env.reset(seed=1)
    board = tuple(env.state.variables["board"].ravel().tolist())
    assert [count_games(moves, board, depth) for depth in range(1, 6)] == counts


def test_a_track_that_lacks_what_it_needs_is_told_what_to_offer():
    ram, picture = (spaces.Box(0, 255, shape, np.uint8) for shape in ((128,), (84, 84, 4)))
    with pytest.raises(InputError, match='offer the obs_type "ram"'):
        othello.Othello(picture, spaces.Discrete(10))
    with pytest.raises(InputError, match="offer full_action_space"):
        checkers.Checkers(ram, spaces.Discrete(5))
