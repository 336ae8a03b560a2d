"""Drops the candidate pairs whose sketches are far apart, before any text is read again."""

from functools import partial

import numpy as np

from semhash_llm.arrays import Array, batches_of
from semhash_llm.kernels import bit_count, kernel, u64
from semhash_llm.runtime import shuffle
from semhash_llm.runtime.columns import Column
from semhash_llm.runtime.workers import Workers
from semhash_llm.stages.buckets import Ballot
from semhash_llm.stages.encode import CONTENT_MASK, KEY_SHIFT, Encoded
from semhash_llm.text.minhash import SLOTS

# Before any sketch is read: a pair needs two bands or one telling band, or a vote for this share of the shorter's anchors.
TELLING_VOTE, ANCHOR_VOTES = 0.3, 0.05
MIN_JACCARD, MIN_CONTAINMENT, MIN_CODE_AGREEMENT = 0.36, 0.12, 0.76
# A rewrite shares fewer words, so the closer the SPH codes, the lower the bar for the words.
MIN_REWRITE_JACCARD, MIN_JACCARD_PLUS_CODE = 0.12, 0.97
SHORT_ANCHORS, BAR_PER_DOUBLING = 60, 0.09
SKETCH_WORDS = 40  # What a pair costs besides its anchors.


def enough_band_votes(ballot: Ballot) -> Array:
    return (ballot.votes > 1) | (ballot.weight >= TELLING_VOTE)


def enough_anchor_votes(anchors: Array, ballot: Ballot) -> Array:
    """`anchors` is the number that each rank has."""
    return ballot.votes >= ANCHOR_VOTES * np.minimum(anchors[ballot.lower], anchors[ballot.higher])


def screen(encoded: Encoded, screens: tuple[str, ...], workers: Workers, pairs: Array) -> Array:
    """How promising each pair is, or 0 if none of the `screens` passes it."""
    if not len(pairs):
        return np.zeros(0, np.float32)
    order = np.argsort(pairs[:, 0])  # So that the first records of a batch lie together.
    costs = encoded.anchors.lengths(pairs[order]).sum(1) + SKETCH_WORDS
    batches = (pairs[order[part]] for part in batches_of(costs, 2 * shuffle.TASK_WORDS))
    found = np.empty(len(pairs), np.float32)
    found[order] = Column.of(workers.keep(partial(_closeness, encoded, screens), batches), "closeness").whole()
    return found


def _closeness(encoded: Encoded, screens: tuple[str, ...], pairs: Array) -> dict[str, Array]:
    ids, local = np.unique(pairs, return_inverse=True)
    sketches, local = encoded.sketches(ids), local.reshape(-1, 2)
    jaccard, code = sketch_agreements(sketches.minhash, sketches.code, sketches.minhash, sketches.code, local).T
    containment = _containments(sketches.anchor_offsets, sketches.anchors, local)
    anchors = np.diff(sketches.anchor_offsets)[local].max(1)
    return {"closeness": passes(jaccard, code, containment, anchors, screens) * (jaccard + containment + code)}


def passes(jaccard: Array, code: Array, containment: Array, anchors: Array, screens: tuple[str, ...]) -> Array:
    """`anchors` measures the pair's length. Long texts share more words by chance, so their bars are higher."""
    jaccard = jaccard - BAR_PER_DOUBLING * np.log2(np.maximum(anchors / SHORT_ANCHORS, 1))
    rewrite = (jaccard >= MIN_REWRITE_JACCARD) & (jaccard + code >= MIN_JACCARD_PLUS_CODE)
    passed = {
        "minhash": jaccard >= MIN_JACCARD,
        "anchors": containment >= MIN_CONTAINMENT,
        "sph": rewrite if "minhash" in screens else code >= MIN_CODE_AGREEMENT,
    }
    return np.asarray(np.any([passed[name] for name in screens], 0)) if screens else np.ones(len(code), bool)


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
def _containments(offsets: Array, anchors: Array, pairs: Array) -> Array:
    """Per pair: the larger share of one record's anchored content that the other has."""
    found, longest = np.empty(len(pairs), np.float32), np.diff(offsets).max()
    table = np.empty(16 * longest + 16, np.int64)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        ours, theirs = anchors[offsets[a] : offsets[a + 1]], anchors[offsets[b] : offsets[b + 1]]
        mask, total_a, total_b, shared_a, shared_b = 15, 1, 1, 0, 0
        while mask < 8 * len(ours):
            mask = 2 * mask + 1
        table[: mask + 1] = -1
        for anchor in ours:  # An anchor that the text repeats counts once.
            slot = anchor >> KEY_SHIFT & mask
            while table[u64(slot)] >= 0 and (table[u64(slot)] ^ anchor) >> KEY_SHIFT:
                slot = slot + 1 & mask
            total_a += (table[u64(slot)] < 0) * (4 * (anchor & CONTENT_MASK) + 1)
            table[u64(slot)] = anchor if table[u64(slot)] < 0 else table[u64(slot)]
        for anchor in theirs:
            slot, total_b = anchor >> KEY_SHIFT & mask, total_b + 4 * (anchor & CONTENT_MASK) + 1
            while table[u64(slot)] >= 0 and (table[u64(slot)] ^ anchor) >> KEY_SHIFT:
                slot = slot + 1 & mask
            if table[u64(slot)] >= 0:
                shared_a, shared_b = (
                    shared_a + 4 * (table[u64(slot)] & CONTENT_MASK) + 1,
                    shared_b + 4 * (anchor & CONTENT_MASK) + 1,
                )
        found[pair] = min(max(shared_a / total_a, shared_b / total_b), 1.0)
    return found
