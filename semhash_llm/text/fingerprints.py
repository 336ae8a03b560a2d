"""A 64-bit hash of each text's bytes. An index stores these, so they must never change."""

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, bytes_of
from semhash_llm.kernels import ODD, kernel, mix, u64

BLANK = 0  # The fingerprint of a text that is empty or white space.


def fingerprints(texts: pa.Array) -> Array:
    return _fingerprints(*bytes_of(texts))


@kernel
def _fingerprints(data: Array, bounds: Array) -> Array:
    prints = np.empty(len(bounds) - 1, np.int64)
    for text in range(len(prints)):
        start, stop = u64(bounds[text]), u64(bounds[text + 1])
        state, visible = stop - start, start
        while visible < stop and data[visible] <= 32:
            visible += u64(1)
        while start + u64(8) <= stop:
            word = u64(0)
            for byte in range(8):
                word |= u64(data[start + u64(byte)]) << u64(8 * byte)
            state, start = (state ^ state >> u64(32) ^ word) * ODD, start + u64(8)
        for at in range(start, stop):
            state = (state ^ state >> u64(32) ^ u64(data[at])) * ODD
        prints[text] = BLANK if visible == stop else np.int64(mix(state) | u64(1) << u64(63))
    return prints
