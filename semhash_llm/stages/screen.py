"""Drops the candidate pairs whose sketches are far apart, before any text is read again."""

import numpy as np

from semhash_llm.arrays import Array, kernel
from semhash_llm.stages.block import code_agreement
from semhash_llm.stages.encode import CONTENT_BITS, Sketches
from semhash_llm.text.minhash import agreement

MIN_JACCARD, MIN_CONTAINMENT = 0.36, 0.25
# A rewrite shares fewer words, so a close SPH code lowers the bar for them.
MIN_CODE_AGREEMENT, MIN_REWRITE_JACCARD = 0.76, 0.2


def closeness(sketches: Sketches, pairs: Array, screens: tuple[str, ...]) -> Array:
    """How promising each pair is, or 0 if none of the `screens` passes it."""
    jaccard, code, containment = sketch_similarities(sketches, pairs).T
    passes = {
        "minhash": jaccard >= MIN_JACCARD,
        "anchors": containment >= MIN_CONTAINMENT,
        "sph": (code >= MIN_CODE_AGREEMENT) & ((jaccard >= MIN_REWRITE_JACCARD) | ("minhash" not in screens)),
    }
    passed = np.any([passes[name] for name in screens], 0) if screens else True
    return passed * (jaccard + containment + code)


@kernel
def sketch_similarities(sketches: Sketches, pairs: Array) -> Array:
    """Per pair: weighted Jaccard, agreement of the codes, and the larger share of one's anchored content that the other has."""
    minhash, code, offsets, anchors = sketches.minhash, sketches.code, sketches.anchor_offsets, sketches.anchors
    found, mask = np.empty((len(pairs), 3), np.float32), (1 << CONTENT_BITS) - 1
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        found[pair, 0], found[pair, 1] = agreement(minhash, a, b), code_agreement(code, a, b)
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
        found[pair, 2] = max(shared_a / total_a, shared_b / total_b)
    return found
