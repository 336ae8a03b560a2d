"""Grows the passages that a batch of texts share, from their anchors to their exact bounds."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import ODD, inner_kernel, kernel, u64
from semhash_llm.text.anchors import REACH, PassageCounts, find_anchors
from semhash_llm.text.tokens import AFTER_PUNCTUATION, AFTER_STOP, Tokens

# Once a passage is long enough, it grows on only while this share of its hosts agree.
AGREEING_SHARE = 0.75
# So few tokens past the end of a sentence are shared by chance.
DANGLING_TOKENS = 2
BREAK = -1


class Occurrences(NamedTuple):
    passage: Array  # A hash of the whole passage's tokens.
    whole: Array  # False if the text has only a part of it.
    text: Array
    start: Array  # Byte positions, from the first token to the last.
    end: Array


class Stretches(NamedTuple):
    """The tokens around frequent anchors. A token whose hash is BREAK stands between two stretches."""

    hash: Array
    size: Array
    shape: Array
    record: Array
    start: Array
    end: Array
    anchor: Array  # The key of the frequent anchor that ends here, or BREAK.


def shared_passages(tokens: Tokens, family: Array, min_length: int, min_count: int) -> Occurrences:
    """Texts of one `family` are versions of each other, and count as one host."""
    anchors = find_anchors(tokens)
    counts = PassageCounts.of(*np.unique(anchors.key, return_counts=True), min_count).lookup(anchors.key)
    frequent = counts > 1
    stretches = _stretches(tokens, anchors.position[frequent], anchors.key[frequent])
    seeds = np.flatnonzero(stretches.anchor != BREAK)[np.lexsort([anchors.key[frequent], -counts[frequent]])]
    number, first, last = _grow_all(stretches, seeds, np.unique(family, return_inverse=True)[1], min_length, min_count).T
    longest = np.lexsort([last - first, number])[np.bincount(number).cumsum() - 1]
    passage = _hashes(stretches.hash, first[longest], last[longest])[number]
    whole = last - first == (last - first)[longest][number]
    return Occurrences(passage, whole, stretches.record[first], stretches.start[first], stretches.end[last])


@kernel
def _hashes(hashes: Array, first: Array, last: Array) -> Array:
    found = np.zeros(len(first), np.uint64)
    for at in range(len(first)):
        for token in hashes[first[at] : last[at] + 1]:
            found[at] = (found[at] ^ found[at] >> u64(31) ^ u64(token)) * ODD
    return found


@kernel
def _stretches(tokens: Tokens, places: Array, keys: Array) -> Stretches:
    room = min(len(tokens.hash), len(places) * (2 * REACH + 1)) + len(places) + 2
    source = np.full(room, BREAK)
    record = np.zeros(room, np.int32)
    anchor = np.full(room, BREAK)
    offsets, count, text, copied = tokens.offsets, 1, 0, 0
    for at in range(len(places)):
        while places[at] >= offsets[text + 1]:
            text += 1
        low = max(places[at] - REACH, offsets[text])
        count += low > copied or record[count - 1] != text
        for i in range(max(low, copied), min(places[at] + REACH + 1, offsets[text + 1])):
            source[count], record[count], count, copied = i, text, count + 1, i + 1
        anchor[count - (copied - places[at])] = keys[at]
    source = source[: count + 1]
    hashes, shape = tokens.hash[source], tokens.shape[source]
    for i in range(count + 1):
        hashes[i] = BREAK if source[i] == BREAK else hashes[i]
    return Stretches(
        hashes, tokens.size[source], shape, record[: count + 1], tokens.start[source], tokens.end[source], anchor[: count + 1]
    )


@kernel
def _grow_all(stretches: Stretches, seeds: Array, family: Array, min_length: int, min_count: int) -> Array:
    """Rows of a fragment's number and the first and last token of an occurrence. The most frequent anchors choose first."""
    hashes, anchor, record = stretches.hash.copy(), stretches.anchor, stretches.record
    found, count, fragment, at = np.empty((len(seeds), 3), np.int64), 0, 0, 0
    places, marks, whole_at = np.empty(len(seeds), np.int64), np.zeros(len(family), np.bool_), np.full(len(hashes), -1, np.int32)
    while at < len(seeds):
        start, hosts, known = at, 0, -1
        while at < len(seeds) and anchor[seeds[at]] == anchor[seeds[start]]:
            known, at = seeds[at] if whole_at[seeds[at]] >= 0 else known, at + 1
        for seed in seeds[start:at]:
            if known >= 0 and hashes[seed] != BREAK:  # A host that an earlier anchor of the passage missed.
                number, first, last = found[whole_at[known]]
                low, high = max(first + seed - known, 0), last + seed - known
                if np.array_equal(hashes[low : high + 1], stretches.hash[first : last + 1]):
                    found[count, 0], found[count, 1], found[count, 2], count = number, low, high, count + 1
                    hashes[low : high + 1] = BREAK  # Taken.
            if hashes[seed] != BREAK and (hosts == 0 or record[seed] != record[places[hosts - 1]]):
                places[hosts], hosts = seed, hosts + 1
        spans = _grow(stretches, hashes, places[:hosts], family, marks, min_length, min_count)
        for first, last in spans:
            found[count, 0], found[count, 1], found[count, 2], count = fragment, first, last, count + 1
            hashes[first : last + 1] = BREAK
        if spans:  # The last is a whole occurrence.
            whole_at[spans[-1][0] : spans[-1][1] + 1], fragment = count - 1, fragment + 1
    return found[:count]


