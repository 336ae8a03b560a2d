"""Word frequencies, which give IDF weights and help to tell a typo from another word."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import kernel, u64

# A level is four times the Zipf value (log10 of occurrences per billion words), in five bits beside an 11-bit fingerprint.
LEVELS_PER_ZIPF, MAX_LEVEL, LEVEL_BITS = 4, 31, 5
WAYS, BUCKET_BITS, FETCHED = 4, 19, 1024


class Lexicon(NamedTuple):
    fold_table: Array
    buckets: Array  # Four 16-bit entries in each 64-bit bucket.
    sounds: Array  # For each 16-bit character: itself, or for Chinese a number that its homophones share.


@kernel
def _place(unit: int) -> tuple[int, int]:
    return unit & (1 << BUCKET_BITS) - 1, unit >> BUCKET_BITS & 0x7FF


@kernel
def levels_of(units: Array, buckets: Array) -> Array:
    levels, fetched = np.empty(len(units), np.uint8), np.empty(FETCHED, np.int64)
    for start in range(0, len(units), FETCHED):
        own, out = units[start : start + FETCHED], levels[start : start + FETCHED]
        for i in range(len(own)):  # With nothing else in the loop, many cache misses overlap.
            fetched[i] = buckets[u64(_place(own[i])[0])]
        for i in range(len(own)):
            fingerprint, level = _place(own[i])[1], 0
            for way in range(WAYS):
                entry = fetched[i] >> 16 * way & 0xFFFF
                level |= (entry & MAX_LEVEL) * (entry >> LEVEL_BITS == fingerprint)
            out[i] = level
    return levels


@kernel
def build_buckets(units: Array, levels: Array) -> Array:
    """Store each unit's level. A full bucket drops what comes later, so pass the most frequent first."""
    entries = np.zeros((1 << BUCKET_BITS, WAYS), np.uint16)
    for i in range(len(units)):
        place, fingerprint = _place(units[i])
        for way in range(WAYS):
            if entries[place, way] == 0:
                entries[place, way] = fingerprint << LEVEL_BITS | levels[i]
            if entries[place, way] >> LEVEL_BITS == fingerprint:
                break
    return entries.reshape(-1).view(np.int64)
