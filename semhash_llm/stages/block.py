"""Proposes candidate pairs from SPH blocks, AW-MinHash bands and shared anchors, by sorting keys.

A key is packed with its record's rank, so one sort groups the buckets and orders each by rank. A record then meets only the
first and the nearest few members of a bucket, which keeps the work linear however full the bucket is.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, bit_count, kernel, mix, owners_of, u64
from semhash_llm.settings import Cascade
from semhash_llm.stages.encode import CONTENT_BITS, Sketches
from semhash_llm.text.minhash import agreement
from semhash_llm.workers import Workers

LEADERS, NEIGHBOURS = 2, 2
SPH_BLOCKS, SPH_BLOCK_BITS = 16, 14
# (highest entropy in bits, rows, bands). Every record is in the first tier, so any two can meet. The fewer tokens carry a
# text's weight, the further a change moves its sketch, and the looser the tiers that it joins as well.
BAND_TIERS = ((np.inf, 4, 8), (10.0, 3, 16), (8.5, 2, 16))
FIXED_BANDS = ((np.inf, 4, 16),)
ANCHOR_PARTITIONS = 4


class Candidates(NamedTuple):
    pairs: Array  # Rows of a record and a higher-ranked one.
    crowded: int  # Records that had more proposals than places, so that some were dropped.


class Proposals(NamedTuple):
    pair: Array  # The lower rank in the high 32 bits, and the higher rank in the low ones.
    score: Array


def propose(sketches: Sketches, order: Array, cascade: Cascade, workers: Workers) -> Candidates:
    """`order` lists the records that take part, highest rank first."""
    sources = []
    if jobs := _sketch_jobs(sketches, order, cascade):
        sources.append(jobs)
    if "anchors" in cascade.blockers:
        sources.append([partial(_anchor_proposals, sketches, order, workers)])
    # Anchors and sketches score on different scales, so each has its own share of a record's places.
    places = max(1, cascade.candidates // max(len(sources), 1))
    found, crowded = [np.zeros(0, np.int64)], np.zeros(len(order), bool)
    for jobs in sources:
        best, scores = np.full((len(order), places), -1, np.int32), np.full((len(order), places), -1, np.float32)
        for start in range(0, len(jobs), 4 * workers.count):  # A few at a time, to bound the memory.
            wave = jobs[start : start + 4 * workers.count]
            for proposals in workers.map(lambda job: job(), wave) if len(jobs) > 1 else [jobs[0]()]:
                _keep_best(proposals, best, scores, crowded)
        lower, place = np.nonzero(best >= 0)
        found.append(lower << 32 | best[lower, place])
    return Candidates(order[unpack(distinct(np.concatenate(found)))], int(crowded.sum()))


def unpack(packed: Array) -> Array:
    return np.stack([packed >> 32, packed & 0xFFFFFFFF], 1)


def distinct(values: Array) -> Array:
    """Sorted. `np.unique` hashes first, which is several times slower."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def _sketch_jobs(sketches: Sketches, order: Array, cascade: Cascade) -> list[Callable[[], Proposals]]:
    minhash, code, entropy = sketches.minhash[order], sketches.code[order], sketches.entropy[order]
    # Which bits and slots make a key is arbitrary, but fixed. NumPy promises that RandomState's draws never change.
    draw, jobs = np.random.RandomState(0), list[Callable[[], Proposals]]()
    trust = 1.0 * ("minhash" in cascade.blockers), 0.2 * ("sph" in cascade.blockers)

    def proposals(rows: Array, mask: Array, ranks: Array) -> Proposals:
        pairs = _meet(np.sort(_keys(rows, mask, ranks)))[0]
        return Proposals(pairs, _sketch_scores(pairs, minhash, code, *trust))

    def masks(count: int, size: int, total: int) -> Array:
        """Subsets that overlap as little as they can."""
        chosen = np.concatenate([draw.permutation(total)[: total // size * size] for _ in range(count)]).reshape(-1, size)[:count]
        return (chosen[:, :, None] == np.arange(total)).any(1)

    if "sph" in cascade.blockers:
        for bits in masks(SPH_BLOCKS, SPH_BLOCK_BITS, 64 * code.shape[1]):
            jobs.append(partial(proposals, code.view(np.uint16), np.packbits(bits).view(np.uint16), np.arange(len(order))))
    if "minhash" in cascade.blockers:
        for highest_entropy, rows, bands in BAND_TIERS if cascade.adaptive_bands else FIXED_BANDS:
            members = np.flatnonzero(entropy <= highest_entropy)
            jobs += [
                partial(proposals, minhash, slots * np.uint16(0xFFFF), members) for slots in masks(bands, rows, minhash.shape[1])
            ]
    return jobs


def _anchor_proposals(sketches: Sketches, order: Array, workers: Workers) -> Proposals:
    """A pair's score adds up its shared anchors. One that many records share says little about any two of them."""
    rank = np.full(len(sketches.fullness), -1)
    rank[order] = np.arange(len(order))
    keys, ranks = sketches.anchors >> CONTENT_BITS, rank[owners_of(sketches.anchor_offsets)]

    def votes(partition: int) -> tuple[Array, Array]:
        chosen = (keys & ANCHOR_PARTITIONS - 1 == partition) & (ranks >= 0)
        return _meet(np.sort(keys[chosen] >> 2 << 32 | ranks[chosen]))

    pairs, sizes = (np.concatenate(column) for column in zip(*workers.map(votes, range(ANCHOR_PARTITIONS)), strict=True))
    found, place = np.unique(pairs, return_inverse=True)
    return Proposals(found, np.bincount(place, 1 / np.sqrt(sizes - 1.0), len(found)).astype(np.float32))


@kernel
def _keys(rows: Array, mask: Array, ranks: Array) -> Array:
    packed, columns = np.empty(len(ranks), np.int64), np.flatnonzero(mask)
    for i in range(len(ranks)):
        key = u64(0)
        for column in columns:
            key = mix(key + u64(rows[ranks[i], column] & mask[column]) + u64(1))
        packed[i] = key << u64(32) | u64(ranks[i])
    return packed


@kernel
def _meet(packed: Array) -> tuple[Array, Array]:
    """The pairs that meet in sorted buckets, and the size of each one's bucket."""
    pairs, sizes = (
        np.empty(len(packed) * (LEADERS + NEIGHBOURS), np.int64),
        np.empty(len(packed) * (LEADERS + NEIGHBOURS), np.int32),
    )
    count, start = 0, 0
    for stop in range(1, len(packed) + 1):
        if stop < len(packed) and packed[stop] >> 32 == packed[start] >> 32:
            continue
        for member in range(start + 1, stop):
            lower, other = packed[member] & 0xFFFFFFFF, start
            while other < member:
                pairs[count], sizes[count] = lower << 32 | packed[other] & 0xFFFFFFFF, stop - start
                count += lower != packed[other] & 0xFFFFFFFF
                other = other + 1 if other + 1 < start + LEADERS else max(other + 1, member - NEIGHBOURS)
        start = stop
    return pairs[:count], sizes[:count]


@kernel
def code_agreement(code: Array, a: int, b: int) -> float:
    differing = 0
    for word in range(code.shape[1]):
        differing += bit_count(code[a, word] ^ code[b, word])
    return 1 - differing / (64 * code.shape[1])


@kernel
def _sketch_scores(pairs: Array, minhash: Array, code: Array, minhash_trust: float, code_trust: float) -> Array:
    scores = np.empty(len(pairs), np.float32)
    for i in range(len(pairs)):
        a, b = pairs[i] >> 32, pairs[i] & 0xFFFFFFFF
        scores[i] = minhash_trust * agreement(minhash, a, b) + code_trust * code_agreement(code, a, b)
    return scores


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
