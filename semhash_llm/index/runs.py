"""An immutable run of the index: the sorted keys and the sketches of consecutive records, mapped from disk."""

import os
import uuid
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, distinct, owners_of
from semhash_llm.kernels import inner_kernel, kernel
from semhash_llm.runtime.columns import numbers
from semhash_llm.runtime.shuffle import record_batches
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Cascade
from semhash_llm.stages.bands import bands_of
from semhash_llm.stages.encode import KEY_SHIFT, Encoded

# Of the records under one key, a newcomer meets this many of the oldest and as many of the newest.
BUCKET_ENDS = 4
ROW_MASK = 0xFFFFFFFF
GUESSES = 4
BAND_KEYS = 56  # The most that a record has.
INDEX_BLOCK_BITS = 17  # Of an SPH block. An index grows, so it cannot choose by the number of records.


class Keyed(NamedTuple):
    """Keys are packed with rows, and sorted."""

    bands: Array
    passages: Array  # Anchors, and fingerprints of whole texts.
    minhash: Array
    code: Array
    anchor_count: Array

    @classmethod
    def of(cls, encoded: Encoded, prints: Array, groups: Array, workers: Workers) -> "Keyed":
        batches = record_batches(encoded.anchors.lengths() + BAND_KEYS)
        parts = workers.map(partial(cls._of_batch, encoded, prints, groups), batches)
        keyed = cls._make(map(np.concatenate, zip(*parts, strict=True)))
        if len(parts) > 1:
            workers.map(np.ndarray.sort, keyed[:2])
        return keyed

    @classmethod
    def _of_batch(cls, encoded: Encoded, prints: Array, groups: Array, records: range) -> "Keyed":
        ids = numbers(records)
        sketches, has_words = encoded.sketches(ids), encoded.fullness.take(ids) > 0
        bands = bands_of(Cascade(), 64 * sketches.code.shape[1], INDEX_BLOCK_BITS)
        keys, rows, _ = bands.keys(sketches.minhash, sketches.code, encoded.entropy.take(ids))
        banded = packed_keys(keys, groups[ids[rows]], ids[rows])[has_words[rows]]
        rows = np.concatenate([ids[owners_of(sketches.anchor_offsets)], ids])
        passages = packed_keys(np.concatenate([sketches.anchors >> KEY_SHIFT, prints[ids]]), groups[rows], rows)
        return cls(np.sort(banded), distinct(passages), sketches.minhash, sketches.code, np.diff(sketches.anchor_offsets))

    def only(self, chosen: Array) -> "Keyed":
        """The chosen rows, numbered anew."""
        rows = np.where(chosen, np.cumsum(chosen) - 1, -1).astype(np.int32)
        keys = (_renumbered(keys, rows) for keys in self[:2])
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
            np.save(path, array)
        for path in run.paths:  # Afterwards, so that they share one commit of the file system's journal.
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        return run

    @property
    def paths(self) -> list[Path]:
        return [self.folder / f"{self.name}.{part}.npy" for part in Keyed._fields]

    @cached_property
    def keyed(self) -> Keyed:
        return Keyed._make(np.asarray(np.load(path, mmap_mode="r")) for path in self.paths)


@kernel
def _renumbered(keys: Array, rows: Array) -> Array:
    """Without the keys whose new row is -1."""
    kept, count = np.empty(len(keys), np.int64), 0
    for key in keys:
        kept[count], count = key & ~ROW_MASK | rows[key & ROW_MASK], count + (rows[key & ROW_MASK] >= 0)
    return kept[:count]


def packed_keys(hashes: Array, groups: Array, rows: Array) -> Array:
    """A key in the high 32 bits, and its row in the low ones. Records of different groups get different keys."""
    return (hashes + groups * 0x9E3779B1) << 32 | rows


@kernel
def bucket_bounds(stored: Array, keys: Array) -> tuple[Array, Array]:
    """Where each key's bucket starts and stops. Keys are hashes, so a guess from their values spares most of a search."""
    starts, stops = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64)
    density, last = len(stored) / 2.0**64, len(stored) - 1
    for _ in range(GUESSES if len(stored) else 0):  # One step for all keys at a time, so that the cache misses overlap.
        for i in range(len(keys)):
            starts[i] = min(max(starts[i] + int((float(keys[i]) - float(stored[starts[i]])) * density), 0), last)
    for i in range(len(keys)):
        starts[i] = _place_near(stored, keys[i] & ~ROW_MASK, starts[i])
        stops[i] = _place_near(stored, keys[i] | ROW_MASK, starts[i])
    return starts, stops


@inner_kernel
def _place_near(stored: Array, value: int, guess: int) -> int:
    """`np.searchsorted`, in steps that grow with the distance from the guess."""
    low, high, step = guess, guess, 1
    while low > 0 and stored[low - 1] >= value:
        low, high, step = max(low - step, 0), low - 1, 2 * step
    while high < len(stored) and stored[high] < value:
        low, high, step = high + 1, min(high + step, len(stored)), 2 * step
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if stored[middle] < value else (low, middle)
    return low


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
