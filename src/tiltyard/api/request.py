"""A caller's keywords as one record, so that no layer passes them on one by one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from tiltyard.core.errors import InputError, show
from tiltyard.core.files import StrPath
from tiltyard.core.progress import Progress
from tiltyard.core.schedule import Overrides
from tiltyard.core.world import Choices, Policy
from tiltyard.judge.entrants.entrant import PolicyFactory
from tiltyard.sandbox import Grants


@dataclass(frozen=True)
class Request:
    """What was asked for. `evaluate` and `verify` describe the fields."""

    overrides: Overrides
    output_dir: Path = Path()
    track: StrPath | None = None
    track_hash: str | None = None
    package: Path | None = None
    baseline: str | None = None
    policy: Policy | PolicyFactory | None = None
    options: Choices | None = None
    opponent: StrPath | None = None
    seed: int | str | None = None
    workers: int | None = None
    ray: str | None = None
    sandbox: str = "auto"
    singularity_image: StrPath | None = None
    grants: Grants = field(default_factory=Grants)
    overwrite: bool = False
    playback: bool = True
    progress: Progress | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Make a request from the keywords that it knows, such as a function's `locals()`."""
        known = {each.name for each in fields(cls)}
        given = {
            name: each for name, each in keywords.items() if name in known and each is not None
        }
        for name in given.keys() & {"output_dir", "package"}:
            given[name] = Path(given[name]).expanduser()
        return cls(Overrides.of(keywords), **given)

    def anchored(self) -> Self:
        """Return it with absolute paths, so that the caller may change its working folder."""
        paths: dict[str, Any] = {"output_dir": self.output_dir.absolute()}
        for name in ("track", "package", "opponent", "singularity_image"):
            given = getattr(self, name)
            is_name = isinstance(given, str) and re.fullmatch(r"[\w-]+", given)
            if given and not is_name and (path := Path(given).expanduser()).exists():
                paths[name] = path.absolute()
        return replace(self, **paths)

    def for_audit(self) -> Self:
        """Check the arguments of a verification, and write the hash as `seal` prints it."""
        has_overrides = self.overrides != Overrides() or (self.seed, self.opponent) != (None, None)
        if self.track is None and has_overrides:
            raise InputError(
                "--opponent, --tasks, --split, --limit, --episodes and --seed need --track"
            )
        published = self.track_hash and self.track_hash.strip().lower()
        if published is not None and not re.fullmatch("[0-9a-f]{64}", published):
            raise InputError(
                f"the hash is {show(published)}. Give the 64 digits of `tiltyard seal`"
            )
        return replace(self, track_hash=published)
