"""How kernels reach MuJoCo: its step function, and the addresses of a simulation's arrays."""

from typing import Any

import numba
from numba import types

STEP_SYMBOL = "tiltyard_mj_step"

# The columns of a row of handles.
MODEL, DATA, QPOS, QVEL, FORCES = range(5)

mj_step = types.ExternalFunction(STEP_SYMBOL, types.void(types.uintp, types.uintp))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def floats_at(typing_context: Any, address: Any) -> Any:
    """In a kernel, `floats_at(address)` is a pointer to doubles, which can be indexed."""
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(types.uintp), generate
