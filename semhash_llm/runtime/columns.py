"""One array of many segments, as if they lay end to end, behind one `take`.

Files are read by position and never mapped, because mapped pages would count as resident memory.
"""

import math
import os
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numba import types

from semhash_llm.arrays import Array, batches_of, binary_array, offsets_of
from semhash_llm.kernels import inner_kernel, kernel, u64
from semhash_llm.runtime.shelf import Digested, Piece, Segment, Stored, changed_under_us, load

# The bytes of text in a batch of records or of pairs. Batches depend on nothing but the input.
BATCH_BYTES = 3 << 20
RECORD_BYTES = 100  # What a record costs besides its text.
# Ranges that lie this close together in a file are fetched by one read, of at most this length.
READ_GAP, READ_BYTES = 4096, 1 << 17
AT_HAND_BYTES = 64 << 20

# A batch of pairs needs thousands of small reads. Made from Python, each would hand the GIL back and forth.
_open: Any = types.ExternalFunction("open", types.intc(types.uintp, types.intc))
_pread: Any = types.ExternalFunction("pread", types.intp(types.intc, types.uintp, types.uintp, types.int64))
_close: Any = types.ExternalFunction("close", types.intc(types.intc))
READ_ONLY = os.O_RDONLY


class _Files(NamedTuple):
    """Where pieces lie, for the kernel that reads them."""

    paths: Array  # The bytes of C strings.
    path_offsets: Array
    file_offsets: Array  # -1 for a piece in memory.

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "_Files":
        paths = [os.fsencode(piece.path) + b"\0" if isinstance(piece, Stored) else b"" for piece in pieces]
        offsets = np.array([piece.offset if isinstance(piece, Stored) else -1 for piece in pieces])
        return cls(np.frombuffer(bytearray().join(paths), np.uint8), offsets_of(np.array([*map(len, paths)])), offsets)


class Column(Digested):
    def __init__(self, pieces: Sequence[Piece]) -> None:
        """There must be at least one piece, which may be empty."""
        self.pieces, self._bounds = pieces, np.array([0, *accumulate(map(len, pieces))])
        self._files = _Files.of(pieces) if any(isinstance(piece, Stored) for piece in pieces) else None

    @classmethod
    def of(cls, segments: Sequence[Segment], name: str) -> "Column":
        return cls([segment[name] for segment in segments])

    def whole(self) -> Array:
        return np.concatenate([load(piece) for piece in self.pieces])

    def at_hand(self) -> "Column":
        """For many scattered reads: the same column in memory, if it is small."""
        _, *shape = self.pieces[0].shape
        size = self._bounds[-1] * math.prod(shape) * np.dtype(self.pieces[0].dtype).itemsize
        return Column([self.whole()]) if self._files and size <= AT_HAND_BYTES else self

    def take(self, rows: Array) -> Array:
        return self.gather(rows, rows + 1)

    def gather(self, starts: Array, stops: Array) -> Array:
        """These ranges of rows, joined. Each must lie within one piece."""
        lengths, (_, *shape) = (stops - starts).astype(np.int64), self.pieces[0].shape
        places = offsets_of(lengths)
        out = np.empty((places[-1], *shape), self.pieces[0].dtype)
        order, target = np.argsort(starts, kind="stable"), out.reshape(-1).view(np.uint8)
        owner, ranges, cuts = _by_piece(
            self._bounds, starts.astype(np.int64), lengths, places, order, out.itemsize * math.prod(shape)
        )
        if self._files and (failed := _read(*self._files, owner, ranges, target)) >= 0:
            raise changed_under_us(self.pieces[failed].path)  # type: ignore[union-attr]
        for low, high in pairwise(cuts.tolist()):
            if not isinstance(piece := self.pieces[owner[low]], Stored):
                source = piece.reshape(-1).view(np.uint8)
                source.flags.writeable = False
                _copy(source, ranges[low:high], target)
        return out


