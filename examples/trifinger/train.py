"""Tunes the controller `grasp` with an evolution strategy, and writes a submission.

python examples/trifinger/train.py tuned
tiltyard evaluate --package tuned --track trifinger --output-dir run
"""

import argparse
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.vector.utils import iterate

from tiltyard.worlds import trifinger

STEP_SIZE = 20
# A judged goal lasts 12 s on average, but little changes once the cube has arrived. So each is
# played for 2.6 s, and its last step's reward is counted for the rest.
PLAYED, JUDGED = 2600, 12_000
# The search is over the logarithm of a factor on each default. The regrasping settings are not
# tuned, because they matter so seldom that they would only wander.
TUNED = (
    "reaching_speed",
    "clearance",
    "grip_height",
    "squeeze",
    "steadying",
    "settling_time",
    "carrying_speed",
    "wall_margin",
    "largest_correction",
)
DEFAULTS = np.array([getattr(trifinger.GraspSettings(), name) for name in TUNED])
FIRST_SPREAD, LAST_SPREAD = 0.35, 0.2


def settings_at(point):
    return trifinger.GraspSettings(**dict(zip(TUNED, DEFAULTS * np.exp(point), strict=True)))


def play(envs, points, trajectory):
    """Return an estimate of each point's score, all on the same goals."""
    spaces = envs.single_observation_space, envs.single_action_space
    policies = [trifinger.Grasp(*spaces, STEP_SIZE, settings_at(point)) for point in points]
    observations, _ = envs.reset(options={"goal_trajectory": trajectory})
    totals, done = 0.0, False
    while not done:
        rows = zip(policies, iterate(envs.observation_space, observations), strict=True)
        observations, rewards, _, ends, info = envs.step([each.act(row) for each, row in rows])
        skipped = 0 if info["time_index"][0] % PLAYED else JUDGED - PLAYED
        totals, done = totals + rewards * (1 + skipped / STEP_SIZE), ends.all()
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write the submission")
    parser.add_argument("--generations", type=int, default=24)
    parser.add_argument("--population", type=int, default=20)
    parser.add_argument("--goals", type=int, default=10, help="goals per episode, up to 10")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    random, size = np.random.default_rng(arguments.seed), arguments.population
    length = arguments.goals * PLAYED
    # The last row plays the defaults, to show the progress.
    envs = gymnasium.make_vec(
        "tiltyard/TriFinger-v0", size + 1, step_size=STEP_SIZE, episode_length=length
    )
    # The new centre is the mean of the better half, weighted by rank.
    weights = np.maximum(np.log(size / 2 + 1) - np.log(np.arange(1, size + 1)), 0)
    centre = np.zeros(len(DEFAULTS))
    spreads = np.geomspace(FIRST_SPREAD, LAST_SPREAD, arguments.generations)
    curve = ["generation,median,grasp"]
    for generation, spread in enumerate(spreads, 1):
        goals = enumerate(trifinger.sample_trajectory(random))
        trajectory = [(index * PLAYED, goal.position) for index, goal in goals]
        points = random.normal(centre, spread, (size, len(centre)))
        *totals, untuned = play(envs, [*points, np.zeros_like(centre)], trajectory)
        centre = np.average(points[np.argsort(totals)[::-1]], axis=0, weights=weights)
        median = np.median(totals)
        print(f"generation {generation}: median {median:.0f}, grasp {untuned:.0f}", flush=True)
        curve.append(f"{generation},{median:.0f},{untuned:.0f}")
    envs.close()
    trifinger.save_grasp(arguments.folder, settings_at(centre), STEP_SIZE)
    (arguments.folder / "curve.csv").write_text("\n".join(curve) + "\n")


if __name__ == "__main__":
    main()
