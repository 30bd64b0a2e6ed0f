"""Fits the ranker to tasks. These give only the final grid, and not what each clause meant."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiltyard.worlds.builder.follower.candidates import Scene, candidates, colour_of
from tiltyard.worlds.builder.follower.cells import PADDED, Cells, as_bits, cells_of
from tiltyard.worlds.builder.follower.features import Table, describe
from tiltyard.worlds.builder.follower.ranker import Ranker, phrases
from tiltyard.worlds.builder.follower.reading import Clause, read
from tiltyard.worlds.builder.task import Task

_UNITS, _EPOCHS, _BATCH = 64, 8, 16
_RATES, _DECAY, _PHRASE_DROPOUT = (0.01, 0.001), 0.002, 0.15
_LEAST_USES = 5
_SHARPNESS = 10
_MERIT_OF_NOTHING = 0.2


class Example(NamedTuple):
    """A clause, with the features of its candidates and the merit of each, from 0 to 1."""

    clause: Clause
    features: NDArray[np.float16]
    merits: Table


def examples_of(task: Task) -> Iterator[Example]:
    """Yield each clause, in the scene that the best candidates of those before it have left."""
    scene = Scene(task.start)
    for clause in read(task.instruction):
        colour, found = colour_of(clause, scene), candidates(clause, scene)
        wrong = scene.grid != task.target
        wanted = cells_of(wrong & (task.target == colour if colour else scene.grid > 0))
        merits = _merits([one.cells for one in found], wanted)
        features = describe(clause, scene, found)
        yield Example(clause, features.astype(np.float16), merits)
        scene = scene.after(found[merits.argmax()].cells, colour)


def _merits(sets: Sequence[Cells], wanted: Cells) -> Table:
    """Return the mean of F1 in place, and of F1 by layer alone, which stands in for any shift."""
    layers = as_bits([wanted, *sets]).reshape(len(sets) + 1, PADDED[0], -1).sum(axis=2)
    by_layer = np.minimum(layers[0], layers[1:]).sum(axis=1)
    in_place = np.array([(cells & wanted).bit_count() for cells in sets])
    merits = (in_place + by_layer) / (layers[0].sum() + layers[1:].sum(axis=1)).clip(1)
    merits[0] = _MERIT_OF_NOTHING if wanted else 1
    return np.asarray(merits, np.float32)


def fit(examples: Sequence[Example], seed: int = 0) -> Ranker:
    """Return a ranker that puts its probability on the candidates of most merit."""
    generator = np.random.default_rng(seed)
    uses = Counter(phrase for example in examples for phrase in phrases(example.clause))
    vocabulary = sorted(phrase for phrase, count in uses.items() if count >= _LEAST_USES)
    ranker = Ranker(
        vocabulary,
        0.2 * generator.standard_normal((examples[0].features.shape[1], _UNITS), np.float32),
        0.02 * generator.standard_normal((len(vocabulary), 2, _UNITS), np.float32),
    )
    order = np.concatenate([generator.permutation(len(examples)) for _ in range(_EPOCHS)])
    batches = np.array_split(order, max(len(order) // _BATCH, 1))
    squares = np.zeros(2)
    for step, batch in enumerate(batches):
        gradients = _gradients(ranker, (examples[index] for index in batch), generator)
        # RMSProp with one scale for each array, so that rare phrases move little.
        squares += ([np.mean(each**2) for each in gradients] - squares) / min(step + 1, 100)
        left = 1 - step / len(batches)
        for weights, gradient, rate in zip(
            (ranker.inputs, ranker.embeddings),
            gradients,
            _RATES / np.sqrt(squares + 1e-18),
            strict=True,
        ):
            weights -= left * (float(rate) * gradient + _DECAY * weights)
    return ranker


def _gradients(
    ranker: Ranker, examples: Iterable[Example], generator: np.random.Generator
) -> tuple[Table, Table]:
    """Differentiate -log of the sum of the probabilities, each weighed by its merit."""
    of_inputs, of_embeddings = np.zeros_like(ranker.inputs), np.zeros_like(ranker.embeddings)
    for clause, halves, merits in examples:
        rows = [row for row in ranker.rows(clause) if generator.random() > _PHRASE_DROPOUT]
        features = halves.astype(np.float32)
        probabilities, units, weights = ranker.forward(rows, features)
        desired = probabilities * np.exp(_SHARPNESS * (merits - merits.max()))
        of_scores = probabilities - desired / desired.sum()
        of_units = (units > 0) * of_scores[:, None] * weights
        of_inputs += features.T @ of_units
        of_embeddings[rows] += of_units.sum(axis=0), of_scores @ units
    return of_inputs, of_embeddings
