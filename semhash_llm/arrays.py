"""Ragged arrays, and passing them between NumPy and Arrow without importing pandas."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def owners_of(offsets: Array) -> Array:
    """For each item of a ragged array, the row that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def batches_of(sizes: Array, limit: int) -> Iterator[slice]:
    """Cut a sequence into runs whose sizes add up to about `limit`."""
    ends, start = offsets_of(sizes), 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] + limit, "right")) - 1)
        yield slice(start, stop)
        start = stop


def bytes_of(texts: pa.Array) -> tuple[Array, Array]:
    """The bytes of a large-binary array, and the offset of each text in them. A null is an empty text."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    view = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    view.flags.writeable = False  # Writable and read-only arrays would each compile a kernel of their own.
    return view, bounds - bounds[0]


def to_arrow(values: Array, offsets: Array | None = None) -> pa.Array:
    """A column of numbers, of rows (for a matrix) or of lists (with offsets), without a copy."""
    values = np.ascontiguousarray(values)
    flat = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, pa.py_buffer(values.reshape(-1))])
    if offsets is not None:
        return pa.Array.from_buffers(pa.large_list(flat.type), len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[flat])
    if values.ndim == 2:
        return pa.Array.from_buffers(pa.list_(flat.type, values.shape[1]), len(values), [None], children=[flat])
    return flat


def to_numpy(column: pa.Array) -> Array:
    """Undo `to_arrow`. A list column gives its items; `list_offsets` gives their bounds."""
    if pa.types.is_fixed_size_list(column.type):
        return to_numpy(column.flatten()).reshape(len(column), column.type.list_size)
    if pa.types.is_large_list(column.type):
        return to_numpy(column.flatten())
    return np.from_dlpack(column).copy()


def list_offsets(column: pa.Array) -> Array:
    offsets = to_numpy(column.offsets)
    return offsets - offsets[0]


def strings_to_arrow(texts: list[str]) -> pa.Array:
    """Texts are held as binary, because a lone surrogate, which JSON allows, is not valid UTF-8."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    return binary_array(b"".join(encoded), offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded))))


def binary_array(data: bytes | memoryview, offsets: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogatepass")


def without(texts: pa.Array, unwanted: Array) -> pa.Array:
    """The same rows, with the unwanted ones empty."""
    if not unwanted.any():
        return texts
    rest = bytes_of(texts.take(to_arrow(np.flatnonzero(~unwanted))))[0]
    return binary_array(rest.data, offsets_of(np.diff(bytes_of(texts)[1]) * ~unwanted))
