"""Reads tokens from left to right."""

from tiltyard.worlds.builder.follower.grammar.words import (
    PLURAL,
    words,
)

_UNITS = words("cell block layer row square cube")


class Cursor:
    """A position among tokens. A method that finds nothing leaves it where it was."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens, self.at = tokens, 0

    @property
    def is_done(self) -> bool:
        """Whether all has been read."""
        return self.at >= len(self._tokens)

    def peek(self, ahead: int = 0) -> str:
        """Return a token without reading it. A full stop lies beyond each end."""
        at = self.at + ahead
        return self._tokens[at] if 0 <= at < len(self._tokens) else "."

    def take(self, *options: str) -> str:
        """Read and return the next token if it is one of these, and else return nothing."""
        if self.is_done or (token := self.peek()) not in options:
            return ""
        self.at += 1
        return token

    def take_all(self, *sequence: str) -> bool:
        """Read these tokens, if they come next."""
        found = self._tokens[self.at : self.at + len(sequence)] == list(sequence)
        self.at += found * len(sequence)
        return found

    def number(self) -> int:
        """Read a number, or return 0."""
        return int(self.take(self.peek())) if self.peek().isdigit() else 0

    def amount(self) -> int:
        """Read a number with its unit, as in "two more cells", or return 0."""
        if self.peek() == "a" and self.peek(1) in ("cell", "block", "layer"):
            number = int(bool(self.take("a")))
        elif not (number := self.number()):
            return 0
        self.take("more")
        self.take(*_UNITS)
        self.take(PLURAL)
        self.take("more")
        return number

    def _conjunction(self) -> bool:
        return bool(self.take(",") + self.take("and"))

    def _ahead(self) -> list[str]:
        """Return the rest of the sentence."""
        rest = [*self._tokens[self.at :], "."]
        return rest[: rest.index(".")]
