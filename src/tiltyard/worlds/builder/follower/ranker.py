"""A network of one hidden layer that scores a clause's candidates."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, Self
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from tiltyard.core.errors import InputError
from tiltyard.worlds.builder.follower.features import Table
from tiltyard.worlds.builder.follower.reading import Clause


def phrases(clause: Clause) -> list[str]:
    """Return a clause's words and pairs of words, each once."""
    return sorted({*clause.words, *map(" ".join, pairwise(clause.words)), clause.verb.upper()})


@dataclass(frozen=True)
class Ranker:
    """The words of a clause set the bias of each hidden unit, and its weight in the score.

    Attributes:
        vocabulary: The phrases that it knows.
        inputs: From a candidate's features to the hidden units.
        embeddings: For each phrase, of the shape (2, units): its share of the biases and weights.
    """

    vocabulary: Sequence[str]
    inputs: Table
    embeddings: Table

    @classmethod
    def load(cls, path: Path) -> Self:
        """Undo `save`."""
        try:
            with path.open("rb") as file, NpzFile(file) as saved:
                weights = (saved[name].astype(np.float32) for name in ("inputs", "embeddings"))
                return cls(saved["vocabulary"].tolist(), *weights)
        except (OSError, KeyError, ValueError, BadZipFile, zlib.error) as error:
            raise InputError(
                f"cannot load the ranker's weights from {path} ({error}). To train them, run: "
                "python -m tiltyard.worlds.builder.follower"
            ) from None

    def save(self, file: BinaryIO) -> None:
        """Write the weights, in half precision."""
        inputs, embeddings = self.inputs.astype(np.float16), self.embeddings.astype(np.float16)
        np.savez_compressed(file, vocabulary=self.vocabulary, inputs=inputs, embeddings=embeddings)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {phrase: row for row, phrase in enumerate(self.vocabulary)}

    def rows(self, clause: Clause) -> list[int]:
        """Return where the embeddings of a clause's phrases are."""
        return [self._rows[phrase] for phrase in phrases(clause) if phrase in self._rows]

    def knows(self, clause: Clause) -> bool:
        """Return whether every word of a clause is in the vocabulary."""
        return all(word in self._rows for word in clause.words)

    def forward(self, rows: list[int], features: Table) -> tuple[Table, Table, Table]:
        """Return the candidates' probabilities and, for training, the units and their weights."""
        biases, weights = self.embeddings[rows].sum(axis=0)
        units = np.maximum(features @ self.inputs + biases, 0)
        scores = units @ weights
        odds = np.exp(np.maximum(scores - scores.max(), -30))
        return odds / odds.sum(), units, weights
