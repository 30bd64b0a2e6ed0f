"""How well a ladder finds known strengths, and how often its intervals cover them.

python benchmarks/ladder_accuracy.py [--repeats N] [--seed N]
"""

import argparse
import math
import random
from itertools import combinations

import numpy as np
from scipy.stats import spearmanr

from tiltyard.results import MatchResult, SeatResult
from tiltyard.results.ladders import Skills
from tiltyard.results.ratings import MEAN_RATING, POINTS_PER_LOGIT, fit

ENTRANTS = 100


def play(lineup, truth, source, teams=None):
    """Play a lineup once from each seat. Gumbel noise gives the odds that ratings stand for."""
    teams, matches = teams or range(len(lineup)), []
    for turn in range(len(lineup)):
        seated = list(zip(lineup[turn:] + lineup[:turn], teams, strict=True))
        scores = {
            team: sum(truth[name] for name, its in seated if its == team) / POINTS_PER_LOGIT
            - math.log(-math.log(source.random()))
            for team in sorted(set(teams))
        }
        seats = [
            SeatResult(seat=str(at), entrant=name, team=team, score=scores[team])
            for at, (name, team) in enumerate(seated)
        ]
        unused = {"seat": "", "task": "", "log": "", "score": 0, "opponent_score": 0}
        matches.append(MatchResult(entrant="", opponent="", seats=seats, **unused))
    return matches


def run_ladder(truth, budget, source, seats, teams, is_final):
    skills, matches, names = Skills(is_final=is_final), [], list(truth)
    while len(matches) + seats <= budget:
        for lineup in skills.next_lineups(names, names, seats, 1):
            for match in play(lineup, truth, source, teams):
                skills.add(match)
                matches.append(match)
    return {name: skills.strength(name) for name in names}, matches


def accuracy(strengths, truth):
    """Return the rank correlation, and the share of intervals that cover the true rating."""
    found, true = [strengths[name] for name in truth], np.array(list(truth.values()))
    true = true - true.mean() + MEAN_RATING
    covered = [low <= value <= high for (_, (low, high)), value in zip(found, true, strict=True)]
    return spearmanr([each.rating for each in found], true).statistic, np.mean(covered)


def measure(spread, budget, source, seats=2, teams=None):
    truth = {f"{number:03}": source.gauss(0, spread) for number in range(ENTRANTS)}
    live, _ = run_ladder(truth, budget, source, seats, teams, is_final=False)
    _, matches = run_ladder(truth, budget, source, seats, teams, is_final=True)
    pairs = source.sample(list(combinations(truth, 2)), budget // 2) if seats == 2 else []
    at_random = [match for pair in pairs for match in play(pair, truth, source)]
    chance = accuracy(fit(list(truth), at_random), truth)[0] if pairs else math.nan
    fitted = fit(list(truth), matches, fits_prior=True)
    return *accuracy(live, truth), *accuracy(fitted, truth), chance


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    source = random.Random(arguments.seed)
    print("Seats | Spread | Matches | Live: rank, cover | Final: rank, cover | Random pairs: rank")
    cases = [(2, None, spread, budget) for spread in (100, 200, 300, 400) for budget in (990, 1980)]
    for seats, teams, spread, budget in (
        *cases,
        (4, None, 200, 1000),
        (4, (0, 1, 0, 1), 200, 2000),
    ):
        runs = [measure(spread, budget, source, seats, teams) for _ in range(arguments.repeats)]
        figures = "{:.3f} {:.1%} | {:.3f} {:.1%} | {:.3f}".format(*np.mean(runs, axis=0))
        print(f"{'2 + 2' if teams else seats} | {spread} | {budget:,} | {figures}", flush=True)


if __name__ == "__main__":
    main()
