"""What a format must do: split its file into chunks, parse a chunk, and write the kept records back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, binary_array, bytes_of, offsets_of, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields
from semhash_llm.io.locations import COMPRESSIONS, Location
from semhash_llm.io.records import Row, Selection
from semhash_llm.runtime.columns import BATCH_BYTES, RECORD_BYTES, Column
from semhash_llm.runtime.corpus import text_segment
from semhash_llm.runtime.shelf import Segment, Shelf, load

COMPRESSING_THREADS, ZSTD_LEVEL, BUFFER_BYTES = 4, 1, 1 << 16


@dataclass(frozen=True)
class Reading:
    """How to read the input files."""

    fields: Fields
    strict: bool = False
    encoding: str = "utf-8"
    delimiter: str | None = None
    skip_rows: int = 0
    quotes: bool = True

    @classmethod
    def of(cls, text_field: str | Sequence[str] = "text", id_field: str = "id", **options: Any) -> "Reading":
        return cls(Fields.of(text_field, id_field), **options)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Reading":
        """Take the options of `of` out of a call's keyword arguments."""
        return cls.of(**{name: options.pop(name) for name in ("text_field", "id_field", *cls.__annotations__) if name in options})

    def strictly(self) -> "Reading":
        return replace(self, strict=True)


@dataclass
class Parsed:
    """A chunk is a sequence of entries, such as lines. An entry is a record, is rejected, or is blank."""

    texts: pa.Array
    entries: Array  # Which of them are records.
    bounds: Array  # Where each entry starts in the chunk's bytes, and where the last ends.
    rejected: list[tuple[int, str]] = field(default_factory=list)
    filled: list[str] = field(default_factory=list)  # The text fields that some record has.

    def segment(self) -> dict[str, Array]:
        notes = {name: np.frombuffer(json.dumps(getattr(self, name)).encode(), np.uint8) for name in ("rejected", "filled")}
        return text_segment(self.texts) | {"entries": self.entries, "bounds": self.bounds, **notes}


class Block(NamedTuple):
    """A chunk, with the segment that was parsed from it."""

    segment: Segment
    first_entry: int  # How many the file has before this block.
    entries: Array  # As in `Parsed`. These two are held, so that writing needs nothing of the segment but `raw`.
    bounds: Array

    def raw(self, entries: Array, checked: bool = False) -> pa.Array:
        """With `checked`, the whole chunk is read, to be sure that it is what was parsed."""
        bounds, piece = self.bounds, self.segment["raw"]
        data = Column([load(piece) if checked else piece]).gather(bounds[entries], bounds[entries + 1])
        return binary_array(data.data, offsets_of(np.diff(bounds)[entries]))

    def note(self, name: str) -> list[Any]:
        """`rejected` or `filled`, as in `Parsed`. An empty one is not read."""
        return list(json.loads(load(piece).tobytes())) if len(piece := self.segment[name]) > len("[]") else []


Written = Iterable[tuple[Block, Selection]]


class InputFile:
    """It holds no records, so it can go along with each task."""

    def __init__(self, location: Location, reading: Reading) -> None:
        self.location, self.reading = location, reading

    def split(self, shelf: Shelf) -> Iterator[Segment]:
        """Chunks of about BATCH_BYTES, each with its bytes as `raw`. This also learns what `write` needs, such as a header."""
        raise NotImplementedError

    def parse(self, chunk: dict[str, Array]) -> Parsed:
        raise NotImplementedError

    def check(self, blocks: list[Block]) -> None:
        """Raise an error for what only the whole file shows."""

    def values(self, block: Block, name: str, rows: Array) -> list[Any]:
        """None where a record lacks the field."""
        raise NotImplementedError

    def places(self, block: Block, entries: Array) -> list[Row]:
        return [{"file": self.location.shown, "row": row} for row in (block.first_entry + entries + 1).tolist()]

    def original(self, raw: bytes) -> bytes:
        """An entry's bytes as the file has them."""
        return raw

    def write(self, folder: Path, blocks: Written) -> None:
        raise NotImplementedError

    def encoding_error(self, error: UnicodeError | LookupError, shown: str) -> UsageError:
        if isinstance(error, LookupError):
            return UsageError(f"There is no encoding {self.reading.encoding!r}. Name one such as cp1252 or utf-16.")
        return UsageError(
            f"{shown} is not {self.reading.encoding}. Save it as UTF-8, or name its --encoding, such as cp1252 or utf-16."
        )


def chunks_of(entries: Iterable[tuple[int, str | bytes]], shelf: Shelf) -> Iterator[Segment]:
    """For a format that finds its entries one by one, and gives each with a number such as its line."""
    numbers, items, size = list[int](), list[Any](), 0

    def chunk() -> Segment:
        raw, bounds = bytes_of(strings_to_arrow(items))
        return shelf.put({"raw": raw, "bounds": bounds, "numbers": np.array(numbers, np.int64)})

    for number, item in entries:
        numbers.append(number)
        items.append(item)
        if (size := size + len(item) + RECORD_BYTES) >= BATCH_BYTES:
            yield chunk()
            numbers, items, size = [], [], 0
    if items:
        yield chunk()


def entries_of(chunk: dict[str, Array]) -> pa.Array:
    """Undo `chunks_of`."""
    return binary_array(chunk["raw"].data, chunk["bounds"])


def open_output(path: Path) -> Any:
    """Compressed as the name says."""
    try:
        return _opened(path)
    except FileNotFoundError:  # Asking first would cost a folder of documents a system call for each.
        path.parent.mkdir(parents=True, exist_ok=True)
        return _opened(path)


def _opened(path: Path) -> Any:
    compression = COMPRESSIONS.get(path.suffix.lower())
    if compression == "gzip":
        from isal import igzip_threaded  # With zlib, writing would take longer than all the rest of a run.

        return igzip_threaded.open(path, "wb", threads=COMPRESSING_THREADS)
    if compression == "zstd":
        import zstandard  # Arrow's would use one thread.

        return zstandard.open(path, "wb", zstandard.ZstdCompressor(ZSTD_LEVEL, threads=COMPRESSING_THREADS))
    return pa.output_stream(path, compression) if compression else open(path, "wb", BUFFER_BYTES)


def write_chunks(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    with open_output(path) as stream:
        for chunk in chunks:
            stream.write(chunk)
