"""CSV and TSV. Cells are never converted, and a row that is not changed comes out as it was written."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, decoded, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import missing_field
from semhash_llm.io.formats.base import Block, InputFile, Parsed, Reading, Written, chunks_of, entries_of, write_chunks
from semhash_llm.io.locations import Location
from semhash_llm.io.records import Row
from semhash_llm.runtime.shelf import Segment, Shelf, load

DELIMITERS, TITLE_ROWS, LONGEST_CELL = ",;\t|", 20, 2**31 - 1


class DelimitedFile(InputFile):
    """An entry is a row, in UTF-8."""

    def __init__(self, location: Location, reading: Reading) -> None:
        super().__init__(location, reading)
        delimiter = (reading.delimiter or ("\t" if location.suffix == ".tsv" else ",")).replace("\\t", "\t")
        if len(delimiter) != 1 or reading.skip_rows < 0:
            raise UsageError("--delimiter must be one character, and --skip-rows at least 0.")
        self.dialect: Row = {"delimiter": delimiter} | ({} if reading.quotes else {"quoting": csv.QUOTE_NONE, "quotechar": None})

    def split(self, shelf: Shelf) -> Iterator[Segment]:
        with self.location.open() as stream:
            try:
                lines = io.TextIOWrapper(stream, self.reading.encoding, newline="")
                top = list(islice(lines, TITLE_ROWS + self.reading.skip_rows))
                mark = "\ufeff" * "".join(top[:1]).startswith("\ufeff")
                top[:1] = [line.removeprefix(mark) for line in top[:1]]
                rows = self._rows(chain(top, lines), top)
                start, self.header_text = next(rows, (len(top) + 1, ""))
                self.preamble = mark + "".join(top[: start - 1])
                self.header: list[str] = next(self._reader([self.header_text]), [])
                self.names = [name.strip() for name in self.header]
                self._check(top)
                yield from chunks_of(rows, shelf)
            except (UnicodeError, LookupError) as error:
                raise self.encoding_error(error, self.location.shown) from error

    def parse(self, chunk: dict[str, Array]) -> Parsed:
        texts, good, rejected = [], [], []
        for entry, cells in enumerate(self._cells(entries_of(chunk))):
            if any(cells[len(self.names) :]):
                rejected.append((entry, f"it has {len(cells)} cells, and the header {len(self.names)}"))
            else:
                good.append(entry)
                texts.append(self.reading.fields.text_of(dict(zip(self.names, cells, strict=False))))
        return Parsed(strings_to_arrow(texts), np.array(good, np.int64), chunk["bounds"], rejected)

    def values(self, block: Block, name: str, rows: Array) -> list[Any]:
        return [dict(zip(self.names, cells, strict=False)).get(name) for cells in self._cells(block.raw(block.entries[rows]))]

    def places(self, block: Block, entries: Array) -> list[Row]:
        return [{"file": self.location.shown, "line": line} for line in load(block.segment["numbers"])[entries].tolist()]

    def original(self, raw: bytes) -> bytes:
        return decoded(raw).encode(self.reading.encoding)

    def write(self, folder: Path, blocks: Written) -> None:
        def pieces() -> Iterator[str]:
            header = self.header_text
            yield self.preamble
            for block, selection in blocks:
                yield self._written([*self.header, *selection.added]) if header and selection.added else header
                raw, header = block.raw(block.entries[selection.rows], checked=True), ""
                yield "".join(map(self._updated, map(decoded, raw.to_pylist()), selection.updates()))
            yield header

        write_chunks(folder / self.location.name, codecs.iterencode(pieces(), self.reading.encoding))

    def _reader(self, lines: Iterable[str]) -> Any:
        csv.field_size_limit(LONGEST_CELL)
        return csv.reader(lines, strict=True, **self.dialect)

    def _cells(self, rows: pa.Array) -> Iterator[list[str]]:
        return (cells + [""] * (len(self.names) - len(cells)) for cells in self._reader(map(decoded, rows.to_pylist())))

    def _rows(self, lines: Iterator[str], top: list[str]) -> Iterator[tuple[int, str]]:
        """Each row's first line and its text."""
        held, done = list[str](), self.reading.skip_rows

        def recorded() -> Iterator[str]:
            for line in islice(lines, self.reading.skip_rows, None):
                held.append(line)
                yield line

        try:
            for cells in self._reader(recorded()):
                if "".join(cells).strip():  # A spreadsheet saves a blank line as a row of empty cells.
                    yield done + 1, "".join(held)
                done += len(held)
                held.clear()
        except csv.Error as error:
            cure = (done <= TITLE_ROWS and self._cure(top)) or "Mend its quotes, or pass --no-quotes if they are plain text."
            raise UsageError(f"Cannot read the row at line {done + 1} of {self.location.shown}: {error}. {cure}") from error

    def _updated(self, row: str, update: Row) -> str:
        if not update:
            return row
        cells = zip(self.names, chain(next(self._reader([row])), [""] * len(self.names)), strict=False)
        return self._written(
            [*(update.get(name, cell) for name, cell in cells), *(update[name] for name in update if name not in self.names)]
        )

    def _written(self, cells: list[Any]) -> str:
        out = io.StringIO()
        csv.writer(out, **self.dialect).writerow(cells)  # With its own line ending, so that it quotes both CR and LF.
        return out.getvalue()[:-2] + ("\r\n" if self.header_text.endswith("\r\n") else "\n")

    def _check(self, lines: list[str]) -> None:
        for name in self.reading.fields.text if self.header else ():
            if name not in self.names:
                raise missing_field(name, self.location.shown, self.names, *filter(None, [self._cure(lines)]))
            if self.names.count(name) > 1:
                raise UsageError(f"{self.location.shown} has two columns named {name!r}. Rename one.")

    def _cure(self, lines: list[str]) -> str | None:
        """Look for the header, only to name the options that would find it."""
        for skip, line in enumerate(lines[:TITLE_ROWS]):
            for delimiter in dict.fromkeys(self.dialect["delimiter"] + DELIMITERS):
                if set(self.reading.fields.text) <= {cell.strip().strip('"') for cell in line.split(delimiter)}:
                    options = [f"--skip-rows {skip}"] * (skip != self.reading.skip_rows)
                    options += [f"--delimiter {delimiter!r}"] * (delimiter != self.dialect["delimiter"])
                    return (
                        f"The header seems to be line {skip + 1}, split at {delimiter!r}: pass {' '.join(options)}."
                        if options
                        else None
                    )
        return None
