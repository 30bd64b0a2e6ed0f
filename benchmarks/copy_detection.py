"""How often agents that were trained apart are taken for copies, and how often copies are found.

python benchmarks/copy_detection.py [--classes N] [--seed N]
"""

import argparse
import math
from collections import Counter

import gymnasium
import numpy as np

from tiltyard.results.copies import Likeness, Play

EPISODES, POOL = 20, 60


def rollout(env, act, seed):
    observation, actions, score, is_over = env.reset(seed=seed)[0], [], 0.0, False
    while not is_over:
        actions.append(act(observation))
        observation, reward, ended, cut, _ = env.step(actions[-1])
        score, is_over = score + reward, ended or cut
    return Play(np.array(actions, np.uint32), score)


def linear(weights):
    return lambda observation: int(weights @ observation > 0)


def greedy(values):
    return lambda state: int(values[state].argmax())


def random_search(env, source):
    """Keep the best of some linear policies, as a first homework on CartPole does."""
    tries = source.normal(size=(source.integers(3, 30), 4))
    return max(
        tries, key=lambda each: rollout(env, linear(each), int(source.integers(2**31))).score
    )


def q_learning(env, source, episodes):
    table = env.unwrapped.P
    values = source.normal(0, 0.01, (len(table), len(table[0])))
    starts = np.flatnonzero(env.unwrapped.initial_state_distrib)
    for state in source.choice(starts, episodes):
        for chance, other in zip(
            source.random(100), source.integers(len(table[0]), size=100), strict=True
        ):
            action = other if chance < 0.1 else values[state].argmax()
            ((_, following, reward, ended),) = table[state][action]
            target = reward + 0.99 * (not ended) * values[following].max()
            values[state, action] += 0.5 * (target - values[state, action])
            if ended:
                break
            state = following
    return values


def planning(env, source):
    """Solve the task exactly. Like most people's code, it takes the first of equally good moves."""
    table = env.unwrapped.P
    moves = np.array([[each[0] for each in row.values()] for row in table.values()])
    following, rewards, ended = moves[..., 1].astype(int), moves[..., 2], moves[..., 3]
    values, discount = np.zeros(following.shape), source.uniform(0.9, 0.999)
    for _ in range(100):
        values = rewards + discount * (1 - ended) * values.max(axis=1)[following]
    return values


def two_plan(env, source, number):
    return planning(env, source) if number < 2 else q_learning(env, source, 300)


TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))
# Each has its environment, what trains the agent of a number, and what makes its policy.
CASES = {
    "CartPole, random search": ("CartPole-v1", lambda env, s, _: random_search(env, s), linear),
    "Taxi, Q-learning": (TAXI, lambda env, s, _: q_learning(env, s, s.integers(300, 1500)), greedy),
    "One best way: CliffWalking, Q-learning": (
        "CliffWalking-v1",
        lambda env, s, _: q_learning(env, s, s.integers(20, 200)),
        greedy,
    ),
    "One best way: Taxi, all plan exactly": (TAXI, lambda env, s, _: planning(env, s), greedy),
    "One best way: Taxi, only two plan exactly": (TAXI, two_plan, greedy),
}


def hints(plays, reference):
    likeness = Likeness(names := list(map(str, range(len(plays)))), ["random"])
    for episode in range(EPISODES):
        likeness.add("", [each[episode] for each in (*plays, reference)])
    return [each for each in likeness.pairs(dict.fromkeys(names)) if each.hint]


def measure(case, classes, source):
    name, train, policy = CASES[case]
    env = gymnasium.make(name, max_episode_steps=100)

    def judged(act):
        return [rollout(env, act, seed) for seed in range(EPISODES)]

    agents = [train(env, source, number) for number in range(POOL)]
    plays = [judged(policy(each)) for each in agents]
    nudged = [judged(policy(each * source.normal(1, 0.01, each.shape))) for each in agents]
    reference = judged(lambda _: source.integers(env.action_space.n))
    for size in (6, 30):
        counts = Counter()
        for _ in range(classes):
            chosen = source.choice(POOL, size, replace=False)
            if train is two_plan:
                chosen = source.permutation([0, 1, *2 + source.choice(POOL - 2, size - 2, False)])
            honest = [plays[each] for each in chosen]
            counts.update(
                "alarm" if each.is_suspect else "best" for each in hints(honest, reference)
            )
            for kind, copy in (("exact", plays), ("nudged", nudged)):
                found = hints([copy[chosen[0]], *honest], reference)
                for pair in (each for each in found if (each.first, each.second) == ("0", "1")):
                    counts.update([kind, *[f"{kind} suspect"] * pair.is_suspect])
        pairs = classes * math.comb(size, 2)
        shares = [counts[key] / pairs for key in ("alarm", "best")]
        shares += [counts[key] / classes for key in ("exact", "exact suspect", "nudged")]
        print(
            f"| {case} | {size} | " + "{:.2%} | {:.2%} | {:.0%} ({:.0%}) | {:.0%} |".format(*shares)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| Agents | Class | False alarms | Same best play | Exact copies | Nudged copies |")
    for case in CASES:
        measure(case, arguments.classes, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
