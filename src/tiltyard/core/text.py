"""Text in observations, and its numeric forms for libraries that cannot take text."""

import multiprocessing
import re
import string
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.vector import utils
from numpy.typing import NDArray

TextForm = Literal["text", "tokens", "counts"]

NUM_TOKENS, VOCABULARY_SIZE = 128, 16384
NUM_COUNTS, MAX_COUNT = 512, 4


class AnyText(spaces.Text):
    """Text in any script. Its samples are printable ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def __repr__(self) -> str:
        return f"AnyText({self.max_length})"


def text_space(form: TextForm, max_length: int) -> spaces.Space[Any]:
    """Return the space of a text in one of its forms."""
    if form == "tokens":
        return spaces.Box(0, VOCABULARY_SIZE - 1, (NUM_TOKENS,), np.int32)
    return spaces.Box(0, MAX_COUNT, (NUM_COUNTS,)) if form == "counts" else AnyText(max_length)


@lru_cache(maxsize=16384)
def as_numbers(text: str, form: TextForm) -> NDArray[Any]:
    """Return a read-only array of a text's words, hashed so that no vocabulary is needed.

    `tokens` has the ids of the last 128 words, then zeros. `counts` says how often a word fell in
    each of 512 bins, up to 4.

    >>> as_numbers("Red, red and blue.", "tokens")[:5]
    array([ 2341,  2341, 15172,   922,     0], dtype=int32)
    """
    hashes = np.array(
        [zlib.crc32(word.encode()) for word in re.findall(r"\w+", text.lower())], np.int64
    )
    numbers: NDArray[Any]
    if form == "tokens":
        numbers = np.zeros(NUM_TOKENS, np.int32)
        numbers[: len(hashes)] = 1 + hashes[-NUM_TOKENS:] % (VOCABULARY_SIZE - 1)
    else:
        counts = np.bincount(hashes % NUM_COUNTS, minlength=NUM_COUNTS)
        numbers = np.minimum(counts, MAX_COUNT).astype(np.float32)
    numbers.flags.writeable = False
    return numbers


class TextBatch:
    """One text for each row of a batch, in the form in which it is observed."""

    def __init__(self, form: TextForm, size: int) -> None:
        self._rows: Any = [""] * size if form == "text" else _NumberRows(form, size)
        self._frozen: tuple[str, ...] | None = None

    def edit(self) -> Any:
        """Return the rows, so that `rows[index] = text` can set some before the next `observe`."""
        self._frozen = None
        return self._rows

    def observe(self) -> Any:
        """Return all rows: a tuple of texts, or a new array."""
        if self._frozen is None:
            if isinstance(self._rows, _NumberRows):
                return self._rows.numbers.copy()
            self._frozen = tuple(self._rows)
        return self._frozen


class _NumberRows:
    def __init__(self, form: TextForm, size: int) -> None:
        self._form = form
        self.numbers = np.tile(as_numbers("", form), (size, 1))

    def __setitem__(self, row: int, text: str) -> None:
        self.numbers[row] = as_numbers(text, self._form)


@utils.batch_space.register(AnyText)
def _batch_space(space: AnyText, n: int = 1) -> spaces.Space[Any]:
    # Gymnasium would make n copies of the alphabet, which takes seconds for thousands of rows.
    return spaces.Tuple((AnyText(space.max_length),) * n)


# An AsyncVectorEnv reads shared memory once and deep-copies what it got at each step, so
# Gymnasium's own `Text` never changes there.
class _SharedTexts(Sequence[str]):
    def __init__(self, buffers: list[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, row: Any) -> Any:
        buffer = memoryview(self._buffers[row]).cast("B")
        return str(buffer[4 : 4 + int.from_bytes(buffer[:4], "little")], "utf-8")

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(AnyText)
def _create_shared(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return [ctx.RawArray("B", 4 + 4 * space.max_length) for _ in range(n)]


@utils.read_from_shared_memory.register(AnyText)
def _read_shared(space: AnyText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@utils.write_to_shared_memory.register(AnyText)
def _write_shared(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    data = value.encode()
    memoryview(shared_memory[index]).cast("B")[: 4 + len(data)] = (
        len(data).to_bytes(4, "little") + data
    )
