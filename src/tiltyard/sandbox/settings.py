"""What describes a sandbox, and what one process may do in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import msgspec

Backend = Literal["bubblewrap", "landlock", "apptainer", "none"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)


class Grants(msgspec.Struct, frozen=True, kw_only=True):
    """The access that submissions get beyond their own files. By default, they get none.

    Attributes:
        python: The Python interpreter that runs submissions, instead of the judge's.
        read: Files and folders that they may read, such as a model cache.
        variables: The names of the judge's environment variables that they get.
        gpus: Whether they may use all GPUs.
        network: Whether they may use the network.
    """

    python: str | None = None
    read: Sequence[str] = []
    variables: Sequence[str] = []
    gpus: bool = False
    network: bool = False


class Sandbox(msgspec.Struct, frozen=True):
    """A backend with its grants.

    Attributes:
        variables: The values of the granted variables, which no result may hold.
        image: Under Apptainer, the image's absolute path.
    """

    backend: Backend
    grants: Grants = Grants()
    variables: dict[str, str] = {}
    image: str | None = None


class Budget(NamedTuple):
    """What a process and all that it starts may use together, or have used."""

    memory_bytes: int
    processes: int
    scratch_bytes: int


class Mount(NamedTuple):
    """A file or folder that a process may use.

    Attributes:
        writable_bytes: How much the folder may hold. With 0, it is read-only.
        alias: Where it appears in an image, if not at its own path.
    """

    path: Path
    writable_bytes: int = 0
    alias: str | None = None


@dataclass(frozen=True)
class Confinement:
    """What a process may use beside its Python, its scratch space and the grants.

    Attributes:
        cores: The cores on which it must stay. With none, it is neither pinned nor paused.
    """

    mounts: Sequence[Mount]
    workdir: Path
    budget: Budget
    variables: Mapping[str, str] = field(default_factory=dict)
    cores: Sequence[int] = ()
