"""Eight bytes at a time, for the tokeniser. Written out in Numba, each of these would be eight loads or stores."""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending
from llvmlite import ir

# An intrinsic is called without its first argument, which is Numba's typing context.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.extending.intrinsic


@intrinsic
def load_word(_: Any, data: Any, at: Any) -> Any:
    """The eight bytes from `data[at]` on, as one little-endian number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return numba.uint64(data, numba.int64), generate


@intrinsic
def store_widened(_: Any, target: Any, at: Any, word: Any) -> Any:
    """Write the eight bytes of a word as 16-bit numbers, from `target[at]` on, in one vector store."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 8) for bits in (8, 16))
        first = builder.gep(context.make_array(target)(context, builder, arguments[0]).data, [arguments[1]])
        builder.store(builder.zext(builder.bitcast(arguments[2], narrow), wide), builder.bitcast(first, wide.as_pointer()), 2)

    return numba.void(target, numba.int64, numba.uint64), generate
