"""JSON Lines and JSON arrays. Records are kept as bytes, so that they come out exactly as they went in."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
import xxhash
from numba import types

from semhash_llm.arrays import Array, binary_array, bytes_of, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io import json_text
from semhash_llm.io.fields import MISSING, Fields, lookup, missing_field
from semhash_llm.io.formats.base import Block, InputFile, Parsed, Written, chunks_of, entries_of, write_chunks
from semhash_llm.io.records import Row, Selection
from semhash_llm.kernels import i64, kernel, u64
from semhash_llm.runtime.columns import BATCH_BYTES
from semhash_llm.runtime.shelf import Segment, Shelf, Stored

ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")
_memchr: Any = types.ExternalFunction("memchr", types.uintp(types.uintp, types.intc, types.uintp))


class JsonFile(InputFile):
    is_array = False

    def split(self, shelf: Shelf) -> Iterator[Segment]:
        with self.location.open() as stream:
            first = stream.read(BATCH_BYTES)
            pieces = chain([first], iter(partial(stream.read, BATCH_BYTES), b""))
            # The name does not tell: JSON Lines is often saved as .json, and an array as .jsonl.
            self.is_array = bool(ARRAY_START.match(first))
            if self.is_array:
                yield from chunks_of(enumerate(self._items(pieces)), shelf)
                return
            path, offset = self.location.plain_path if shelf.folder else None, 0
            for chunk in _whole_lines(pieces):
                if path:  # The input itself can be read again, so it needs no copy.
                    yield {"raw": Stored(path, offset, "u1", (len(chunk),), xxhash.xxh3_64_intdigest(chunk))}
                else:
                    yield shelf.put({"raw": np.frombuffer(chunk, np.uint8)})
                offset += len(chunk)

    def parse(self, chunk: dict[str, Array]) -> Parsed:
        return (
            _parse_each(entries_of(chunk), self.reading.fields)
            if self.is_array
            else _parse_lines(chunk["raw"], self.reading.fields)
        )

    def check(self, blocks: list[Block]) -> None:
        """One bad line is set aside. If no line is right, the mistake is in the command or the file's format."""
        readable = [block for block in blocks if len(block.entries)]
        for block in blocks:
            if not readable and (rejected := block.note("rejected")):
                raise UsageError(
                    f"No record of {self.location.shown} can be read: at line {block.first_entry + rejected[0][0] + 1}, "
                    f"{rejected[0][1]}. Save it as UTF-8, with one object on each line or as one array."
                )
        for name in self.reading.fields.text:
            if readable and not any(name in block.note("filled") for block in readable):
                first = json_text.parse_object(readable[0].raw(readable[0].entries[:1])[0].as_py())
                if lookup(first, name, MISSING) is MISSING:
                    raise missing_field(name, self.location.shown, list(first))

    def values(self, block: Block, name: str, rows: Array) -> list[Any]:
        lines = block.raw(block.entries[rows])
        for kind in (pa.large_string(), pa.int64()):
            if (table := _plain_fields(lines, [name], kind)) is not None:
                return list(table[name].to_pylist())
        return [lookup(json_text.parse_object(line), name) for line in lines.to_pylist()]

    def places(self, block: Block, entries: Array) -> list[Row]:
        unit, shown = "row" if self.is_array else "line", self.location.shown
        return [{"file": shown, unit: number} for number in (block.first_entry + entries + 1).tolist()]

    def write(self, folder: Path, blocks: Written) -> None:
        def items() -> Iterator[bytes]:
            for at, joined in enumerate(filter(None, (b",\n".join(_selected(*block)) for block in blocks))):
                yield b",\n" * bool(at) + joined

        def lines() -> Iterator[bytes | memoryview]:
            for block, selection in blocks:
                if selection.changes or selection.added:
                    yield b"".join(_selected(block, selection))
                else:
                    yield bytes_of(block.raw(block.entries[selection.rows], checked=True))[0].data

        write_chunks(folder / self.location.name, chain([b"[\n"], items(), [b"\n]\n"]) if self.is_array else lines())

    def _items(self, pieces: Iterator[bytes]) -> Iterator[str]:
        try:
            yield from json_text.array_items(codecs.iterdecode(pieces, "utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"{self.location.shown} is not a valid JSON array in UTF-8: {error}. Mend it, or save it anew."
            ) from error


def _selected(block: Block, selection: Selection) -> list[bytes]:
    lines = zip(block.raw(block.entries[selection.rows], checked=True).to_pylist(), selection.updates(), strict=True)
    return [json_text.encoded(json_text.updated(line.decode(), update)) if update else line for line, update in lines]


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    held: list[bytes | memoryview] = []
    for data in pieces:
        if cut := data.rfind(b"\n") + 1:
            yield b"".join([*held, memoryview(data)[:cut]])
            held = []
        held.append(data[cut:])
    if rest := b"".join(held):
        yield rest


def _parse_lines(data: Array, fields: Fields) -> Parsed:
    lines = binary_array(data.data, bounds := _line_bounds(data))
    if (table := _plain_fields(lines, fields.text, pa.large_string())) is None:
        return _parse_each(lines, fields)
    filled = [name for name in fields.text if table[name].null_count < len(table)]
    return Parsed(fields.join_columns(table.columns), np.arange(len(lines)), bounds, [], filled)


@kernel
def _line_bounds(data: Array) -> Array:
    bounds = [0]
    while bounds[-1] < len(data):
        found = _memchr(data.ctypes.data + u64(bounds[-1]), ord("\n"), len(data) - bounds[-1])
        bounds.append(i64(found - data.ctypes.data) + 1 if found else len(data))
    return np.array(bounds)


def _plain_fields(lines: pa.Array, names: Sequence[str], kind: pa.DataType) -> pa.Table | None:
    """The quick way, if every line is an object in which these fields are of this kind, or null, or missing."""
    data, bounds = bytes_of(lines)
    if any("." in name for name in names) or (data[bounds[:-1]] != ord("{")).any():
        return None
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=min(len(data) + 1, 2**31 - 1))
    parsing = pyarrow.json.ParseOptions(pa.schema([(name, kind) for name in names]), False, "ignore")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(data.data), reading, parsing)
        table.validate(full=True)
    except pa.ArrowException:
        return None
    return table if len(table) == len(lines) else None


def _parse_each(lines: pa.Array, fields: Fields) -> Parsed:
    """For fields that are not plain strings; and for a chunk with a bad line, which Arrow fails without saying which."""
    good, texts, filled, rejected = [], [], set[str](), []
    for number, line in enumerate(lines.to_pylist()):
        if line.removeprefix(codecs.BOM_UTF8).strip():
            try:
                record = json_text.parse_object(line)
                texts.append(fields.text_of(record))
            except (ValueError, RecursionError) as error:
                rejected.append((number, str(error)))
            else:
                good.append(number)
                filled.update(name for name in fields.text if lookup(record, name) is not None)
    return Parsed(strings_to_arrow(texts), np.array(good, np.int64), bytes_of(lines)[1], rejected, sorted(filled))
