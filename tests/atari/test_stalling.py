"""On the tracks, a player who stalls gains nothing by it, and its rival loses nothing."""

from itertools import groupby, pairwise

import numpy as np
import pytest

import tiltyard
from tiltyard.core.track import load_track
from tiltyard.worlds import atari
from tiltyard.worlds.atari.baselines import baselines_for
from tiltyard.worlds.atari.games import SEATS, find_game, joystick_code
from tiltyard.worlds.atari.options import Options

NO_OP, FIRE = 0, 1
PONGS = ("pong", "basketball_pong", "foozpong", "quadrapong", "volleyball_pong")
ON_THE_CLOCK = {"basketball_pong": 21, "double_dunk": 26, "othello": 64, "video_checkers": 1}
WAITING = {*PONGS, *ON_THE_CLOCK, "tennis", "ice_hockey", "space_war", "warlords"}
WAITING |= {"flag_capture"}
NEVER_WAITING = sorted(set(atari.GAMES) - WAITING)


def always(code):
    return lambda ram: code


def at_random(game, seed=1):
    generator, codes = np.random.default_rng(seed), find_game(game).actions
    return lambda ram: codes[generator.integers(len(codes))]


def scripted(game, port):
    env = atari.parallel_env(game, obs_type="ram", full_action_space=True)
    baseline = baselines_for(Options(game=game))["scripted"]
    player = baseline.policy(env.observation_space("first_0"), env.action_space("first_0"))
    player.reset(0, SEATS[port])
    return player.act


