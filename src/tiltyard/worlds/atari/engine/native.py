"""The emulator's functions that kernels call, by names that `emulator.library` binds."""

from numba import carray, types

from tiltyard.core.jit import helper
from tiltyard.worlds.atari.engine.layout import Bytes

SYMBOL_PREFIX = "tiltyard_ale_"
# The C function `getScreen` makes a copy. This method, which it calls, gives the screen itself:
# its two sides in one word, and then the address of its pixels.
_SCREEN = "_ZN3ale12ALEInterface9getScreenEv"
KERNEL_FUNCTIONS = ("actMulti", "game_over", "lives", "getRAM", _SCREEN)

_address = types.uintp

act = types.ExternalFunction(f"{SYMBOL_PREFIX}actMulti", types.void(_address, _address, _address))
game_over = types.ExternalFunction(f"{SYMBOL_PREFIX}game_over", types.uint8(_address))
read_lives, read_ram = (
    types.ExternalFunction(SYMBOL_PREFIX + name, types.void(_address, _address))
    for name in ("lives", "getRAM")
)
_screen = types.ExternalFunction(
    SYMBOL_PREFIX + _SCREEN, types.CPointer(types.CPointer(types.uint8))(_address)
)


@helper
def screen_of(handle: int, size: int) -> Bytes:
    """Return the emulator's own screen, as palette indices. The next frame changes it."""
    pixels: Bytes = carray(_screen(handle)[1], size)
    return pixels
