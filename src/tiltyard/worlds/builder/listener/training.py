"""Fits the listener to the edits that human builders made. It needs PyTorch."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy, embedding_bag

from tiltyard.worlds.builder.grids import edits_between, grid_index
from tiltyard.worlds.builder.listener.agent import MAX_EDITS
from tiltyard.worlds.builder.listener.features import REMOVE, STOP, Describer, Table, index_of
from tiltyard.worlds.builder.listener.network import UNITS, Network, shapes
from tiltyard.worlds.builder.listener.turn import Edit, Turn, as_edit, mirrored
from tiltyard.worlds.builder.task import Task

_LEAST_USES, _PHRASE_DROPOUT, _CONTEXT_DROPOUT = 8, 0.3, 0.1
_BATCH, _BATCHES_SORTED = 32, 16
_RATE, _DECAY = 4e-3, 0.1
_SPAWN = (0, 0, 0, 0, 0)

Example = tuple[Turn, list[Edit]]


class _Move(NamedTuple):
    """One move to learn. `right` marks the cells in which its choice was made, then or later."""

    phrases: list[str]
    progress: Table
    choices: Table
    choice: int
    cells: Table
    right: NDArray[np.bool_]


def example_of(task: Task) -> Example:
    """Return a task's turn and its edits, in which a recolouring is two."""
    pose = task.builder_pose or _SPAWN
    turn = Turn.of(task.dialog, task.instruction, task.start, pose, task.last_edits)
    changes = edits_between(task.start, task.target)
    edits = [(*each[:3], REMOVE) for each in changes if task.start[grid_index(each[:3])]]
    edits += [each for each in changes if each.colour]
    return turn, [as_edit(edit, turn.quarters) for edit in edits]


def _moves(example: Example, rng: np.random.Generator) -> Iterator[_Move]:
    """Yield a turn's moves in a likely order, in which each edit is near the one before."""
    turn, left = example
    turn, left = (
        (turn.mirrored(), [*map(mirrored, left)]) if rng.random() < 0.5 else (turn, [*left])
    )
    describer, made = Describer(turn), list[Edit]()
    while len(made) < MAX_EDITS:
        trail = [*turn.last_edits, *made]
        last = trail[-1][0] if trail else turn.eye
        costs = [
            np.abs(np.subtract(cell, last)).sum() + cell[0] / 2 + rng.random() - 99 * (not colour)
            for cell, colour in left
        ]
        choice = left[int(np.argmin(costs))][1] if left else STOP
        known = turn.phrases, describer.progress(made), describer.choices(made), choice
        if choice == STOP:
            yield _Move(*known, np.empty((0, 0), np.float32), np.empty(0, bool))
            return
        cells, features = describer.cells(made, choice)
        right = np.isin(cells, [index_of(cell) for cell, colour in left if colour == choice])
        yield _Move(*known, features[: len(cells) * right.any()], right[: len(cells) * right.any()])
        made.append(left.pop(int(np.argmin(costs))))


def _batches(examples: Sequence[Example], rng: np.random.Generator) -> Iterator[list[_Move]]:
    """Yield an epoch's moves. Those with about as many cells go together, to save padding."""
    order = rng.permutation(len(examples))
    moves = (move for at in order for move in _moves(examples[at], rng))
    while some := list(islice(moves, _BATCH * _BATCHES_SORTED)):
        placing = sorted((move for move in some if len(move.right)), key=lambda m: len(m.right))
        stopping = [move for move in some if not len(move.right)]
        count = -(-len(some) // _BATCH)
        size = -(-len(placing) // count)
        for at in rng.permutation(count):
            if batch := placing[at * size : (at + 1) * size] + stopping[at::count]:
                yield batch


def _loss(network: Network, batch: list[_Move], rng: np.random.Generator) -> Any:
    bags = [
        [row for row in network.rows(move.phrases) if rng.random() > _PHRASE_DROPOUT]
        for move in batch
    ]
    rows = torch.tensor([row for bag in bags for row in bag], dtype=torch.long)
    starts = torch.tensor(np.cumsum([0, *map(len, bags[:-1])]))
    text = embedding_bag(rows, network.weights["phrases"], starts, mode="sum")
    progress, choices, chosen = (
        torch.tensor(np.array([getattr(move, name) for move in batch]))
        for name in ("progress", "choices", "choice")
    )
    context = network.context(text / (1 - _PHRASE_DROPOUT), progress)
    context = torch.dropout(context, _CONTEXT_DROPOUT, train=True)
    loss = cross_entropy(network.choice_scores(context, choices), chosen, reduction="sum")
    if placing := [move for move in batch if len(move.right)]:
        cells, right, real = (
            torch.nn.utils.rnn.pad_sequence([torch.from_numpy(each) for each in column], True)
            for column in zip(*((m.cells, m.right, m.right | True) for m in placing), strict=True)
        )
        scores = network.cell_scores(context[: len(placing)], cells)
        total, good = (scores.masked_fill(~mask, -1e4).logsumexp(-1) for mask in (real, right))
        loss = loss + (total - good).sum()
    return loss / len(batch)


def fit(
    examples: Sequence[Example], epochs: int, report: Callable[[int, float], None], seed: int = 0
) -> Network:
    """Return a network that imitates the examples. `report` gets each epoch's mean loss."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    uses = Counter(
        phrase for turn, _ in examples for phrase in {*turn.phrases, *turn.mirrored().phrases}
    )
    vocabulary = sorted(phrase for phrase, count in uses.items() if count >= _LEAST_USES)
    describer = Describer(examples[0][0])
    inputs = describer.progress([]), describer.choices([]), describer.cells([], 1)[1]
    weights = {
        name: (torch.randn(shape) * (0.01 if name == "phrases" else UNITS**-0.5)).requires_grad_()
        for name, shape in shapes(len(vocabulary), *(each.shape[-1] for each in inputs)).items()
    }
    network = Network(vocabulary, weights)
    optimizer = torch.optim.AdamW(weights.values(), _RATE, weight_decay=_DECAY, fused=True)
    for epoch in range(epochs):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - epoch / epochs)
        losses = []
        for batch in _batches(examples, rng):
            optimizer.zero_grad()
            (loss := _loss(network, batch, rng)).backward()
            optimizer.step()
            losses.append(loss.item())
        report(epoch + 1, float(np.mean(losses)))
    return Network(vocabulary, {name: each.detach().numpy() for name, each in weights.items()})
