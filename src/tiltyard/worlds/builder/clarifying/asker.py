"""The baselines of the track `builder-clarify`."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from tiltyard.worlds.builder.actions import FIRST_QUESTION, TOPICS, command
from tiltyard.worlds.builder.follower import Follower
from tiltyard.worlds.builder.follower.grammar import parse
from tiltyard.worlds.builder.follower.grammar.shapes import total
from tiltyard.worlds.builder.follower.grammar.syntax import ADDING


def missing_topics(instruction: str) -> list[str]:
    """Return what an instruction needs and does not say.

    >>> missing_topics("Build a tower in the centre.")
    ['colour', 'count']
    """
    missing = set()
    for clause in parse(instruction):
        is_new = clause.verb in ADDING and not clause.subject
        sizes = clause.sizes.keys() - ({"tall"} if clause.shape == "wall" else set())
        has_size = (
            total(clause) or sizes or clause.sides or clause.model or clause.shape in ("", "l")
        )
        lacks = {
            "colour": (is_new or clause.verb == "paint") and not (clause.colours or clause.model),
            "count": is_new and not has_size,
            "place": is_new and not clause.sites,
        }
        missing |= {topic for topic in TOPICS if lacks[topic]}
    return [topic for topic in TOPICS if topic in missing]


class Asker:
    """Asks for what the instruction leaves out, and then builds as the follower does.

    With `always` it asks all the other questions too, and ignores their answers.
    """

    def __init__(
        self, observation_space: spaces.Dict, action_space: spaces.Space[Any], always: bool = False
    ) -> None:
        self._follower, self._always = Follower(observation_space, action_space), always
        self.reset()

    def reset(self, seed: int | None = None, seat: str | None = None) -> None:
        self._follower.reset()
        self._needed: list[str] | None = None
        self._others: list[str] = []
        self._instruction: str | None = None

    def act(self, observation: Mapping[str, Any]) -> Any:
        if self._needed is None:
            self._needed = missing_topics(observation["instruction"])
            self._others = [each for each in TOPICS if self._always and each not in self._needed]
        if not self._needed and self._instruction is None:
            self._instruction = observation["instruction"]
        if topics := self._needed or self._others:
            return command(FIRST_QUESTION + TOPICS.index(topics.pop(0)))
        return self._follower.act({**observation, "instruction": self._instruction})
