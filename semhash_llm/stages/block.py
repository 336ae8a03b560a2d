"""Proposes candidate pairs from SPH blocks, AW-MinHash bands and shared anchors, by sorting keys.

A key is packed with its record's rank, so one sort groups the buckets and orders each by rank. A record then meets only the
first and the nearest few members of a bucket, which keeps the work linear however full the bucket is.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, owners_of
from semhash_llm.kernels import kernel
from semhash_llm.settings import Cascade
from semhash_llm.stages.bands import Band, bands_of, packed_keys
from semhash_llm.stages.encode import CONTENT_BITS, Sketches
from semhash_llm.stages.screen import sketch_agreements
from semhash_llm.workers import Workers

LEADERS, NEIGHBOURS = 2, 2
ANCHOR_PARTITIONS = 4


class Candidates(NamedTuple):
    pairs: Array  # Rows of a record and a higher-ranked one.
    crowded: int  # Records that had more proposals than places, so that some were dropped.


class Proposals(NamedTuple):
    pair: Array  # The lower rank in the high 32 bits, and the higher rank in the low ones.
    score: Array


def propose(sketches: Sketches, order: Array, protected: Array, groups: Array, cascade: Cascade, workers: Workers) -> Candidates:
    """`order` lists the records that take part, highest rank first. A protected record is only ever the higher-ranked one."""
    sources = []
    if jobs := _sketch_jobs(sketches, order, groups[order], cascade):
        sources.append(jobs)
    if "anchors" in cascade.blockers:
        sources.append([partial(_anchor_proposals, sketches, order, groups, workers)])
    # Anchors and sketches score on different scales, so each has its own share of a record's places.
    places = max(1, cascade.candidates // max(len(sources), 1))
    found, crowded = [np.zeros(0, np.int64)], np.zeros(len(order), bool)
    for jobs in sources:
        best = np.full((len(order), places), -1, np.int32)
        scores = np.full((len(order), places), -1, np.float32)
        for start in range(0, len(jobs), 4 * workers.count):  # A few at a time, to bound the memory.
            wave = jobs[start : start + 4 * workers.count]
            for proposals in workers.map(lambda job: job(), wave):  # The anchors' one job runs in this thread, and maps its own.
                _keep_best(proposals, best, scores, crowded)
        lower, place = np.nonzero(best >= 0)
        found.append(lower << 32 | best[lower, place])
    pairs = order[unpack(distinct(np.concatenate(found)))]
    allowed = ~protected[pairs[:, 0]] & (groups[pairs[:, 0]] == groups[pairs[:, 1]])
    return Candidates(pairs[allowed], int(crowded[~protected[order]].sum()))


def unpack(packed: Array) -> Array:
    return np.stack([packed >> 32, packed & 0xFFFFFFFF], 1)


def distinct(values: Array) -> Array:
    """Sorted. `np.unique` hashes first, which is several times slower."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def _sketch_jobs(sketches: Sketches, order: Array, groups: Array, cascade: Cascade) -> list[Callable[[], Proposals]]:
    minhash, code, entropy = sketches.minhash[order], sketches.code[order], sketches.entropy[order]
    jaccard_trust, code_trust = 1.0 * ("minhash" in cascade.blockers), 0.2 * ("sph" in cascade.blockers)

    def proposals(band: Band) -> Proposals:
        pairs = _meet(np.sort(band.keys(minhash, code, entropy, groups)))[0]
        jaccard, agreement = sketch_agreements(minhash, code, minhash, code, unpack(pairs)).T
        return Proposals(pairs, jaccard_trust * jaccard + code_trust * agreement)

    return [partial(proposals, band) for band in bands_of(cascade, 64 * code.shape[1])]


def _anchor_proposals(sketches: Sketches, order: Array, groups: Array, workers: Workers) -> Proposals:
    """A pair's score adds up its shared anchors. One in boilerplate, or one that many records share, says little."""
    rank = np.full(len(sketches.fullness), -1)
    rank[order] = np.arange(len(order))
    keys, ranks = sketches.anchors >> CONTENT_BITS, rank[owners_of(sketches.anchor_offsets)]

    def votes(partition: int) -> Proposals:
        chosen = np.flatnonzero((keys % ANCHOR_PARTITIONS == partition) & (ranks >= 0))
        packed = packed_keys(keys[chosen] // ANCHOR_PARTITIONS, groups[order[ranks[chosen]]], ranks[chosen])
        by_key = np.argsort(packed)
        pairs, members, sizes = _meet(packed[by_key])
        content = sketches.anchors[chosen[by_key[members]]] % (1 << CONTENT_BITS) / (1 << CONTENT_BITS)
        return Proposals(pairs, (content + 0.05) / (sizes - 1))

    pairs, scores = map(np.concatenate, zip(*workers.map(votes, range(ANCHOR_PARTITIONS)), strict=True))
    found, place = np.unique(pairs, return_inverse=True)
    return Proposals(found, np.bincount(place, scores, len(found)).astype(np.float32))


@kernel
def _meet(packed: Array) -> tuple[Array, Array, Array]:
    """The pairs that meet in sorted buckets; and for each, where its lower-ranked key stands and the size of its bucket."""
    room = len(packed) * (LEADERS + NEIGHBOURS)
    pairs = np.empty(room, np.int64)
    members = np.empty(room, np.int32)
    sizes = np.empty(room, np.int32)
    count, start = 0, 0
    for stop in range(1, len(packed) + 1):
        if stop < len(packed) and packed[stop] >> 32 == packed[start] >> 32:
            continue
        for member in range(start + 1, stop):
            lower, other = packed[member] & 0xFFFFFFFF, start
            while other < member:
                pairs[count], members[count], sizes[count] = lower << 32 | packed[other] & 0xFFFFFFFF, member, stop - start
                count += lower != packed[other] & 0xFFFFFFFF
                other = other + 1 if other + 1 < start + LEADERS else max(other + 1, member - NEIGHBOURS)
        start = stop
    return pairs[:count], members[:count], sizes[:count]


@kernel
def _keep_best(proposals: Proposals, best: Array, scores: Array, crowded: Array) -> None:
    """Each record keeps its highest scores, ties going to the higher rank, so the order of proposals does not matter."""
    pairs, offered, places = proposals.pair, proposals.score, best.shape[1]
    for i in range(len(pairs)):
        record, other, score = pairs[i] >> 32, pairs[i] & 0xFFFFFFFF, offered[i]
        for place in range(places):
            if best[record, place] == other:
                other = -1
                break
            if score > scores[record, place] or (score == scores[record, place] and other < best[record, place]):
                other, best[record, place] = best[record, place], other
                score, scores[record, place] = scores[record, place], score
        crowded[record] |= other >= 0
