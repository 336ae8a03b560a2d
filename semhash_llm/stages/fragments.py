"""Finds the passages that many kept records share.

Records that share an anchor and its context are put into one batch, where the passage is grown. A passage with more hosts
than a batch holds is found in several, and known again by its tokens.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, distinct, owners_of, run_starts, unpack
from semhash_llm.kernels import kernel
from semhash_llm.runtime import shuffle
from semhash_llm.runtime.columns import BATCH_BYTES, Column, Ragged, numbers
from semhash_llm.runtime.shuffle import Shuffled
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Settings
from semhash_llm.stages import buckets
from semhash_llm.stages.decide import Verifier
from semhash_llm.stages.encode import CONTENT_BITS, KEY_SHIFT
from semhash_llm.stages.growth import Occurrences, shared_passages
from semhash_llm.text.anchors import CONTEXT_BITS, CONTEXT_MASK, CONTEXT_SIZE, KEY_BITS, PassageCounts
from semhash_llm.text.tokens import tokenise
from semhash_llm.weights import Weights

# A batch that takes only some of an anchor's hosts takes this many times the fewest that make a fragment.
QUORUMS = 4


class Fragments(NamedTuple):
    """One row per occurrence, grouped by fragment. A fragment's first occurrence is whole, and is the copy that stays."""

    fragment: Array
    record: Array
    start: Array  # Byte positions, from the first token to the last.
    end: Array


def find_fragments(verifier: Verifier, counts: PassageCounts, kept: Array, versions: Array, workers: Workers) -> Fragments:
    """Records that the pairs in `versions` link count as one host."""
    corpus, anchors, least = verifier.corpus, verifier.encoded.anchors, verifier.settings.fragment_count
    frequent = counts.at_least(least)
    if not len(frequent.key):
        return Fragments(*np.zeros((4, 0), np.int64))
    bits = shuffle.partition_bits(2 * int(frequent.texts.sum()))
    context = CONTEXT_MASK * (verifier.settings.fragment_length >= CONTEXT_SIZE)
    batches = shuffle.record_batches(anchors.lengths())
    keys = Shuffled(workers.keep(partial(_frequent_keys, anchors, frequent, kept, context, bits), batches))
    family = components(versions, len(corpus))
    linked = workers.keep(partial(_links, keys, family, least), keys.partitions)
    links = np.sort(Column.of(linked, "links").whole())
    links = unpack(distinct(links[~run_starts(links)]))  # A fragment has two anchors, or one with both of its contexts.
    links = links[np.argsort(components(links, len(corpus))[links[:, 0]], kind="stable")]
    hosts, bounds = _batches(links, corpus.lengths(), BATCH_BYTES, QUORUMS * least)
    grow = partial(_grow, corpus, verifier.weights, verifier.settings)
    found = workers.keep(grow, ((own, family[own]) for own in map(np.sort, np.split(hosts, bounds))))
    return _merged(Occurrences._make(Column.of(found, name).whole() for name in Occurrences._fields), least)


def _frequent_keys(
    anchors: Ragged, frequent: PassageCounts, kept: Array, context: int, bits: int, records: range
) -> dict[str, Array]:
    """A fragment reaches well past each of its anchors on one side or the other, and a stock phrase does not.

    `context` masks the bits that tell them apart.
    """
    own, offsets = anchors.take(numbers(records), kept[records.start : records.stop])
    chosen = frequent.lookup(own >> KEY_SHIFT) > 1
    own, hosts = own[chosen], (records.start + owners_of(offsets)[chosen]).astype(np.int32)
    before, after = own >> CONTENT_BITS + CONTEXT_BITS & context, own >> CONTENT_BITS & context
    keys = np.concatenate([own >> KEY_SHIFT ^ side << KEY_BITS - CONTEXT_BITS - 1 for side in (2 * before, 2 * after + 1)])
    return buckets.members(keys, np.tile(hosts, 2), np.zeros(len(keys), np.uint8), bits)


