"""The flags that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from tiltyard.api import Grants

T = TypeVar("T")


def whole_number(text: str) -> int:
    """Parse a flag's value. Unlike Typer's own parser, it names a wrong one."""
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a whole number") from None


def call(function: Callable[..., T], flags: Mapping[str, Any], **others: Any) -> T:
    """Call the API with those of a command's flags that it takes, as from `locals()`."""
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


_EPISODES, _WORKERS, _SANDBOX = "In place of the track's", "Workers", "Sandbox"

Track = Annotated[str, typer.Option(metavar="NAME|FILE", help="A built-in track, or a TOML file.")]
VouchingTrack = Annotated[
    str | None, typer.Option(metavar="FILE", help="The track, if it names an environment's code.")
]
OutputDir = Annotated[
    Path, typer.Option("--output-dir", "-o", metavar="DIR", help="Where to write.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is in the way.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]

Opponent = Annotated[
    str | None,
    _option(panel=_EPISODES, metavar="NAME|DIR", text="Who plays the other seats, if any."),
]
Tasks = Annotated[
    Path | None, _option(panel=_EPISODES, metavar="PATH", text="A file or folder of tasks.")
]
Split = Annotated[
    str | None,
    _option(panel=_EPISODES, metavar="NAME", text="Use only the tasks of train, val or test."),
]
Limit = Annotated[
    int | None,
    _option(panel=_EPISODES, metavar="TASKS", counts=True, text="Use only the first tasks."),
]
Episodes = Annotated[
    int | None,
    _option(panel=_EPISODES, metavar="PER_TASK", counts=True, text="Episodes for each task."),
]
Seed = Annotated[str | None, _option(panel=_EPISODES, metavar="N", text="The master seed.")]

Workers = Annotated[
    int | None,
    _option(
        panel=_WORKERS, metavar="N", counts=True, text="Episodes at once: 1, or all of Ray's CPUs."
    ),
]
Ray = Annotated[
    str | None, _option(panel=_WORKERS, metavar="ADDRESS", text="A Ray cluster, or `local`.")
]

SandboxName = Annotated[
    str,
    _option(panel=_SANDBOX, metavar="NAME", text="auto, bubblewrap, landlock, apptainer or none."),
]
Image = Annotated[
    Path | None,
    _option(
        "--singularity-image",
        "-s",
        panel=_SANDBOX,
        metavar="FILE",
        text="The image in which packages run.",
    ),
]
Python = Annotated[
    str | None, _option(panel=_SANDBOX, metavar="PROGRAM", text="The Python for packages.")
]
AllowRead = Annotated[
    list[str] | None,
    _option(panel=_SANDBOX, metavar="PATH", text="Let packages read this. Can be repeated."),
]
AllowEnv = Annotated[
    list[str] | None,
    _option(panel=_SANDBOX, metavar="NAME", text="Pass this variable on. Can be repeated."),
]
AllowGpus = Annotated[bool, _option("--allow-gpus", panel=_SANDBOX, text="Let packages use GPUs.")]
AllowNetwork = Annotated[
    bool, _option("--allow-network", panel=_SANDBOX, text="Let packages open connections.")
]
