"""Writes a controller as a submission."""

import shutil
from dataclasses import asdict
from pathlib import Path

from tiltyard.core.errors import InputError, require_count
from tiltyard.core.files import StrPath, blaming
from tiltyard.worlds.trifinger.portable.planner import LARGEST_STEP_SIZE, STEP_SIZE
from tiltyard.worlds.trifinger.portable.settings import GraspSettings, PlannerSettings, Settings

_POLICY = """\
from controller.{module} import {name}, {name}Settings

SETTINGS = {name}Settings(
{settings})


class Policy({name}):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space, {step_size}, SETTINGS)
"""
_OPTIONS = """\
[options]
action_type = "{action_type}"
step_size = {step_size}
"""


def save_grasp(folder: StrPath, settings: GraspSettings | None = None, step_size: int = 20) -> None:
    """Write `Grasp` as a submission for the track `trifinger`. It runs without Tiltyard.

    This overwrites `policy.py`, `submission.toml` and the files in `controller/`.

    Args:
        folder: The submission's folder, which is created if needed.
        settings: The controller's parameters. The default is those of the baseline `grasp`.
        step_size: The `step_size` that the submission chooses, in milliseconds.
    """
    _save("Grasp", "position", folder, settings or GraspSettings(), step_size)


def save_planner(
    folder: StrPath, settings: PlannerSettings | None = None, step_size: int = STEP_SIZE
) -> None:
    """Write `Planner` as a submission, like `save_grasp`. `step_size` may be at most 10."""
    if require_count("step_size", step_size) > LARGEST_STEP_SIZE:
        raise InputError(f"step_size is {step_size}, but must be from 1 to {LARGEST_STEP_SIZE}")
    _save("Planner", "torque", folder, settings or PlannerSettings(), step_size)


def _save(name: str, action_type: str, folder: StrPath, settings: Settings, step_size: int) -> None:
    folder, step_size = Path(folder).expanduser(), require_count("step_size", step_size)
    lines = "".join(f"    {key}={value},\n" for key, value in asdict(settings).items())
    policy = _POLICY.format(module=name.lower(), name=name, settings=lines, step_size=step_size)
    with blaming(folder):
        (folder / "controller").mkdir(parents=True, exist_ok=True)
        for module in Path(__file__).with_name("portable").glob("*.py"):
            shutil.copyfile(module, folder / "controller" / module.name)
        (folder / "policy.py").write_text(policy)
        options = _OPTIONS.format(action_type=action_type, step_size=step_size)
        (folder / "submission.toml").write_text(options)
