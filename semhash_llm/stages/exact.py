"""Finds byte-for-byte copies. A Bloom filter points at suspects, and their bytes are compared before anything is removed."""

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, batches_of, bytes_of
from semhash_llm.kernels import ODD, kernel, mix, u64
from semhash_llm.segments import BATCH_BYTES, Segments

BITS_PER_RECORD, PROBES = 16, 4
BLANK = 0  # The fingerprint of a text that is empty or white space.


def fingerprints(texts: pa.Array) -> Array:
    return _fingerprints(*bytes_of(texts))


def originals(corpus: Segments, prints: Array, sizes: Array, preference: Array, groups: Array) -> Array:
    """For each record, its group's preferred one with the same text, which may be itself. Blank texts are not copies."""
    first = np.arange(len(prints))
    blank, prints = prints == BLANK, prints ^ groups
    waiting = np.flatnonzero(np.isin(prints, prints[bloom_hits(prints)]) & ~blank)
    waiting = waiting[np.argsort(preference[waiting], kind="stable")]
    while len(waiting):  # A second pass is needed only if different texts share a fingerprint.
        _, leaders, group = np.unique(prints[waiting], return_index=True, return_inverse=True)
        original = waiting[leaders[group]]
        copies, original = waiting[waiting != original], original[waiting != original]
        same = np.zeros(len(copies), bool)
        for part in batches_of(sizes[copies], BATCH_BYTES):
            ids, pairs = np.unique(np.stack([copies[part], original[part]], 1), return_inverse=True)
            same[part] = _equal(*bytes_of(corpus.take(ids, "text")), pairs.reshape(-1, 2))
        first[copies[same]] = original[same]
        waiting = copies[~same]
    return first


@kernel
def bloom_hits(prints: Array) -> Array:
    """Whether each fingerprint may have come before. All of a record's bits lie in one word, so it costs one cache miss."""
    words = np.zeros(len(prints) * BITS_PER_RECORD // 64 + 1, np.uint64)
    hits = np.empty(len(prints), np.bool_)
    for i in range(len(prints)):
        value, mask = u64(prints[i]), u64(0)
        for probe in range(PROBES):
            mask |= u64(1) << (value >> u64(6 * probe) & u64(63))
        place = (value >> u64(6 * PROBES)) % u64(len(words))
        hits[i] = words[place] & mask == mask
        words[place] |= mask
    return hits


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


@kernel
def _equal(data: Array, bounds: Array, pairs: Array) -> Array:
    same = np.empty(len(pairs), np.bool_)
    for pair in range(len(pairs)):
        a = data[bounds[pairs[pair, 0]] : bounds[pairs[pair, 0] + 1]]
        b = data[bounds[pairs[pair, 1]] : bounds[pairs[pair, 1] + 1]]
        differences = int(len(a) != len(b))
        for i in range(min(len(a), len(b))):
            differences += a[i] != b[i]
        same[pair] = differences == 0
    return same