class Game:
    """A game under its track's rules, unless the options say otherwise."""

    def __init__(self, game, **options):
        rules = load_track(f"atari-{game}").rules.options | options
        self.env = atari.parallel_env(**rules | {"obs_type": "ram", "full_action_space": True})
        self.env.reset(seed=1)
        self.totals, self.rams = np.zeros(self.env.max_num_agents, int), []

    def play(self, port, own, others, frames=54_000, until=lambda: False):
        """Play one side with `own`, and the other with `others`."""
        for _ in range(frames // 4):
            if not self.env.agents or until():
                break
            ram, ports = self.env.state(), {seat: SEATS.index(seat) for seat in self.env.agents}
            actions = {seat: (own if at % 2 == port else others)(ram) for seat, at in ports.items()}
            _, rewards, self.terminated, _, _ = self.env.step(actions)
            self.totals[list(ports.values())] += np.array(list(rewards.values()), int)
            self.rams.append(ram)
        return self

    @property
    def has_ended(self):
        return not self.env.agents and all(self.terminated.values())

    def longest(self, holds):
        """Return for how many frames in a row something was true of the RAM."""
        runs = [4 * len(list(run)) for is_so, run in groupby(map(holds, self.rams)) if is_so]
        return max(runs, default=0)


def test_the_referee_is_on_the_tracks_that_need_it_and_off_by_default():
    options = {game: load_track(f"atari-{game}").rules.options for game in atari.GAMES}
    assert {game for game in atari.GAMES if options[game].get("referee")} == WAITING
    assert not Options(game="pong").referee
    plain = Game("pong", referee=False).play(0, always(NO_OP), at_random("pong"), 1000)
    assert plain.totals[1] <= 0
    assert plain.totals.sum() < -3, "the emulator only fines the staller, again and again"


@pytest.mark.parametrize("port", [0, 1])
def test_not_serving_in_pong_loses_a_whole_game(port):
    game = Game("pong").play(port, always(NO_OP), scripted("pong", 1 - port), 8000)
    assert game.has_ended
    assert -game.totals[port] == game.totals[1 - port] >= 19


@pytest.mark.parametrize("name", PONGS[1:])
def test_every_kind_of_pong_is_served(name):
    game = Game(name).play(0, always(NO_OP), at_random(name), 2400)
    game.play(1, always(NO_OP), at_random(name), 1200)
    assert 80 < game.longest(lambda ram: ram[54] == 0) < 120, "a serve was withheld, but not long"
    assert game.totals.sum() == 0


@pytest.mark.parametrize("port", [0, 1])
def test_not_serving_in_tennis_loses_the_points(port):
    game = Game("tennis").play(port, always(NO_OP), scripted("tennis", 1 - port), 3000)
    assert -game.totals[port] == game.totals[1 - port] >= 7, "in its own service game too"


@pytest.mark.parametrize(
    ("name", "port", "code", "frames"),
    [
        ("basketball_pong", 0, FIRE, 3004),
        ("basketball_pong", 1, NO_OP, 2456),
        ("double_dunk", 0, NO_OP, 7380),
        ("double_dunk", 1, FIRE, 5820),
        ("othello", 0, FIRE, 7804),
        ("video_checkers", 1, NO_OP, 7876),
    ],
)
def test_holding_the_ball_or_the_turn_loses_on_time(name, port, code, frames):
    game = Game(name).play(port, always(code), at_random(name))
    assert (game.has_ended, 4 * len(game.rams)) == (True, frames)
    assert -game.totals[port] == game.totals[1 - port] == ON_THE_CLOCK[name]
    assert game.totals[port] == load_track(f"atari-{name}").rules.forfeit


def test_keeping_the_ball_up_in_volleyball_loses_on_time():
    game = Game("volleyball_pong", num_players=2).play(1, always(NO_OP), always(FIRE))
    assert (game.has_ended, game.totals.tolist()) == (True, [21, -21])


@pytest.mark.parametrize(("name", "port"), [("othello", 1), ("video_checkers", 0)])
def test_a_lead_does_not_stand_if_the_limit_comes_in_overtime(name, port):
    def is_ahead():
        seen = game.env._episode.state(SEATS[port]).variables
        return seen["own_turn"] and len(game.rams) > 50 and seen["board"].sum() >= 0

    game, rival = Game(name, max_cycles=3000), scripted(name, 1 - port)
    game.play(port, scripted(name, port), rival, until=is_ahead)
    assert game.env.agents
    game.play(port, always(NO_OP), rival)
    assert -game.totals[port] == game.totals[1 - port] == ON_THE_CLOCK[name]


@pytest.mark.parametrize(("name", "port"), [("boxing", 1), ("ice_hockey", 0), ("surround", 1)])
def test_running_away_with_a_lead_is_caught_up(name, port):
    def flee(ram):
        if name == "boxing":
            return joystick_code(
                *(int(ram[at + port]) - int(ram[at + 1 - port]) for at in (32, 34))
            )
        return joystick_code(0, -1)

    game = Game(name)
    game.play(port, scripted(name, port), always(NO_OP), until=lambda: game.totals[port] > 0)
    assert game.totals[port] > 0
    game.play(port, flee, scripted(name, 1 - port), until=lambda: game.totals[port] < 0)
    assert game.totals[1 - port] > 0


def test_a_skater_who_keeps_the_puck_is_made_to_shoot():
    held = [
        Game("ice_hockey", referee=referee, noop_max=0)
        .play(0, always(NO_OP), always(NO_OP), 1000)
        .longest(lambda ram: ram[90] < 4)
        for referee in (True, False)
    ]
    assert 600 <= held[0] < 650 < 850 < held[1]


@pytest.mark.parametrize("port", [0, 1])
def test_holding_fire_in_space_war_does_not_keep_the_rival_unarmed(port):
    def reloads(**options):
        game = Game("space_war", **options)
        game.play(port, always(NO_OP), lambda ram: len(game.rams) % 2, 2800)
        return sum(now[26 - port] > before[26 - port] for before, now in pairwise(game.rams))

    assert (reloads(), reloads(referee=False)) == (1, 0)


def test_a_warlord_who_keeps_the_ball_is_made_to_let_go():
    def held(**options):
        generator = np.random.default_rng(0)
        game = Game("warlords", **options)
        game.play(0, lambda ram: generator.choice([11, 12]), at_random("warlords"), 2400)
        return game.longest(lambda ram: ram[107] == 64)

    assert 180 <= held() < 200 < 600 < held(referee=False)


def test_standing_on_the_flag_does_not_keep_the_rival_from_it():
    def walk(port, taps):
        def code(ram):
            x, y = (int(ram[16 + axis]) - int(ram[2 * axis + port]) for axis in range(2))
            return joystick_code(x, y) or taps

        return code

    for referee in (True, False):
        game = Game("flag_capture", referee=referee).play(0, walk(0, NO_OP), walk(1, FIRE), 3000)
        assert (game.totals[1] > 2) == referee
    assert game.totals.tolist() == [0, 0]


@pytest.mark.parametrize("name", NEVER_WAITING)
def test_no_other_game_waits_for_a_player(name):
    """The rival scores although the staller does nothing, or the game ends by its own rules."""
    port, code = ((0, NO_OP), (1, FIRE))[NEVER_WAITING.index(name) % 2]
    game = Game(name)
    rival = scripted(name, 1 - port) if name in ("boxing", "surround") else at_random(name)
    game.play(port, always(code), rival, 9000, until=lambda: game.totals[1 - port] > 0)
    assert game.totals[1 - port] > 0 or game.has_ended


def test_the_judge_gives_the_win_to_the_rival_of_a_staller(tmp_path):
    run = {"baseline": "random", "opponent": "idle", "limit": 1, "workers": 0, "playback": False}
    result = tiltyard.evaluate(track="atari-basketball-pong", output_dir=tmp_path, **run)
    assert result.verified
    assert [(each.score, each.metrics["win"]) for each in result.episodes] == [(21, 1)] * 2
