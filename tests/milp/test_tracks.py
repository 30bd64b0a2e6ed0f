"""The tracks: their scores, limits, allow-list, tasks and baselines."""

import json
import math
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest

import tiltyard
from milp_problems import KNAPSACK, small_cover
from quick import evaluate, verify
from tiltyard import InputError
from tiltyard.core.actions import action_checker
from tiltyard.core.track import load_track
from tiltyard.worlds.milp import allowed
from tiltyard.worlds.milp.scip import Model
from tiltyard.worlds.milp.world import MilpWorld

TRACKS = Path(__file__).with_name("tracks")
MAX_WORK = 20_000


@pytest.fixture
def judge(tmp_path):
    def run(mode, name="run", **arguments):
        track = TRACKS / f"{mode}.toml"
        return evaluate(track=track, output_dir=tmp_path / name, overwrite=True, **arguments)

    return run


def world_of(mode, **options):
    return MilpWorld(load_track(TRACKS / f"{mode}.toml").rules.options | options)


def play(world, act, seed=1):
    episode = world.start(world.generate_task(seed, "task"), 2, {"agent": {}})
    while episode.live:
        episode.step({"agent": act(episode.observe("agent"))})
    return episode


def baseline(world, name):
    policy = world.baselines[name].policy(*world.spaces("agent", {}))
    policy.reset(0, "agent")
    return policy.act


class Always:
    def __init__(self, action):
        self.action = action

    def act(self, observation):
        return self.action


def test_the_branching_baselines_agree_on_optima_and_differ_as_the_field_knows(judge, tmp_path):
    runs = {
        name: judge("branching", name, baseline=name, seed=5, limit=2)
        for name in ("default", "random", "pseudocost", "strong")
    }
    for run in runs.values():
        assert run.verified
        assert run.metrics["solved"] == 1
        assert run.metrics["objective"] == pytest.approx(runs["default"].metrics["objective"])
        product = math.prod(episode.metrics["work"] + 100 for episode in run.episodes)
        assert run.score == pytest.approx(100 - math.sqrt(product))
    nodes = {name: run.metrics["nodes"] for name, run in runs.items()}
    assert nodes["strong"] < nodes["pseudocost"] < nodes["random"]
    strong = {name: run.metrics["strong_iterations"] for name, run in runs.items()}
    assert 0 == strong["pseudocost"] < min(strong["default"], strong["strong"])
    # The log says where strong branching ran, or a replay could not count its work.
    assert verify(tmp_path / "strong") == runs["strong"]
    by_nodes = tiltyard.compare(tmp_path / "strong", tmp_path / "random", metric="nodes")
    assert by_nodes.difference == nodes["strong"] - nodes["random"]
    with pytest.raises(InputError, match="Did you mean 'nodes'"):
        tiltyard.compare(tmp_path / "strong", tmp_path / "random", metric="node")


