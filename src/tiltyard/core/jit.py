"""Compiles hot loops with Numba, under the settings that every world needs."""

import contextlib
import ctypes
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numpy.typing import NDArray

Cursor = NDArray[np.int64]
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_CACHE_LINE = 64


def kernel(function: FunctionT) -> FunctionT:
    """Compile on first use: cached on disk, without the GIL, and with exact IEEE arithmetic."""
    return _compiled(function, counts_references=True)


def bare_kernel(function: FunctionT) -> FunctionT:
    """Compile a `kernel` that neither makes nor returns an array, and so counts no references.

    In other kernels, each view of an array can cost two atomic operations.
    """
    return _compiled(function, counts_references=False)


def _compiled(function: FunctionT, counts_references: bool) -> FunctionT:
    # Numba notices an edit to a kernel's own file, but not to a kernel that it calls. The cache
    # file is named after the function, so the name carries a hash of the whole folder.
    source = Path(function.__code__.co_filename)
    function.__qualname__ += "_" + _folder_hash(source.parent)
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": counts_references}
    compiled = numba.njit(no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        _copy_cache(source, function.__qualname__, Path(compiled.stats.cache_path))
    return cast(FunctionT, compiled)


def helper(function: FunctionT) -> FunctionT:
    """Let kernels call a function. Called from Python, it runs as plain Python."""
    compile_inline = numba.extending.register_jitable(error_model="numpy", forceinline=True)
    return cast(FunctionT, compile_inline(function))


def subroutine(function: FunctionT) -> FunctionT:
    """Do as `helper` does, for a function with so many callers that it is best not inlined.

    A `kernel` would be compiled again for each constant that it is given.
    """
    register = numba.extending.register_jitable(error_model="numpy", forceinline=False)
    return cast(FunctionT, register(function))


def new_cursor() -> Cursor:
    """Return a counter from which threads `claim` the rows of one batch."""
    return np.zeros(1, np.int64)


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def claim(typing_context: Any, cursor: Any, count: Any) -> Any:
    """In a kernel, `claim(cursor, count)` takes that many rows atomically, and gives the first."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, arguments[1], "monotonic")

    return numba.int64(cursor, numba.int64), generate


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def copy_array(typing_context: Any, source: Any, copy: Any) -> Any:
    """In a kernel, copy a contiguous array to the start of another, of the same dtype.

    They must not overlap. Numba's own `copy[:] = source` is many times slower.
    """
    if not source.layout == copy.layout == "C" or source.dtype != copy.dtype:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        read = context.make_array(source)(context, builder, arguments[0])
        written = context.make_array(copy)(context, builder, arguments[1])
        cgutils.raw_memcpy(builder, written.data, read.data, read.nitems, read.itemsize)

    return numba.void(source, copy), generate


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def clear_array(typing_context: Any, array: Any) -> Any:
    """In a kernel, fill a contiguous array with zeros. It compiles and runs faster than `fill`."""
    if array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cleared = context.make_array(array)(context, builder, arguments[0])
        cgutils.memset(builder, cleared.data, builder.mul(cleared.nitems, cleared.itemsize), 0)

    return numba.void(array), generate


@numba.extending.intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, record: Any, size: Any) -> Any:
    """In a kernel, ask the processor to fetch a record's first bytes. `size` is a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, number = builder.bitcast(arguments[0], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [start.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in range(0, size.literal_value, _CACHE_LINE):
            # The flags say that it is to be read, to be kept close, and data.
            flags = number(0), number(3), number(1)
            builder.call(function, [builder.gep(start, [number(offset)]), *flags])

    return numba.void(record, size), generate


def repeated(builder: Any, number: Any, count: int) -> Any:
    """In the code of an intrinsic, return a vector that has one number in all its lanes."""
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(number.type, count)(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def expose(symbol: str, function: Any) -> None:
    """Let kernels call a ctypes function by name. An address could not be cached on disk."""
    llvmlite.binding.add_symbol(symbol, ctypes.cast(function, ctypes.c_void_p).value)


def record_dtype(layout: type) -> np.dtype[np.void]:
    """Return the dtype of a record that a class lays out in annotations.

    Numbers are annotated `float`, `int` or `bool`; arrays `Annotated[type, dtype, shape]`.
    """
    fields: list[tuple[Any, ...]] = []
    for name, hint in get_type_hints(layout, include_extras=True).items():
        fields.append(
            (name, *get_args(hint)[1:]) if get_origin(hint) is Annotated else (name, hint)
        )
    return np.dtype(fields, align=True)


def _copy_cache(source: Path, name: str, folder: Path) -> None:
    """Copy in the cache beside the source, which Numba ignores where it is read-only.

    It is read-only in the sandbox, where every process would otherwise compile again.
    """
    usual, pattern = source.with_name("__pycache__"), f"{source.stem}.{name}-*.nb[ci]"
    if folder == usual or any(folder.glob(pattern)):
        return
    # The index, `.nbi`, comes after its data, and no other process sees half of a file.
    for file in sorted(usual.glob(pattern)):
        partial = folder / f"{os.getpid()}.partial"
        with contextlib.suppress(OSError):
            shutil.copyfile(file, partial).replace(folder / file.name)


@cache
def _folder_hash(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.blake2b(sources, digest_size=4).hexdigest()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once in a process, when a kernel is not in the cache."""

    shown = False

    def on_start(self, compile_event: Any) -> None:
        module = compile_event.data["dispatcher"].py_func.__module__
        if not self.shown and module.startswith("tiltyard."):
            self.shown = True
            print(
                "Tiltyard is compiling its fast loops. This takes some seconds, and is cached.",
                file=sys.stderr,
                flush=True,
            )

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
