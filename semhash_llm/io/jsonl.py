"""JSON Lines, plain or compressed. Lines are kept as bytes, so that they come out exactly as they went in."""

import base64
import codecs
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from semhash_llm.arrays import Array, binary_array, bytes_of, strings_to_arrow, to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields
from semhash_llm.segments import BATCH_BYTES

Row = dict[str, Any]
BEFORE_KEY = re.compile(r"[\ufeff\s]*[{,]\s*")


@dataclass
class Block:
    """Consecutive lines of one file."""

    lines: pa.Array
    record_lines: Array  # Which of the lines are records.
    texts: pa.Array
    filled: set[str]  # The text fields that some record has.
    rejected: list[tuple[int, str]] = field(default_factory=list)

    def records(self, rows: Array) -> list[Row]:
        return [parse_line(line) for line in self.lines.take(to_arrow(self.record_lines[rows])).to_pylist()]

    def rejections(self, first_line: int) -> Iterator[Row]:
        for line, cause in self.rejected:
            yield {"line": first_line + line, "cause": cause, "bytes_base64": base64.b64encode(self.lines[line].as_py()).decode()}

    def kept_bytes(self, kept: Array, changes: dict[int, dict[str, str]]) -> bytes | memoryview:
        """`changes` gives new values for some fields of some rows."""
        lines = self.lines.take(to_arrow(self.record_lines[kept]))
        if not changes:
            return bytes_of(lines)[0].data
        rows = np.flatnonzero(kept).tolist()
        return b"".join(
            _changed(line, changes[row]) if row in changes else line for row, line in zip(rows, lines.to_pylist(), strict=True)
        )


def read_chunks(path: Path) -> Iterator[bytes]:
    """Whole lines, about a segment's worth at a time."""
    try:
        with path.open("rb") as file, pa.input_stream(file, _compression(path)) as stream:
            pieces: list[bytes | memoryview] = []
            while data := stream.read(BATCH_BYTES):
                if cut := data.rfind(b"\n") + 1:
                    yield b"".join([*pieces, memoryview(data)[:cut]])
                    pieces = []
                pieces.append(data[cut:])
            if rest := b"".join(pieces):
                yield rest
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}. Check that the file is there, and whole.") from error


def write_chunks(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with pa.output_stream(path, _compression(path)) as stream:
        for chunk in chunks:
            stream.write(chunk)


def read_pairs(path: Path) -> list[Row]:
    """Rows with the texts `a` and `b`. A bad line stops the run, because answers are matched to questions by their order."""
    rows = []
    for number, line in enumerate(b"".join(read_chunks(path)).removeprefix(codecs.BOM_UTF8).split(b"\n"), 1):
        if line.strip():
            try:
                rows.append(parse_line(line))
                if not all(isinstance(rows[-1].get(name), str) for name in "ab"):
                    raise ValueError(f"it lacks text in `a` or `b` (its fields are {', '.join(rows[-1])})")
            except ValueError as error:
                raise UsageError(f"Cannot read line {number} of {path}: {error}. Give a JSON object with `a` and `b`.") from error
    return rows


def json_line(row: Row) -> bytes:
    # A lone surrogate becomes its JSON escape.
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def parse_line(line: bytes) -> Row:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        wide = line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        raise ValueError("it is UTF-16, not UTF-8" if wide else f"byte {error.start} is not UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from error
    if not isinstance(record, dict):
        raise ValueError(f"it is a JSON {'array' if isinstance(record, list) else 'value'}, not an object")
    return record


def parse_chunk(chunk: bytes, fields: Fields) -> Block:
    data = np.frombuffer(chunk, np.uint8)
    offsets = np.concatenate([[0], np.flatnonzero(data[:-1] == ord("\n")) + 1, [len(data)]])
    lines = binary_array(chunk, offsets)
    if (data[offsets[:-1]] == ord("{")).all():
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
    """Arrow fails a whole chunk for one bad line, and does not say which."""
    good, texts, filled, rejected = [], [], set[str](), []
    for number, line in enumerate(lines.to_pylist()):
        if line.removeprefix(codecs.BOM_UTF8).strip():
            try:
                record = parse_line(line)
                texts.append(fields.join_values([record.get(name) for name in fields.text]))
            except (ValueError, TypeError) as error:
                rejected.append((number, str(error)))
            else:
                good.append(number)
                filled |= record.keys() & fields.text
    return Block(lines, np.array(good, np.int64), strings_to_arrow(texts), filled, rejected)


def _changed(line: bytes, values: dict[str, str]) -> bytes:
    """Replace the values in place: writing the record anew could round its numbers."""
    text, decoder, at, pieces = line.decode(), json.JSONDecoder(), 0, []
    while before_key := BEFORE_KEY.match(text, at):
        key, key_end = decoder.raw_decode(text, before_key.end())
        start = len(text) - len(text[text.index(":", key_end) + 1 :].lstrip())
        end = decoder.raw_decode(text, start)[1]
        pieces += [text[at:start], json.dumps(values[key], ensure_ascii=False) if key in values else text[start:end]]
        at = end
    return "".join([*pieces, text[at:]]).encode(errors="backslashreplace")


def _compression(path: Path) -> str | None:
    return {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}.get(path.suffix.lower())
