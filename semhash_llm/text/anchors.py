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
# A passage of CONTEXT_SIZE reaches at least this many tokens past any phrase in it, on one side.
CONTEXT_SIZE, CONTEXT_WORDS, CONTEXT_IDEOGRAPHS, CONTEXT_BITS = 200, 11, 24, 6
CONTEXT_MASK = (1 << CONTEXT_BITS) - 1
CACHED_BITS = 20  # A directory of counts is kept sparse up to this size, so that most lookups end at an empty place.


class Anchors(NamedTuple):
    offsets: Array  # Where each text's anchors start.
    key: Array
    position: Array  # The last token of the phrase, counted through the batch.
    context: Array  # A few bits each of the phrases that end some way before it and after it.


@kernel
def find_anchors(tokens: Tokens) -> Anchors:
    offsets, hashes, shape = tokens.offsets, tokens.hash, tokens.shape
    phrases = np.empty(len(hashes), np.int64)
    bounds = np.zeros(len(offsets), np.int64)
    positions, context = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int16)
    count = 0
    for text in range(len(offsets) - 1):
        first, stop = offsets[text] + PHRASE_WORDS - 1, offsets[text + 1]
        # Each token is shifted out of the rolling state after as many steps as its phrase is long.
        words, ideographs = u64(0), u64(0)
        for i in range(u64(offsets[text]), u64(stop)):
            words = (words << u64(64 // PHRASE_WORDS + 1)) + u64(hashes[i])
            ideographs = (ideographs << u64(64 // PHRASE_IDEOGRAPHS)) + u64(hashes[i])
            phrases[i] = mix(ideographs if shape[i] & KIND == IDEOGRAPH else words) >> u64(64 - KEY_BITS)
        lowest, end = first - 1, min(first + WINDOW, stop)
        while first < end <= stop:
            if lowest < max(end - WINDOW, first):
                lowest, least = end - 1, phrases[u64(end - 1)]
                for j in range(end - 2, max(end - WINDOW, first) - 1, -1):
                    lowest, least = j if phrases[u64(j)] < least else lowest, min(least, phrases[u64(j)])
            else:
                lowest = end - 1
            reach = CONTEXT_IDEOGRAPHS if shape[u64(lowest)] & KIND == IDEOGRAPH else CONTEXT_WORDS
            before, after = phrases[max(lowest - reach, offsets[text])], phrases[min(lowest + reach, stop - 1)]
            positions[count], context[count] = lowest, (before & CONTEXT_MASK) << CONTEXT_BITS | after & CONTEXT_MASK
            count += 1
            # The window moves on until it meets a lower phrase or leaves this one behind.
            limit, least = min(lowest + WINDOW, stop), phrases[u64(lowest)]
            while end < limit and phrases[u64(end)] >= least:
                end += 1
            end += 1
        bounds[text + 1] = count
    return Anchors(bounds, phrases[positions[:count]], positions[:count], context[:count])


class PassageCounts(NamedTuple):
    """In how many distinct texts of a corpus each anchor stands. Anchors of a single text are left out."""

    key: Array  # Sorted, and without the lowest `dropped` bits.
    texts: Array
    directory: Array  # Where the keys start that have each value of the highest bits.
    shift: int
    dropped: int

    @classmethod
    def of(cls, key: Array, count: Array, at_least: int = 2, dropped: int = 0) -> "PassageCounts":
        key, count = key[count >= at_least], count[count >= at_least].astype(np.int32)
        bits = max(len(key).bit_length(), min(len(key).bit_length() + 3, CACHED_BITS))
        shift = KEY_BITS - dropped - bits
        return cls(key, count, offsets_of(np.bincount(key >> shift, minlength=1 << bits)).astype(np.uint32), shift, dropped)

    def at_least(self, count: int) -> "PassageCounts":
        return self.of(self.key, self.texts, count, self.dropped)

    def lookup(self, keys: Array) -> Array:
        return _lookup(keys >> self.dropped, self.key, self.texts, self.directory, self.shift)


@kernel
def _lookup(keys: Array, known: Array, counts: Array, directory: Array, shift: int) -> Array:
    found = np.ones(len(keys), np.int32)
    for i in range(len(keys)):
        for place in range(directory[keys[i] >> shift], directory[(keys[i] >> shift) + 1]):
            if known[place] == keys[i]:
                found[i] = counts[place]
    return found


NO_COUNTS = PassageCounts.of(np.zeros(0, np.int64), np.zeros(0, np.int32))
