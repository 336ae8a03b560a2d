"""A run's input, from files or from memory, as one numbered sequence of records."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, tee
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm.arrays import Array, offsets_of, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields
from semhash_llm.io.formats.base import Block, InputFile, Reading
from semhash_llm.io.formats.delimited import DelimitedFile
from semhash_llm.io.formats.document import Documents
from semhash_llm.io.formats.jsonl import JsonFile
from semhash_llm.io.locations import Location
from semhash_llm.io.memory import records_of
from semhash_llm.io.records import Output, Row
from semhash_llm.runtime.corpus import Corpus, text_segment
from semhash_llm.runtime.shelf import Segment, Shelf, load
from semhash_llm.runtime.workers import Workers

Identity = tuple[Any, Row]  # An id and a location.
DOCUMENTS_PER_TASK = 500


class Source:
    """Records are named by their sorted numbers."""

    def __init__(self, segments: Sequence[Segment], fields: Fields) -> None:
        self.segments, self.fields = segments or [dict(text_segment(strings_to_arrow([])))], fields
        self._offsets = offsets_of(np.array([len(segment["text_length"]) for segment in self.segments]))

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def corpus(self, *more: "Source") -> Corpus:
        return Corpus([segment for source in (self, *more) for segment in source.segments])

    def values(self, name: str, records: Array | None = None) -> list[Any]:
        """A field of these records, or of all. None where a record lacks it."""
        raise NotImplementedError

    def places(self, records: Array) -> list[Row]:
        raise NotImplementedError

    def name_of(self, place: Row) -> Any:
        """The id of a record that has none."""
        raise NotImplementedError

    def identify(self, records: Array, ids: Sequence[Any] | None = None) -> list[Identity]:
        """`ids` has the values of the id field, if the caller has read them."""
        named = zip(self.values(self.fields.id, records) if ids is None else ids, self.places(records), strict=True)
        return [(self.name_of(place) if own is None else own, place) for own, place in named]

    def rejections(self) -> Iterator[Row]:
        return iter(())


class InMemory(Source):
    def __init__(self, data: Any, fields: Fields) -> None:
        self.records = records_of(data, fields)
        super().__init__([dict(text_segment(self.records.texts))], fields)

    def values(self, name: str, records: Array | None = None) -> list[Any]:
        return self.records.values(name, np.arange(len(self)) if records is None else records)

    def places(self, records: Array) -> list[Row]:
        return [{"row": row} for row in records.tolist()]

    def name_of(self, place: Row) -> Any:
        return place["row"]

    def select(self, output: Output) -> Any:
        return self.records.select(output.selection(0, len(self)))


class Files(Source):
    def __init__(self, locations: Sequence[Location], reading: Reading, workers: Workers) -> None:
        with workers.stage("read", "records") as flow:
            self._files = _read(list(_input_files(locations, reading)), workers)
            self._blocks = [(file, block) for file, blocks in self._files for block in blocks]
            super().__init__([block.segment for _, block in self._blocks], reading.fields)
            for file, blocks in self._files:
                file.check(blocks)
            if reading.strict and (bad := next(self.rejections(), None)):
                where = f"line {bad['line']} of {bad['file']}" if bad["line"] else bad["file"]
                raise UsageError(
                    f"Cannot read {where}: {bad['cause'].rstrip('.')}. "
                    "Mend it: under --strict, and in a reference, no line is passed over."
                )
            self.rejected = sum(len(block.note("rejected")) for _, block in self._blocks)
            flow.entered, flow.passed = flow.entered + len(self) + self.rejected, flow.passed + len(self)

    def values(self, name: str, records: Array | None = None) -> list[Any]:
        parts = self._locate(np.arange(len(self)) if records is None else records)
        return [value for file, block, rows in parts for value in file.values(block, name, rows)]

    def places(self, records: Array) -> list[Row]:
        return [place for file, block, rows in self._locate(records) for place in file.places(block, block.entries[rows])]

    def name_of(self, place: Row) -> Any:
        return ":".join(map(str, place.values()))

    def rejections(self) -> Iterator[Row]:
        for file, block in self._blocks:
            if rejected := block.note("rejected"):
                entries = np.array([entry for entry, _ in rejected])
                for (_, cause), place, raw in zip(
                    rejected, file.places(block, entries), block.raw(entries).to_pylist(), strict=True
                ):
                    line, original = place.get("line", place.get("row")), base64.b64encode(file.original(raw)).decode()
                    yield {"file": place["file"], "line": line, "cause": cause, "bytes_base64": original}

    def write(self, folder: Path, output: Output, workers: Workers) -> None:
        firsts = self._offsets[offsets_of(np.array([len(blocks) for _, blocks in self._files]))].tolist()
        folder.mkdir()
        workers.map(partial(_write, folder, output), zip(self._files, firsts, strict=False))

    def drop_texts(self, shelf: Shelf) -> None:
        """Free most of the work folder. Only `write` works afterwards, and a rerun would just parse the input again."""
        shelf.drop(segment["text"] for segment in self.segments)

    def _locate(self, records: Array) -> Iterator[tuple[InputFile, Block, Array]]:
        cuts = np.searchsorted(records, self._offsets)
        for at in np.flatnonzero(np.diff(cuts)).tolist():
            yield *self._blocks[at], records[cuts[at] : cuts[at + 1]] - self._offsets[at]


def _input_files(locations: Sequence[Location], reading: Reading) -> Iterator[InputFile]:
    for are_documents, run in groupby(locations, lambda location: location.is_document):
        own = list(run)
        if are_documents:
            yield from (Documents(own[at : at + DOCUMENTS_PER_TASK], reading) for at in range(0, len(own), DOCUMENTS_PER_TASK))
        else:
            yield from (_format_of(location)(location, reading) for location in own)


def _format_of(location: Location) -> type[InputFile]:
    if location.suffix in (".parquet", ".arrow", ".feather"):
        from semhash_llm.io.formats.columnar import ColumnarFile  # Parquet is slow to import.

        return ColumnarFile
    return DelimitedFile if location.suffix in (".csv", ".tsv") else JsonFile


def _read(files: list[InputFile], workers: Workers) -> list[tuple[InputFile, list[Block]]]:
    if len(files) == 1 and workers.is_local:  # Its first chunks are parsed while the rest is still being split.
        ahead, own = tee(files[0].split(workers.shelf))
        split: Sequence[tuple[InputFile, Iterable[Segment]]] = [(files[0], own)]
        tasks: Iterable[tuple[InputFile, Segment]] = ((files[0], chunk) for chunk in ahead)
    else:
        split = workers.map(partial(_split, workers.shelf), files)
        tasks = ((file, chunk) for file, chunks in split for chunk in chunks)
    parsed = iter(workers.keep(_parse, tasks))
    return [(file, _blocks([chunk | next(parsed) for chunk in chunks])) for file, chunks in split]


def _split(shelf: Shelf, file: InputFile) -> tuple[InputFile, list[Segment]]:
    """Every run does this anew. A chunk's digest then says whether the input is still what an earlier run read."""
    return file, list(file.split(shelf))


def _parse(task: tuple[InputFile, Segment]) -> dict[str, Array]:
    file, chunk = task
    return file.parse({name: load(piece) for name, piece in chunk.items()}).segment()


def _blocks(segments: list[Segment]) -> list[Block]:
    firsts = offsets_of(np.array([len(segment["bounds"]) - 1 for segment in segments], np.int64)).tolist()
    return [
        Block(segment, first, load(segment["entries"]), load(segment["bounds"]))
        for segment, first in zip(segments, firsts, strict=False)
    ]


def _write(folder: Path, output: Output, task: tuple[tuple[InputFile, list[Block]], int]) -> None:
    (file, blocks), first = task
    starts = (first + offsets_of(np.array([len(block.entries) for block in blocks], np.int64))).tolist()
    file.write(folder, ((block, output.selection(starts[at], starts[at + 1])) for at, block in enumerate(blocks)))
