"""Writes `Grasp` as a submission."""

import shutil
from dataclasses import asdict
from pathlib import Path

from tiltyard.core.errors import require_count
from tiltyard.core.files import StrPath, blaming
from tiltyard.worlds.trifinger.portable.grasp import GraspSettings

_POLICY = """\
from controller.grasp import Grasp, GraspSettings

SETTINGS = GraspSettings(
{settings})


class Policy(Grasp):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space, {step_size}, SETTINGS)
"""
_OPTIONS = """\
[options]
action_type = "position"
step_size = {step_size}
"""


def save_grasp(folder: StrPath, settings: GraspSettings | None = None, step_size: int = 20) -> None:
    """Write a submission to the track `trifinger`, whose Python need not have Tiltyard.

    It replaces the folder's `policy.py`, `submission.toml` and the files of `controller/`.
    """
    folder, step_size = Path(folder).expanduser(), require_count("step_size", step_size)
    values = asdict(settings or GraspSettings())
    lines = "".join(f"    {name}={value},\n" for name, value in values.items())
    with blaming(folder):
        (folder / "controller").mkdir(parents=True, exist_ok=True)
        for module in Path(__file__).with_name("portable").glob("*.py"):
            shutil.copyfile(module, folder / "controller" / module.name)
        (folder / "policy.py").write_text(_POLICY.format(settings=lines, step_size=step_size))
        (folder / "submission.toml").write_text(_OPTIONS.format(step_size=step_size))
