"""The engine counts bytes, and users count characters."""

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, bytes_of
from semhash_llm.kernels import i64, kernel


def in_chars(texts: pa.Array, rows: Array, spans: Array) -> Array:
    """Spans of bytes, each in the text of that row, as spans of characters. The work is linear if a text's are in order."""
    return _in_chars(*bytes_of(texts), rows, spans.astype(np.int64, order="C"))


@kernel
def _in_chars(data: Array, bounds: Array, rows: Array, spans: Array) -> Array:
    found, byte, char = np.empty_like(spans), 0, 0
    for at in range(len(rows)):
        if at and rows[at] != rows[at - 1]:
            byte = char = 0
        for end in range(2):
            target = spans[at, end]
            between, count = data[bounds[rows[at]] + min(byte, target) : bounds[rows[at]] + max(byte, target)], 0
            for i in range(len(between)):
                count += i64(between[i] & 0xC0 != 0x80)
            byte, char = target, char + (count if target > byte else -count)
            found[at, end] = char
    return found
