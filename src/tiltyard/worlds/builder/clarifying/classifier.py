"""The baseline of the track `iglu-clarify`: two linear models over named features."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from gymnasium import spaces

from tiltyard.core.errors import InputError
from tiltyard.core.files import StrPath
from tiltyard.worlds.builder.clarifying.asker import missing_topics
from tiltyard.worlds.builder.engine.layout import Grid
from tiltyard.worlds.builder.follower import Predictor
from tiltyard.worlds.builder.follower.grammar import follow
from tiltyard.worlds.builder.follower.grammar.words import COLOUR_WORDS, tokens
from tiltyard.worlds.builder.follower.reading import read
from tiltyard.worlds.builder.grids import COLOURS, as_grid

WEIGHTS = Path(__file__).with_name("weights.json")

Features = dict[str, float]


class Weights(msgspec.Struct):
    """The weight of each feature in the decision to ask, and in the rank of a question."""

    asking: Features
    ranking: Features


def signs_of(instruction: str, grid: Grid) -> Features:
    """Return the signs that an instruction is unclear, such as a colour that is not there."""
    ruled, clauses = follow(instruction, grid), read(instruction)
    counts = np.bincount(grid.ravel(), minlength=len(COLOURS))
    signs = {f"no {topic}": True for topic in missing_topics(instruction)} | {
        "fails": ruled.failures > 0,
        "doubts": ruled.doubts > 0,
        "changes nothing": np.array_equal(ruled.grid, grid),
        "empty grid": not grid.any(),
        "absent colour": any(not counts[colour] for each in clauses for colour in each.others),
        "more than named": any(
            each.verb == "remove" and 0 < sum(each.numbers[:1]) < counts[list(each.others)].sum()
            for each in clauses
        ),
        "no direction": not any(each.ways or each.extremes for each in clauses),
    }
    return {name: 1.0 for name, is_so in signs.items() if is_so}


def asking_features(instruction: str, grid: Grid, predictor: Predictor) -> Features:
    """Describe an instruction."""
    words = [re.sub(r"\d+", "1", word) for word in _words(instruction)]
    words = ["COLOUR" if word in COLOUR_WORDS else word for word in words]
    general = ["COLOUR" if token in COLOUR_WORDS else token for token in tokens(instruction)]
    phrases = [*words, *map(" ".join, pairwise(words)), *map("+".join, pairwise(general))]
    signs = signs_of(instruction, grid)
    signs |= {"certainty": predictor.ranked(instruction, grid)[1], "always": 1.0}
    return dict.fromkeys(phrases, 0.4) | {f"[{name}]": 2 * value for name, value in signs.items()}


def ranking_features(instruction: str, grid: Grid, questions: Sequence[str]) -> list[Features]:
    """Describe how well each question suits an instruction."""
    said, signs = _terms(instruction), signs_of(instruction, grid)
    standing = {COLOURS[colour] for colour in np.unique(grid)}
    uses = Counter(term for question in questions for term in _terms(question))
    rarity = {term: math.log(len(questions) / count) for term, count in uses.items()}
    cues = [*signs, *(said & _CUES)]
    rows = []
    for terms in map(_terms, questions):
        colours, numbers = terms & COLOUR_WORDS, {term for term in terms if term.isdigit()}
        shared, total = (math.fsum(rarity[term] for term in each) for each in (terms & said, terms))
        denies = bool(terms & {"no", "not", "aren", "isn"})
        measures = {
            "shared": shared / 10,
            "share": shared / (total + 1),
            "length": total / 30,
            "named colours": len(colours & said),
            "other colours": len(colours - said),
            "unseen colours": len(colours - said - standing),
            "absent colours": len(colours & said - standing),
            "rightly denies": denies and bool(colours & said - standing),
            "named numbers": len(numbers & said),
            "other numbers": len(numbers - said - {"1"}),
        }
        words = sorted(term for term in terms if " " not in term and term not in COLOUR_WORDS)
        row = {f"{cue}|{word}": 0.25 for cue, word in product(cues, words)}
        row |= {f"{word in said}|{word}": 0.5 for word in words}
        rows.append(row | {f"[{name}]": 3.0 * value for name, value in measures.items()})
    return rows


_CUES = frozenset({"remove", "add", "flat", "vertical", "middle", "corner", "row", "tower", "onto"})


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    """Return a text's words, its pairs of words, and the grammar's tokens for their meanings."""
    words = _words(text)
    return frozenset([*words, *map(" ".join, pairwise(words)), *tokens(text)]) - {".", "?"}


def _score(weights: Features, features: Features) -> float:
    return math.fsum(weights.get(name, 0.0) * value for name, value in features.items())


class Classifier:
    """A policy that decides whether to ask, and ranks the questions.

    Args:
        observation_space: The observation space of the track `iglu-clarify`.
        action_space: Its action space.
        weights: A file written by `python -m tiltyard.worlds.builder.clarifying`. By default, the
            weights that come with Tiltyard.
    """

    def __init__(
        self, observation_space: spaces.Dict, action_space: Any, weights: StrPath = WEIGHTS
    ) -> None:
        if not isinstance(observation_space["instruction"], spaces.Text):
            raise InputError('the asker needs the instruction as text. Set text_form="text"')
        try:
            self._weights = msgspec.json.decode(Path(weights).read_bytes(), type=Weights)
        except (OSError, msgspec.MsgspecError) as error:
            raise InputError(
                f"cannot load the asker's weights from {weights} ({error}). To train them, run: "
                f"python -m {__package__}"
            ) from None
        self._predictor = Predictor()

    def act(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        """Return the decision or, once there are questions, their order."""
        instruction, grid = observation["instruction"], as_grid(observation["grid"])
        if not (questions := observation["questions"].splitlines()):
            features = asking_features(instruction, grid, self._predictor)
            return {"ask": int(_score(self._weights.asking, features) > 0), "ranking": []}
        rows = ranking_features(instruction, grid, questions)
        scores = np.array([_score(self._weights.ranking, row) for row in rows])
        return {"ask": 1, "ranking": np.argsort(-scores, kind="stable")}