@kernel
def _agreeing(hashes: Array, places: Array, offset: int) -> Array:
    """Which places have the commonest token at this offset. Only a token that most of them have is sure to be found."""
    leader, lead = BREAK, 0
    for place in places:
        token = hashes[place + offset]
        if token != BREAK:
            leader, lead = (token, 1) if lead == 0 else (leader, lead + (1 if token == leader else -1))
    agree = np.empty(len(places), np.bool_)
    for i in range(len(places)):
        agree[i] = hashes[places[i] + offset] == leader != BREAK
    return agree


@inner_kernel
def _families(places: Array, record: Array, family: Array, marks: Array) -> int:
    count = 0
    for place in places:
        count, marks[family[record[place]]] = count + (not marks[family[record[place]]]), True
    for place in places:
        marks[family[record[place]]] = False
    return count


@kernel
def _grow(
    stretches: Stretches, hashes: Array, places: Array, family: Array, marks: Array, min_length: int, min_count: int
) -> list[tuple[int, int]]:
    """Widen the passage around these places one token at a time, on the side where more hosts agree."""
    size, shape, record, spans = stretches.size, stretches.shape, stretches.record, [(0, 0)][:0]
    if _families(places, record, family, marks) < min_count:
        return spans
    low, high, length = 1, 0, 0
    while True:
        offset, agree = low - 1, _agreeing(hashes, places, low - 1)
        if length and not agree.all():
            right = _agreeing(hashes, places, high + 1)
            offset, agree = (high + 1, right) if right.sum() > agree.sum() else (offset, agree)
        if not agree.all():
            outvoted = length >= min_length and agree.sum() < AGREEING_SHARE * len(places)
            if outvoted or _families(places[agree], record, family, marks) < min_count:
                break
            if length >= min_length:  # These hosts have the passage this far.
                spans += [(place + low, place + high) for place in places[~agree]]
            places = places[agree]
        low, high, token = min(low, offset), max(high, offset), places[0] + offset
        length += size[token] + (shape[token] & (AFTER_PUNCTUATION | AFTER_STOP) > 0)
    if length < min_length:
        return spans
    for back in range(DANGLING_TOKENS):
        if shape[places[0] + high - back] & AFTER_STOP and not shape[places[0] + high + 1] & AFTER_STOP and back < high:
            high -= back + 1
            break
    return spans + [(place + low, place + high) for place in places]
