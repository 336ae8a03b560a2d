"""Regroups 64-bit words between two maps, so that one task gets all the words of one partition."""

from collections.abc import Sequence

import numpy as np

from semhash_llm.arrays import Array, batches_of
from semhash_llm.kernels import kernel, u64
from semhash_llm.runtime.columns import Column
from semhash_llm.runtime.shelf import Segment

# About this many words go out of one task, and into one.
TASK_WORDS = 1 << 20


def partition_bits(words: int) -> int:
    return (words // TASK_WORDS).bit_length()


def record_batches(words: Array) -> list[range]:
    """The tasks of the first map, given how many words each record has. There is always one."""
    return [range(part.start, part.stop) for part in batches_of(words + 1, TASK_WORDS)] or [range(0)]


def scattered(words: Array, partition: Array, bits: int) -> dict[str, Array]:
    """What a task of the first map returns."""
    ordered, counts = _scatter(words, partition, 1 << bits)
    return {"words": ordered, "counts": counts[None]}


class Shuffled:
    def __init__(self, segments: Sequence[Segment]) -> None:
        self._words, self._counts = Column.of(segments, "words"), Column.of(segments, "counts").whole()
        self._stops = self._counts.cumsum().reshape(self._counts.shape)
        self.partitions = range(self._counts.shape[1])

    def sorted_words(self, partition: int) -> Array:
        words = self._words.gather(self._stops[:, partition] - self._counts[:, partition], self._stops[:, partition])
        words.sort()
        return words


@kernel
def _scatter(words: Array, partition: Array, partitions: int) -> tuple[Array, Array]:
    counts = np.zeros(partitions, np.int64)
    for own in partition:
        counts[u64(own)] += 1
    places, ordered = counts.cumsum() - counts, np.empty(len(words), np.int64)
    for i in range(len(words)):
        ordered[u64(places[u64(partition[i])])] = words[i]
        places[u64(partition[i])] += 1
    return ordered, counts
