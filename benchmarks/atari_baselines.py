"""How often each scripted Atari player beats `random` from each seat, under its track's rules.

python benchmarks/atari_baselines.py --games 20 boxing tennis
"""

import argparse

import numpy as np

from tiltyard.core.track import load_track
from tiltyard.worlds import atari

# The players were written and tested on seeds below 10.
FIRST_SEED = 1000


def leads(game, seat, seeds):
    """Yield the lead of `scripted` over a random player in the given seat."""
    rules = load_track(f"atari-{game}").rules.options | {"obs_type": "ram"}
    env = atari.single_agent_env(opponents="scripted", seat=seat, **rules)
    for seed in seeds:
        env.reset(seed=seed)
        env.action_space.seed(seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
        yield -env.state.total_points


def main(names, games):
    print("| Game | Wins as `first_0` | Wins as `second_0` | Mean lead | Least lead |")
    print("|---|---|---|---|---|")
    known = [
        each for each in atari.GAMES if "scripted" in load_track(f"atari-{each}").world.baselines
    ]
    for game in names or known:
        seeds = range(FIRST_SEED, FIRST_SEED + games)
        found = np.array([list(leads(game, seat, seeds)) for seat in ("second_0", "first_0")])
        first, second = (f"{wins} of {games}" for wins in (found > 0).sum(axis=1))
        print(f"| `{game}` | {first} | {second} | {found.mean():.1f} | {found.min()} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="the games; by default all that have a player")
    parser.add_argument("--games", type=int, default=20, help="in each seat")
    main(**vars(parser.parse_args()))
