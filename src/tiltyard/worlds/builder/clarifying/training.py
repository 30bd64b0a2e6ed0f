"""Fits the two linear models of `Classifier`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder.clarifying.classifier import (
    Features,
    Weights,
    asking_features,
    ranking_features,
)
from tiltyard.worlds.builder.engine.layout import Floats
from tiltyard.worlds.builder.follower import Predictor
from tiltyard.worlds.builder.task import Task

# Asking is rare, so macro-F1 is best if it asks above a probability of about one in three.
_BIAS_TO_ASK = 0.7
_PENALTY = 1.0
_LEAST_USES, _LEAST_WEIGHT = 3, 0.02

Choice = tuple[Sequence[Features], int]
"""Some options, and the position of the right one."""


def fit(tasks: Sequence[Task]) -> Weights:
    """Return the weights that best predict which instructions were questioned, and how."""
    predictor = Predictor()
    decisions: list[Choice] = [
        (
            [{}, asking_features(task.instruction, task.start, predictor)],
            bool(task.question_choices),
        )
        for task in tasks
    ]
    rankings: list[Choice] = [
        (ranking_features(task.instruction, task.start, task.question_choices), task.question_asked)
        for task in tasks
        if task.question_asked is not None
    ]
    if not rankings:
        raise InputError("none of the tasks has a question_asked, so there is nothing to learn")
    asking = _softmax_regression(decisions)
    asking["[always]"] = round(asking.get("[always]", 0.0) + _BIAS_TO_ASK / 2, 3)
    return Weights(asking, _softmax_regression(rankings))


def _softmax_regression(choices: Sequence[Choice]) -> Features:
    uses = Counter(name for options, right in choices for name in options[right] or options[-1])
    names = sorted(name for name, count in uses.items() if count >= _LEAST_USES)
    columns = {name: at for at, name in enumerate(names)}
    rows = [option for options, _ in choices for option in options]
    entries = [
        (value, at, columns[name])
        for at, row in enumerate(rows)
        for name, value in row.items()
        if name in columns
    ]
    values, *indices = np.reshape(entries, (-1, 3)).T
    table = sparse.csr_array((values, np.array(indices, int)), (len(rows), len(columns)))
    sizes = [len(options) for options, _ in choices]
    starts = np.cumsum([0, *sizes[:-1]])
    rights = starts + [right for _, right in choices]

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = table @ weights
        totals = np.logaddexp.reduceat(scores, starts)
        errors = np.exp(scores - np.repeat(totals, sizes))
        errors[rights] -= 1
        value = (totals - scores[rights]).sum() + _PENALTY * weights @ weights / 2
        return value, table.T @ errors + _PENALTY * weights

    best = optimize.minimize(loss, np.zeros(len(columns)), jac=True, method="L-BFGS-B").x
    return {
        name: round(weight, 2)
        for name, weight in zip(columns, best.tolist(), strict=True)
        if abs(weight) >= _LEAST_WEIGHT
    }
