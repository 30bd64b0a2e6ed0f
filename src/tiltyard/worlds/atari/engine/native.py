"""The emulator's C functions that kernels call, by names that `emulator.library` binds."""

from numba import types

SYMBOL_PREFIX = "tiltyard_ale_"
KERNEL_FUNCTIONS = ("actMulti", "game_over", "lives", "getRAM", "getScreen")

_address = types.uintp

act = types.ExternalFunction(f"{SYMBOL_PREFIX}actMulti", types.void(_address, _address, _address))
game_over = types.ExternalFunction(f"{SYMBOL_PREFIX}game_over", types.uint8(_address))
read_lives, read_ram, read_screen = (
    types.ExternalFunction(SYMBOL_PREFIX + name, types.void(_address, _address))
    for name in ("lives", "getRAM", "getScreen")
)
