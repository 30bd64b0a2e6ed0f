"""What a world adds to its contract so that a submission's own script can play it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from tiltyard.core.errors import TiltyardError
from tiltyard.core.world import BulkEpisode, Choices, OptionsT, TaskT, World


class RecordingError(TiltyardError):
    """A script's log is damaged, or is from another episode. The message says where and why."""


class Recording(ABC):
    """A script's log: one more source of untrusted actions for the judge's replay.

    Attributes:
        choices: How it was played, such as on which engine. The track must offer each value.
        drifted: It comes from another version of its engine, and its states have drifted.
    """

    choices: Choices
    drifted: bool = False

    @abstractmethod
    def follow(self, episode: BulkEpisode) -> Iterator[Any]:
        """Yield the actions, in blocks of at most 1,000 as `BulkEpisode.step_many` takes them.

        The judge checks and takes each block before it asks for the next. In between, compare
        what the log claims with the episode, which is the judge's own and must not be changed.

        Raises:
            RecordingError: The log is damaged, or claims another start or state.
        """


class ScriptedWorld(World[OptionsT, TaskT]):
    """A world with one seat and nothing to hide, whose episodes are `BulkEpisode`s.

    On a track with `script = true`, the judge runs `evaluate_policy.py TASK_TEXT LOG_PATH`.

    Attributes:
        script_template: The `evaluate_policy.py` that `tiltyard init` copies.
    """

    script_template: ClassVar[Path]

    @abstractmethod
    def task_to_text(self, task: TaskT) -> str:
        """Return the script's first argument. It must lose nothing that the replay depends on."""

    @abstractmethod
    def task_from_text(self, text: str) -> TaskT:
        """Undo `task_to_text`, or raise `InputError`."""

    @abstractmethod
    def read_recording(self, path: Path) -> Recording:
        """Open a script's log, or raise `RecordingError`. No code of the script's may run."""
