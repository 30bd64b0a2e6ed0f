"""The flags that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from tiltyard.api import Grants

T = TypeVar("T")


def whole_number(text: str) -> int:
    """Parse an integer flag. Unlike Typer's own parser, this one names a wrong value."""
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a whole number") from None


def call(function: Callable[..., T], flags: Mapping[str, Any], **others: Any) -> T:
    """Call an API function with the flags that it accepts. `flags` is a command's `locals()`."""
    return function(**keywords_for(function, flags, **others))


def keywords_for(
    function: Callable[..., object], flags: Mapping[str, Any], **others: Any
) -> dict[str, Any]:
    """Return the keywords that `call` passes."""
    grants = Grants(
        python=flags.get("python"),
        read=flags.get("allow_read") or (),
        variables=flags.get("allow_env") or (),
        gpus=flags.get("allow_gpus", False),
        network=flags.get("allow_network", False),
    )
    taken = inspect.signature(function).parameters
    keywords = {**flags, "grants": grants, **others}
    return {name: value for name, value in keywords.items() if name in taken}


def _option(
    *names: str, panel: str, text: str, metavar: str | None = None, counts: bool = False
) -> object:
    parser = whole_number if counts else None
    return typer.Option(*names, metavar=metavar, parser=parser, help=text, rich_help_panel=panel)


_EPISODES, _WORKERS, _SANDBOX = "Overrides of the track", "Workers", "Sandbox"

Track = Annotated[
    str,
    typer.Option(metavar="NAME|FILE", help="The name of a built-in track, or a track's TOML file."),
]
EnvironmentTrack = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="The run's track file. It is needed only if the track names a Gymnasium or PettingZoo "
        "environment.",
    ),
]
OutputDir = Annotated[
    Path, typer.Option("--output-dir", "-o", metavar="DIR", help="The folder to write to.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the result, as JSON.")]
Package = Annotated[
    Path, typer.Argument(metavar="PACKAGE", help="The submission: a folder, zip or .tar.gz.")
]

Opponent = Annotated[
    str | None,
    _option(
        panel=_EPISODES,
        metavar="NAME|DIR",
        text="In a multi-player game, the baseline or submission that plays the other seats.",
    ),
]
Tasks = Annotated[
    Path | None,
    _option(panel=_EPISODES, metavar="PATH", text="Read the tasks from this file or folder."),
]
Split = Annotated[
    str | None,
    _option(
        panel=_EPISODES,
        metavar="NAME",
        text="Use only the tasks of this split: train, val or test.",
    ),
]
Limit = Annotated[
    int | None,
    _option(
        panel=_EPISODES,
        metavar="TASKS",
        counts=True,
        text="Use only this many tasks, from the first.",
    ),
]
Episodes = Annotated[
    int | None,
    _option(
        panel=_EPISODES,
        metavar="PER_TASK",
        counts=True,
        text="The number of episodes for each task.",
    ),
]
Seed = Annotated[
    str | None,
    _option(
        panel=_EPISODES,
        metavar="N",
        text="The master seed, from which all other seeds are derived.",
    ),
]

Workers = Annotated[
    int | None,
    _option(
        panel=_WORKERS,
        metavar="N",
        counts=True,
        text="The number of worker processes. The default is 1, or one for each CPU of a Ray "
        "cluster.",
    ),
]
Ray = Annotated[
    str | None,
    _option(
        panel=_WORKERS,
        metavar="ADDRESS",
        text="Run the workers on a Ray cluster: `HOST:PORT`, `auto`, or `local` to start one here.",
    ),
]

SandboxName = Annotated[
    str,
    _option(
        panel=_SANDBOX,
        metavar="NAME",
        text="How to isolate submissions: auto, bubblewrap, landlock, apptainer or none.",
    ),
]
Image = Annotated[
    Path | None,
    _option(
        "--singularity-image",
        "-s",
        panel=_SANDBOX,
        metavar="FILE",
        text="The Apptainer (Singularity) image in which submissions run.",
    ),
]
Python = Annotated[
    str | None,
    _option(
        panel=_SANDBOX,
        metavar="PROGRAM",
        text="The Python interpreter that runs submissions. The default is Tiltyard's own.",
    ),
]
AllowRead = Annotated[
    list[str] | None,
    _option(
        panel=_SANDBOX,
        metavar="PATH",
        text="Let submissions read this file or folder. You can repeat this option.",
    ),
]
AllowEnv = Annotated[
    list[str] | None,
    _option(
        panel=_SANDBOX,
        metavar="NAME",
        text="Pass this environment variable to submissions. You can repeat this option.",
    ),
]
AllowGpus = Annotated[
    bool, _option("--allow-gpus", panel=_SANDBOX, text="Let submissions use all GPUs.")
]
AllowNetwork = Annotated[
    bool, _option("--allow-network", panel=_SANDBOX, text="Let submissions use the network.")
]
