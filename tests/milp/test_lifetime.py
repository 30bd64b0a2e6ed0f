"""Episodes that are abandoned, interrupted, interleaved or failed."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from milp_problems import bare, play, small_auction, small_cover
from tiltyard import reward as algebra
from tiltyard.worlds import milp
from tiltyard.worlds.milp import observation, reward
from tiltyard.worlds.milp.environment import (
    Branching,
    Configuring,
    CutSelection,
    NeighborhoodSearch,
    NodeSelection,
    PrimalSearch,
)

TESTS = Path(__file__).parent.parent


def solver_threads():
    return {thread for thread in threading.enumerate() if thread.name == "SCIP"}


@pytest.fixture
def _without_the_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_without_the_collector")
@pytest.mark.parametrize(
    "kind", [Branching, PrimalSearch, NodeSelection, CutSelection, NeighborhoodSearch]
)
@pytest.mark.parametrize("ending", ["reset", "drop"])
def test_an_abandoned_episode_frees_its_solver_at_once(kind, ending):
    others, problem = solver_threads(), small_auction()
    functions = observation.NodeBipartite(cache=True), observation.Khalil2016(True)
    paid = reward.PrimalDualIntegral() - reward.NNodes()
    env = kind(functions, paid)
    for _ in range(2):  # Numba keeps the frames in which it compiles.
        env.seed(0)
        action_set = env.reset(problem).action_set
        if kind in (CutSelection, NeighborhoodSearch):
            env.step(action_set[:3])
    (thread,) = solver_threads() - others
    solver = weakref.ref(env.model.as_pyscipopt())
    if ending == "reset":
        env.reset(problem)
    else:
        del env
    assert not thread.is_alive()
    assert solver() is None


def test_the_model_stays_readable_after_the_environment_is_gone(cover):
    env = Branching()
    env.reset(cover)
    env.close()
    model, progress = env.model, env.model.progress
    del env
    assert not model.is_solved
    assert 0 < model.dual_bound < 17
    assert len(observation.NodeBipartite().extract(model, True).variable_features) == 60
    del model
    assert progress.counts().nodes == 1


class MineError(Exception):
    pass


@pytest.mark.parametrize(
    "slot", ["observation_function", "reward_function", "information_function"]
)
@pytest.mark.parametrize("error", [MineError, KeyboardInterrupt])
def test_an_exception_keeps_its_type_and_ends_the_episode(slot, error, cover):
    def fail_later(model):
        if model.as_pyscipopt().getNNodes() > 1:
            raise error("mine")
        return 0

    others = solver_threads()
    env = Branching(**{slot: 1 + algebra.from_function(fail_later)})
    action_set = env.reset(cover).action_set
    with pytest.raises(error, match="mine"):
        env.step(action_set[0])
    assert solver_threads() <= others
    with pytest.raises(milp.MarkovError):
        env.step(action_set[0])
    assert not env.reset(cover).done


def test_environments_interleave_and_share_their_functions():
    functions = observation.Khalil2016(), reward.LpIterations().cumsum()
    problems = [bare(small_cover(seed)) for seed in (1, 2, 3)]
    envs = [Branching(*functions) for _ in problems]
    alone = [play(env, problem) for env, problem in zip(envs, problems, strict=True)]
    for env in envs:
        env.seed(0)
    together = [[env.reset(problem)] for env, problem in zip(envs, problems, strict=True)]
    while any(env.can_transition for env in envs):
        for env, so_far in zip(envs, together, strict=True):
            if env.can_transition:
                so_far.append(env.step(so_far[-1].action_set[0]))
    for first, second in zip(alone, together, strict=True):
        assert [each.reward for each in first] == [each.reward for each in second]
        np.testing.assert_equal(first[-2].observation.features, second[-2].observation.features)


def test_threads_get_what_one_thread_gets(cover):
    def collect(seed):
        env = Branching(observation.StrongBranchingScores(), reward.Work())
        transitions = play(env, cover, lambda now: np.nanargmax(now.observation), seed)
        return [each.reward for each in transitions]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(collect, range(8))) == list(map(collect, range(8)))


def test_an_episode_can_change_thread(cover):
    env = Branching()
    with ThreadPoolExecutor(1) as pool:
        now = pool.submit(env.reset, cover).result()
    while not now.done:
        now = env.step(now.action_set[0])
    assert env.model.primal_bound == pytest.approx(17)


@pytest.mark.parametrize("kind", [Configuring, Branching])
def test_ctrl_c_ends_a_solve_that_would_take_hours(kind, cover):
    others = solver_threads()
    hard = next(milp.instance.SetCoverGenerator(2000, 2000, 0.02, 1, milp.RandomGenerator()))
    hard.disable_presolve()
    env = kind(None)
    main = threading.main_thread().ident
    timer = threading.Timer(0.3, signal.pthread_kill, (main, signal.SIGINT))

    def solve():
        env.reset(hard)
        env.step({})

    # The pause of Branching is out of reach.
    hard.set_param("branching/pscost/priority", milp.scip.callback.priority_max)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        solve()
    assert not env.model.is_solved
    assert solver_threads() <= others
    assert not env.reset(cover).done


def run(arguments, folder):
    variables = os.environ | {"PYTHONPATH": str(TESTS)}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=variables, capture_output=True, text=True
    )


def test_no_call_crashes_in_any_stage(tmp_path):
    ended = run([TESTS / "milp_stages.py"], tmp_path)
    assert ended.returncode == 0, ended.stdout[-200:] + ended.stderr[-2000:]
    assert "ERROR" not in ended.stderr
    assert ended.stdout.count("\n") > 3000


PAUSED_TO_THE_END = """
import os, signal, warnings
from milp_problems import bare, milp, small_cover

env = milp.environment.Branching(None)
action = env.reset(bare(small_cover())).action_set[0]
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted", flush=True)
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork():
    print(os.wait()[1], env.step(action).done)
else:
    try:
        env.step(action)
    except milp.scip.ScipError as error:
        print(error)
    print(env.reset(bare(small_cover())).done)
"""


def test_a_paused_solver_allows_ctrl_c_fork_and_exit(tmp_path):
    ended = run(["-c", PAUSED_TO_THE_END], tmp_path)
    assert (ended.returncode, ended.stdout.splitlines()) == (
        0,
        [
            "interrupted",
            "a paused solver does not survive a fork. Call reset in this process",
            "False",
            "0 False",
        ],
    ), ended.stderr
