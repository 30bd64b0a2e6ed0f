"""A contest's folder: `contest.toml`, its secrets, and the names of its other parts."""

import datetime as dt
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec

from tiltyard.core.errors import InputError, show, unknown
from tiltyard.core.files import MEGABYTE, blaming, read_text, read_toml
from tiltyard.core.records import convert
from tiltyard.core.seeds import MASTER_SEED_BITS, derive_seed
from tiltyard.results.grading import Grading
from tiltyard.results.signatures import Signer, phase_seed

CONFIG_FILE, SECRETS_FILE, DATABASE_FILE = "contest.toml", "secrets.json", "contest.sqlite3"
UPLOADS, RUNS, VERSIONS, WORKERS = "uploads", "runs", "versions", "workers"
QUALIFYING = {"limit": 3, "episodes": 1}
"""What a submission plays against the track's opponent before it joins a ladder."""

_Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
_PHASE_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,59}", re.ASCII)


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class PhaseConfig(_Table, frozen=True, kw_only=True):
    """One of the `[[phases]]`. `docs/server.md` describes the keys."""

    name: str
    track: str
    trial_track: str | None = None
    opens: dt.datetime | None = None
    closes: dt.datetime | None = None
    scored_per_day: _Count = 5
    attempts_per_day: _Count = 20
    rank: Literal["best", "last", "chosen"] = "best"
    mode: Literal["score", "ladder"] = "score"
    matches_per_day: _Count = 2000
    matches_per_submission: _Count = 100
    final_matches: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 60
    grading: Grading = Grading()
    source: str | None = msgspec.field(name="from", default=None)


class Config(_Table, frozen=True, kw_only=True):
    """All of `contest.toml`."""

    name: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    description: str | None = None
    join: Literal["invitation", "open"] = "invitation"
    team_size: _Count = 4
    upload_mb: Annotated[int, msgspec.Meta(ge=1, le=8192)] = 500
    board: Literal["public", "participants", "organisers"] = "public"
    url: str | None = None
    sandbox: Literal["auto", "bubblewrap", "landlock", "apptainer"] = "auto"
    image: str | None = None
    phases: list[PhaseConfig]


class Secrets(msgspec.Struct, frozen=True):
    """The key that signs cookies, and the seed of the signer's key and of each phase's seed."""

    key: str
    seed: str


class Contest(NamedTuple):
    """A checked contest folder."""

    folder: Path
    config: Config
    secrets: Secrets

    @classmethod
    def read(cls, folder: Path) -> "Contest":
        """Read a folder, or raise `InputError`."""
        folder = folder.expanduser().resolve()
        if not (folder / CONFIG_FILE).is_file():
            raise InputError(f"{folder} has no {CONFIG_FILE}. `tiltyard contest init` creates one")
        with blaming(folder / CONFIG_FILE):
            config = _checked(read_toml(folder / CONFIG_FILE), folder)
        with blaming(folder / SECRETS_FILE):
            try:
                secrets = msgspec.json.decode(
                    read_text(folder / SECRETS_FILE, MEGABYTE), type=Secrets
                )
            except msgspec.MsgspecError:
                raise InputError("the file is damaged. Restore it from a backup") from None
        return cls(folder, config, secrets)

    def path(self, name: str) -> Path:
        """Return a file that `contest.toml` names."""
        return _path(self.folder, name)

    def judging(self, track: str) -> dict[str, Any]:
        """Return the keywords with which a copy of a track is played."""
        image = self.config.image and self.path(self.config.image)
        return {
            "track": self.folder / track,
            "sandbox": self.config.sandbox,
            "singularity_image": image,
        }

    @property
    def signer(self) -> Signer:
        """What signs the contest's receipts and archives."""
        return Signer(derive_seed(int(self.secrets.seed, 16), "signing", bits=256))

    def salt_of(self, phase: str) -> int:
        """Return a phase's own secret, from which no other secret can be derived."""
        return derive_seed(int(self.secrets.seed, 16), "salt", phase, bits=MASTER_SEED_BITS)

    def seed_of(self, phase: str) -> str:
        """Return a phase's secret seed, as a track file has it."""
        return hex(phase_seed(self.salt_of(phase), phase, self.signer.key))


def _path(folder: Path, name: str) -> Path:
    return folder / Path(name.replace("\\", "/")).expanduser()


def _checked(table: dict[str, object], folder: Path) -> Config:
    key = next((each for each in table if each.lower() == "phases"), "phases")
    listed = table.pop(key, None)
    if not isinstance(listed, list) or not listed:
        raise InputError("the contest has no phase. Begin each one with the line [[phases]]")
    phases: list[PhaseConfig] = []
    for number, each in enumerate(listed, 1):
        with blaming(f"phase {number}"):
            phases.append(_checked_phase(each, phases))
    config = msgspec.structs.replace(convert(table | {"phases": []}, Config), phases=phases)
    for name in ("description", "image"):
        if (given := getattr(config, name)) and not _path(folder, given).exists():
            raise InputError(f"{name} = {show(given)}: no such file in {folder}. Correct the path")
    address = urlsplit(config.url or "https://host")
    if address.scheme not in ("http", "https") or not address.hostname or address.path.strip("/"):
        raise InputError(
            f"url = {show(config.url)}: give an address without a path, "
            'such as "https://contest.example"'
        )
    return config


def _checked_phase(table: object, earlier: list[PhaseConfig]) -> PhaseConfig:
    for key, value in table.items() if isinstance(table, dict) else ():
        if key.lower() in ("opens", "closes") and type(value) in (dt.date, dt.time):
            raise InputError(f"{key} = {value}: add the time and zone, as in 2027-03-01T12:00:00Z")
    phase, names = convert(table, PhaseConfig), [each.name for each in earlier]
    if not _PHASE_NAME.fullmatch(phase.name):
        raise InputError(f"name = {show(phase.name)}: use up to 60 letters, digits, - and _")
    if phase.name.lower() in map(str.lower, names):
        raise InputError(f"name = {show(phase.name)}: an earlier phase has it. Choose another")
    for key in ("opens", "closes"):
        if (time := getattr(phase, key)) and not time.tzinfo:
            raise InputError(f"{key} = {time.isoformat()}: add its zone, such as Z or +01:00")
    if phase.opens and phase.closes and phase.closes <= phase.opens:
        raise InputError("closes is not after opens. Correct one of them")
    if phase.mode == "ladder" and phase.grading != Grading():
        raise InputError('a ladder cannot be graded. Remove grading, or set mode = "score"')
    if phase.grading.late_days and (phase.source or not phase.closes):
        raise InputError("late_days needs a phase that has a time in `closes`, and is not a final")
    if phase.source is not None and phase.source not in names:
        raise InputError(
            f"from must name an earlier phase: {unknown('phase', phase.source, names)}"
        )
    # A ladder ranks each team's last upload, since the best of many ratings would reward luck.
    return msgspec.structs.replace(phase, rank="last") if phase.mode == "ladder" else phase
