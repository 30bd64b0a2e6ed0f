"""The network that scores moves. The same code runs on NumPy's arrays and on PyTorch's tensors."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Self
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from tiltyard.core.errors import InputError

UNITS = 64


def shapes(phrases: int, progress: int, choice: int, cell: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each weight, given the sizes of the inputs."""
    square = ("to_choice", "choice_out", "to_first", "gate", "second", "to_second", "cell_out")
    inputs = {"phrases": phrases, "progress": progress, "choice": choice, "first": cell}
    return {name: (inputs.get(name, UNITS), UNITS) for name in (*inputs, *square)}


class Network:
    """The words and the progress of a turn make a context, which steers two small networks.

    Inputs may have a leading axis for a batch.
    """

    def __init__(self, vocabulary: Sequence[str], weights: Mapping[str, Any]) -> None:
        self.vocabulary, self.weights = vocabulary, weights
        self._rows = {phrase: row for row, phrase in enumerate(vocabulary)}

    @classmethod
    def load(cls, path: Path) -> Self:
        """Undo `save`."""
        try:
            with path.open("rb") as file, NpzFile(file) as saved:
                weights = {name: saved[name].astype(np.float32) for name in shapes(0, 0, 0, 0)}
                return cls(saved["vocabulary"].tolist(), weights)
        except (OSError, KeyError, ValueError, BadZipFile, zlib.error) as error:
            raise InputError(
                f"cannot load the listener's weights from {path} ({error}). To train them, run: "
                f"python -m {__package__}"
            ) from None

    def save(self, file: BinaryIO) -> None:
        """Write the weights, in half precision."""
        halves: Any = {name: np.asarray(each, np.float16) for name, each in self.weights.items()}
        np.savez_compressed(file, vocabulary=self.vocabulary, **halves)

    def rows(self, phrases: Iterable[str]) -> list[int]:
        """Return where the embeddings of the known phrases are."""
        return [self._rows[phrase] for phrase in phrases if phrase in self._rows]

    def context(self, text: Any, progress: Any) -> Any:
        """Join the sum of a turn's embeddings to its progress. The result has one row."""
        return _relu(text + progress @ self.weights["progress"])[..., None, :]

    def choice_scores(self, context: Any, choices: Any) -> Any:
        """Return the logit of each choice."""
        weights = self.weights
        units = _relu(choices @ weights["choice"] + context @ weights["to_choice"])
        return (units * (context @ weights["choice_out"])).sum(-1)

    def cell_scores(self, context: Any, cells: Any) -> Any:
        """Return the logit of each cell."""
        weights = self.weights
        units = _relu(cells @ weights["first"] + context @ weights["to_first"])
        units = units * (1 + context @ weights["gate"])
        units = _relu(units @ weights["second"] + context @ weights["to_second"])
        return (units @ (context @ weights["cell_out"]).swapaxes(-1, -2))[..., 0]


def _relu(values: Any) -> Any:
    return values.relu() if hasattr(values, "relu") else values.clip(min=0)
