"""The builder world, in which an agent builds the block structure that a dialog describes."""

from tiltyard.worlds.builder import rewards
from tiltyard.worlds.builder.controller import Controller
from tiltyard.worlds.builder.datasets import load_questions, load_tasks
from tiltyard.worlds.builder.datasets.jsonl import save_tasks
from tiltyard.worlds.builder.env import BuilderEnv
from tiltyard.worlds.builder.generator import TaskGenerator, generate_tasks
from tiltyard.worlds.builder.grids import COLOURS, Block, edits_between, to_blocks, to_grid
from tiltyard.worlds.builder.replies import parse_edits
from tiltyard.worlds.builder.scoring import Score, score
from tiltyard.worlds.builder.state import State
from tiltyard.worlds.builder.task import Task
from tiltyard.worlds.builder.text import grid_to_text
from tiltyard.worlds.builder.vector import BuilderVectorEnv

__all__ = [
    "COLOURS",
    "Block",
    "BuilderEnv",
    "BuilderVectorEnv",
    "Controller",
    "Score",
    "State",
    "Task",
    "TaskGenerator",
    "edits_between",
    "generate_tasks",
    "grid_to_text",
    "load_questions",
    "load_tasks",
    "parse_edits",
    "rewards",
    "save_tasks",
    "score",
    "to_blocks",
    "to_grid",
]
