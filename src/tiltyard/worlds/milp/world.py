"""The solver as the judge sees it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tiltyard.core.world import SEAT, Choices, Episode, Reward, Spaces, World
from tiltyard.worlds.milp import rewards
from tiltyard.worlds.milp import task as tasks
from tiltyard.worlds.milp.baselines import baselines_for
from tiltyard.worlds.milp.engine.native import CONTINUOUS
from tiltyard.worlds.milp.episode import MilpEpisode
from tiltyard.worlds.milp.modes import new_episode
from tiltyard.worlds.milp.options import TRACKS, Options
from tiltyard.worlds.milp.scoring import FORFEIT_METRICS, forfeit, shifted_geometric_mean
from tiltyard.worlds.milp.task import Task
from tiltyard.worlds.milp.views import seat_spaces


class MilpWorld(World[Options, Task]):
    """A policy makes one kind of decision inside SCIP. It scores minus its cost."""

    version = 1
    options_type = Options
    best_score = 0.0
    forfeit_metrics = FORFEIT_METRICS
    engines = ("pyscipopt",)
    tracks = TRACKS
    rewards = rewards.BUILT_IN

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.baselines = baselines_for(self.options.mode)
        self.forfeit = forfeit(self.options).score

    def spaces(self, seat: str, choices: Choices) -> Spaces:
        return seat_spaces(self.options_with(choices))

    def load_tasks(self, path: Path, split: str | None) -> Sequence[Task]:
        return tasks.load_tasks(path, split, self.options.max_variables)

    def generate_task(self, seed: int, task_id: str) -> Task:
        problem = self.options.make_generator().draw(np.random.default_rng(seed))
        return self._checked(Task(task_id, problem))

    def task_text(self, task: Task) -> str:
        problem = task.problem
        integers = np.count_nonzero(problem.columns.kinds != CONTINUOUS)
        return (
            f"{'Maximise' if problem.maximize else 'Minimise'} over "
            f"{len(problem.columns.kinds):,} variables ({integers:,} of them integer), under "
            f"{len(problem.rows.lhs):,} constraints with {len(problem.rows.values):,} nonzeros"
        )

    def encode_task(self, task: Task) -> bytes:
        return tasks.encode(task)

    def decode_task(self, data: bytes) -> Task:
        return self._checked(tasks.decode(data))

    def _checked(self, task: Task) -> Task:
        tasks.check_problem(task.problem, self.options.max_variables)
        return task

    def start(self, task: Task, seed: int, choices: Mapping[str, Choices]) -> MilpEpisode:
        return self.restart(None, task, seed, choices, lambda _: None)

    def restart(
        self,
        previous: Episode | None,
        task: Task,
        seed: int,
        choices: Mapping[str, Choices],
        prepare: Callable[[Episode], None],
    ) -> MilpEpisode:
        if previous:
            previous.close()
        episode = new_episode(self.options_with(choices[SEAT]), task.problem.to_model(), seed)
        prepare(episode)
        episode.begin()
        return episode

    def default_reward(self) -> Reward:
        return rewards.default_reward(self.options.seeks_solutions)

    def example_action(self) -> str:
        if self.options.mode == "primal":
            return 'observation["action_set"], observation["lp_values"].round()'
        if self.options.mode in ("cuts", "neighborhood"):
            return 'observation["action_set"][::2]'
        return super().example_action()

    def aggregate(self, scores: Sequence[float], weights: Sequence[float]) -> float:
        if self.options.ranks_on_work:
            return -shifted_geometric_mean([-score for score in scores], weights)
        return super().aggregate(scores, weights)
