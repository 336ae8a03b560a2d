"""An immutable run of the index: the sorted keys and the sketches of consecutive records, mapped from disk."""

import os
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, distinct, owners_of
from semhash_llm.kernels import kernel
from semhash_llm.settings import Cascade
from semhash_llm.stages.bands import bands_of
from semhash_llm.stages.encode import KEY_SHIFT, Encoded

# Of the records under one key, a newcomer meets this many of the oldest and as many of the newest.
BUCKET_ENDS = 4
ROW_MASK = 0xFFFFFFFF
INDEX_BLOCK_BITS = 17  # Of an SPH block. An index grows, so it cannot choose by the number of records.


class Keyed(NamedTuple):
    """Keys are packed with rows, and sorted."""

    bands: Array
    passages: Array  # Anchors, and fingerprints of whole texts.
    minhash: Array
    code: Array
    anchor_count: Array

    @classmethod
    def of(cls, encoded: Encoded, prints: Array, groups: Array) -> "Keyed":
        """The first records, as many as there are fingerprints."""
        ids = np.arange(len(prints))
        sketches, has_words = encoded.sketches(ids), encoded.fullness.take(ids) > 0
        bands = bands_of(Cascade(), 64 * sketches.code.shape[1], INDEX_BLOCK_BITS)
        keys, rows, _ = bands.keys(sketches.minhash, sketches.code, encoded.entropy.take(ids))
        banded = packed_keys(keys, groups[rows], rows)[has_words[rows]]
        rows = np.concatenate([owners_of(sketches.anchor_offsets), ids])
        passages = packed_keys(np.concatenate([sketches.anchors >> KEY_SHIFT, prints]), groups[rows], rows)
        return cls(np.sort(banded), distinct(passages), sketches.minhash, sketches.code, np.diff(sketches.anchor_offsets))

    def only(self, chosen: Array) -> "Keyed":
        """The chosen rows, numbered anew."""
        shift = np.cumsum(~chosen)
        keys = (own - shift[own & ROW_MASK] for own in (keys[chosen[keys & ROW_MASK]] for keys in self[:2]))
        return Keyed._make([*keys, *(column[chosen] for column in self[2:])])

    def followed_by(self, later: "Keyed") -> "Keyed":
        keys = (
            np.sort(np.concatenate([ours, theirs + len(self.code)])) for ours, theirs in zip(self[:2], later[:2], strict=True)
        )
        return Keyed._make([*keys, *map(np.concatenate, zip(self[2:], later[2:], strict=True))])


@dataclass(frozen=True)
class Run:
    folder: Path
    name: str
    first: int  # The number of its first record.
    count: int

    @classmethod
    def write(cls, folder: Path, first: int, keyed: Keyed) -> "Run":
        run = cls(folder, f"run-{uuid.uuid4().hex}", first, len(keyed.code))
        for path, array in zip(run.paths, keyed, strict=True):
            with path.open("wb") as file:
                np.save(file, array)
                file.flush()
                os.fsync(file.fileno())
        return run

    @property
    def paths(self) -> list[Path]:
        return [self.folder / f"{self.name}.{part}.npy" for part in Keyed._fields]

    @cached_property
    def keyed(self) -> Keyed:
        return Keyed._make(np.asarray(np.load(path, mmap_mode="r")) for path in self.paths)


def packed_keys(hashes: Array, groups: Array, rows: Array) -> Array:
    """A key in the high 32 bits, and its row in the low ones. Records of different groups get different keys."""
    return (hashes + groups * 0x9E3779B1) << 32 | rows


def bucket_bounds(stored: Array, keys: Array) -> tuple[Array, Array]:
    return np.searchsorted(stored, keys & ~ROW_MASK), np.searchsorted(stored, keys | ROW_MASK)


def meetings(stored: Array, keys: Array) -> tuple[Array, Array]:
    """Pairs of a new row (in the high bits) and a stored row that share a key, and the size of each one's bucket."""
    return _meetings(stored, keys, *bucket_bounds(stored, keys))


@kernel
def _meetings(stored: Array, keys: Array, starts: Array, stops: Array) -> tuple[Array, Array]:
    room = np.minimum(stops - starts, 2 * BUCKET_ENDS).sum()
    pairs, sizes, count = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for i in range(len(keys)):
        place = starts[i]
        while place < stops[i]:
            pairs[count], sizes[count], count = keys[i] << 32 | stored[place] & ROW_MASK, stops[i] - starts[i], count + 1
            place = place + 1 if place + 1 < starts[i] + BUCKET_ENDS else max(place + 1, stops[i] - BUCKET_ENDS)
    return pairs, sizes
