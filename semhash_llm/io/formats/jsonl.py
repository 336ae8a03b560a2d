"""JSON Lines and JSON arrays. Records are kept as bytes, so that they come out exactly as they went in."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from semhash_llm.arrays import Array, binary_array, bytes_of, offsets_of, strings_to_arrow, to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io import json_text
from semhash_llm.io.fields import MISSING, Fields, lookup, missing_field
from semhash_llm.io.formats.base import InputFile, Reading, Rejected, write_chunks
from semhash_llm.io.locations import Location
from semhash_llm.io.records import Row, Selection
from semhash_llm.segments import BATCH_BYTES
from semhash_llm.workers import Workers

ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")
BETWEEN_ITEMS = re.compile(r"\s*([,\]])\s*")


@dataclass
class Block:
    """Consecutive lines of a file, or items of an array."""

    lines: pa.Array
    record_lines: Array  # Which of the lines are records.
    texts: pa.Array
    filled: set[str]  # The text fields that some record has.
    rejected: list[tuple[int, str]] = field(default_factory=list)

    def raw(self, rows: Array) -> pa.Array:
        return self.lines.take(to_arrow(self.record_lines[rows]))

    def values(self, name: str, rows: Array) -> list[Any]:
        return [lookup(json_text.parse_object(line), name) for line in self.raw(rows).to_pylist()]

    def selected(self, selection: Selection) -> list[bytes]:
        lines = zip(self.raw(selection.rows).to_pylist(), selection.updates(), strict=True)
        return [json_text.encoded(json_text.updated(line.decode(), update)) if update else line for line, update in lines]


class JsonFile(InputFile):
    blocks: list[Block]

    def __init__(self, location: Location, reading: Reading, workers: Workers) -> None:
        super().__init__(location)
        chunks = _chunks(location)
        first = next(chunks, b"")
        # The name does not tell: JSON Lines is often saved as .json, and an array as .jsonl.
        self.is_array = bool(ARRAY_START.match(first))
        if self.is_array:
            self.blocks = [_parse_each(self._items(b"".join([first, *chunks])), reading.fields)]
        else:
            self.blocks = workers.map(partial(_parse_chunk, fields=reading.fields), chain([first] if first else [], chunks))
        self.first_lines = offsets_of(np.array([len(block.lines) for block in self.blocks], int)) + 1
        for block, first_line in zip(self.blocks, self.first_lines.tolist(), strict=False):
            self.rejected += [Rejected(first_line + line, cause, block.lines[line].as_py()) for line, cause in block.rejected]
        self._check(reading.fields)

    def places(self, block: int, rows: Array) -> list[Row]:
        lines = self.first_lines[block] + self.blocks[block].record_lines[rows]
        return [{"row" if self.is_array else "line": line} for line in lines.tolist()]

    def write(self, path: Path, selections: list[Selection]) -> None:
        def lines(block: Block, selection: Selection) -> bytes | memoryview:
            return (
                b"".join(block.selected(selection))
                if selection.changes or selection.added
                else bytes_of(block.raw(selection.rows))[0].data
            )

        if self.is_array:
            write_chunks(path, [b"[\n", b",\n".join(self.blocks[0].selected(selections[0])), b"\n]\n"])
        else:
            write_chunks(path, map(lines, self.blocks, selections))

    def _items(self, data: bytes) -> pa.Array:
        try:
            text, items = data.decode("utf-8-sig").strip(), []
            at, closed = len(text) - len(text[1:].lstrip()), text[1:].lstrip() == "]"
            while not closed:
                end = json_text.DECODER.raw_decode(text, at)[1]
                items.append(text[at:end])
                if not (between := BETWEEN_ITEMS.match(text, end)) or (between[1] == "]" and between.end() < len(text)):
                    raise ValueError(f"unexpected text or end after item {len(items)}")
                at, closed = between.end(), between[1] == "]"
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"{self.location.shown} is not a valid JSON array in UTF-8: {error}. Mend it, or save it anew."
            ) from error
        return strings_to_arrow(items)

    def _check(self, fields: Fields) -> None:
        """One bad line is set aside. If no line is right, the mistake is in the command or the file's format."""
        readable = [block for block in self.blocks if len(block.record_lines)]
        if self.rejected and not readable:
            raise UsageError(
                f"No record of {self.location.shown} can be read: at line {self.rejected[0].line}, {self.rejected[0].cause}. "
                "Save it as UTF-8, with one object on each line or as one array."
            )
        for name in fields.text:
            if readable and not any(name in block.filled for block in readable):
                first = json_text.parse_object(readable[0].raw(np.zeros(1, np.int64))[0].as_py())
                if lookup(first, name, MISSING) is MISSING:
                    raise missing_field(name, self.location.shown, list(first))


def _chunks(location: Location) -> Iterator[bytes]:
    """Whole lines, about a segment's worth at a time."""
    with location.open() as stream:
        pieces: list[bytes | memoryview] = []
        while data := stream.read(BATCH_BYTES):
            if cut := data.rfind(b"\n") + 1:
                yield b"".join([*pieces, memoryview(data)[:cut]])
                pieces = []
            pieces.append(data[cut:])
        if rest := b"".join(pieces):
            yield rest


def _parse_chunk(chunk: bytes, fields: Fields) -> Block:
    data = np.frombuffer(chunk, np.uint8)
    offsets = np.concatenate([[0], np.flatnonzero(data[:-1] == ord("\n")) + 1, [len(data)]])
    lines = binary_array(chunk, offsets)
    if (data[offsets[:-1]] == ord("{")).all() and not any("." in name for name in fields.text):
        schema = pa.schema([(name, pa.large_string()) for name in fields.text])
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=min(len(chunk) + 1, 2**31 - 1))
        try:
            table = pyarrow.json.read_json(pa.BufferReader(chunk), reading, pyarrow.json.ParseOptions(schema, False, "ignore"))
            table.validate(full=True)
        except pa.ArrowException:
            return _parse_each(lines, fields)
        if len(table) == len(lines):
            filled = {name for name in fields.text if table[name].null_count < len(table)}
            return Block(lines, np.arange(len(lines)), fields.join_columns(table.columns), filled)
    return _parse_each(lines, fields)


def _parse_each(lines: pa.Array, fields: Fields) -> Block:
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
    return Block(lines, np.array(good, np.int64), strings_to_arrow(texts), filled, rejected)