def _links(keys: Shuffled, family: Array, least: int, partition: int) -> dict[str, Array]:
    """Packed pairs of a frequent key's first host and each of its hosts. One that several keys give comes twice."""
    words, starts = buckets.shared(keys.sorted_words(partition))
    hosts, bucket = words >> buckets.DOUBT_BITS & buckets.FIELD_MASK, owners_of(starts)
    unrelated = np.bincount(distinct(bucket << 32 | family[hosts]) >> 32, minlength=len(starts))
    links, counts = np.unique((hosts[starts[bucket]] << 32 | hosts)[unrelated[bucket] >= least], return_counts=True)
    return {"links": np.repeat(links, counts.clip(max=2))}


@kernel
def _batches(links: Array, sizes: Array, limit: int, quorum: int) -> tuple[Array, Array]:
    """The hosts of consecutive batches, and where each later one starts. Those of one first host stay together if they can."""
    hosts, bounds, batch_of = np.empty(len(links), np.int64), [0][:0], np.full(len(sizes), -1, np.int32)
    start, count, filled = 0, 0, 0
    for stop in range(1, len(links) + 1):
        if stop < len(links) and links[stop, 0] == links[start, 0]:
            continue
        taken = 0
        for at in range(start, stop):
            if filled > limit if at == start else filled > 1.25 * limit and min(taken, stop - at) >= quorum:
                bounds.append(count)
                filled = taken = 0
            host, taken = links[at, 1], taken + 1
            if batch_of[host] != len(bounds):
                hosts[count], batch_of[host], count, filled = host, len(bounds), count + 1, filled + sizes[host]
        start = stop
    return hosts[:count], np.array(bounds, np.int64)


def _grow(corpus: Ragged, weights: Weights, settings: Settings, batch: tuple[Array, Array]) -> dict[str, Array]:
    hosts, family = batch
    tokens = tokenise(corpus.texts(hosts), weights.lexicon)
    found = shared_passages(tokens, family, settings.fragment_length, settings.fragment_count)
    return found._replace(text=hosts[found.text])._asdict()


def _merged(found: Occurrences, least: int) -> Fragments:
    """Where the passages of different batches overlap in a record, the one with more occurrences gets the text."""
    _, passage, counts = np.unique(found.passage, return_inverse=True, return_counts=True)
    order = np.lexsort([found.start, found.text, ~found.whole, passage, -counts[passage]])
    whole, record, start, end = (column[order] for column in found[1:])
    fragment = _accepted(passage[order], whole, np.unique(record, return_inverse=True)[1], start, end, least)
    return Fragments(*(column[fragment >= 0].astype(np.int64) for column in (fragment, record, start, end)))


@kernel
def _accepted(passage: Array, whole: Array, record: Array, start: Array, end: Array, least: int) -> Array:
    """Each occurrence's fragment, or -1. A record's accepted occurrences form a linked list."""
    fragment, latest, earlier = np.full(len(record), -1), np.full(len(record), -1), np.full(len(record), -1)
    first, number = 0, 0
    for stop in range(1, len(record) + 1):
        if stop < len(record) and passage[stop] == passage[first]:
            continue
        count, has_whole = 0, False
        for at in range(first, stop):
            other = latest[record[at]]
            while other >= 0 and (fragment[other] < 0 or end[other] <= start[at] or end[at] <= start[other]):
                other = earlier[other]
            if other < 0:
                fragment[at], earlier[at], latest[record[at]] = number, latest[record[at]], at
                count, has_whole = count + 1, has_whole or whole[at]
        if count >= least and has_whole:
            number += 1
        else:
            fragment[first:stop] = -1
        first = stop
    return fragment


@kernel
def components(pairs: Array, n: int) -> Array:
    root = np.arange(n)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        while root[a] != root[b]:  # Rem's algorithm: parents only ever get lower numbers.
            a, b = (a, b) if root[a] > root[b] else (b, a)
            root[a], a = root[b], root[a]
    for record in range(n):
        root[record] = root[root[record]]
    return root
