"""How hot loops are compiled, and the hashing that they share."""

import contextlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.core.event
import numpy as np
import xxhash

F = TypeVar("F", bound=Callable[..., Any])

# Numba turns a mix of signed and unsigned 64-bit integers into floats, so hash arithmetic casts every operand.
u64 = np.uint64
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]  # In a kernel, `int` would keep a narrow type.
ODD = u64(0x9E3779B97F4A7C15)


class _CompileNotice(numba.core.event.Listener):
    """Says once why a first run is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and sys.stderr is not None:
            print("Compiling kernels. This takes about a minute, and later runs reuse them.", file=sys.stderr)
        self.said = True

    def on_end(self, event: Any) -> None:
        pass


numba.core.event.register("numba:compile", _CompileNotice())


@cache
def source_stamp() -> str:
    """A digest of the files that hold kernels or their constants."""
    sources = ((path.parent.name, path.read_bytes()) for path in sorted(Path(__file__).parent.rglob("*.py")))
    return xxhash.xxh3_64_hexdigest(
        b"".join(source for folder, source in sources if folder == "text" or b"@kernel" in source or b"_kernel" in source)
    )


def kernel(function: F, **options: Any) -> F:
    """Compile a serial function that frees the GIL, so that our own threads run it in parallel."""
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):  # With no writable folder, compile on every run.
        compiled.enable_caching()
        # Numba's own stamp covers one file, so after an upgrade a kernel could keep its old copy of one that it calls.
        compiled._cache._cache_file._source_stamp = source_stamp()
    return cast(F, compiled)


def inner_kernel(function: F) -> F:
    """A kernel that only other kernels call, and that neither makes nor returns an array.

    It can do without Numba's reference counting, which would cost more than its own work.
    """
    return kernel(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def inline_kernel(function: F) -> F:
    """An inner kernel whose arguments, such as a tuple of arrays, would cost more to pass than its work does."""
    return kernel(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


@kernel
def mix(value: Any) -> np.uint64:
    """Spread the bits of an integer over 64 bits, one to one."""
    x = u64(value)
    x = (x ^ (x >> u64(32))) * ODD
    x = (x ^ (x >> u64(29))) * u64(0xBF58476D1CE4E5B9)
    return x ^ (x >> u64(32))


@kernel
def bit_count(value: Any) -> int:
    count, rest = 0, u64(value)
    while rest:  # LLVM turns this loop into one instruction.
        rest &= rest - u64(1)
        count += 1
    return count
