"""Text and Markdown files, each of which is one record. Many go through the stages together, as the entries of one file do."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm.arrays import Array, strings_to_arrow
from semhash_llm.io.formats.base import Block, InputFile, Parsed, Reading, Written, chunks_of, entries_of, write_chunks
from semhash_llm.io.locations import TEXT_SUFFIXES, Location
from semhash_llm.io.records import Row
from semhash_llm.runtime.shelf import Segment, Shelf


class Documents(InputFile):
    def __init__(self, locations: list[Location], reading: Reading) -> None:
        super().__init__(locations[0], reading)
        self.locations = locations

    def split(self, shelf: Shelf) -> Iterator[Segment]:
        return chunks_of(enumerate(file.read() if file.suffix in TEXT_SUFFIXES else b"" for file in self.locations), shelf)

    def parse(self, chunk: dict[str, Array]) -> Parsed:
        texts, good, rejected = [], [], []
        for entry, (number, data) in enumerate(zip(chunk["numbers"].tolist(), entries_of(chunk).to_pylist(), strict=True)):
            if self.locations[number].suffix not in TEXT_SUFFIXES:
                rejected.append((entry, f"only {', '.join(TEXT_SUFFIXES)} files are read from a folder"))
                continue
            try:
                texts.append(data.decode(self.reading.encoding))
                good.append(entry)
            except (UnicodeError, LookupError) as error:
                rejected.append((entry, str(self.encoding_error(error, self.locations[number].shown))))
        return Parsed(strings_to_arrow(texts), np.array(good, np.int64), chunk["bounds"], rejected)

    def values(self, block: Block, name: str, rows: Array) -> list[Any]:
        return [None] * len(rows)

    def places(self, block: Block, entries: Array) -> list[Row]:
        return [{"file": self.locations[number].shown} for number in (block.first_entry + entries).tolist()]

    def write(self, folder: Path, blocks: Written) -> None:
        for block, selection in blocks:
            entries = block.entries[selection.rows]
            for entry, data, update in zip(
                entries.tolist(), block.raw(entries, True).to_pylist(), selection.updates(), strict=True
            ):
                cut = [text.encode(self.reading.encoding) for text in update.values()]
                write_chunks(folder / self.locations[block.first_entry + entry].name, cut or [data])
