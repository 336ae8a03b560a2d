"""Sorts records into buckets by key, over any number of tasks.

A key is packed with its record's rank, so one sort groups the buckets and orders each by rank. A record then meets only the
first and the nearest few members of a bucket, which keeps the work linear however full the bucket is.
"""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import kernel, u64
from semhash_llm.runtime.shuffle import scattered
from semhash_llm.text.anchors import KEY_BITS

# A word has three fields. A member is (key, rank, doubt), and a vote is (lower rank, higher rank, doubt).
FIELD_BITS, DOUBT_BITS = 30, 3
HIGH_SHIFT, FIELD_MASK, MAX_DOUBT = FIELD_BITS + DOUBT_BITS, (1 << FIELD_BITS) - 1, (1 << DOUBT_BITS) - 1
MAX_RECORDS = FIELD_MASK
# Each step of doubt makes a vote count this much less. So does a bucket that is this much fuller.
DOUBT_STEP = 2.5
LEADERS, NEIGHBOURS = 2, 2


class Ballot(NamedTuple):
    """Pairs of ranks, with their number of votes and the votes' weight."""

    lower: Array
    higher: Array
    votes: Array
    weight: Array


def dropped_bits(partition_bits: int) -> int:
    """A key's highest bits choose its partition, the next ones go into the word, and the rest are dropped."""
    return max(KEY_BITS - partition_bits - FIELD_BITS, 0)


def members(keys: Array, ranks: Array, doubt: Array, partition_bits: int) -> dict[str, Array]:
    """A rank of -1 takes no part."""
    return scattered(*_members(keys, ranks, doubt, dropped_bits(partition_bits), KEY_BITS - partition_bits), partition_bits)


@kernel
def _members(keys: Array, ranks: Array, doubt: Array, dropped: int, partition_shift: int) -> tuple[Array, Array]:
    words, partition, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32), 0
    for i in range(len(keys)):
        words[u64(count)] = (keys[i] >> dropped & FIELD_MASK) << HIGH_SHIFT | np.int64(ranks[i]) << DOUBT_BITS | doubt[i]
        partition[u64(count)] = keys[i] >> partition_shift
        count += ranks[i] >= 0
    return words[:count], partition[:count]


@kernel
def shared(words: Array) -> tuple[Array, Array]:
    """Of sorted members, the buckets with more than one record: their members, each record once, and where each starts."""
    kept, count = np.empty(len(words), np.int64), 0
    for i in range(1, len(words)):  # Most keys stand alone, and this pass drops them without a branch.
        kept[u64(count)] = words[i - 1]
        count += (words[i] >> HIGH_SHIFT == words[i - 1] >> HIGH_SHIFT) | (
            i > 1 and words[i - 2] >> HIGH_SHIFT == words[i - 1] >> HIGH_SHIFT
        )
    if len(words):
        kept[count], count = words[-1], count + 1
    starts, buckets, done = np.zeros(count + 1, np.int64), 0, 0
    for i in range(count):
        word = kept[i]
        if done == starts[buckets] or word >> DOUBT_BITS != kept[done - 1] >> DOUBT_BITS:
            kept[done], done = word, done + 1
        if i + 1 == count or kept[i + 1] >> HIGH_SHIFT != word >> HIGH_SHIFT:
            if done - starts[buckets] > 1:
                starts[buckets + 1], buckets = done, buckets + 1
            done = starts[buckets]
    return kept[:done], starts[: buckets + 1]


@kernel
def meet(words: Array, starts: Array, groups: Array, crowd_doubt: int) -> Array:
    """The votes of shared buckets. `groups` is by rank, or empty, and ranks run through one group after another.

    A bucket whose key is loose and whose doubt reaches `crowd_doubt` is a crowd of strangers, and casts no votes.
    """
    votes, count = np.empty(len(words) * (LEADERS + NEIGHBOURS), np.int64), 0
    for bucket in range(len(starts) - 1):
        start, stop, fullness, size = starts[bucket], starts[bucket + 1], 0, 1.5
        while size < stop - start - 1:
            fullness, size = fullness + 1, size * DOUBT_STEP
        if words[start] & MAX_DOUBT and fullness + (words[start] & MAX_DOUBT) >= crowd_doubt:
            continue
        for member in range(start + 1, stop):
            rank = words[member] >> DOUBT_BITS & FIELD_MASK
            if len(groups) and groups[rank] != groups[words[start] >> DOUBT_BITS & FIELD_MASK]:
                start = member
            own, other = rank << HIGH_SHIFT | min(fullness + (words[member] & MAX_DOUBT), MAX_DOUBT), start
            while other < member:
                votes[u64(count)], count = own | words[u64(other)] & FIELD_MASK << DOUBT_BITS, count + 1
                other = other + 1 if other + 1 < start + LEADERS else max(other + 1, member - NEIGHBOURS)
    return votes[:count]


@kernel
def elect(votes: Array, places: int) -> tuple[Ballot, Array]:
    """From sorted votes, each record's heaviest pairs, ties going to the higher rank; and the records that had more.

    The last place goes to the pair with the most votes. Among many near-copies it is light, as every shared key is common.
    """
    worth = DOUBT_STEP ** -np.arange(MAX_DOUBT + 1.0)
    lower, higher = np.empty(len(votes) + places, np.int32), np.empty(len(votes) + places, np.int32)
    counts, weights = np.empty(len(votes) + places, np.int32), np.empty(len(votes) + places, np.float32)
    crowded, at, done, n_crowded = np.empty(len(votes), np.int32), 0, 0, 0
    while at < len(votes):
        record, seen, favourite = votes[at] >> HIGH_SHIFT, 0, (0, 0, 0.0)
        while at < len(votes) and votes[at] >> HIGH_SHIFT == record:
            pair, first, weight = votes[at] >> DOUBT_BITS, at, 0.0
            while at < len(votes) and votes[u64(at)] >> DOUBT_BITS == pair:
                weight, at = weight + worth[votes[u64(at)] & MAX_DOUBT], at + 1
            favourite = (pair & FIELD_MASK, at - first, weight) if at - first > favourite[1] else favourite
            place, seen = done + min(seen, places), seen + 1
            while place > done and weights[place - 1] < np.float32(weight):
                higher[place], counts[place], weights[place] = higher[place - 1], counts[place - 1], weights[place - 1]
                place -= 1
            higher[place], counts[place], weights[place] = pair & FIELD_MASK, at - first, weight
        if seen > places > 1 and counts[done : done + places].max() < favourite[1]:
            higher[done + places - 1], counts[done + places - 1], weights[done + places - 1] = favourite
        lower[done : done + min(seen, places)], crowded[n_crowded] = record, record
        done, n_crowded = done + min(seen, places), n_crowded + (seen > places)
    return Ballot(lower[:done], higher[:done], counts[:done], weights[:done]), crowded[:n_crowded]
