"""Drops the candidate pairs whose sketches are far apart, before any text is read again."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import bit_count, kernel
from semhash_llm.stages.encode import CONTENT_BITS, Sketches
from semhash_llm.text.minhash import SLOTS

MIN_JACCARD, MIN_CONTAINMENT, MIN_CODE_AGREEMENT = 0.36, 0.12, 0.76
# A rewrite shares fewer words, so the closer the SPH codes, the lower the bar for the words.
MIN_REWRITE_JACCARD, MIN_JACCARD_PLUS_CODE = 0.12, 0.97
SHORT_ANCHORS, BAR_PER_DOUBLING = 60, 0.09


def closeness(sketches: Sketches, pairs: Array, screens: tuple[str, ...]) -> Array:
    """How promising each pair is, or 0 if none of the `screens` passes it."""
    jaccard, code = sketch_agreements(sketches.minhash, sketches.code, sketches.minhash, sketches.code, pairs).T
    containment = _containments(sketches.anchor_offsets, sketches.anchors, pairs)
    anchors = (sketches.anchor_offsets[pairs + 1] - sketches.anchor_offsets[pairs]).max(1, initial=0)
    return passes(jaccard, code, containment, anchors, screens) * (jaccard + containment + code)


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
    found, mask = np.empty(len(pairs), np.float32), (1 << CONTENT_BITS) - 1
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        i, j, shared_a, shared_b = offsets[a], offsets[b], 0, 0
        while i < offsets[a + 1] and j < offsets[b + 1]:
            ours, theirs = anchors[np.uint64(i)], anchors[np.uint64(j)]
            step = (ours >> CONTENT_BITS) - (theirs >> CONTENT_BITS)
            if step == 0:
                shared_a, shared_b = shared_a + (ours & mask) + 8, shared_b + (theirs & mask) + 8
            i, j = i + (step <= 0), j + (step >= 0)
        total_a, total_b = 1, 1
        if shared_a:
            for i in range(offsets[a], offsets[a + 1]):
                total_a += (anchors[i] & mask) + 8
            for j in range(offsets[b], offsets[b + 1]):
                total_b += (anchors[j] & mask) + 8
        found[pair] = max(shared_a / total_a, shared_b / total_b)
    return found
