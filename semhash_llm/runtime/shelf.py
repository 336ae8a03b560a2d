"""Segments: the immutable arrays that one task made, in memory or as a checked file in the work folder.

A file is named by a digest of everything that its task was given. So a rerun finds the work that is done, and after a change
of input, settings or code it looks under other names.
"""

import json
import os
import pickle
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import xxhash

from semhash_llm.arrays import Array
from semhash_llm.errors import Interrupted

FOOTER_BYTES, DELETING_THREADS = 8, 8


@dataclass(frozen=True)
class Stored:
    """An array that lies in a file: one of the work folder, or an input."""

    path: str
    offset: int
    dtype: str
    shape: tuple[int, ...]
    digest: int

    def __len__(self) -> int:
        return self.shape[0]


Piece = Array | Stored
Segment = dict[str, Piece]


def changed_under_us(path: str) -> Interrupted:
    return Interrupted(f"{path} changed or vanished during the run.")


def load(piece: Piece) -> Array:
    if not isinstance(piece, Stored):
        return piece
    array = np.empty(piece.shape, piece.dtype)
    try:
        with open(piece.path, "rb") as file:
            file.seek(piece.offset)
            file.readinto(array.reshape(-1).view(np.uint8).data)
    except OSError as error:
        raise changed_under_us(piece.path) from error
    if xxhash.xxh3_64_intdigest(array.data) != piece.digest:
        raise changed_under_us(piece.path)
    return array


@dataclass(frozen=True)
class Shelf:
    """With no folder, segments stay in memory."""

    folder: Path | None = None

    def put(self, arrays: dict[str, Array], name: str | None = None) -> Segment:
        """A file is the arrays, then a table of contents in JSON, then the table's length."""
        if self.folder is None:
            return dict(arrays)
        arrays, table, offset = {key: np.ascontiguousarray(array) for key, array in arrays.items()}, {}, 0
        for key, array in arrays.items():
            table[key] = offset, array.dtype.str, array.shape, xxhash.xxh3_64_intdigest(array.data)
            offset += array.nbytes
        footer = json.dumps(table).encode()
        path, draft = self.folder / (name or digest_of(footer)), self.folder / f"{uuid.uuid4().hex}.tmp"
        with open(draft, "wb") as file:
            file.writelines([*(array.data for array in arrays.values()), footer, len(footer).to_bytes(FOOTER_BYTES)])
        draft.replace(path)
        return _contents(path, footer)

    def find(self, name: str) -> Segment | None:
        """Nothing is synced to disk, so a file counts only if every array in it is as it was written."""
        assert self.folder is not None
        try:
            with open(self.folder / name, "rb") as file:
                end = file.seek(-FOOTER_BYTES, os.SEEK_END)
                start = file.seek(end - int.from_bytes(file.read()))
                segment = _contents(self.folder / name, file.read(end - start))
            for piece in segment.values():
                load(piece)
        except (OSError, ValueError, TypeError, AttributeError, Interrupted):
            return None
        return segment

    def drop(self, pieces: Iterable[Piece]) -> None:
        """Delete the files that hold these pieces, with all else that is in them. A piece of an input is left alone."""
        paths = {Path(piece.path) for piece in pieces if isinstance(piece, Stored)}
        delete(path for path in paths if path.parent == self.folder)


def delete(paths: Iterable[str | Path]) -> None:
    """In threads, as freeing a file's blocks mostly waits for the disk. What cannot be deleted stays."""
    with ThreadPoolExecutor(DELETING_THREADS) as pool:
        pool.map(os.unlink, paths)


def _contents(path: Path, footer: bytes) -> Segment:
    table = json.loads(footer).items()
    return {key: Stored(str(path), offset, dtype, tuple(shape), digest) for key, (offset, dtype, shape, digest) in table}


class Digested:
    """An object that never changes and goes along with many maps, so it is hashed only once."""

    @cached_property
    def digest(self) -> str:
        return digest_of(vars(self))


class _Hasher(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (str, (value.digest,)) if isinstance(value, Digested) else NotImplemented


def digest_of(*values: Any) -> str:
    digest = xxhash.xxh3_128(_code_digest())
    pickler = _Hasher(SimpleNamespace(write=digest.update), protocol=5)  # Only hashed, and never read back.
    pickler.fast = True  # Equal values then pickle alike, whether or not they are the same object.
    pickler.dump(values)
    return digest.hexdigest()


@cache
def _code_digest() -> bytes:
    return xxhash.xxh3_128_digest(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))
