"""An observation space for text that people wrote."""

import string
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import batch_space


class AnyText(spaces.Text):
    """Text in any script. Its samples are printable ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def __repr__(self) -> str:
        return f"AnyText({self.max_length})"


@batch_space.register(AnyText)
def _batch_any_text(space: AnyText, n: int = 1) -> spaces.Space[Any]:
    # Gymnasium would make n copies of the alphabet, which takes seconds for thousands of rows.
    return spaces.Tuple((AnyText(space.max_length),) * n)