class Ragged(Digested):
    """A list of items for each record. In a corpus, the items are the bytes of its text."""

    def __init__(self, pieces: Sequence[Piece], lengths: Array) -> None:
        self.items, self.offsets = Column(pieces), offsets_of(lengths)

    @classmethod
    def of(cls, segments: Sequence[Segment], name: str) -> "Ragged":
        """From the segments that `ragged` describes."""
        return cls([segment[name] for segment in segments], Column.of(segments, f"{name}_length").whole())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def lengths(self, ids: Array | None = None) -> Array:
        return np.diff(self.offsets) if ids is None else self.offsets[ids + 1] - self.offsets[ids]

    def take(self, ids: Array, wanted: Array | bool = True) -> tuple[Array, Array]:
        """The records' items, and where each record's start. A record that is not wanted keeps its place, with no items."""
        starts, lengths = self.offsets[ids], self.lengths(ids) * wanted
        return self.items.gather(starts, starts + lengths), offsets_of(lengths)

    def texts(self, ids: Array, wanted: Array | bool = True) -> pa.Array:
        data, offsets = self.take(ids, wanted)
        return binary_array(data.data, offsets)

    def text(self, record: int) -> bytes:
        return self.take(np.array([record]))[0].tobytes()

    def batches(self, first: int = 0) -> Iterator[range]:
        """The records from `first` on. There is always one batch."""
        for part in list(batches_of(self.lengths()[first:] + RECORD_BYTES, BATCH_BYTES)) or [slice(0, 0)]:
            yield range(first + part.start, first + part.stop)


def numbers(records: range) -> Array:
    return np.arange(records.start, records.stop)


def ragged(name: str, items: Array, offsets: Array) -> dict[str, Array]:
    return {name: items, f"{name}_length": np.diff(offsets)}


@kernel
def _by_piece(
    bounds: Array, starts: Array, lengths: Array, places: Array, order: Array, width: int
) -> tuple[Array, Array, Array]:
    """For the ranges that are not empty, in order: the piece; in bytes, the start in it, the length and the place in the
    result; and where each piece's ranges begin."""
    owner, ranges, cuts = np.empty(len(order), np.int64), np.empty((len(order), 3), np.int64), np.empty(len(order) + 1, np.int64)
    count, pieces, piece = 0, 0, -1
    for at in order:
        if lengths[at]:
            cuts[pieces], pieces = count, pieces + (starts[at] >= bounds[piece + 1])
            while starts[at] >= bounds[piece + 1]:
                piece += 1
            owner[count], ranges[count, 0] = piece, (starts[at] - bounds[piece]) * width
            ranges[count, 1], ranges[count, 2], count = lengths[at] * width, places[at] * width, count + 1
    cuts[pieces] = count
    return owner[:count], ranges[:count], cuts[: pieces + 1]


@kernel
def _copy(source: Array, ranges: Array, target: Array) -> None:
    for at in range(len(ranges)):
        _copy_range(source, ranges[at, 0], ranges[at, 1], target, ranges[at, 2])


@inner_kernel
def _copy_range(source: Array, start: int, length: int, target: Array, place: int) -> None:
    ours, theirs = source[start : start + length], target[place : place + length]
    for i in range(u64(length)):
        theirs[i] = ours[i]


@kernel
def _read(paths: Array, path_offsets: Array, file_offsets: Array, owner: Array, ranges: Array, target: Array) -> int:
    """Gives the number of a piece that could not be read, or -1."""
    scratch, at = np.empty(READ_BYTES, np.uint8), 0
    while at < len(owner):
        piece = owner[at]
        if file_offsets[piece] < 0:
            at += 1
            continue
        file = _open(paths.ctypes.data + u64(path_offsets[piece]), READ_ONLY)
        while at < len(owner) and owner[at] == piece:
            first, start, stop = at, ranges[at, 0], ranges[at, 0] + ranges[at, 1]
            at += 1
            while at < len(owner) and owner[at] == piece and ranges[at, 0] - stop <= READ_GAP:
                if max(stop, ranges[at, 0] + ranges[at, 1]) - start > READ_BYTES:
                    break
                stop, at = max(stop, ranges[at, 0] + ranges[at, 1]), at + 1
            into, done = scratch if at > first + 1 else target[ranges[first, 2] :], 0
            while done < stop - start:
                count = _pread(file, into.ctypes.data + u64(done), stop - start - done, file_offsets[piece] + start + done)
                if count <= 0:
                    _close(file)
                    return piece
                done += count
            for other in range(first, at if at > first + 1 else first):
                _copy_range(scratch, ranges[other, 0] - start, ranges[other, 1], target, ranges[other, 2])
        _close(file)
    return -1
