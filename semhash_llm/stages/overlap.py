"""What the sketches of two records say about their overlap."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import bit_count, inner_kernel, kernel, u64
from semhash_llm.stages.encode import CONTENT_MASK, KEY_SHIFT, Encoded
from semhash_llm.text.minhash import SLOTS

# Over one record's anchors, in the order of the text. An anchor's weight rises with its content score.
MEASURES = ("anchors", "weight", "shared", "shared_weight", "lost_sure", "longest_gap", "inner_gap", "edge_gaps", "stretches")
ANCHORS, WEIGHT, SHARED, SHARED_WEIGHT, LOST_SURE, LONGEST_GAP, INNER_GAP, EDGE_GAPS, STRETCHES = range(len(MEASURES))
SURE_CONTENT = CONTENT_MASK - 1
N_OVERLAP_FEATURES = 4 * len(MEASURES) + 2


class Overlap:
    def __init__(self, encoded: Encoded, pairs: Array) -> None:
        ids, local = np.unique(pairs, return_inverse=True)
        sketches, local = encoded.sketches(ids), local.reshape(-1, 2)
        self.jaccard, self.code = sketch_agreements(sketches.minhash, sketches.code, sketches.minhash, sketches.code, local).T
        self.measures = _anchor_measures(sketches.anchor_offsets, sketches.anchors, local)
        self.shares = self.measures[..., SHARED_WEIGHT] / (self.measures[..., WEIGHT] + 1)

    def features(self, rows: Array) -> Array:
        """The record that is more contained in the other comes first."""
        measures = self.measures[rows]
        measures = np.where((self.shares[rows, 0] >= self.shares[rows, 1])[:, None, None], measures, measures[:, ::-1])
        totals = measures[..., [ANCHORS, WEIGHT, ANCHORS, WEIGHT, ANCHORS, WEIGHT, WEIGHT, WEIGHT, ANCHORS]] + 1
        parts = np.concatenate([np.log(1 + measures), np.sqrt(measures / totals)], 2).reshape(-1, N_OVERLAP_FEATURES - 2)
        return np.column_stack([parts, self.jaccard[rows], self.code[rows]])


@kernel
def sketch_agreements(minhash: Array, code: Array, other_minhash: Array, other_code: Array, pairs: Array) -> Array:
    """Per pair: the share of MinHash slots that agree, which estimates weighted Jaccard; and the share of code bits."""
    found = np.empty((len(pairs), 2), np.float32)
    for pair in range(len(pairs)):
        a, b, same, differing = pairs[pair, 0], pairs[pair, 1], 0, 0
        for slot in range(SLOTS):
            same += minhash[a, slot] == other_minhash[b, slot]
        for word in range(code.shape[1]):
            differing += bit_count(code[a, word] ^ other_code[b, word])
        found[pair, 0], found[pair, 1] = same / SLOTS, 1 - differing / (64 * code.shape[1])
    return found


@kernel
def _anchor_measures(offsets: Array, anchors: Array, pairs: Array) -> Array:
    """[pair, record, measure]"""
    found, longest = np.zeros((len(pairs), 2, len(MEASURES)), np.float32), np.diff(offsets).max()
    table, met = np.empty(16 * longest + 16, np.int64), np.empty(16 * longest + 16, np.bool_)
    slots, shared = np.empty(longest, np.int64), np.empty(longest, np.bool_)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        ours, theirs, mask = anchors[offsets[a] : offsets[a + 1]], anchors[offsets[b] : offsets[b + 1]], 15
        while mask < 8 * len(ours):
            mask = 2 * mask + 1
        table[: mask + 1] = -1
        for i in range(len(ours)):
            slot = _slot_of(table, mask, ours[i] >> KEY_SHIFT)
            slots[i], table[slot], met[slot] = slot, ours[i] >> KEY_SHIFT, False
        for i in range(len(theirs)):
            slot = _slot_of(table, mask, theirs[i] >> KEY_SHIFT)
            shared[i] = met[slot] = table[slot] >= 0
        _measure(theirs, shared, found[pair, 1])
        for i in range(len(ours)):
            shared[i] = met[u64(slots[i])]
        _measure(ours, shared, found[pair, 0])
    return found


@inner_kernel
def _slot_of(table: Array, mask: int, key: int) -> np.uint64:
    slot = key & mask
    while (table[u64(slot)] >= 0) & (table[u64(slot)] != key):
        slot = slot + 1 & mask
    return u64(slot)


@inner_kernel
def _measure(anchors: Array, shared: Array, out: Array) -> None:
    total, count, common, sure, gap, longest, inner, head, stretches = 0, 0, 0, 0, 0, 0, 0, 0, 0
    for i in range(len(anchors)):
        content, both = anchors[i] & CONTENT_MASK, shared[i]
        weight = 4 * content + 1
        inner, head = max(inner, gap * (both & (count > 0))), head + weight * ((count == 0) & ~both)
        stretches += both & ((gap > 0) | (i == 0))
        total, count, common = total + weight, count + both, common + weight * both
        sure, gap = sure + (~both & (content >= SURE_CONTENT)), (gap + weight) * ~both
        longest = max(longest, gap)
    for place, value in enumerate(
        (len(anchors), total, count, common, sure, longest, inner, head + gap * (count > 0), stretches)
    ):
        out[place] = value
