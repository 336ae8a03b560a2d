"""Ragged arrays, and passing them between NumPy and Arrow without importing pandas."""

from collections.abc import Iterator, Sequence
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


def distinct(values: Array) -> Array:
    """Sorted. `np.unique` hashes first, which is several times slower."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def inverse(order: Array) -> Array:
    """`np.argsort` of a permutation, without sorting."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def run_starts(ordered: Array) -> Array:
    """Which values differ from the one before."""
    return np.concatenate([np.ones(min(len(ordered), 1), bool), ordered[1:] != ordered[:-1]])


def among(values: Array, ordered: Array) -> Array:
    """`np.isin`, for candidates that are sorted already."""
    return np.asarray(ordered.take(ordered.searchsorted(values), mode="clip") == values) if len(ordered) else values != values


def pack(pairs: Array) -> Array:
    return pairs[:, 0] << 32 | pairs[:, 1]


def unpack(packed: Array) -> Array:
    return np.stack([packed >> 32, packed & 0xFFFFFFFF], 1)


def to_arrow(values: Array, offsets: Array | None = None) -> pa.Array:
    """A column of numbers, or with offsets of lists, without a copy."""
    flat = pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(np.ascontiguousarray(values))]
    )
    if offsets is None:
        return flat
    return pa.Array.from_buffers(pa.large_list(flat.type), len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[flat])


def strings_to_arrow(texts: Sequence[str | bytes]) -> pa.Array:
    """Texts are held as binary, because a lone surrogate, which JSON allows, is not valid UTF-8."""
    encoded = [text.encode(errors="surrogatepass") if isinstance(text, str) else text for text in texts]
    return binary_array(b"".join(encoded), offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded))))


def binary_array(data: bytes | memoryview, offsets: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogatepass")
