"""What became of each token of one text in the other."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import ODD, kernel, u64
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.align import SEED_TOKENS, phrase_at
from semhash_llm.pairs.side import Side

# Matched in a whole run or singly; there after all (misspelt, moved or repeated); or lost. A lost token lies in a passage
# that other records of the corpus have too, or else its word is in the other text somewhere, or it is new.
FATES = ("run", "single", "mended", "common", "familiar", "new")
RUN, SINGLE, MENDED, COMMON, FAMILIAR, NEW = range(6)
ANCHOR_REACH = 10


@kernel
def fates_of(own: Side, other: Side, in_run: Array, edits: Array, anchor_places: Array, anchor_counts: Array) -> Array:
    n = len(own.hash)
    fates = np.empty(n, np.uint8)
    for i in range(n):
        fates[i] = RUN if in_run[i] else SINGLE if own.partner[i] >= 0 else NEW
    if len(edits) == 0:
        return fates

    bits = int(np.log2(len(other.hash) + 8)) + 6
    shift, seen = u64(64 - bits), np.zeros(1 << bits - 3, np.uint8)  # A bit set of the other text's units and phrases.
    hashes, units = other.hash, other.unit
    for j in range(len(hashes)):
        for key in (u64(units[j]) * ODD >> shift, phrase_at(hashes, j) >> shift if j + SEED_TOKENS <= len(hashes) else u64(0)):
            seen[key >> u64(3)] |= u64(1) << (key & u64(7))

    hashes, units = own.hash, own.unit
    for edit in edits:
        kind, start, stop = edit[e.EDIT_KIND], edit[e.START], edit[e.STOP]
        if kind in (e.RESPACED, e.MISSPELT, e.MISHEARD, e.GARBLED, e.REPEATED, e.SWAPPED):
            fates[start:stop] = MENDED
            continue
        echoes = 0
        for i in range(start, stop):
            key = u64(units[i]) * ODD >> shift
            fates[i] = FAMILIAR if seen[key >> u64(3)] >> (key & u64(7)) & u64(1) else NEW
            if i - start >= SEED_TOKENS - 1:
                key = phrase_at(hashes, i - SEED_TOKENS + 1) >> shift
                echoes = echoes + 1 if seen[key >> u64(3)] >> (key & u64(7)) & u64(1) else 0
                if echoes >= 5:  # A passage that this text has twice and the other once.
                    fates[i - 6 : i + 1] = MENDED

    for anchor in range(len(anchor_places)):
        place = anchor_places[anchor]
        if anchor_counts[anchor] > 1 and fates[place] >= COMMON and fates[max(place - 4, 0)] >= COMMON:
            for i in range(max(place - ANCHOR_REACH - 4, 0), min(place + ANCHOR_REACH, n)):
                fates[i] = min(fates[i], COMMON)
    return fates
