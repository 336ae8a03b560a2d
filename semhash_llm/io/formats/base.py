"""What a format gives for one file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields
from semhash_llm.io.locations import COMPRESSIONS, Location
from semhash_llm.io.records import Records, Row, Selection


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
class Rejected:
    line: int | None
    cause: str
    original: bytes


class InputFile:
    """A subclass reads the file when it is made."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.blocks: Sequence[Records] = []
        self.rejected: list[Rejected] = []

    def places(self, block: int, rows: Array) -> list[Row]:
        """Where these records of a block stand in the file."""
        raise NotImplementedError

    def write(self, path: Path, selections: list[Selection]) -> None:
        """One selection for each block."""
        raise NotImplementedError

    def decoded(self, data: bytes, encoding: str) -> str:
        try:
            return data.decode(encoding)
        except UnicodeError as error:
            cause = f"{self.location.shown} is not {encoding} (at byte {getattr(error, 'start', 0)})"
            raise UsageError(f"{cause}. Save it as UTF-8, or name its --encoding, such as cp1252 or utf-16.") from error
        except LookupError as error:
            raise UsageError(f"There is no encoding {encoding!r}. Name one such as cp1252 or utf-16.") from error


def write_chunks(path: Path, chunks: Iterable[bytes | memoryview]) -> None:
    """Compressed as the name says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with pa.output_stream(path, COMPRESSIONS.get(path.suffix.lower())) as stream:
        for chunk in chunks:
            stream.write(chunk)
