"""Actions of a `Box`, or of a `Dict` of them, stacked along a new first axis."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tiltyard.core.errors import ActionError
from tiltyard.judge.episode.log import MAX_STEPS_PER_RECORD


def stack(actions: Sequence[Any]) -> Any:
    """Return the block of some checked actions."""
    if isinstance(actions[0], dict):
        return {key: np.stack([action[key] for action in actions]) for key in actions[0]}
    return np.stack(actions)


def length(block: Any) -> int:
    """Return the number of actions in an untrusted block, or raise `ActionError`."""
    arrays = _arrays(block)
    sizes = {len(each) if isinstance(each, np.ndarray) and each.ndim else 0 for each in arrays}
    if len(sizes) != 1 or not 0 < (size := sizes.pop()) <= MAX_STEPS_PER_RECORD:
        raise ActionError(f"a block must be arrays of 1 to {MAX_STEPS_PER_RECORD} actions each")
    return size


def size_in_bytes(block: Any) -> int:
    """Return the size of the arrays of a checked action or block."""
    return sum(array.nbytes for array in _arrays(block))


def part(block: Any, index: int | slice) -> Any:
    """Return one action, or a shorter block."""
    if isinstance(block, dict):
        return {key: array[index] for key, array in block.items()}
    return block[index]


def rows(block: Any) -> Iterator[Any]:
    """Yield each action."""
    return (part(block, index) for index in range(length(block)))


def _arrays(block: Any) -> list[Any]:
    return list(block.values()) if isinstance(block, dict) else [block]
