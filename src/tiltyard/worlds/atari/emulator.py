"""One instance of multi-agent-ale-py, called through its C functions.

The library ends the process on bad input, so callers must check every value first.
"""

import contextlib
import ctypes
import os
import threading
import weakref
import zlib
from ctypes import c_char_p, c_float, c_int, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tiltyard.core.errors import InputError, MissingExtraError
from tiltyard.core.jit import expose
from tiltyard.worlds.atari.engine.native import KERNEL_FUNCTIONS, SYMBOL_PREFIX
from tiltyard.worlds.atari.roms import NTSC_HEIGHT, Rom

_ERRORS_ONLY = 2
_SIGNATURES = {
    "ALE_new": (c_void_p,),
    "ALE_del": (None, c_void_p),
    "setInt": (None, c_void_p, c_char_p, c_int),
    "setFloat": (None, c_void_p, c_char_p, c_float),
    "loadROM": (None, c_void_p, c_char_p),
    "setMode": (None, c_void_p, c_int),
    "reset_game": (None, c_void_p),
    "cloneSystemState": (c_void_p, c_void_p),
    "restoreSystemState": (None, c_void_p, c_void_p),
    "encodeStateLen": (c_int, c_void_p),
    "encodeState": (None, c_void_p, c_char_p, c_int),
    "decodeState": (c_void_p, c_char_p, c_int),
    "deleteState": (None, c_void_p),
}
_creating = threading.Lock()


@cache
def library() -> ctypes.CDLL:
    """Load the emulator, and let the kernels call it."""
    package = find_spec("multi_agent_ale_py")
    if not package or not package.origin:
        raise MissingExtraError("multi-agent-ale-py", "atari")
    loaded = ctypes.CDLL(str(next(Path(package.origin).parent.glob("*ale_c.*"))))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    for name in KERNEL_FUNCTIONS:
        expose(SYMBOL_PREFIX + name, getattr(loaded, name))
    loaded.setLoggerMode(_ERRORS_ONLY)
    return loaded


def palette(rom: Rom) -> NDArray[np.uint8]:
    """Return the red, green, blue and grey of each value of a pixel, with the shape (4, 256)."""
    symbol = "_ZN3ale11NTSCPaletteE" if rom.height == NTSC_HEIGHT else "_ZN3ale10PALPaletteE"
    packed = np.array((ctypes.c_uint32 * 256).in_dll(library(), symbol))
    red, green, blue = packed >> 16 & 255, packed >> 8 & 255, packed & 255
    # The emulator keeps each colour's grey in the next entry, and reads it so for any value.
    grey = np.roll(blue, -1)
    return np.array([red, green, blue, grey], np.uint8)


class Emulator:
    """A console with one cartridge in one mode.

    Args:
        path: The ROM file.
        mode: The game variant, as set with the console's select switch.
        stall_penalty: Whether the emulator takes a point from a player who stalls. Pong always
            does.

    Attributes:
        handle: The address that the C functions take.
        is_loaded: Whether `load` has been called. Only `restore` may be called before it.
    """

    def __init__(self, path: Path, mode: int, *, stall_penalty: bool = True) -> None:
        self._path, self._mode, self._stall_penalty = path, mode, stall_penalty
        self._library = library()
        with _creating, contextlib.ExitStack() as stack:
            # A new instance silently takes any settings in ./ale.cfg, and cannot be told not to.
            if Path("ale.cfg").exists():
                stack.enter_context(contextlib.chdir(Path(__file__).parent))
            self.handle: int = self._library.ALE_new()
        self.is_loaded = False
        # Do not free it at exit, when another thread may still be using it.
        weakref.finalize(self, self._library.ALE_del, self.handle).atexit = False

    def load(self, seed: int) -> None:
        """Switch on with a seed from 1 to 2**31 - 1, and begin a game. It takes about 0.1 s."""
        self._library.setInt(self.handle, b"random_seed", seed)
        # A saved state omits the emulator's sticky actions, so the kernels implement their own.
        self._library.setFloat(self.handle, b"repeat_action_probability", 0.0)
        self._library.setInt(self.handle, b"max_turn_time", -1 if self._stall_penalty else 0)
        self._library.loadROM(self.handle, os.fsencode(self._path))
        self._library.setMode(self.handle, self._mode)
        self.is_loaded = True
        self.reset()

    def reset(self) -> None:
        """Begin another game."""
        self._library.reset_game(self.handle)

    def save(self) -> bytes:
        """Return the machine's state, prefixed with a checksum."""
        state = self._library.cloneSystemState(self.handle)
        size = self._library.encodeStateLen(state)
        buffer = ctypes.create_string_buffer(size)
        self._library.encodeState(state, buffer, size)
        self._library.deleteState(state)
        return self._checksum(buffer.raw) + buffer.raw

    def restore(self, saved: bytes) -> None:
        """Undo `save`. The emulator's own RAM and screen stay stale until the next frame."""
        checksum, data = saved[:4], saved[4:]
        if not data or checksum != self._checksum(data):
            raise InputError("the saved game is damaged, or belongs to another game. Save it again")
        if not self.is_loaded:
            self.load(1)
        state = self._library.decodeState(data, len(data))
        self._library.restoreSystemState(self.handle, state)
        self._library.deleteState(state)

    def _checksum(self, data: bytes) -> bytes:
        game = f"{self._path.name.lower()} {self._mode}".encode()
        return zlib.crc32(game + data).to_bytes(4, "little")
