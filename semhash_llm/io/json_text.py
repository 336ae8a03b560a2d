"""Reading, writing and editing JSON objects one at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from semhash_llm.errors import UsageError
from semhash_llm.io.locations import local
from semhash_llm.io.records import Row

BEFORE_KEY = re.compile(r'[\ufeff\s]*[{,]\s*(?=")')
BEFORE_VALUE = re.compile(r"\s*:\s*")
DECODER, ENCODER = json.JSONDecoder(), json.JSONEncoder(ensure_ascii=False, default=str)
ARRAY_OPEN, ARRAY_EMPTY, AFTER_ITEM = re.compile(r"\s*\[\s*"), re.compile(r"]\s*"), re.compile(r"\s*([,\]])\s*")


def dumps(value: Any) -> str:
    return ENCODER.encode(value)


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.


def json_line(row: Row) -> bytes:
    return encoded(dumps(row) + "\n")


def parse_object(line: bytes) -> Row:
    """Raises a ValueError that completes the sentence "The line cannot be read because ..."."""
    try:
        record = DECODER.decode(line.removeprefix(codecs.BOM_UTF8).decode())
    except UnicodeDecodeError as error:
        wide = line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        raise ValueError("it is UTF-16, not UTF-8" if wide else f"byte {error.start} is not UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise ValueError("its lines end in CR, not LF" if b"}\r{" in line else f"it is not valid JSON ({error})") from error
    if not isinstance(record, dict):
        raise ValueError(f"it is a JSON {'array' if isinstance(record, list) else 'value'}, not an object")
    return record


def read_objects(path: Path) -> Iterator[tuple[int, Row]]:
    """Each line's number and object, for a file in which no line may be passed over."""
    for number, line in enumerate(local(path).read().removeprefix(codecs.BOM_UTF8).split(b"\n"), 1):
        if line.strip():
            try:
                yield number, parse_object(line)
            except ValueError as error:
                raise UsageError(f"Cannot read line {number} of {path}: {error}. Give one JSON object on each line.") from error


def array_items(pieces: Iterator[str]) -> Iterator[str]:
    """The text of each item of an array that comes in pieces. The first piece must reach the first item."""
    text, count = next(pieces), 0
    at, ended = ARRAY_OPEN.match(text).end(), False  # type: ignore[union-attr]
    while not (count == 0 and ended and ARRAY_EMPTY.fullmatch(text, at)):
        try:
            end = DECODER.raw_decode(text, at)[1]
            after = AFTER_ITEM.match(text, end)
            if not after or (after.end() == len(text)) != (ended and after[1] == "]") or (after[1] == "]" and not ended):
                raise ValueError("unexpected text or end")
        except ValueError as error:
            # An error long before the end of what has been read is not for want of more, unless a string is open.
            settled = isinstance(error, json.JSONDecodeError) and error.pos < len(text) - 16 and "Unterminated" not in error.msg
            if ended or settled:
                raise ValueError(f"{getattr(error, 'msg', error)}, in or after item {count + 1}") from error
            more = "".join(islice(pieces, 1 + (len(text) - at >> 20)))
            text, at, ended = text[at:] + more, 0, not more
            continue
        yield text[at:end]
        if after[1] == "]":
            return
        at, count = after.end(), count + 1


def updated(text: str, values: Row) -> str:
    """Set fields of an object in place: writing it anew could round its numbers."""
    at, pieces, new = 0, [], dict(values)
    while before_key := BEFORE_KEY.match(text, at):
        key, key_end = DECODER.raw_decode(text, before_key.end())
        start = BEFORE_VALUE.match(text, key_end).end()  # type: ignore[union-attr]
        old, end = DECODER.raw_decode(text, start)
        inner = {
            name[len(key) + 1 :]: new.pop(name) for name in list(new) if name.startswith(f"{key}.") and isinstance(old, dict)
        }
        new.pop(key, None)
        pieces += [
            text[at:start],
            dumps(values[key]) if key in values else updated(text[start:end], inner) if inner else text[start:end],
        ]
        at = end
    close = text.rindex("}")
    added = ", " * bool(pieces and new) + ", ".join(f"{dumps(name)}: {dumps(value)}" for name, value in new.items())
    return "".join([*pieces, text[at:close], added, text[close:]])
