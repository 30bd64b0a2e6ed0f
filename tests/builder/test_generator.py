"""A reader that knows only the words of a dialog must arrive at the task's target."""

import re

import numpy as np
import pytest

from tiltyard import InputError
from tiltyard.worlds import builder

WAYS = {"north": (0, 0, -1), "east": (1, 0, 0), "south": (0, 0, 1), "west": (-1, 0, 0)}
WAYS = {name: np.array(step) for name, step in WAYS.items()}
UP, CENTRE = np.array((0, 1, 0)), np.array((0, -1, 0))
NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
COLOUR, WAY, NUMBER = (f"({'|'.join(words)})" for words in (builder.COLOURS[1:], WAYS, NUMBERS))


def extreme(cells, direction):
    return [cell for cell in cells if cell @ direction == max(each @ direction for each in cells)]


def block_named(phrase, blocks):
    colour = re.search(COLOUR, phrase)[1]
    cells = [np.array(cell) for cell, each in blocks.items() if each == colour]
    if re.search("lowest|bottom", phrase):
        cells = extreme(cells, -UP)
    if "top" in phrase:
        cells = extreme(cells, UP)
    for way in reversed(re.findall(f"{WAY}ernmost", phrase)):
        cells = extreme(cells, WAYS[way])
    assert len(cells) == 1, f"ambiguous: {phrase}"
    return cells[0]


def place(sentence, blocks):
    if found := re.search(rf"on top of .*?{COLOUR} \w+", sentence):
        return block_named(found[0], blocks) + UP
    if found := re.search(
        f"{NUMBER} cells? {WAY} and {NUMBER} cells? {WAY} of the centre", sentence
    ):
        return CENTRE + NUMBERS[found[1]] * WAYS[found[2]] + NUMBERS[found[3]] * WAYS[found[4]]
    if found := re.search(f"(?:directly|{NUMBER} cells) {WAY} of (.*?{COLOUR})", sentence):
        return block_named(found[3], blocks) + NUMBERS[found[1] or "one"] * WAYS[found[2]]
    if found := re.search(f"{WAY}-{WAY} corner|{WAY} edge", sentence):
        return CENTRE + 5 * sum(WAYS[way] for way in found.groups() if way)
    assert "at the centre" in sentence
    return CENTRE


def offsets(sentence):
    def patch(first, length, second=UP, width="one"):
        return [
            i * first + j * second for i in range(NUMBERS[length]) for j in range(NUMBERS[width])
        ]

    if found := re.search(f"a tower of {NUMBER}", sentence):
        return patch(UP, found[1])
    if found := re.search(f"a row of {NUMBER}.* runs {WAY}", sentence):
        return patch(WAYS[found[2]], found[1])
    if found := re.search(f"{NUMBER} long and {NUMBER} high.* runs {WAY}", sentence):
        return patch(WAYS[found[3]], found[1], UP, found[2])
    if found := re.search(f"{NUMBER} by {NUMBER}.* runs {WAY} and {WAY}", sentence):
        return patch(WAYS[found[3]], found[1], WAYS[found[4]], found[2])
    if found := re.search(f"{NUMBER} going {WAY}, then {NUMBER} more going {WAY}", sentence):
        leg, turn = patch(WAYS[found[2]], found[1]), WAYS[found[4]]
        return leg + [leg[-1] + turn + step for step in patch(turn, found[3])]
    return [0 * UP]


def follow(sentence, blocks):
    colour = re.search(COLOUR, sentence)[1]
    own = sorted((cell for cell in blocks if blocks[cell] == colour), key=lambda cell: -cell[1])
    if found := re.search(f"Rebuild .* in {COLOUR}", sentence):
        return blocks | dict.fromkeys(own, found[1])
    if re.search("Remove|Destroy|Break", sentence):
        top = re.search(f"the top (?:{NUMBER} )?block", sentence)
        gone = own[: NUMBERS[top[1] or "one"]] if top else own
        return {cell: each for cell, each in blocks.items() if cell not in gone}
    first = place(sentence, blocks)
    return blocks | {tuple((first + offset).tolist()): colour for offset in offsets(sentence)}


def test_instructions_are_true():
    tasks = builder.generate_tasks(1500, max_turns=7)
    for task in tasks:
        *context, last = task.dialog.split("\n")
        assert last == task.instruction
        blocks = {}
        for sentence in context:
            blocks = follow(sentence, blocks)
        for grid, expected in ((task.start, blocks), (task.target, follow(last, blocks))):
            read = builder.to_grid((*cell, colour) for cell, colour in expected.items())
            assert np.array_equal(grid, read), task.dialog
    text = "\n".join(task.instruction for task in tasks)
    for words in ("tower", "row", "wall", "square", "flat L", "on top", "Remove", "Rebuild"):
        assert words in text


def test_a_seed_fixes_the_tasks():
    assert builder.generate_tasks(5, seed=1) == builder.generate_tasks(5, seed=1)
    assert builder.generate_tasks(5, seed=1) != builder.generate_tasks(5, seed=2)


def test_the_size_of_tasks_can_be_limited():
    tasks = builder.generate_tasks(200, max_blocks=3, max_turns=1)
    assert {task.weight for task in tasks} == {1, 2, 3}
    assert not any(task.start.any() for task in tasks)


def test_a_dialog_beyond_the_limit_is_refused():
    with pytest.raises(InputError, match=r"dialog has .* characters"):
        builder.generate_tasks(20, max_turns=2000)


def test_long_conversations_do_not_run_out_of_moves():
    assert all(task.weight == 1 for task in builder.generate_tasks(20, max_blocks=1, max_turns=40))
