"""Finds the ROM files, and verifies their checksums."""

import hashlib
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tiltyard.core.errors import InputError, MissingExtraError
from tiltyard.core.files import StrPath, blaming

NTSC_HEIGHT = 210
_MAX_ROM_BYTES = 1 << 16


class Rom(NamedTuple):
    """A cartridge.

    Attributes:
        height: The height of its screen. Screens taller than NTSC's are PAL, with another palette.
        start_varies: Whether its first RAM or frame depends on the seed or on the previous game.
        remembers: Whether a previous game can leave traces in the RAM, although the seed does not
            matter.
    """

    name: str
    md5: str
    height: int = NTSC_HEIGHT
    start_varies: bool = False
    remembers: bool = False


_ALL = (
    Rom("boxing", "c3ef5c4653212088eda54dc91d787870", remembers=True),
    Rom("combat", "0ef64cdbecccb7049752a3de0b7ade14", height=256, start_varies=True),
    Rom("double_dunk", "368d88a6c071caba60b4f778615aae94"),
    Rom("entombed", "6b683be69f92958abe0e2a9945157ad5", start_varies=True),
    Rom("flag_capture", "30512e0e83903fc05541d2f6a6a62654"),
    Rom("ice_hockey", "a4c08c4994eb9d24fb78be1793e82e26", start_varies=True),
    Rom("joust", "3276c777cbe97cdd2b4a63ffc16b7151"),
    Rom("mario_bros", "e908611d99890733be31733a979c62d8"),
    Rom("maze_craze", "ed2218b3075d15eaa34e3356025ccca3", height=250, start_varies=True),
    Rom("othello", "113cd09c9771ac278544b7e90efe7df2"),
    Rom("pong", "60e0ea3cbe0913d39803477945e9e5ec"),
    Rom("space_invaders", "72ffbef6504b75e69ee1045af9075f66"),
    Rom("space_war", "b702641d698c60bcdc922dbd8c9dd49c", height=250, start_varies=True),
    Rom("surround", "4d7517ae69f95cfbc053be01312b7dba", start_varies=True),
    Rom("tennis", "42cdd6a9e42a3639e190722b8ea3fc51", start_varies=True),
    Rom("video_checkers", "539d26b6e9df0da8e7465f0f5ad863b7"),
    Rom("warlords", "cbe5a166550a8129a5e6d374901dffad"),
    Rom("wizard_of_wor", "7e8aa18bc9502eb57daaf5e7c1e94da7"),
)
ROMS = {rom.name: rom for rom in _ALL}


def find_rom(rom: Rom, folder: StrPath | None) -> Path:
    """Return the checked file, from a folder or else from the ale-py package.

    Given another file, the emulator would end the process, hang, or run another game.
    """
    if folder is None:
        package = find_spec("ale_py")  # Importing it would load a second emulator.
        if not package or not package.origin:
            raise MissingExtraError("ale-py", "atari")
        folder = Path(package.origin).parent
    root = Path(folder).expanduser().absolute()
    # AutoROM has used each of these layouts.
    places = (root, root / "roms", root / "ROM" / rom.name)
    files = (path for place in places for path in place.glob("*") if path.is_file())
    path = next((path for path in files if path.name.lower() == f"{rom.name}.bin"), None)
    if path is None:
        raise InputError(f"{root} has no {rom.name}.bin. Leave out rom_dir to use ale-py's ROMs")
    with blaming(path), path.open("rb") as stream:
        found = hashlib.md5(stream.read(_MAX_ROM_BYTES), usedforsecurity=False).hexdigest()
        if found != rom.md5:
            raise InputError(
                f"its MD5 is {found}, but that of {rom.name} is {rom.md5}. Replace the file"
            )
    return path
