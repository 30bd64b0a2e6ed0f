"""Predicts a turn's edits by sampling many sequences, and keeping the edits common to several."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.worlds.builder.follower import Follower
from tiltyard.worlds.builder.grids import Block, as_grid
from tiltyard.worlds.builder.listener.features import REMOVE, STOP, Describer, Table, cell_at
from tiltyard.worlds.builder.listener.network import Network
from tiltyard.worlds.builder.listener.turn import Edit, Turn, as_block

WEIGHTS = Path(__file__).with_name("weights.npz")
MAX_EDITS = 12

_SAMPLES = 24
_TEMPERATURE = 0.8
# An edit raises the expected F1 if its probability is above about half of that F1.
_LEAST_SHARE = 0.2


class Listener:
    """Predicts edits from the dialog, the grid, the builder's pose and its last edits.

    It can be the `predict` of a `Follower`, on a track with block actions.

    Args:
        weights: A file written by `python -m tiltyard.worlds.builder.listener`. By default, the
            weights that come with Tiltyard.
    """

    def __init__(self, weights: StrPath | None = None) -> None:
        self._network = Network.load(Path(weights or WEIGHTS))

    def __call__(self, observation: Mapping[str, Any]) -> list[Block]:
        """Return the edits. They depend on the observation alone."""
        if {"grid", "last_edits"} - observation.keys() or not isinstance(
            observation["dialog"], str
        ):
            raise InputError(
                "the Listener needs the grid, the last edits and the dialog as text. Use the track "
                'builder-blocks, with text_form="text"'
            )
        turn = Turn.of(
            observation["dialog"],
            observation["instruction"],
            as_grid(observation["grid"]),
            np.asarray(observation["agentPos"]).tolist(),
            [edit for edit in np.asarray(observation["last_edits"]).tolist()[::-1] if edit[3] >= 0],
        )
        votes = self._votes(turn)
        agreed = [edit for edit, count in votes.items() if count >= _LEAST_SHARE * _SAMPLES]
        # Of several edits to one cell, the commonest block wins.
        by_cell = dict(sorted(agreed, key=lambda edit: (edit[1] != REMOVE, votes[edit])))
        return [as_block(edit, turn.quarters) for edit in by_cell.items()]

    def _votes(self, turn: Turn) -> Counter[Edit]:
        """Count the edits of the samples. Samples that are equal so far are extended together."""
        network, describer, rng = self._network, Describer(turn), np.random.default_rng(0)
        text = network.weights["phrases"][network.rows(turn.phrases)].sum(axis=0)
        votes: Counter[Edit] = Counter()
        groups: list[tuple[list[Edit], int]] = [([], _SAMPLES)]
        while groups:
            made, size = groups.pop()
            context = network.context(text, describer.progress(made))
            scores = network.choice_scores(context, describer.choices(made))
            for choice, chosen in _share(size, scores[: STOP + bool(made)], rng):
                if choice == STOP:
                    continue
                cells, features = describer.cells(made, choice)
                for at, count in _share(chosen, network.cell_scores(context, features), rng):
                    edit = cell_at(cells[at]), choice
                    votes[edit] += count
                    groups += [([*made, edit], count)] * (len(made) + 1 < MAX_EDITS)
        return votes


def _share(count: int, scores: Table, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Divide `count` samples among options, by systematic sampling, which has low variance."""
    if not len(scores):
        return []
    odds = np.exp((scores - scores.max()).astype(float) / _TEMPERATURE).cumsum()
    drawn = np.searchsorted(odds, (np.arange(count) + rng.random()) / count * odds[-1])
    return list(Counter(drawn.tolist()).items())


def listener(observation_space: spaces.Dict, action_space: spaces.Space[Any]) -> Follower:
    """Return the baseline."""
    return Follower(observation_space, action_space, predict=Listener())
