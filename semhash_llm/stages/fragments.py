"""Finds the passages that many kept records share, to their exact bounds."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, batches_of, owners_of
from semhash_llm.kernels import inner_kernel, kernel
from semhash_llm.segments import BATCH_BYTES, Segments
from semhash_llm.settings import Settings
from semhash_llm.stages.encode import CONTENT_BITS, Sketches
from semhash_llm.text.anchors import REACH, PassageCounts, find_anchors
from semhash_llm.text.lexicon import Lexicon
from semhash_llm.text.tokens import AFTER_PUNCTUATION, AFTER_STOP, Tokens, tokenise
from semhash_llm.workers import Workers

# Once a passage is long enough, it grows on only while this share of its hosts agree.
AGREEING_SHARE = 0.75
# So few tokens past the end of a sentence are shared by chance.
DANGLING_TOKENS = 2
BREAK = -1


class Fragments(NamedTuple):
    """One row per occurrence, grouped by fragment. A fragment's first occurrence is whole, and is the copy that stays."""

    fragment: Array
    record: Array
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


def find_fragments(
    corpus: Segments,
    sizes: Array,
    sketches: Sketches,
    kept: Array,
    family: Array,
    lexicon: Lexicon,
    settings: Settings,
    workers: Workers,
) -> Fragments:
    """Records of one `family` are versions of each other, and count as one host."""
    owner = owners_of(sketches.anchor_offsets)
    keys, owner = sketches.anchors[kept[owner]] >> CONTENT_BITS, owner[kept[owner]]
    counts = PassageCounts.of(keys, settings.fragment_count)
    hosts = np.flatnonzero(np.bincount(owner[counts.lookup(keys) > 1], minlength=1))

    def stretches_of(ids: Array) -> Stretches:
        tokens = tokenise(corpus.take(ids, "text"), lexicon)
        anchors = find_anchors(tokens)
        frequent = counts.lookup(anchors.key) > 1
        return _stretches(tokens, ids, anchors.position[frequent], anchors.key[frequent])

    parts = workers.map(stretches_of, [hosts[part] for part in batches_of(sizes[hosts], BATCH_BYTES)])
    if not parts:
        return Fragments(*np.zeros((4, 0), np.int64))
    stretches = Stretches(*map(np.concatenate, zip(*parts, strict=True)))
    seeds = np.flatnonzero(stretches.anchor != BREAK)
    seeds = seeds[np.lexsort([stretches.anchor[seeds], -counts.lookup(stretches.anchor[seeds])])]
    fragment, first, last = _grow_all(stretches, seeds, family, settings.fragment_length, settings.fragment_count).T
    order = np.lexsort([first, first - last, fragment])
    return Fragments(fragment[order], stretches.record[first[order]], stretches.start[first[order]], stretches.end[last[order]])


@kernel
def _stretches(tokens: Tokens, ids: Array, places: Array, keys: Array) -> Stretches:
    room = min(len(tokens.hash), len(places) * (2 * REACH + 1)) + len(places) + 2
    source = np.full(room, BREAK)
    record = np.zeros(room, np.int32)
    anchor = np.full(room, BREAK)
    offsets, count, text, copied = tokens.offsets, 1, 0, 0
    for at in range(len(places)):
        while places[at] >= offsets[text + 1]:
            text += 1
        low = max(places[at] - REACH, offsets[text])
        count += low > copied or record[count - 1] != ids[text]
        for i in range(max(low, copied), min(places[at] + REACH + 1, offsets[text + 1])):
            source[count], record[count], count, copied = i, ids[text], count + 1, i + 1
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
    places, marks = np.empty(len(seeds), np.int64), np.zeros(len(family), np.bool_)
    while at < len(seeds):
        key, hosts = anchor[seeds[at]], 0
        while at < len(seeds) and anchor[seeds[at]] == key:
            if hashes[seeds[at]] != BREAK and (hosts == 0 or record[seeds[at]] != record[places[hosts - 1]]):
                places[hosts], hosts = seeds[at], hosts + 1
            at += 1
        spans = _grow(stretches, hashes, places[:hosts], family, marks, min_length, min_count)
        for first, last in spans:
            found[count, 0], found[count, 1], found[count, 2], count = fragment, first, last, count + 1
            hashes[first : last + 1] = BREAK  # Taken.
        fragment += len(spans) > 0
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
