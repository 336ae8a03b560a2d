"""Weighted MinHash: one-permutation hashing over weights rounded to a few steps.

An item of weight w enters the sketch as w × STEPS copies, rounded by a dither that depends on the item alone. The share of
slots in which two sketches agree then estimates the weighted Jaccard similarity, Σ min / Σ max.
"""

from functools import partial

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import ODD, inner_kernel, kernel, mix, u64
from semhash_llm.text.tokens import IDEOGRAPH, KIND, Tokens

SLOTS, STEPS = 64, 4
EMPTY = np.iinfo(np.int64).max
# In so few words, a handful of typos would change most items, so such a text is sketched by character trigrams.
SHORT_TEXT_WORDS = 64


@kernel
def sketch(items: Array, weights: Array, out: Array) -> None:
    """Fill `out` with the sketch of integer items, weighted from 0 to 1. A repeated item counts at its highest weight."""
    slots = len(out)
    lowest = np.full(slots, EMPTY)
    draws, copies, left = np.empty(len(items), np.uint64), np.empty(len(items), np.int8), 0
    for i in range(len(items)):  # A loop of its own, which is vectorised.
        draws[i] = mix(u64(items[i]) + ODD)
        copies[i] = np.int32(weights[i] * np.float32(256 * STEPS)) + np.int32(draws[i] & u64(255)) >> 8
    for i in range(len(items)):
        count = copies[i]
        draws[u64(left)], copies[u64(left)], left = draws[i], count, left + (count > 0)
    while left:  # One copy of every item at a time: a loop over one item's copies would end unpredictably.
        count, left = left, 0
        for i in range(count):
            draw = (draws[i] ^ draws[i] >> u64(29)) * ODD
            slot = (draw >> u64(48)) * u64(slots) >> u64(16)
            lowest[slot] = min(lowest[slot], np.int64(draw & u64(0xFFFFFFFFFFFF)))
            more = copies[i] - 1
            draws[u64(left)], copies[u64(left)], left = draw, more, left + (more > 0)
    if lowest.min() == EMPTY:
        out[:] = 0
        return
    for place in range(slots):
        # An empty slot borrows from others, in an order that is the same for every text.
        donor, probe = u64(place), u64(place)
        while lowest[donor] == EMPTY:
            probe = mix(probe + ODD)
            donor = (probe >> u64(48)) * u64(slots) >> u64(16)
        out[place] = mix(lowest[donor]) & u64(0xFFFF)


@partial(kernel, fastmath={"reassoc"})  # So that the sums are vectorised.
def _moments(weights: Array) -> tuple[float, float]:
    total, squares = 0.0, 0.0
    for i in range(len(weights)):
        total, squares = total + weights[i], squares + weights[i] ** 2
    return total, squares


@inner_kernel
def _ideographs(shapes: Array) -> int:
    count = 0
    for shape in shapes:
        count += shape & KIND == IDEOGRAPH
    return count


@inner_kernel
def _heaviest(weights: Array, enough: float) -> float:
    """It looks no further than the first that is `enough`."""
    heaviest = 1e-6
    for weight in weights:
        heaviest = max(heaviest, weight)
        if heaviest >= enough:
            break
    return heaviest


@kernel
def sketch_texts(tokens: Tokens, weights: Array) -> tuple[Array, Array]:
    """Each text's sketch, and the entropy in bits of its token weights."""
    offsets, shape, chars, char_offsets = tokens.offsets, tokens.shape, tokens.chars, tokens.char_offsets
    sketches = np.empty((len(offsets) - 1, SLOTS), np.uint16)
    entropy = np.zeros(len(offsets) - 1, np.float32)
    for text in range(len(offsets) - 1):
        low, high = offsets[text], offsets[text + 1]
        own = weights[low:high]
        (total, squares), heaviest = _moments(own), _heaviest(own, 1.0 / STEPS)
        if total > 0:
            entropy[text] = np.log2(total**2 / squares)  # Rényi's, of order two, which needs no logarithm per token.
        if high - low <= SHORT_TEXT_WORDS and 2 * _ideographs(shape[low:high]) < high - low:
            letters = chars[char_offsets[low] : char_offsets[high]]
            trigrams, gram = np.empty(len(letters), np.int32), u64(0)
            for i in range(len(letters)):
                gram = (gram << u64(16) | u64(letters[i])) & u64(0xFFFFFFFFFFFF)
                trigrams[i] = mix(gram) >> u64(33)
            sketch(trigrams, np.full(len(letters), 1.0 / STEPS, np.float32), sketches[text])
        elif heaviest < 1.0 / STEPS:  # A text that is all boilerplate still needs a sketch.
            sketch(tokens.unit[low:high], own / np.float32(heaviest), sketches[text])
        else:
            sketch(tokens.unit[low:high], own, sketches[text])
    return sketches, entropy
