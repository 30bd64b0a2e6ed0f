"""Writes a first submission."""

import json
from pathlib import Path

from tiltyard.core.errors import InputError
from tiltyard.core.scripted import ScriptedWorld
from tiltyard.core.track import Track
from tiltyard.judge.entrants.package import POLICY_FILE, SETTINGS_FILE
from tiltyard.judge.policy.script import SCRIPT_FILE

_POLICY = '''\
"""A Tiltyard submission. Keep its other modules and its weights in this folder.

With the track's default choices, it observes
{observations}
and acts with
{actions}
"""


class Policy:
    def __init__(self, observation_space, action_space):
        """Load weights here. The working folder is this one, read-only."""
        self.action_space = action_space

    def reset(self, seed, seat):
        """Begin an episode. Draw all randomness from `seed`, so that the score repeats."""
        self.action_space.seed(seed)

    def act(self, observation):
        """Return a legal action of the action space."""
        return {example_action}
'''


def write_submission(folder: Path, track: Track) -> list[Path]:
    """Write a random policy and its settings, and return the files. Replaces nothing."""
    files = {
        folder / name: text for name, text in starter_files(folder.resolve().name, track).items()
    }
    for path in filter(Path.exists, files):
        raise InputError(f"{path} exists. Choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return list(files)


def starter_files(name: str | None, track: Track) -> dict[str, str]:
    """Return the texts of a first submission, by their files' names."""
    world, choices = track.world, track.choose({})
    if track.rules.script:
        assert isinstance(world, ScriptedWorld)
        return {SCRIPT_FILE: world.script_template.read_text(encoding="utf-8")}
    observations, actions = map(_outline, world.spaces(world.seats[0], choices))
    settings = [*([f"name = {_toml(name)}", ""] if name else []), "[options]"]
    for key, values in track.choices.items():
        settings.append(f"{key} = {_toml(choices[key])}  # {' or '.join(map(_toml, values))}")
    return {
        POLICY_FILE: _POLICY.format(
            observations=observations, actions=actions, example_action=world.example_action()
        ),
        SETTINGS_FILE: "\n".join(settings) + "\n",
    }


def _outline(space: object) -> str:
    parts = getattr(space, "spaces", None)
    lines = (
        [f"{key}: {part}" for key, part in parts.items()] if isinstance(parts, dict) else [space]
    )
    # The text goes into a docstring, which it must not end.
    plain = (" ".join(str(line).replace("\\", "/").replace('"', "'").split()) for line in lines)
    return "\n".join(f"    {line}" for line in plain)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