@pytest.mark.parametrize("mode", ["branching", "config"])
def test_an_unsolved_instance_never_beats_a_solved_one(mode):
    world = world_of(mode)
    score, metrics = play(world, baseline(world, "pseudocost")).outcome("agent")
    work = metrics["work"]
    assert metrics["solved"]
    assert score == -metrics["work" if mode == "branching" else "gap_integral"] >= -work
    for limit in (1, work // 2, work - 1, work + 1):
        world = world_of(mode, max_work=limit)
        episode = play(world, baseline(world, "pseudocost"))
        score, metrics = episode.outcome("agent")
        assert metrics["solved"] == (limit > work) != episode.truncated("agent")
        assert score >= -limit if metrics["solved"] else world.forfeit <= score < -limit


def test_the_limit_stops_strong_branching_within_a_node():
    world = world_of("branching")
    strong_branch = world.options.max_variables + 1
    episode = world.start(world.generate_task(1, "task"), 2, {"agent": {}})
    at_root = episode.outcome("agent").metrics["work"]
    episode.step({"agent": strong_branch})
    cost = episode.outcome("agent").metrics["strong_iterations"]
    world = world_of("branching", max_work=at_root + 10)
    metrics = play(world, lambda _: strong_branch).outcome("agent").metrics
    assert 10 <= metrics["strong_iterations"] < cost / 2


def test_the_limit_stops_a_solve_that_would_take_hours():
    hard = {"n_rows": 400, "n_cols": 400, "density": 0.03, "max_coef": 20}
    world = world_of("config", generator=hard, max_work=1500, max_variables=400)
    action = {"branching/pscost/priority": 10**6}
    metrics = play(world, lambda _: action).outcome("agent").metrics
    assert not metrics["solved"]
    assert 1500 <= metrics["work"] < 2000


@pytest.mark.parametrize("mode", ["branching", "primal", "config"])
def test_the_limit_stops_the_first_lp(mode):
    world = world_of(mode, max_work=10)
    score, metrics = play(world, lambda _: {}).outcome("agent")
    assert (score, metrics["lp_iterations"]) == (world.forfeit, 10)


def test_primal_search_pays_for_good_and_early_solutions():
    world = world_of("primal")

    def outcome(*trials):
        upcoming = iter(trials)
        return play(world, lambda seen: next(upcoming, idle)(seen)).outcome("agent")

    def idle(seen):
        return [], []

    def everything(seen):
        return seen["action_set"], np.ones(len(seen["action_set"]))

    def rounded_up(seen):
        return seen["action_set"], np.ceil(seen["lp_values"] - 1e-6)

    nothing, poor, late, early = (
        outcome(),
        outcome(everything),
        outcome(idle, idle, rounded_up),
        outcome(rounded_up),
    )
    assert world.forfeit == nothing.score < -MAX_WORK < poor.score < late.score < early.score < 0
    assert (early.metrics["trials"], early.metrics["nodes"]) == (10, 1)
    assert early.score - late.score == pytest.approx(2 * (1 - early.metrics["gap"]))


@pytest.mark.parametrize("name", ["default", "random"])
def test_the_primal_baselines_find_solutions(name):
    world = world_of("primal")
    assert play(world, baseline(world, name)).outcome("agent").metrics["has_solution"]


@pytest.mark.parametrize("mode", ["nodes", "cuts", "neighborhood"])
def test_the_other_baselines_differ_and_scips_own_is_scip_left_alone(mode):
    world, alone = world_of(mode), world_of(mode).options
    outcomes = {
        name: play(world, baseline(world, name)).outcome("agent") for name in world.baselines
    }
    assert len({each.score for each in outcomes.values()}) == 3
    for score, metrics in outcomes.values():
        assert score == -metrics["gap_integral" if mode == "neighborhood" else "work"]
    alone = MilpWorld(msgspec.to_builtins(alone) | {"mode": "config"})
    assert (
        play(alone, lambda _: {}).outcome("agent").metrics["work"]
        == outcomes["default"].metrics["work"]
    )
    assert outcomes["random"].metrics["trials"] == (4 if mode == "neighborhood" else 0)


def test_the_limit_stops_a_neighbourhood():
    world = world_of("neighborhood")
    episode = world.start(world.generate_task(1, "task"), 2, {"agent": {}})
    limit = episode.outcome("agent").metrics["work"] + 5
    episode.step({"agent": episode.observe("agent")["action_set"]})
    unlimited = episode.outcome("agent").metrics["work"]
    episode = play(world_of("neighborhood", max_work=limit), lambda seen: seen["action_set"])
    assert limit <= episode.outcome("agent").metrics["work"] < unlimited
    assert episode.truncated("agent")


@pytest.mark.parametrize(("mode", "action"), [("nodes", 2), ("cuts", [0, 300])])
def test_a_choice_off_the_action_set_forfeits(mode, action, judge):
    (episode,) = judge(mode, policy=Always(action), seed=1, limit=1).episodes
    assert (episode.status, episode.steps) == ("invalid_action", 0)
    assert "not in the action set" in episode.message


@pytest.mark.parametrize(
    "action",
    [
        {"limits/gap": 1.0},
        {"limits/nodes": 1},
        {"numerics/feastol": 0.1},
        {"misc/allowweakdualreds": 0},
        {"visual/vbcfilename": "tree.vbc"},
        {"heuristics/rens/freq": 1},
        {"separating/maxrounds": 101},
        {"lp/pricing": "x"},
        {"branching/scorefac": math.nan},
    ],
    ids=lambda action: next(iter(action)),
)
def test_a_parameter_off_the_list_forfeits(action, judge):
    (episode,) = judge("config", policy=Always(action), limit=1).episodes
    assert (episode.status, episode.score) == ("invalid_action", -2 * MAX_WORK)
    assert next(iter(action)) in episode.message


def test_scip_takes_both_ends_of_each_allowed_range():
    model = Model.prob_basic()
    for name, values in allowed.RANGES.items():
        assert name.split("/")[0] not in ("limits", "numerics", "misc", "visual", "write")
        for value in values:
            model.set_param(name, value)
            assert model.get_param(name) == value


def test_no_allowed_parameters_fake_a_solve():
    world = world_of("config", heuristics=True, max_work=10**6)
    space = world.spaces("agent", {}).action
    space.seed(0)
    check = action_checker(space)
    outcomes = [play(world, lambda _: check(space.sample())).outcome("agent") for _ in range(4)]
    optimum = play(world, lambda _: {}).outcome("agent").metrics["objective"]
    assert [each.metrics["objective"] for each in outcomes] == pytest.approx([optimum] * 4)
    assert len({each.score for each in outcomes}) > 1


def test_a_branching_off_the_action_set_forfeits(judge):
    (episode,) = judge("branching", policy=Always(101), seed=1, limit=1).episodes
    assert (episode.status, episode.steps) == ("invalid_action", 1)
    assert "already run" in episode.message


@pytest.mark.parametrize("mode", ["branching", "primal", "config", "cuts"])
def test_the_first_submission_plays_in_a_process_of_its_own(mode, judge, tmp_path):
    tiltyard.init(tmp_path / "agent", track=TRACKS / f"{mode}.toml")
    result = judge(mode, package=tmp_path / "agent", sandbox="none", seed=1, limit=1)
    assert (result.verified, result.statuses) == (True, {"ok": 1})
    assert result.episodes[0].steps


@pytest.mark.parametrize("name", ["milp-branching", "milp-primal", "milp-config"])
def test_a_built_in_track_takes_a_folder_of_files(name, tmp_path):
    (folder := tmp_path / "tasks/Test").mkdir(parents=True)
    (folder / "knapsack.LP").write_text(KNAPSACK, "utf-8-sig")
    (folder / "notes.txt").write_text("Two problems")
    small_cover().write_problem(folder / "cover.mps.gz")
    arguments = {"track": name, "baseline": "default", "tasks": folder.parent, "split": "test"}
    result = evaluate(output_dir=tmp_path / "run", **arguments)
    assert result.verified
    cover, knapsack = result.episodes
    assert (cover.task, knapsack.task) == ("cover.mps.gz", "knapsack.LP")
    if name != "milp-primal":
        optima = [cover.metrics["objective"], knapsack.metrics["objective"]]
        assert optima == pytest.approx([17, 43.25])
    (folder / "cut.lp").write_text(KNAPSACK[:150])
    with pytest.raises(InputError, match=r"cut\.lp: .*cut short"):
        evaluate(output_dir=tmp_path / "other", **arguments)


@pytest.mark.parametrize(
    ("part", "index", "value", "message"),
    [
        ("rows", 3, np.int32(100), "unknown variable"),
        ("rows", 2, np.int32(-1), "broken rows"),
        ("rows", 4, np.float64("nan"), "not finite"),
        ("columns", 1, np.float64(2), "no value between its bounds"),
        ("columns", 3, np.uint8(9), "unknown type"),
    ],
)
def test_a_forged_task_never_reaches_scip(part, index, value, message):
    world = world_of("branching")
    record = msgspec.msgpack.decode(world.encode_task(world.generate_task(1, "task")))
    arrays = record[3 if part == "columns" else 4]
    arrays[index] = value.tobytes() + arrays[index][value.nbytes :]
    with pytest.raises(InputError, match=message):
        world.decode_task(msgspec.msgpack.encode(record))


def test_the_panels_show_the_bounds_closing():
    world = world_of("branching")
    episode = world.start(world.generate_task(1, "task"), 2, {"agent": {}})
    first, act = episode.panels("agent"), baseline(world, "pseudocost")
    while episode.live:
        episode.step({"agent": act(episode.observe("agent"))})
    last = episode.panels("agent")
    (_, primal, dual), (_, best, bound) = (
        each.drawings["Bounds"].items[-1] for each in (first, last)
    )
    assert primal is None
    assert dual < bound == best
    assert last.texts["Search"].startswith("Solved")
    picture = last.stills()["Bounds over work"][40:260, 90:578]
    band = np.all(picture == (0xE7, 0xEC, 0xFB), axis=2).sum(axis=0)
    assert band[0] > 4 * band[-1]


MIPLIB_TRACK = """
world = "milp"
[options]
observation = "none"
max_variables = 1000
[options.parameters]
"separating/maxrounds" = 0
"separating/maxroundsroot" = 10
"presolving/maxrestarts" = 0
"""


def test_miplib_reaches_its_optima_and_verifies_in_another_process(reference, tmp_path):
    (track := tmp_path / "miplib.toml").write_text(MIPLIB_TRACK)
    folder = reference / "miplib"
    arguments = {"track": track, "tasks": folder, "baseline": "pseudocost", "seed": 3}
    result = evaluate(output_dir=tmp_path / "run", **arguments)
    known = json.loads((folder / "index.json").read_text())["instances"]
    assert len(known) == 10
    assert {each.task: each.metrics["objective"] for each in result.episodes} == pytest.approx(
        {f"{name}.mps.gz": each["optimum"] for name, each in known.items()}, abs=1e-6, rel=1e-8
    )
    assert result.metrics["solved"] == 1
    assert sum(each.steps for each in result.episodes) > 1000
    command = [sys.executable, "-m", "tiltyard", "verify", tmp_path / "run", "--json"]
    replayed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (replayed["verified"], replayed["score"]) == (True, result.score)
