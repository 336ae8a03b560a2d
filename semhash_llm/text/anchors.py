"""Passage anchors: a few phrase hashes per text, picked by winnowing so that a shared passage yields a shared anchor."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, offsets_of
from semhash_llm.kernels import kernel, mix, u64
from semhash_llm.text.tokens import IDEOGRAPH, KIND, Tokens

# A phrase is five words, or eight ideographs. Every run of WINDOW phrases gives an anchor.
PHRASE_WORDS, PHRASE_IDEOGRAPHS, WINDOW = 5, 8, 18
REACH = WINDOW + PHRASE_IDEOGRAPHS
KEY_BITS = 48


class Anchors(NamedTuple):
    offsets: Array  # Where each text's anchors start.
    key: Array
    position: Array  # The last token of the phrase, counted through the batch.


@kernel
def find_anchors(tokens: Tokens) -> Anchors:
    offsets, hashes, shape = tokens.offsets, tokens.hash, tokens.shape
    phrases = np.empty(len(hashes), np.int64)
    bounds = np.zeros(len(offsets), np.int64)
    positions = np.empty(len(hashes), np.int32)
    count = 0
    for text in range(len(offsets) - 1):
        first = offsets[text] + PHRASE_WORDS - 1
        # Each token is shifted out of the rolling state after as many steps as its phrase is long.
        words, ideographs, lowest = u64(0), u64(0), first
        for i in range(offsets[text], offsets[text + 1]):
            words = (words << u64(64 // PHRASE_WORDS + 1)) + u64(hashes[u64(i)])
            ideographs = (ideographs << u64(64 // PHRASE_IDEOGRAPHS)) + u64(hashes[u64(i)])
            phrases[u64(i)] = mix(ideographs if shape[u64(i)] & KIND == IDEOGRAPH else words) >> u64(64 - KEY_BITS)
            if i < first:
                continue
            if lowest <= i - WINDOW:
                lowest = i
                for j in range(i - 1, i - WINDOW, -1):
                    lowest = j if phrases[u64(j)] < phrases[u64(lowest)] else lowest
            elif phrases[u64(i)] < phrases[u64(lowest)]:
                lowest = i
            whole_window = i >= first + WINDOW - 1 or i == offsets[text + 1] - 1
            if whole_window and (count == bounds[text] or positions[count - 1] != lowest):
                positions[count] = lowest
                count += 1
        bounds[text + 1] = count
    return Anchors(bounds, phrases[positions[:count]], positions[:count])


class PassageCounts(NamedTuple):
    """In how many distinct texts of a corpus each anchor stands. Anchors of a single text are left out."""

    key: Array  # Sorted.
    texts: Array
    directory: Array  # Where the keys start that have each value of the highest bits.
    shift: int

    @classmethod
    def of(cls, keys: Array, at_least: int = 2) -> "PassageCounts":
        return cls.counted(*np.unique(keys, return_counts=True), at_least)

    @classmethod
    def counted(cls, key: Array, count: Array, at_least: int = 2) -> "PassageCounts":
        key, count = key[count >= at_least], count[count >= at_least].astype(np.int32)
        shift = KEY_BITS - len(key).bit_length()
        return cls(key, count, offsets_of(np.bincount(key >> shift, minlength=1 << KEY_BITS - shift)), shift)

    def lookup(self, keys: Array) -> Array:
        return _lookup(keys, *self)


@kernel
def _lookup(keys: Array, known: Array, counts: Array, directory: Array, shift: int) -> Array:
    found = np.ones(len(keys), np.int32)
    for i in range(len(keys)):
        for place in range(directory[keys[i] >> shift], directory[(keys[i] >> shift) + 1]):
            if known[place] == keys[i]:
                found[i] = counts[place]
    return found


NO_COUNTS = PassageCounts.of(np.zeros(0, np.int64))
