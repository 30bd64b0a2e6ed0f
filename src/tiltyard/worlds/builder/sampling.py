"""Where an environment gets the task of its next episode."""

import os
from collections.abc import Callable, Iterable

import numpy as np

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import StrPath
from tiltyard.worlds.builder.datasets import load_tasks
from tiltyard.worlds.builder.generator import TaskGenerator, TasksAhead
from tiltyard.worlds.builder.task import MAX_TASKS, Task

TaskMaker = Callable[[np.random.Generator], Task]
Tasks = Task | Iterable[Task] | StrPath | TaskMaker | None


class TaskSampler:
    """Draws uniformly from given tasks, or asks a generator."""

    def __init__(self, tasks: Tasks) -> None:
        self._make: TaskMaker | None = None
        self._tasks: list[Task] = []
        if tasks is None or callable(tasks):
            self._make = tasks or TaskGenerator()
        elif isinstance(tasks, str | os.PathLike):
            self._tasks = load_tasks(tasks)
        else:
            self._tasks = _listed(tasks)
        self._by_id = {task.id: task for task in self._tasks}

    def draw(self, generator: np.random.Generator) -> Task:
        """Return a random task."""
        if self._make is None:
            return self._tasks[int(generator.random() * len(self._tasks))]
        return _checked(self._make(generator))

    def ahead(self, size: int) -> TasksAhead | None:
        """Return a faster way to `draw` for a batch, if the built-in generator makes the tasks."""
        return TasksAhead(self._make, size) if type(self._make) is TaskGenerator else None

    def find(self, wanted: object) -> Task:
        """Return a task, given itself, its id or its position."""
        if isinstance(wanted, str):
            if wanted not in self._by_id:
                raise InputError(unknown("task", wanted, self._by_id))
            return self._by_id[wanted]
        if isinstance(wanted, int | np.integer):
            if not 0 <= wanted < len(self._tasks):
                raise InputError(f"there is no task {wanted} in a list of {len(self._tasks)}")
            return self._tasks[wanted]
        return _checked(wanted)


def _listed(tasks: object) -> list[Task]:
    listed: list[Task] = []
    for task in tasks if isinstance(tasks, Iterable) else [tasks]:
        listed.append(_checked(task))
        if len(listed) > MAX_TASKS:
            raise InputError(
                f"tasks has over {MAX_TASKS:,} items. For endless ones, give a function"
            )
    if not listed:
        raise InputError("tasks is empty. Give at least one, or leave it out to generate them")
    return listed


def _checked(task: object) -> Task:
    if not isinstance(task, Task):
        raise InputError(
            f"{show(task)} is not a task. Make one with builder.Task(dialog=..., target=...)"
        )
    return task
