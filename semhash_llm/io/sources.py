"""A run's input, from files or from memory, as one numbered sequence of records."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, offsets_of, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields
from semhash_llm.io.formats.base import InputFile, Reading
from semhash_llm.io.formats.delimited import DelimitedFile
from semhash_llm.io.formats.document import DocumentFile
from semhash_llm.io.formats.jsonl import JsonFile
from semhash_llm.io.locations import Location
from semhash_llm.io.memory import records_of
from semhash_llm.io.records import Records, Row, Selection
from semhash_llm.segments import Segments
from semhash_llm.workers import Workers

Identity = tuple[Any, Row]  # An id and a location.


class Source:
    def __init__(self, blocks: Sequence[Records], fields: Fields) -> None:
        self.blocks, self.fields = blocks, fields
        self.texts = [block.texts for block in blocks] or [strings_to_arrow([])]
        self._numbering = Segments([pa.record_batch({"text": texts}) for texts in self.texts])

    def __len__(self) -> int:
        return len(self._numbering)

    def values(self, name: str, records: Array | None = None) -> list[Any]:
        """A field of the records with these sorted numbers, or of all."""
        parts = self._numbering.locate(np.arange(len(self)) if records is None else records)
        return [value for block, rows in parts for value in self.blocks[block].values(name, rows)]

    def identify(self, records: Array) -> list[Identity]:
        places = [place for block, rows in self._numbering.locate(records) for place in self.places(block, rows)]
        ids = zip(self.values(self.fields.id, records), places, strict=True)
        return [(self.name_of(place) if own is None else own, place) for own, place in ids]

    def places(self, block: int, rows: Array) -> list[Row]:
        return [{"row": row} for row in rows.tolist()]

    def name_of(self, place: Row) -> Any:
        """The id of a record that has none."""
        return place["row"]

    def rejections(self) -> Iterator[Row]:
        return iter(())


class InMemory(Source):
    def __init__(self, data: Any, fields: Fields) -> None:
        self.records = records_of(data, fields)
        super().__init__([self.records], fields)


class Files(Source):
    def __init__(self, locations: Sequence[Location], reading: Reading, workers: Workers) -> None:
        with workers.stage("read", "records") as flow:
            self.files = [_open(location, reading, workers) for location in locations]
            self._owners = [(file, number) for file in self.files for number in range(len(file.blocks))]
            super().__init__([file.blocks[number] for file, number in self._owners], reading.fields)
            flow.entered += len(self) + sum(len(file.rejected) for file in self.files)
            flow.passed += len(self)

    def places(self, block: int, rows: Array) -> list[Row]:
        file, number = self._owners[block]
        return [{"file": file.location.shown, **place} for place in file.places(number, rows)]

    def name_of(self, place: Row) -> Any:
        return ":".join(map(str, place.values()))

    def rejections(self) -> Iterator[Row]:
        for file in self.files:
            for bad in file.rejected:
                yield {
                    "file": file.location.shown,
                    "line": bad.line,
                    "cause": bad.cause,
                    "bytes_base64": base64.b64encode(bad.original).decode(),
                }

    def write(self, folder: Path, selection: Selection, workers: Workers) -> None:
        offsets = self._numbering.offsets
        firsts = offsets_of(np.array([len(file.blocks) for file in self.files]))

        def write(number: int) -> None:
            parts = [selection.part(offsets[block], offsets[block + 1]) for block in range(firsts[number], firsts[number + 1])]
            self.files[number].write(folder / self.files[number].location.name, parts)

        folder.mkdir()
        workers.map(write, range(len(self.files)))


def _open(location: Location, reading: Reading, workers: Workers) -> InputFile:
    file: InputFile
    if location.suffix in (".parquet", ".arrow", ".feather"):
        from semhash_llm.io.formats.columnar import ColumnarFile  # Parquet is slow to import.

        file = ColumnarFile(location, reading)
    elif location.suffix in (".csv", ".tsv"):
        file = DelimitedFile(location, reading)
    elif location.is_document:
        file = DocumentFile(location, reading)
    else:
        file = JsonFile(location, reading, workers)
    if reading.strict and file.rejected:
        bad = file.rejected[0]
        where = f"line {bad.line} of {location.shown}" if bad.line else location.shown
        raise UsageError(
            f"Cannot read {where}: {bad.cause.rstrip('.')}. Mend it: under --strict, and in a reference, no line is passed over."
        )
    return file
