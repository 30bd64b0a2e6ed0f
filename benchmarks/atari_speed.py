"""Atari's speed beside PettingZoo with SuperSuit and beside the bare emulator, and its memory."""

import importlib
import mmap
import operator
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import supersuit

from tiltyard.worlds import atari
from tiltyard.worlds.atari.emulator import Emulator
from tiltyard.worlds.atari.engine.native import act, game_over
from tiltyard.worlds.atari.games import find_game
from tiltyard.worlds.atari.roms import find_rom
from timing import rates, ratio, row

GAMES = 8
STEPS = 100  # Of four frames.
# Against SuperSuit, and against PettingZoo alone.


def random_actions(game, *shape):
    return np.random.default_rng(0).integers(len(find_game(game).actions), size=(*shape, 2))


def pettingzoo_env(game):
    found = find_game(game)
    with warnings.catch_warnings(action="ignore"):
        module = importlib.import_module(f"pettingzoo.atari.{game}_v{found.version}")
    return module.parallel_env(auto_rom_install_path=str(find_rom(found.rom, None).parent))


def supersuit_env(game):
    env = supersuit.max_observation_v0(pettingzoo_env(game), 2)
    env = supersuit.sticky_actions_v0(env, 0.25)
    env = supersuit.color_reduction_v0(supersuit.frame_skip_v0(env, 4), "full")
    return supersuit.frame_stack_v1(supersuit.resize_v1(env, 84, 84), 4)


def parallel_job(envs, game, steps, frames_per_step):
    seats = envs[0].possible_agents
    actions = [dict(zip(seats, two, strict=True)) for two in random_actions(game, steps).tolist()]
    for seed, env in enumerate(envs, 1):
        env.reset(seed=seed)

    def job():
        for action in actions:
            for env in envs:
                env.step(action)
                if not env.agents:
                    env.reset()
        return steps * len(envs) * frames_per_step

    return job


def vector_job(game, threads):
    envs = atari.vector_env(game, GAMES, num_threads=threads, preprocess=True)
    envs.reset(seed=1)
    actions = list(random_actions(game, STEPS, GAMES))

    def job():
        for batch in actions:
            envs.step(batch)
        return STEPS * GAMES * 4

    return job


@numba.njit(nogil=True)
def run_bare(handle, codes, rewards):
    frames = 0
    for pair in codes:
        for _ in range(4):
            frames += not game_over(handle)
            act(handle, pair.ctypes.data, rewards.ctypes.data)
    return frames


def bare_job(game):
    """The emulator in a compiled loop, with no picture taken."""
    found = find_game(game)
    emulator = Emulator(find_rom(found.rom, None), found.select().mode)
    emulator.load(1)
    start = emulator.save()
    codes = np.array(found.actions, np.int32)[random_actions(game, STEPS * GAMES)]

    def job():
        emulator.restore(start)
        return run_bare(emulator.handle, codes, np.zeros(2, np.int32))

    return job


def two_bare_jobs(game):
    """What this machine gives two threads that share nothing."""
    jobs, threads = [bare_job(game), bare_job(game)], ThreadPoolExecutor(2)
    return lambda: sum(threads.map(operator.call, jobs))


def memory_growth():
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20

    env, sizes = atari.parallel_env("tennis", preprocess=True, max_cycles=40), []
    for episode in range(1100):
        env.reset(seed=episode if episode % 10 == 0 else None)
        while env.agents:
            env.step(dict.fromkeys(env.agents, 1))
        env.restore(env.save())
        sizes.append(resident_megabytes())
    return sizes[-1] - sizes[100]


def main():
    for game in ("pong", "boxing"):
        speed = rates(
            {
                "SuperSuit": parallel_job([supersuit_env(game) for _ in range(GAMES)], game, 25, 4),
                "preprocessed": vector_job(game, 1),
                "two threads": vector_job(game, 2),
                "bare emulator": bare_job(game),
                "two bare emulators": two_bare_jobs(game),
                "PettingZoo, RGB": parallel_job([pettingzoo_env(game)], game, 1000, 1),
                "parallel_env, RGB": parallel_job([atari.parallel_env(game)], game, 2000, 1),
            },
            rounds=21,
        )
        for measure, ours, theirs in (
            ("speed of 8 preprocessed games, relative to SuperSuit", "preprocessed", "SuperSuit"),
            ("the same, relative to the emulator alone", "preprocessed", "bare emulator"),
            ("speed with raw RGB, relative to PettingZoo", "parallel_env, RGB", "PettingZoo, RGB"),
            ("speed on two threads, relative to one", "two threads", "preprocessed"),
            ("the same for the emulator alone", "two bare emulators", "bare emulator"),
        ):
            note = f"{np.median(speed[ours]):,.0f} frames/s"
            row(f"{game.title()}: {measure}", ratio(speed[ours], speed[theirs]), note)
    row("Growth of memory over 1,000 episodes", memory_growth(), unit=" MB")
