"""Makes SCIP's C functions callable from Python and from kernels alike."""

import ctypes
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from tiltyard.core.errors import InputError, needing_extra
from tiltyard.core.jit import expose

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_SCIP_MAJOR_VERSION = 10
_SYMBOL_PREFIX = "tiltyard_"
_TYPES = {
    "v": (None, types.void),
    "i": (ctypes.c_int, types.int32),
    "l": (ctypes.c_longlong, types.int64),
    "d": (ctypes.c_double, types.float64),
    "p": (ctypes.c_void_p, types.intp),
    "s": (ctypes.c_char_p, types.intp),
}


class CFunction:
    """One C function. It can be called once `load` has been.

    Args:
        result: A letter for its type: void, int, long, double, pointer or string.
        arguments: One such letter for each.
        slow: It releases the GIL. For a quick call, getting the GIL back would cost more.
    """

    def __init__(self, result: str, arguments: str, *, slow: bool = False) -> None:
        c_types, numba_types = zip(*(_TYPES[letter] for letter in result + arguments), strict=True)
        self._prototype = (ctypes.CFUNCTYPE if slow else ctypes.PYFUNCTYPE)(*c_types)
        self._signature = numba_types[0](*numba_types[1:])

    def bind(self, library: ctypes.CDLL, name: str) -> None:
        """Find the function, and tell Numba where it is."""
        self._function = self._prototype((name, library))
        self._numba_type_ = types.ExternalFunction(_SYMBOL_PREFIX + name, self._signature)
        expose(_SYMBOL_PREFIX + name, self._function)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


@cache
def load(declarations: ModuleType) -> Any:
    """Import and return PySCIPOpt, and bind a module's functions to the SCIP inside it."""
    with needing_extra("milp"):
        import pyscipopt

    path = Path(pyscipopt.scip.__file__)
    if sys.platform == "win32":  # There, a library does not lend out its dependencies' symbols.
        path = next(path.parent.with_name("pyscipopt.libs").glob("*scip*.dll"))
    library = ctypes.CDLL(str(path))
    if (found := library.SCIPmajorVersion()) != _SCIP_MAJOR_VERSION:
        raise InputError(
            f"PySCIPOpt runs SCIP {found}, but Tiltyard needs SCIP {_SCIP_MAJOR_VERSION}. "
            'Run: pip install "pyscipopt==6.3.*"'
        )
    for name, function in vars(declarations).items():
        if isinstance(function, CFunction):
            function.bind(library, name)
    return pyscipopt


_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(solver: Any) -> int:
    """Return the `SCIP*` of a PySCIPOpt model."""
    return int(_open_capsule(solver.to_ptr(False), b"scip"))


def _item_reader(item: Any) -> Any:
    def read(typing_context: Any, address: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = builder.inttoptr(arguments[0], context.get_value_type(item).as_pointer())
            return builder.load(builder.gep(first, [arguments[1]]))

        return item(types.intp, types.intp), generate

    return numba.extending.intrinsic(read)


pointer_at = _item_reader(types.intp)
"""In a kernel, `pointer_at(address, index)` reads from a C array of pointers."""

real_at = _item_reader(types.float64)
"""In a kernel, `real_at(address, index)` reads from a C array of doubles."""


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def keep_alive(typing_context: Any, arrays: Any) -> Any:
    """In a kernel, keep arrays whose address C has. Numba frees them after their last mention."""
    return types.void(arrays), lambda context, *_: context.get_dummy_value()


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def count_bits(typing_context: Any, word: Any) -> Any:
    """In a kernel, return how many of a word's 64 bits are set."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, address: Any) -> Any:
    """In a kernel, have the processor begin to load a cache line. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        # For reading, into all levels of the cache, as data.
        operands = [pointer, *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands
        )
        return context.get_dummy_value()

    return types.void(types.intp), generate
