"""Instructions that leave something out, and the Architect's answers to questions."""

import random
import re

import numpy as np

from tiltyard.worlds.builder.actions import TOPICS
from tiltyard.worlds.builder.generation.phrases import ID_PREFIX
from tiltyard.worlds.builder.generator import TaskGenerator
from tiltyard.worlds.builder.grids import COLOURS, Block, edits_between, grid_index
from tiltyard.worlds.builder.task import Task

QUESTIONS = dict(zip(TOPICS, ("Which colour?", "How many blocks?", "Where?"), strict=True))

_COLOUR = f"(?:{'|'.join(COLOURS[1:])})"
# For each topic, how to take it out of the generator's sentences. The first that matches is used.
_OMISSIONS = {
    "colour": [(rf"(?<!the ){_COLOUR} (?=block)", ""), (rf"in {_COLOUR}", "in another colour")],
    "count": [(r"(?<=tower of )\w+ |(?<=row of )\w+ |\w+ long and |, \w+ by \w+,", "")],
    "place": [(r"starts .* and (?=runs)| that starts .*(?=:)", ""), (r"(?<=block)(s?) .*", r"\1.")],
}
_SHARE_OMITTED = 0.3
_WAYS = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}


def vague_task(seed: int, task_id: str) -> Task:
    """Return a generated task, whose last utterance may lack its colour, its count or its place."""
    task, rng = TaskGenerator().task(seed, task_id), random.Random(f"vague {seed}")
    said, missing = task.instruction, list[str]()
    adds = bool((task.target != task.start)[task.target > 0].any())
    for topic, omissions in _OMISSIONS.items():
        is_possible = adds and (topic == "colour" or "Rebuild" not in said)
        if rng.random() < _SHARE_OMITTED and is_possible:
            shorter = (re.sub(*omission, said, count=1) for omission in omissions)
            if found := next((each for each in shorter if each != said), None):
                said, missing = found, [*missing, topic]
    dialog = task.dialog.removesuffix(task.instruction) + said
    vague = Task(id=task_id, dialog=dialog, instruction=said, start=task.start, target=task.target)
    if not missing:
        return vague
    asked = TOPICS.index(missing[0])
    return vague.with_context(question_choices=QUESTIONS.values(), question_asked=asked)


def draw_vague_task(generator: np.random.Generator) -> Task:
    """Draw a vague task from a random generator, as a `TaskGenerator` draws an ordinary one."""
    seed = int(generator.integers(2**63))
    return vague_task(seed, f"{ID_PREFIX}{seed:016x}")


def answer(task: Task, topic: str) -> str:
    """Return what the Architect says on a topic. It follows from any task's start and target."""
    edits = edits_between(task.start, task.target)
    if not edits:
        return "There is nothing to do."
    added = [edit for edit in edits if edit.colour]
    if topic == "place":
        return f"Start at {_first(added or edits, task.instruction)[:3]}."
    if topic == "count":
        count = len(added or edits)
        return f"{'Use' if added else 'It is'} {count} block{'s' * (count > 1)}."
    colours = [edit.colour for edit in added] or [task.start[grid_index(e[:3])] for e in edits]
    names = " and ".join(COLOURS[colour] for colour in sorted(set(colours)))
    return f"{'Use' if added else 'It is'} {names}."


def _first(edits: list[Block], instruction: str) -> Block:
    """Return the lowest edit from which the shape runs as instructed, by default south-east."""
    said = re.search(r"\b(?:runs|running|going)\b.*", instruction.lower())
    named = re.findall("|".join(_WAYS), said[0]) if said else []
    ways = [_WAYS[way] for way in (*named, "south", "east")]
    return min(edits, key=lambda edit: (edit.y, *(x * edit.x + z * edit.z for x, z in ways)))
