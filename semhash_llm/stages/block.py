"""Proposes candidate pairs from SPH blocks, AW-MinHash bands and shared anchors.

For each source of keys there are three maps: records give their keys, buckets give votes to the pairs that meet in them, and
each record keeps its best pairs.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, distinct, owners_of, unpack
from semhash_llm.runtime import shuffle
from semhash_llm.runtime.columns import Column, numbers
from semhash_llm.runtime.shelf import Segment
from semhash_llm.runtime.shuffle import Shuffled
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Cascade
from semhash_llm.stages import buckets
from semhash_llm.stages.bands import Bands, bands_of, block_bits_for
from semhash_llm.stages.encode import CONTENT_MASK, KEY_SHIFT, Encoded
from semhash_llm.stages.screen import FirstLook
from semhash_llm.text.anchors import KEY_BITS, PassageCounts

# By content score: an anchor in boilerplate says little.
ANCHOR_DOUBT = np.array([3, 2, 1, 1, 0, 0, 0, 0], np.uint8)
CROWD_DOUBT, NEVER = 6, 99
NEIGHBOURS = 32  # The votes of this many consecutive records go to one task, which then reads their sketches in one piece.


class Candidates(NamedTuple):
    proposed: int
    pairs: Array  # Those that are worth screening: rows of a record and a higher-ranked one.
    crowded: int  # Records that had more proposals than places, so that some were dropped.
    passage_counts: PassageCounts


class _Election(NamedTuple):
    """What the two sources of keys share."""

    encoded: Encoded
    order: Array
    rank: Array
    protected: Array  # By rank, as `groups` is.
    groups: Array
    places: int
    screens: bool

    def by_anchors(self, elects: bool, workers: Workers) -> dict[str, Array]:
        """Anchors are counted even if they elect no pairs."""
        votes, bits = self._votes(partial(_anchor_keys, self.encoded, self.rank), self.encoded.anchors.lengths(), True, workers)
        counts = {name: Column.of(votes, name).whole() for name in ("repeated", "texts")}
        return counts | {"dropped": np.array([buckets.dropped_bits(bits)])} | (self._best(votes, True, workers) if elects else {})

    def by_bands(self, bands: Bands, workers: Workers) -> dict[str, Array]:
        costs = np.full(len(self.rank), len(bands.slots))
        return self._best(
            self._votes(partial(_band_keys, self.encoded, bands, self.rank), costs, False, workers)[0], False, workers
        )

    def _votes(
        self, keys_of: Callable[[int, range], dict[str, Array]], costs: Array, counted: bool, workers: Workers
    ) -> tuple[list[Segment], int]:
        bits = shuffle.partition_bits(int(costs.sum()))
        keys = Shuffled(workers.keep(partial(keys_of, bits), shuffle.record_batches(costs)))
        return workers.keep(partial(_votes, keys, self.order, self.groups, bits, counted), keys.partitions), bits

    def _best(self, votes: list[Segment], by_anchors: bool, workers: Workers) -> dict[str, Array]:
        shuffled, anchors = Shuffled(votes), self.encoded.anchors.lengths(self.order).astype(np.int32)
        minhash = self.encoded.minhash.at_hand() if workers.is_local else self.encoded.minhash
        look = FirstLook(minhash, self.order, anchors, by_anchors) if self.screens else None
        found = workers.keep(partial(_best_pairs, shuffled, self.protected, self.places, look), shuffled.partitions)
        return {name: Column.of(found, name).whole() for name in found[0]}


def propose(encoded: Encoded, order: Array, protected: Array, groups: Array, cascade: Cascade, workers: Workers) -> Candidates:
    """`order` lists the records that take part: group by group, and in each the highest rank first.

    A protected record is only ever the higher-ranked one.
    """
    rank = np.full(len(encoded), -1, np.int32)
    rank[order] = np.arange(len(order))
    bands = bands_of(cascade, 64 * encoded.code.pieces[0].shape[1], block_bits_for(len(order)))
    # Anchors and sketches score on different scales, so each has its own share of a record's places.
    places = max(1, cascade.candidates // max(bool(len(bands.slots)) + ("anchors" in cascade.blockers), 1))
    ranked_groups = groups[order] if groups.any() else groups[:0]
    election = _Election(encoded, order, rank, protected[order], ranked_groups, places, bool(cascade.screens))

    anchored = workers.keep_only(partial(election.by_anchors, "anchors" in cascade.blockers))
    counts = PassageCounts.of(anchored.pop("repeated"), anchored.pop("texts"), dropped=int(anchored["dropped"][0]))
    banded = workers.keep_only(partial(election.by_bands, bands)) if len(bands.slots) else {}

    def merged(name: str) -> Array:
        return distinct(np.concatenate([found.pop(name, np.zeros(0, np.int64)) for found in (anchored, banded)]))

    return Candidates(len(merged("proposed")), order[unpack(merged("pairs"))], len(merged("crowded")), counts)


def _anchor_keys(encoded: Encoded, rank: Array, bits: int, records: range) -> dict[str, Array]:
    anchors, offsets = encoded.anchors.take(numbers(records))
    ranks = rank[records.start : records.stop][owners_of(offsets)]
    return buckets.members(anchors >> KEY_SHIFT, ranks, ANCHOR_DOUBT[anchors & CONTENT_MASK], bits)


def _band_keys(encoded: Encoded, bands: Bands, rank: Array, bits: int, records: range) -> dict[str, Array]:
    ids = numbers(records)
    keys, rows, looseness = bands.keys(encoded.minhash.take(ids), encoded.code.take(ids), encoded.entropy.take(ids))
    return buckets.members(keys, rank[ids][rows], looseness, bits)


def _votes(keys: Shuffled, order: Array, groups: Array, bits: int, counted: bool, partition: int) -> dict[str, Array]:
    """For anchors, also in how many texts each repeated one stands."""
    words, starts = buckets.shared(keys.sorted_words(partition))
    votes = buckets.meet(words, starts, groups, NEVER if counted else CROWD_DOUBT)
    stretch = (order[votes >> buckets.HIGH_SHIFT] // NEIGHBOURS).astype(np.int32)
    segment = shuffle.scattered(votes, stretch & (1 << bits) - 1, bits)
    if counted:
        highest = partition << KEY_BITS - bits - buckets.dropped_bits(bits)
        segment |= {"repeated": highest | words[starts[:-1]] >> buckets.HIGH_SHIFT, "texts": np.diff(starts).astype(np.int32)}
    return segment


def _best_pairs(votes: Shuffled, protected: Array, places: int, look: FirstLook | None, partition: int) -> dict[str, Array]:
    ballot, crowded = buckets.elect(votes.sorted_words(partition), places)
    pairs, free = ballot.lower.astype(np.int64) << 32 | ballot.higher, ~protected[ballot.lower]
    return {
        "proposed": pairs[free],
        "pairs": pairs[free & (look(ballot) if look else True)],
        "crowded": crowded[~protected[crowded]],
    }
