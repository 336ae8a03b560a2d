"""Finds byte-for-byte copies. A Bloom filter points at suspects, and their bytes are compared before anything is removed."""

from functools import partial

import numpy as np

from semhash_llm.arrays import Array, among, batches_of, distinct
from semhash_llm.kernels import kernel, u64
from semhash_llm.runtime.columns import BATCH_BYTES, RECORD_BYTES, Ragged
from semhash_llm.runtime.workers import Workers
from semhash_llm.text.fingerprints import BLANK

BITS_PER_RECORD, PROBES = 16, 4


def originals(corpus: Ragged, prints: Array, preference: Array, groups: Array, workers: Workers) -> Array:
    """For each record, its group's preferred one with the same text, which may be itself. Blank texts are not copies."""
    first = np.arange(len(prints))
    blank, prints = prints == BLANK, prints ^ groups
    waiting = np.flatnonzero(among(prints, distinct(prints[bloom_hits(prints)])) & ~blank)
    waiting = waiting[np.argsort(preference[waiting], kind="stable")]
    while len(waiting):  # A second pass is needed only if different texts share a fingerprint.
        _, leaders, group = np.unique(prints[waiting], return_index=True, return_inverse=True)
        original = waiting[leaders[group]]
        copies, original = waiting[waiting != original], original[waiting != original]
        parts = batches_of(corpus.lengths(copies) + RECORD_BYTES, BATCH_BYTES)
        batches = [np.stack([copies[part], original[part]], 1) for part in parts]
        same = np.concatenate([np.zeros(0, bool), *workers.map(partial(_same_texts, corpus), batches)])
        first[copies[same]] = original[same]
        waiting = copies[~same]
    return first


def _same_texts(corpus: Ragged, pairs: Array) -> Array:
    ids, local = np.unique(pairs, return_inverse=True)
    return _equal(*corpus.take(ids), local.reshape(-1, 2))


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
